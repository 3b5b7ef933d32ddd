"""Prediction intervals from out-of-fold errors: conformal, and wider where errors were larger."""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Self

import numpy as np

from distopt.arrays import Floats
from distopt.errors import InputError
from distopt.evaluation.metrics import Estimates

MOST_SCORES = 9_999
LEAST_SPREAD = 0.1
"""No row is taken to be easier than this share of the mean error."""


@dataclass(frozen=True)
class Intervals:
    base: float
    growth: float
    """A row's expected error is `base + growth * |prediction|`."""
    scores: Floats
    """Errors as multiples of the expected error, sorted."""
    floor: float
    """Zero if the target is never negative."""
    widens: bool = True
    """Whether doubt about a row's inputs adds to its interval."""

    @classmethod
    def fit(cls, y: Floats, predicted: Floats, nonnegative: bool) -> Self:
        errors, size = np.abs(y - predicted), np.abs(predicted)
        offsets = (size - size.mean()) / (size.max() or 1)  # relative, so that squares stay finite
        slope = offsets @ errors / (offsets @ size) if offsets @ size > 0 else 0.0
        steepest = (1 - LEAST_SPREAD) * errors.mean() / size.mean() if size.any() else 0.0
        growth = float(np.clip(slope, 0, steepest))
        base = float(errors.mean() - growth * size.mean()) or 1.0
        scores = np.sort(errors / (base + growth * size))
        if len(scores) > MOST_SCORES:
            scores = np.quantile(scores, np.arange(1, MOST_SCORES + 1) / (MOST_SCORES + 1))
        return cls(base, growth, scores, 0.0 if nonnegative else -math.inf)

    def apply(self, predicted: Floats) -> Estimates:
        return Estimates(predicted, predicted)

    def bounds(
        self, predicted: Floats, level: float, doubt: Floats | float = 0.0
    ) -> tuple[Floats, Floats]:
        """`doubt` is a standard deviation, of an error that the out-of-fold rows did not show."""
        if not 0 < level < 1:
            raise InputError(f"an interval's level lies between 0 and 1, such as 0.9; got {level}")
        count = len(self.scores)
        rank = math.ceil(round((count + 1) * level, 9))
        if rank > count:
            raise InputError(
                f"{count} out-of-fold errors support intervals up to "
                f"{math.floor(1e4 * count / (count + 1)) / 1e4}, not {level}"
            )
        reach = self.scores[max(rank, 1) - 1] * (self.base + self.growth * np.abs(predicted))
        reach = np.hypot(reach, NormalDist().inv_cdf((1 + level) / 2) * doubt)
        lower = np.minimum(predicted, np.maximum(predicted - reach, self.floor))
        return lower, predicted + reach
