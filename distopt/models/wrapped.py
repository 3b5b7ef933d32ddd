"""What the families that scikit-learn fits share: scaling, weights, storage and export."""

import contextlib
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import sklearn
from scipy.linalg import LinAlgWarning
from sklearn.base import BaseEstimator
from sklearn.compose import TransformedTargetRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import Pipeline

from distopt.arrays import Floats
from distopt.cache import CacheScope
from distopt.errors import InputError
from distopt.models.base import safe_skops
from distopt.models.base.grid import Grid
from distopt.models.base.log_target import fit_sklearn_on_log, logged
from distopt.models.base.rules import Rule, check_parameters, is_number, is_whole
from distopt.models.base.trained import TrainedRegressor
from distopt.models.family import Fold, NotApplicable, Shape, StaleState, State

BLOCK_ROWS = 4096
"""Predicted at a time, since a kernel needs a number for each with every training row."""
POSITIVE = Rule(lambda value: is_number(value) and value > 0, "a number above 0")


@dataclass(frozen=True)
class WrappedModel:
    inputs: Grid
    target: Grid
    regressor: Any

    def predict(self, X: Floats, cache: CacheScope) -> Floats:
        blocks = np.split(X, range(BLOCK_ROWS, len(X), BLOCK_ROWS))
        predictions = [self.regressor.predict(self.inputs.snap(block)) for block in blocks]
        return self.target.undo(np.concatenate(predictions))

    def state(self) -> State:
        return {
            "scikit-learn": sklearn.__version__,
            "skops": np.frombuffer(safe_skops.dumps(self.regressor), np.uint8),
            "inputs": np.array([self.inputs.centre, self.inputs.scale]),
            "target": np.array([self.target.centre, self.target.scale]),
        }

    @classmethod
    def load(cls, state: State) -> "WrappedModel":
        if (written_by := state["scikit-learn"]) != sklearn.__version__:
            raise StaleState(f"stored by scikit-learn {written_by}, not {sklearn.__version__}")
        columns = int(state["n_features"])
        if np.shape(state["inputs"]) != (2, columns) or np.shape(state["target"]) != (2,):
            raise InputError(f"the stored model's scales do not suit its {columns} columns")
        regressor = safe_skops.loads(np.asarray(state["skops"]).tobytes(), columns)
        return cls(Grid(*state["inputs"]), Grid(*state["target"]), regressor)


class Wrapped(TrainedRegressor[WrappedModel]):
    """A scikit-learn regressor, fitted to standardised and rounded inputs and target.

    A subclass gives `_sklearn_parts`, which is handed the fold in that form.
    """

    @property
    def _has_log_link(self) -> bool:
        return False

    def predict_fold(self, fold: Fold) -> Floats:
        predict = super().predict_fold
        if not is_whole(self.random_state):
            return predict(fold)
        # A winner's predictions are asked for again, and are far smaller than its model.
        return fold.cache.get(("predictions", self._key()), lambda: predict(fold)).copy()

    def to_sklearn(self, X: Floats, y: Floats, sample_weight: Floats | None = None) -> Any:
        check_parameters(self, self._rules)
        fold = _with_weight(Fold(X, y, sample_weight, X[:0]))
        inputs, target, scaled = self._on_grids(logged(fold) if self.log_target else fold)
        regressor = self._assembled(scaled)
        weights = _weights_for(regressor, scaled, prefix="regressor__")
        model = TransformedTargetRegressor(
            Pipeline([("inputs", inputs.to_sklearn()), ("regressor", regressor)]),
            transformer=target.to_sklearn(),
            check_inverse=False,
        )
        with _quietly():
            if self.log_target:
                return fit_sklearn_on_log(model, fold, **weights)
            return model.fit(fold.X, fold.y, **weights)

    def _assembled(self, fold: Fold) -> Any:
        inputs, regressor = self._sklearn_parts(fold)
        if inputs == "passthrough":
            return regressor
        return Pipeline([("inputs", inputs), ("regressor", regressor)])

    def _train(self, fold: Fold) -> WrappedModel:
        inputs, target, scaled = self._on_grids(_with_weight(fold))
        return WrappedModel(inputs, target, self._fitted(scaled))

    def _fitted(self, fold: Fold) -> Any:
        return fit_quietly(self._assembled(fold), fold)

    def _load(self, state: State) -> WrappedModel:
        return WrappedModel.load(state)

    def _on_grids(self, fold: Fold) -> tuple[Grid, Grid, Fold]:
        """The grids, and the fold on them, whose cache is for this form of the target alone."""
        inputs = fold.cache.get(("input grid",), lambda: Grid.of_inputs(fold.X))
        X = fold.cache.get(("inputs on grid",), lambda: inputs.snap(fold.X))
        target = Grid.of_rates(fold.y) if self._has_log_link else Grid.of(fold.y)
        weights = None if fold.weights is None else _about_one(fold.weights)
        cache = fold.cache.within("on grids", self.log_target, self._has_log_link)
        return inputs, target, Fold(X, target.snap(fold.y), weights, X[:0], cache)

    def _key(self, **changes: Any) -> str:
        """Tells estimators apart by class and parameters; 1 and 1.0 mean different things."""
        values = (self.get_params() | changes).values()
        names = (type(each) if isinstance(each, BaseEstimator) else each for each in values)
        return repr((type(self), *names))


def require_rows(shape: Shape, limit: int) -> None:
    if shape.rows > limit:
        raise NotApplicable(
            f"it takes up to {limit:,} rows in a fold, and there are {shape.rows:,}"
        )


def fit_quietly(regressor: Any, fold: Fold) -> Any:
    with _quietly():
        return regressor.fit(fold.X, fold.y, **_weights_for(regressor, fold))


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """A fit that stops short or is ill-conditioned is judged by its loss, like any other."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.simplefilter("ignore", LinAlgWarning)
        yield


def _weights_for(regressor: Any, fold: Fold, prefix: str = "") -> dict[str, Floats]:
    if isinstance(regressor, Pipeline):
        prefix += f"{regressor.steps[-1][0]}__"
    return {} if fold.weights is None else {f"{prefix}sample_weight": fold.weights}


def _with_weight(fold: Fold) -> Fold:
    """Without the rows of weight zero, which would still move scales and thresholds."""
    if fold.weights is None or fold.weights.all():
        return fold
    kept = fold.weights > 0
    return Fold(fold.X[kept], fold.y[kept], fold.weights[kept], fold.X_valid, fold.cache)


def _about_one(weights: Floats) -> Floats:
    """Weights scale a penalty, so their units are taken out, and with them their last digits."""
    return (weights / weights.mean()).astype(np.float32).astype(np.float64)
