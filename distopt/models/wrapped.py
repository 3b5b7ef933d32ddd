"""What the families that are stored as `Part`s share: scaling, weights, storage and export."""

import contextlib
import warnings
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from operator import methodcaller
from typing import Any, NamedTuple

import cloudpickle
import numpy as np
from scipy.linalg import LinAlgWarning
from sklearn.base import BaseEstimator, is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from distopt import steps
from distopt.arrays import Floats, Ints
from distopt.cache import CacheScope
from distopt.errors import InputError
from distopt.models.base.grid import Grid
from distopt.models.base.rules import is_whole
from distopt.models.base.trained import Trained, TrainedClassifier, TrainedRegressor
from distopt.models.family import Fold, StaleState, State
from distopt.models.plain.combined import Chain, SomeClasses
from distopt.models.plain.format_1 import read_estimator
from distopt.models.plain.from_sklearn import plain_form
from distopt.models.plain.part import NoPlainForm, Part, part_of, state_of

BLOCK_ROWS = 4096
"""Predicted at a time, since a kernel needs a number for each with every training row."""
ROW_ATTRIBUTES = (b"_fit_X", b"X_fit_", b"X_train_", b"support_vectors_", b"X_thresholds_")
"""Where scikit-learn's estimators keep training rows."""


@dataclass(frozen=True)
class Unconverted(Part):
    """A fitted scikit-learn estimator as it is. It cannot be stored."""

    estimator: Any

    def __call__(self, X: Floats) -> Floats:
        estimator = self.estimator
        return estimator.predict_proba(X) if is_classifier(estimator) else estimator.predict(X)

    def export(self, columns: int) -> Any:
        return self.estimator

    @property
    def holds_rows(self) -> bool:
        content = cloudpickle.dumps(self.estimator)
        return any(sign in content for sign in ROW_ATTRIBUTES)


@dataclass(frozen=True)
class WrappedModel:
    part: Part

    def predict(self, X: Floats, cache: CacheScope) -> Floats:
        starts = range(0, max(len(X), 1), BLOCK_ROWS)
        return np.concatenate([self.part(X[start : start + BLOCK_ROWS]) for start in starts])

    def state(self) -> State:
        try:
            return state_of(self.part)
        except NoPlainForm:
            return {}

    def export(self, columns: int) -> Any:
        return self.part.export(columns)

    @property
    def holds_rows(self) -> bool:
        return self.part.holds_rows


class TargetForm(NamedTuple):
    """A fold with its target in the form that suits an estimator, and the ways back."""

    fold: Fold
    undo: Callable[[Floats], Floats]
    around: Callable[[Any], tuple[Part, list[Part]]]
    """Makes a predictor of that form, or None for one class, into a `Chain`'s last two fields."""


class Wrapping(Trained[WrappedModel]):
    """An estimator that is fitted to standardised and rounded values.

    A subclass gives `_sklearn_parts`, which is handed the fold in that form, and may replace
    scikit-learn's fit with its own `_predictor`. Cached values that depend on the target need
    `log_target` in their keys.
    """

    _has_plain_form = False
    """Whether `plain_form` is known to be right for it. If not, loading it fits it again."""

    def predict_fold(self, fold: Fold) -> Floats:
        predict = super().predict_fold  # type: ignore[safe-super]
        if not is_whole(self.random_state):
            return predict(fold)
        # A winner's predictions are asked for again, and are far smaller than its model.
        return fold.cache.get(("predictions", self._key()), lambda: predict(fold)).copy()

    def _train(self, fold: Fold) -> WrappedModel:
        return WrappedModel(self._fit_part(fold, self._has_plain_form))

    def _keepable(self, X: Floats) -> Floats:
        """Its model sees only their rounded copy."""
        return X

    def _fit_sklearn(self, fold: Fold) -> Any:
        return self._fit_part(fold, plain=False).export(fold.X.shape[1])

    def _fit_part(self, fold: Fold, plain: bool) -> Part:
        scaled, grid = self._on_grid(fold)
        target = self._target_form(scaled)
        predictor = self._predictor(target.fold, plain) if target.fold.classes != 1 else None
        return Chain(grid.snapping, *target.around(predictor))

    def _on_grid(self, fold: Fold) -> tuple[Fold, Grid]:
        """The training rows that have weight, without their units."""
        fold = _with_weight(fold)
        raw = get_tags(self).input_tags.allow_nan
        grid_of = Grid.of_raw_inputs if raw else Grid.of_inputs
        inputs = fold.cache.get(("input grid", raw), lambda: grid_of(fold.X))
        X = fold.cache.get(("inputs on grid", raw), lambda: inputs.snap(fold.X))
        weights = None if fold.weights is None else _about_one(fold.weights)
        cache = fold.cache.within("on grid", raw)
        return Fold(X, fold.y, weights, X[:0], cache, fold.classes), inputs

    @abstractmethod
    def _target_form(self, fold: Fold) -> TargetForm: ...

    def _predictor(self, fold: Fold, plain: bool) -> Part:
        estimator = self._fitted(fold)
        if plain:
            with contextlib.suppress(NoPlainForm):
                return self._plain_form(estimator, fold)
        return Unconverted(estimator)

    def _plain_form(self, estimator: Any, fold: Fold) -> Part:
        return plain_form(estimator)

    def _fitted(self, fold: Fold) -> Any:
        return fit_quietly(self._assembled(fold), fold)

    def _assembled(self, fold: Fold) -> Any:
        inputs, estimator = self._sklearn_parts(fold)
        if inputs != "passthrough":
            estimator = Pipeline([("inputs", inputs), ("regressor", estimator)])
        if self._has_plain_form:
            return estimator
        # It is fitted again when it is loaded, and must then come out the same.
        return seeded(estimator, self.random_state)

    def _load(self, state: State) -> WrappedModel:
        if not self._has_plain_form or not state.keys() & {"parts", "skops"}:
            raise StaleState(f"{type(self).__name__} has no plain form to store")
        try:
            part = part_of(state) if "parts" in state else _of_format_1(state)
            part(np.zeros((1, self.n_features_in_)))
        except Exception as error:  # A damaged file can fail in any way.
            raise InputError(f"the stored model cannot be used: {error}") from error
        return WrappedModel(part)

    def _key(self) -> str:
        """Tells estimators apart by class and parameters; 1 and 1.0 mean different things."""
        values = self.get_params().values()
        names = (type(each) if isinstance(each, BaseEstimator) else each for each in values)
        return repr((type(self), *names))


class Wrapped(Wrapping, TrainedRegressor[WrappedModel]):
    """The base of a regressor on standardised values."""

    @property
    def _has_log_link(self) -> bool:
        return False

    def _target_form(self, fold: Fold) -> TargetForm:
        grid = Grid.of_rates(fold.y) if self._has_log_link else Grid.of(fold.y)
        # A constant has no scale against which a model's error would be small.
        back = grid if np.ptp(fold.y) else Grid(fold.y[0], np.zeros(()))
        return TargetForm(
            replace(fold, y=grid.snap(fold.y)),
            partial(steps.run, back.undoing),
            lambda predictor: (predictor, back.undoing),
        )


class WrappedClassifier(Wrapping, TrainedClassifier[WrappedModel]):
    """The base of a classifier on standardised values, and on the classes that the rows hold."""

    def _target_form(self, fold: Fold) -> TargetForm:
        seen, numbers = np.unique(fold.y.astype(np.intp), return_inverse=True)
        own = replace(fold, y=numbers.astype(np.float64), classes=len(seen))
        if len(seen) == fold.classes > 1:
            return TargetForm(own, np.asarray, lambda predictor: (predictor, []))
        return TargetForm(
            own,
            methodcaller("__matmul__", np.eye(fold.classes)[seen]),
            lambda predictor: (SomeClasses(predictor, seen.tolist(), fold.classes), []),
        )


def resampled(fold: Fold, counts: Ints) -> Fold:
    """The rows that were drawn, weighted by how often."""
    drawn, weights = counts > 0, counts[counts > 0].astype(np.float64)
    return Fold(fold.X[drawn], fold.y[drawn], weights, fold.X[:0], classes=fold.classes)


def _of_format_1(state: State) -> Part:
    predictor = plain_form(read_estimator(np.asarray(state["skops"]).tobytes()))
    return Chain(Grid(*state["inputs"]).snapping, predictor, Grid(*state["target"]).undoing)


def seeded(estimator: Any, seed: Any) -> Any:
    """With every `random_state` set that was not."""
    unset = (name for name, value in estimator.get_params().items() if value is None)
    seeds = [name for name in unset if name.rpartition("__")[2] == "random_state"]
    return estimator.set_params(**dict.fromkeys(seeds, seed))


def fit_quietly(estimator: Any, fold: Fold) -> Any:
    """A fit that stops short or is ill-conditioned is judged by its loss, like any other."""
    step = f"{estimator.steps[-1][0]}__" if isinstance(estimator, Pipeline) else ""
    weights = {} if fold.weights is None else {f"{step}sample_weight": fold.weights}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.simplefilter("ignore", LinAlgWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        return estimator.fit(fold.X, fold.y, **weights)


def _with_weight(fold: Fold) -> Fold:
    """Without the rows of weight zero, which would still move scales and thresholds."""
    if fold.weights is None or fold.weights.all():
        return fold
    kept = fold.weights > 0
    return replace(fold, X=fold.X[kept], y=fold.y[kept], weights=fold.weights[kept])


def _about_one(weights: Floats) -> Floats:
    """Weights scale a penalty, so their units are taken out, and with them their last digits."""
    return (weights / weights.mean()).astype(np.float32).astype(np.float64)
