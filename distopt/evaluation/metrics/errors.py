"""The metrics of regression."""

from typing import Any

import numpy as np

from distopt.arrays import Floats
from distopt.evaluation.metrics.base import Metric, Targets

DEVIANCE_FLOOR = 1e-6
"""The deviance needs positive predictions; lower ones count as this share of the spread."""
LEAST_RATIO = 1e-6
"""So does a logarithm; lower ones count as this share of the true value."""


def _unexplained(targets: Targets, predicted: Floats) -> Any:
    return targets.mean(((predicted - targets.y) / targets.spread) ** 2)


def _deviance(targets: Targets, predicted: Floats) -> Any:
    """Tweedie's, of power 1.5."""
    root = np.sqrt(np.maximum(predicted, DEVIANCE_FLOOR * targets.spread))
    return targets.mean(4 * (np.sqrt(targets.y) - root) ** 2 / root)


def _decades_off(targets: Targets, predicted: Floats) -> Any:
    return np.sqrt(targets.mean(np.log10(np.maximum(predicted / targets.y, LEAST_RATIO)) ** 2))


ERROR_METRICS = {
    "r2": Metric("R²", _unexplained, higher_is_better=True),
    "rmse": Metric(
        "RMSE",
        lambda targets, predicted: targets.spread * np.sqrt(_unexplained(targets, predicted)),
    ),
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
    "log_rmse": Metric(
        "RMSE of log₁₀",
        _decades_off,
        needs="a target above zero",
        defined=lambda y: y.min() > 0,
    ),
}
