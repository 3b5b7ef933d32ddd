"""Predicting a number."""

from dataclasses import dataclass
from operator import methodcaller
from typing import Any

import numpy as np

from distopt.arrays import Floats, spans_decades
from distopt.evaluation.metrics import Metric, Targets
from distopt.evaluation.metrics.errors import ERROR_METRICS
from distopt.evaluation.tasks.base import Calibration, HeldOut, Task
from distopt.evaluation.tasks.baselines import least_squares, mean
from distopt.evaluation.tasks.intervals import Intervals
from distopt.evaluation.tasks.links import IdentityLink
from distopt.steps import Step


@dataclass(frozen=True)
class Regression(Task):
    name = "regression"
    metrics = ERROR_METRICS
    default_metric = "rmse"
    headline = ("r2", "rmse", "mae")
    baselines = {"least squares": least_squares, "mean": mean}  # noqa: RUF012 (a ClassVar)
    calibration = Intervals
    link = IdentityLink()

    nonnegative: bool

    def targets(self, y: Floats, weights: Floats | None) -> Targets:
        return Targets.of(y, weights)

    def notes(self, y: Floats, folds: int) -> list[str]:
        if self.fits_logs or not spans_decades(y):
            return []
        return [
            f"The target spans {np.ptp(np.log10(y)):.0f} decades, so R² and RMSE judge its largest "
            "values alone. --metric log_rmse fits and scores its logarithm."
        ]

    def row_errors(self, y: Floats, predicted: Floats) -> Floats:
        return np.abs(self.as_fitted(predicted) - self.as_fitted(y))

    def limits(self, y: Floats, weights: Floats | None) -> Floats:
        """The targets' range, widened by its width on each side but not to below zero."""
        if self.extrapolate:
            return np.array([-np.inf, np.inf])
        least, most = float(y.min()), float(y.max())
        low = least - (most - least)
        return np.array([max(low, 0) if least >= 0 else low, most + (most - least)])

    def limit_steps(self, limits: Floats) -> list[Step]:
        return [methodcaller("clip", *limits)]

    def score_limits(self, targets: Targets) -> Floats:
        return self.limits(targets.y, targets.weights)

    def output_steps(self, estimator: Any) -> list[Step]:
        return [estimator.predict]

    def calibrate(self, metric: Metric, targets: Targets, predicted: Floats) -> Intervals:
        return Intervals.fit(targets.y, predicted, self.nonnegative, relative=self.fits_logs)

    def to_deliver(self, calibration: Calibration, held_out: HeldOut) -> Intervals:
        intervals = Intervals.fit(
            held_out.y, held_out.predicted, self.nonnegative, held_out.spreads, self.fits_logs
        )
        return intervals.allowing_for(held_out)

    def export(self, calibration: Intervals) -> Any:
        from sklearn.linear_model import LinearRegression

        unchanged = LinearRegression()
        unchanged.coef_, unchanged.intercept_ = np.ones(1), 0.0
        return unchanged

    def as_written(self, y: Any) -> Any:
        return y


@dataclass(frozen=True)
class RegressionOnLogs(Regression):
    """A family's own `log_target` aims at the mean, which over decades is far above most rows."""

    fits_logs = True

    def limits(self, y: Floats, weights: Floats | None) -> Floats:
        """Down to as many decades below the least target as the targets span."""
        low = 0.0 if self.extrapolate else y.min() * (y.min() / y.max())
        return np.array([low, super().limits(y, weights)[1]]).clip(1e-300, 1e300)

    def limit_steps(self, limits: Floats) -> list[Step]:
        return [methodcaller("clip", *np.log(limits)), np.exp]
