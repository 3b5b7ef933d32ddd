"""Fitting log y in place of y, for any family.

exp(prediction) estimates a geometric mean, which lies below the mean. One factor corrects that:
the one that makes the predictions for the training rows add up to their targets. And since one
unusual row can send an exponential anywhere, predictions stop at a ceiling.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from distopt.arrays import Floats
from distopt.cache import CacheScope
from distopt.errors import InputError
from distopt.models.family import Fold, Stage
from distopt.models.plain.sklearn_parts import then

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
        X, weights, total = _calibration(fold)
        plain = cls(1.0, fold.cache.get(("ceiling",), lambda: ceiling_of(fold.y)))
        predictions = plain(predict_log(X, fold.cache.within("calibration")))
        return cls(total / float(weights @ predictions), plain.ceiling)

    def __call__(self, logs: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return np.minimum(np.exp(logs) * self.correction, self.ceiling)

    def export(self, regressor: Any) -> Any:
        """A fitted regressor of log y, followed by this."""
        corrected = partial(np.multiply, self.correction)
        return then(regressor, np.exp, corrected, partial(np.minimum, self.ceiling))


def through_logs(stages: Callable[[Fold], Iterator[Stage]], fold: Fold) -> Iterator[Stage]:
    """The stages of a fit to log y, each with its own back transform."""
    wanted, rows = len(fold.X_valid), np.vstack([fold.X_valid, _calibration(fold)[0]])
    for stage in stages(replace(logged(fold), X_valid=rows)):
        logs, seen = np.split(stage.predictions, [wanted])
        back = BackTransform.fit(lambda *_: seen, fold)  # noqa: B023
        yield stage._replace(predictions=back(logs))


def _calibration(fold: Fold) -> tuple[Floats, Floats, float]:
    return fold.cache.get(("calibration rows",), lambda: _calibration_rows(fold))


def _log(y: Floats) -> Floats:
    if y.min() <= 0:
        raise InputError(f"log_target needs a target above zero, but its least value is {y.min()}")
    return np.log(y)


def _calibration_rows(fold: Fold) -> tuple[Floats, Floats, float]:
    weights = fold.weights_or_ones
    rows = np.flatnonzero(weights)
    if len(rows) > CALIBRATION_ROWS:
        # At random, since a stride could fall in step with a grid.
        rows = np.random.RandomState(0).choice(rows, CALIBRATION_ROWS, replace=False)
    return fold.X[rows], weights[rows], float(weights[rows] @ fold.y[rows])
