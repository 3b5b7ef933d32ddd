"""The error measures. Each takes one row of predictions, or a stack of them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from distopt.arrays import Floats, Ints
from distopt.errors import InputError

DEVIANCE_FLOOR = 1e-6
"""The deviance needs positive predictions; lower ones count as this share of the spread."""


@dataclass(frozen=True)
class Targets:
    y: Floats
    weights: Floats | None
    variance: float
    """Of the whole set that these rows are a fold of, since a small fold's own is mostly noise."""

    @classmethod
    def of(cls, y: Floats, weights: Floats | None) -> "Targets":
        centre = np.average(y, weights=weights)
        return cls(y, weights, float(np.average((y - centre) ** 2, weights=weights)))

    def part(self, rows: Ints) -> "Targets":
        weights = None if self.weights is None else self.weights[rows]
        return Targets(self.y[rows], weights, self.variance)

    def mean(self, errors: Floats) -> Any:
        if self.weights is None:
            return errors.sum(axis=-1) / len(self.y)
        return (errors * self.weights).sum(axis=-1) / self.weights.sum()


@dataclass(frozen=True)
class Metric:
    label: str
    loss: Callable[[Targets, Floats], Any]
    needs: str = ""
    defined: Callable[[Floats], Any] = lambda y: True
    from_loss: Callable[[float], float] = lambda loss: loss


def _squared_error(targets: Targets, predicted: Floats) -> Any:
    return targets.mean((predicted - targets.y) ** 2)


def _deviance(targets: Targets, predicted: Floats) -> Any:
    """Tweedie's, of power 1.5."""
    root = np.sqrt(np.maximum(predicted, DEVIANCE_FLOOR * np.sqrt(targets.variance)))
    return targets.mean(4 * (np.sqrt(targets.y) - root) ** 2 / root)


METRICS = {
    "r2": Metric(
        "R²",
        lambda targets, predicted: _squared_error(targets, predicted) / targets.variance,
        from_loss=lambda loss: 1 - loss,
    ),
    "rmse": Metric("RMSE", lambda targets, predicted: np.sqrt(_squared_error(targets, predicted))),
    "mae": Metric("MAE", lambda targets, predicted: targets.mean(np.abs(predicted - targets.y))),
    "mape": Metric(
        "MAPE (%)",
        lambda targets, predicted: 100 * targets.mean(np.abs(predicted / targets.y - 1)),
        needs="a target with no zeros",
        defined=np.all,
    ),
    "max_error": Metric(
        "Largest error", lambda targets, predicted: np.abs(predicted - targets.y).max(axis=-1)
    ),
    "tweedie_deviance": Metric(
        "Tweedie deviance",
        _deviance,
        needs="a target with no negative values",
        defined=lambda y: y.min() >= 0,
    ),
}

_OTHER_NAMES = {
    "aard": "mape",
    "neg_root_mean_squared_error": "rmse",
    "neg_mean_absolute_error": "mae",
    "neg_mean_absolute_percentage_error": "mape",
    "neg_max_error": "max_error",
}


def metric_name(given: object) -> str:
    name = str(given).lower()
    name = _OTHER_NAMES.get(name, name)
    if name not in METRICS:
        raise InputError(f"metric must be one of {', '.join(METRICS)}, got {given!r}")
    return name


def measure(targets: Targets, predicted: Floats, names: list[str]) -> dict[str, float]:
    with np.errstate(all="ignore"):
        return {
            name: METRICS[name].from_loss(float(METRICS[name].loss(targets, predicted)))
            for name in names
        }
