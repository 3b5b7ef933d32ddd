"""A table with its splits, and the cross-validated objective on it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from distopt import steps
from distopt.arrays import Floats, Ints, rows_of
from distopt.cache import CacheScope
from distopt.errors import InputError
from distopt.evaluation.bundles import Bundles
from distopt.evaluation.metrics import METRICS, Targets
from distopt.evaluation.splits import OuterSplit, Split
from distopt.evaluation.tasks import Task
from distopt.evaluation.training import Rows, Training, in_target_units
from distopt.fold_output import FoldOutput
from distopt.models.catalogue import find_family
from distopt.models.family import Estimator, Family, Fold, Shape
from distopt.spaces.space import Params
from distopt.steps import Step
from distopt.tables import Dataset, Preprocessor

RESOLUTION = 1e-9
"""Losses that differ by less than this share of the simplest model's loss are rounding noise."""


@dataclass(frozen=True)
class PreparedSplit:
    fold: Fold
    limit_steps: list[Step]
    exposure: Floats | None

    def predict(self, model: Callable[[Fold], Floats]) -> Floats:
        return in_target_units(steps.run(self.limit_steps, model(self.fold)), self.exposure)


@dataclass(frozen=True)
class Study:
    data: Dataset
    outer_splits: list[OuterSplit]
    bundles: Bundles
    task: Task
    metric: str
    seed: int
    ensemble: str | None = None

    def __post_init__(self) -> None:
        if any(np.ptp(self.data.y[outer.train]) == 0 for outer in self.outer_splits):
            raise InputError(
                f"the target {self.data.schema.target!r} has only one value once test rows are "
                "set aside; it needs more rows with another"
            )

    @property
    def nested(self) -> bool:
        return len(self.outer_splits) > 1

    @property
    def rows(self) -> Rows:
        data = self.data
        return Rows(data.schema, data.X, data.y, data.weights, data.exposure)

    def family(self, name: str) -> Family:
        return find_family(name, self.ensemble, self.task.name)

    def estimator(self, family: str, params: Params) -> Estimator:
        return self.family(family).estimator(**params, random_state=self.seed)

    def encoding(self, family: str) -> str:
        """Without missing values the encodings agree, so the families share their matrices."""
        return self.family(family).encoding if self._has_gaps else "scaled"

    @cached_property
    def _has_gaps(self) -> bool:
        return bool(np.isnan(self.data.X).any())

    def shape(self, outer: int) -> Shape:
        rows = self.outer_splits[outer].train
        preprocessor = Preprocessor.fit(self.data.schema, self.data.X[rows])
        return Shape(
            rows=min(len(fold.train) for fold in self.outer_splits[outer].folds),
            columns=len(preprocessor.names),
            indicators=preprocessor.indicators,
            target_sign=int(np.sign(self.data.y.min())),
            classes=len(self.data.schema.classes),
        )

    def resolution(self, outer: int) -> float:
        rows = self.outer_splits[outer].train
        targets, no_inputs = self.targets(outer, rows), np.empty((len(rows), 0))
        fold = Fold(no_inputs, targets.y, targets.weights, no_inputs, classes=len(targets.shares))
        *_, simplest = self.task.baselines.values()
        return RESOLUTION * float(METRICS[self.metric].loss(targets, simplest(fold)))

    def targets(self, outer: int, rows: Ints) -> Targets:
        """Those of `rows`, with the spread or the classes' shares of the outer training rows."""
        data, train = self.data, self.outer_splits[outer].train
        whole = self.task.targets(data.y[train], rows_of(data.weights, train))
        return replace(whole, y=data.y, weights=data.weights).part(rows)

    def fold(self, outer: int, fold: int, encoding: str, cache: CacheScope) -> PreparedSplit:
        split = self.outer_splits[outer].folds[fold]
        return self.prepared(split, encoding, cache.within(outer, fold))

    def prepared(self, split: Split, encoding: str, cache: CacheScope) -> PreparedSplit:
        """Imputes, encodes and scales both sides by what the training side alone shows."""

        def build() -> PreparedSplit:
            training = Training.of(self.task, self.rows.part(split.train), encoding)
            fold = Fold(
                training.X,
                training.y,
                training.weights,
                training.preprocessor.transform(self.data.X[split.valid]),
                cache.within(encoding, "model"),
                len(self.data.schema.classes),
            )
            exposure = rows_of(self.data.exposure, split.valid)
            return PreparedSplit(fold, self.task.limit_steps(training.limits), exposure)

        return cache.get((encoding,), build)


@dataclass(frozen=True)
class CrossValidation:
    """The objective of one family's search."""

    study: Study
    outer: int
    family: str

    @property
    def n_folds(self) -> int:
        return len(self.study.outer_splits[self.outer].folds)

    def predict(self, params: Params, fold: int, cache: CacheScope) -> Floats:
        study = self.study
        prepared = study.fold(self.outer, fold, study.encoding(self.family), cache)
        return prepared.predict(study.estimator(self.family, params).predict_fold)

    def score(self, params: Params, fold: int, cache: CacheScope) -> FoldOutput:
        rows = self.study.outer_splits[self.outer].folds[fold].valid
        targets = cache.get(
            (self.outer, fold, "targets"), lambda: self.study.targets(self.outer, rows)
        )
        # A wild candidate may overflow; its loss then says so.
        with np.errstate(all="ignore"):
            predicted = self.predict(params, fold, cache)
            loss = METRICS[self.study.metric].loss(targets, predicted)
        return FoldOutput({"loss": float(loss)}, predicted)
