"""Estimators whose members are fitted round by round, by distopt's own kernels."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, ClassVar, Protocol

import numpy as np
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from distopt.arrays import Floats
from distopt.models.base.log_target import through_logs
from distopt.models.base.rules import COUNT, Rule, check_parameters
from distopt.models.base.trained import MemberFitter
from distopt.models.family import Fold, Stage
from distopt.models.plain.combined import Average
from distopt.models.plain.part import Part
from distopt.models.wrapped import Wrapping, resampled
from distopt.spaces.space import Params


class Fitting(Protocol):
    """One member's fit, as far as it has come."""

    @property
    def work(self) -> float: ...

    def advance(self, rounds: int) -> None: ...

    def predictions(self) -> Floats:
        """For the fold's `X_valid`."""

    def part(self) -> Part: ...


class Stepwise(Wrapping):
    """The mean of `n_estimators` members, which differ in their random draws."""

    max_iter: int
    n_estimators: int

    _has_plain_form = True
    _bagging_parameters = frozenset({"n_estimators"})
    _rules: ClassVar[dict[str, Rule]] = Wrapping._rules | {"max_iter": COUNT, "n_estimators": COUNT}

    @property
    def n_iter_(self) -> int:
        check_is_fitted(self, "model_")
        return self._rounds

    def for_final_fit(
        self, rounds: float | None, growth: float, members: int, thinning: float = 1.0
    ) -> Params:
        stop = {"max_iter": min(round(rounds), self.max_iter)} if rounds else {}
        return stop | {"n_estimators": max(members, self.n_estimators)}

    @abstractmethod
    def _begin(self, fold: Fold, seed: int) -> Fitting: ...

    @abstractmethod
    def _stride(self, done: int) -> int:
        """How many rounds lie between this stage and the next."""

    @property
    def _rounds(self) -> int:
        return self.max_iter

    def stages(self, fold: Fold) -> Iterator[Stage]:
        check_parameters(self, self._rules)
        return through_logs(self._stages, fold) if self.log_target else self._stages(fold)

    def _stages(self, fold: Fold) -> Iterator[Stage]:
        scaled, grid = self._on_grid(fold)
        key = ("others on grid", len(fold.X_valid))
        others = scaled.cache.get(key, lambda: grid.snap(fold.X_valid))
        target = self._target_form(replace(scaled, X_valid=others))
        if target.fold.classes == 1:
            yield Stage(target.undo(np.ones((len(others), 1))))
            return
        members, done = [self._begin(target.fold, seed) for seed in self._seeds()], 0
        for stride in self._strides():
            done += stride
            for member in members:
                member.advance(stride)
            mean: Any = sum(member.predictions() for member in members) / len(members)
            yield Stage(target.undo(mean), done, sum(member.work for member in members))

    def _predictor(self, fold: Fold, plain: bool) -> Part:
        if not plain:
            return super()._predictor(fold, plain)
        members = [self._member(fold, seed) for seed in self._seeds()]
        return Average(members, fold.classes) if members[1:] else members[0]

    def _member_fitter(self, fold: Fold) -> MemberFitter:
        return MemberFitter(
            [], lambda counts, seed: self._member(resampled(fold, counts), seed), True
        )

    def _member(self, fold: Fold, seed: int) -> Part:
        fitting = self._begin(fold, seed)
        # In strides only so that Ctrl-C need not wait long.
        for stride in self._strides(times=1 + 50_000 // len(fold.y)):
            fitting.advance(stride)
        return fitting.part()

    def _strides(self, times: int = 1) -> Iterator[int]:
        done = 0
        while stride := min(times * self._stride(done), self._rounds - done):
            done += stride
            yield stride

    def _seeds(self) -> list[int]:
        return check_random_state(self.random_state).randint(2**31, size=self.n_estimators).tolist()
