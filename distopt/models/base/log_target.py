"""Fitting log y in place of y, for any family.

exp(prediction) estimates a geometric mean, which lies below the mean. One factor corrects that:
the one that makes the predictions for the training rows add up to their targets. And since one
unusual row can send an exponential anywhere, predictions stop at a ceiling.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.preprocessing import FunctionTransformer

from distopt.arrays import Floats
from distopt.cache import CacheScope
from distopt.errors import InputError
from distopt.models.family import Fold

CALIBRATION_ROWS = 2048


def logged(fold: Fold) -> Fold:
    """The fold with log y as its target. It shares the cache: keys must tell the two apart."""
    return replace(fold, y=fold.cache.get(("log y",), lambda: _log(fold.y)))


def ceiling_of(y: Floats) -> float:
    """As far above the greatest target as that is above the least."""
    return float(y.max() + np.ptp(y))


@dataclass(frozen=True)
class BackTransform:
    """From a prediction of log y to one of y."""

    correction: float
    ceiling: float

    @classmethod
    def fit(
        cls, predict_log: Callable[[Floats, CacheScope], Floats], fold: Fold
    ) -> "BackTransform":
        """`predict_log` takes rows, and a cache that is theirs. The fold's target is y itself."""
        X, weights, total = fold.cache.get(("calibration rows",), lambda: _calibration_rows(fold))
        plain = cls(1.0, fold.cache.get(("ceiling",), lambda: ceiling_of(fold.y)))
        predictions = plain(predict_log(X, fold.cache.within("calibration")))
        return cls(total / float(weights @ predictions), plain.ceiling)

    def __call__(self, logs: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return np.minimum(np.exp(logs) * self.correction, self.ceiling)


def fit_sklearn_on_log(regressor: Any, fold: Fold, **fit_params: Any) -> Any:
    """`regressor` fitted on log y and transformed back alike, in scikit-learn's parts alone."""
    _log(fold.y)
    on_log = TransformedTargetRegressor(
        regressor, func=np.log, inverse_func=np.exp, check_inverse=False
    )
    model = followed_by(followed_by(on_log, None), partial(np.minimum, ceiling_of(fold.y)))
    corrected = model.fit(fold.X, fold.y, **fit_params).regressor_
    back = BackTransform.fit(lambda X, _: corrected.regressor_.regressor_.predict(X), fold)
    for transformer in (model.regressor.transformer, corrected.transformer_):
        transformer.set_params(inverse_func=partial(np.multiply, back.correction))
    return model


def followed_by(regressor: Any, function: Callable[[Floats], Floats] | None) -> Any:
    """A scikit-learn regressor that applies `function` to the predictions of another."""
    transformer = FunctionTransformer(inverse_func=function, check_inverse=False)
    return TransformedTargetRegressor(regressor, transformer=transformer, check_inverse=False)


def _log(y: Floats) -> Floats:
    if y.min() <= 0:
        raise InputError(f"log_target needs a target above zero, but its least value is {y.min()}")
    return np.log(y)


def _calibration_rows(fold: Fold) -> tuple[Floats, Floats, float]:
    weights = np.ones(len(fold.y)) if fold.weights is None else fold.weights
    rows = np.flatnonzero(weights)
    if len(rows) > CALIBRATION_ROWS:
        # At random, since a stride could fall in step with a grid.
        rows = np.random.RandomState(0).choice(rows, CALIBRATION_ROWS, replace=False)
    return fold.X[rows], weights[rows], float(weights[rows] @ fold.y[rows])
