"""What the rest of distopt asks of a model family and its estimators."""

from abc import ABCMeta, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from distopt.arrays import Floats
from distopt.cache import CacheScope
from distopt.spaces.dimensions import Dimension
from distopt.spaces.space import Params

FAMILY_TRIALS = 200
FOLD_WORK = 1_000_000
"""What any fit costs. Work is counted, never timed; a unit is about a nanosecond of one core."""

ENCODING_CHOICES = {"categories": "indicators", "number_pairs": False}
"""The parameters of a candidate that are for its inputs' encoding, with their defaults."""

State: TypeAlias = dict[str, Any]
"""Names to numeric arrays and JSON values."""


@dataclass(frozen=True)
class Fold:
    """Preprocessed training rows, the rows to predict, and the work cached for them."""

    X: Floats
    y: Floats
    weights: Floats | None
    X_valid: Floats
    cache: CacheScope = field(default_factory=CacheScope)
    classes: int = 0
    """How many classes `y` numbers, from 0, though these rows may lack some. 0 in regression."""

    @property
    def weights_or_ones(self) -> Floats:
        return np.ones(len(self.y)) if self.weights is None else self.weights


class Stage(NamedTuple):
    """What a fit gives if it stops here."""

    predictions: Floats
    rounds: int | None = None
    work: float | None = None
    """So far, if it is counted."""


@dataclass(frozen=True)
class Shape:
    """What a search space may know of a table."""

    rows: int
    """Training rows in the smallest fold."""
    columns: int
    """Columns after preprocessing."""
    indicators: int
    """How many of those, the last ones, are 0/1 indicators."""
    target_sign: int
    """1 if the target is always positive, 0 if its least value is zero, else -1."""
    classes: int = 0
    levels: tuple[int, ...] = ()
    """How many each category has."""
    stops_early: bool = False
    """Whether the validation rows say when a fit should stop."""
    thinning: float = 1.0
    """If the folds are of a sample: how many rows each of theirs stands for."""
    table_rows: int = 1
    """Those of the final fit."""

    @property
    def numbers(self) -> int:
        return self.columns - self.indicators

    @property
    def scores(self) -> int:
        """How many numbers a model needs to give for each row."""
        return self.classes if self.classes > 2 else 1


class Estimator(BaseEstimator, metaclass=ABCMeta):
    """A scikit-learn estimator that can share work between the candidates of a search."""

    @abstractmethod
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self: ...

    @abstractmethod
    def predict(self, X: ArrayLike) -> Any: ...

    @abstractmethod
    def predict_fold(self, fold: Fold) -> Floats:
        """What `fit` on the fold's training rows, then `predict`, gives; unchecked and cached.

        A classifier gives what `predict_proba` does, with a column for each of `fold.classes`.
        """

    def stages(self, fold: Fold) -> Iterator[Stage]:
        """`predict_fold` after ever more rounds, if there are any: the caller may stop at will."""
        return self.one_stage(fold)

    def one_stage(self, fold: Fold) -> Iterator[Stage]:
        yield Stage(self.predict_fold(fold))

    def work(self, shape: Shape) -> float:
        """An estimate for one fold of a search, with the work that candidates share spread out."""
        return 30_000 * shape.rows * shape.columns

    def searchable(self) -> Params:
        """The parameters that a space may name, with their values."""
        return self.get_params(deep=False)

    def for_final_fit(
        self, rounds: float | None, growth: float, members: int, thinning: float = 1.0
    ) -> Params:
        """The parameters to change for a bag of `members`, on `growth` times a fold's rows.

        `rounds` is where the folds' fits did best, on average, if they stopped early. `thinning`
        is the factor of `growth` that is due to the folds being of a sample.
        """
        return {}

    @abstractmethod
    def to_sklearn(self, X: Floats, y: Floats, sample_weight: Floats | None = None) -> Any:
        """The same model, fitted on these rows, made of scikit-learn's parts alone."""

    @abstractmethod
    def export(self) -> Any:
        """The fitted model itself, as an estimator that unpickles without distopt."""

    @property
    @abstractmethod
    def holds_rows(self) -> bool:
        """Whether the export, like the state, holds training rows."""

    @abstractmethod
    def state(self) -> State:
        """All that was fitted, as plain data: a file format, which later releases must read."""

    @abstractmethod
    def restore(self, state: State) -> Self:
        """Takes up the `state` of an estimator with the same parameters, in place of `fit`."""


class Regressor(RegressorMixin, Estimator):
    pass


class Classifier(ClassifierMixin, Estimator):
    classes_: Any

    @abstractmethod
    def predict_proba(self, X: ArrayLike) -> Floats:
        """Rows by `classes_`."""


class StaleState(Exception):
    """The state does not hold the model, which has no plain form: `fit` again instead."""


class NotApplicable(Exception):
    """A family cannot model this table; the message says why."""


@dataclass(frozen=True)
class Family:
    description: str
    """A noun phrase for reports, such as "bagged k-nearest neighbours"."""
    estimator: Callable[..., Estimator]
    """Takes a candidate's parameters and `random_state`."""
    space: Callable[[Shape], dict[str, Dimension]]
    """May raise NotApplicable."""
    starts: Callable[[Shape], list[Params]] = lambda shape: []
    """Candidates inside the space that are worth trying first."""
    trials: Callable[[Shape], int] = lambda shape: FAMILY_TRIALS
    """The budget where optimizers are compared, and the user names none."""
    encoding: Literal["scaled", "raw"] = "scaled"
    """Its inputs: filled in and scaled, with indicators, or the same columns with NaN left in."""
    alone: str = ""
    """The description of one member on its own, where dropping the word "bagged" gives none."""
    promise: float = 0.04
    """The share of a blend that it is expected to take, before it has been tried."""
    tunability: float = 0.25
    """How much it goes on gaining from more trials, beside boosting, for the same share."""
    bag: int = 0
    """For a family whose fold models are its bag: the most members that its final fit gets."""

    def candidate(self, params: Params, seed: Any) -> Estimator:
        own = {name: value for name, value in params.items() if name not in ENCODING_CHOICES}
        return self.estimator(**own, random_state=seed)


def encoding_choices(params: Params) -> Params:
    return {name: params[name] for name in ENCODING_CHOICES if name in params}
