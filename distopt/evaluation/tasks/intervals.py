"""Prediction intervals from out-of-fold errors: conformal, and wider where errors were larger."""

import math
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Self

import numpy as np

from distopt.arrays import Floats
from distopt.errors import InputError
from distopt.evaluation.metrics import Estimates, Targets
from distopt.evaluation.tasks.base import HeldOut
from distopt.tables.encode.support import Support

MOST_SCORES = 9_999
LEAST_SPREAD = 0.1
"""No row is taken to be easier than this share of the mean error."""
TUNED_WORTH = 0.5
"""A search picks the model that suits its folds' errors, so those run a little low."""
USUAL_HORIZON = 0.125
"""How far past the table's end a row without a date is taken to lie, in the table's lengths."""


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
    worth: float = math.inf
    """How many independent, untuned errors the scores are worth."""
    drift: float = 0.0
    """How far the errors wander in the time that the table covers, as a standard deviation."""
    clock: int | None = None
    """The feature that tells a row's time."""

    @classmethod
    def fit(
        cls,
        y: Floats,
        predicted: Floats,
        nonnegative: bool,
        spreads: Floats | float = 1.0,
        relative: bool = False,
    ) -> Self:
        """`relative` takes errors to be in proportion to the predictions, which are positive."""
        errors, size = np.abs(y - predicted) / spreads, np.abs(predicted)
        offsets = (size - size.mean()) / (size.max() or 1)  # relative, so that squares stay finite
        slope = offsets @ errors / (offsets @ size) if offsets @ size > 0 else 0.0
        steepest = (1 - LEAST_SPREAD) * errors.mean() / size.mean() if size.any() else 0.0
        growth = float(np.clip(slope, 0, steepest))
        base = float(errors.mean() - growth * size.mean()) or 1.0
        if relative:
            base, growth = 0.0, 1.0
        scores = np.sort(errors / (base + growth * size))
        if len(scores) > MOST_SCORES:
            # Quantiles. For so many, `np.quantile` would take a thousand times as long.
            places = np.linspace(0, len(scores) - 1, MOST_SCORES + 2)[1:-1]
            scores = np.interp(places, np.arange(len(scores)), scores)
        return cls(base, growth, scores, 0.0 if nonnegative else -math.inf)

    def allowing_for(self, held_out: HeldOut) -> Self:
        """Errors of one patient, or of neighbouring days, say less than independent ones."""
        errors = held_out.y - held_out.predicted
        unit = Targets.of(errors, None).spread
        stretches: list[Floats] = [errors[rows] / unit for rows in held_out.stretches if unit]
        worth, drift = float(held_out.bundles), 0.0
        if stretches and min(map(len, stretches)) > 1:
            # A first-order autoregression's effective sample size.
            step = _mean_square_change(stretches, lag=1)
            worth = min(worth, max(len(stretches), len(errors) * step / max(4 - step, step)))
            drift = unit * _drift(stretches, held_out.table_rows)
        worth *= TUNED_WORTH if held_out.tuned_on else 1
        return replace(self, worth=worth, drift=drift, clock=held_out.clock)

    def drift_at(self, X: Floats, support: Support) -> Floats | float:
        if self.clock is None:
            return self.drift * np.sqrt(USUAL_HORIZON)
        least, most, times = support.least[self.clock], support.most[self.clock], X[:, self.clock]
        horizons = np.maximum(np.maximum(times - most, least - times), 0) / (most - least)
        return self.drift * np.sqrt(np.nan_to_num(horizons, nan=USUAL_HORIZON))

    def apply(self, predicted: Floats) -> Estimates:
        return Estimates(predicted, predicted)

    def of_scores(self, scores: Floats) -> Estimates:
        return self.apply(scores[:, 0])

    def undo(self, slopes: Floats, offsets: Floats) -> tuple[Floats, Floats]:
        return slopes, offsets

    def supports(self, level: float) -> bool:
        return self._rank(level) <= len(self.scores)

    def _rank(self, level: float) -> int:
        if not 0 < level < 1:
            raise InputError(f"an interval's level lies between 0 and 1, such as 0.9; got {level}")
        return math.ceil(round((len(self.scores) + 1) * level, 9))

    def bounds(
        self,
        predicted: Floats,
        level: float,
        doubt: Floats | float = 0.0,
        spreads: Floats | float = 1.0,
    ) -> tuple[Floats, Floats]:
        """`doubt` is a standard deviation, of an error that the out-of-fold rows did not show."""
        count, rank = len(self.scores), self._rank(level)
        if rank > count:
            raise InputError(
                f"{count} out-of-fold errors support intervals up to "
                f"{math.floor(1e4 * count / (count + 1)) / 1e4}, not {level}"
            )
        rank = min(count, max(rank, math.ceil(round(count * level * (1 + 1 / self.worth), 9))))
        reach = self.scores[max(rank, 1) - 1] * (self.base + self.growth * np.abs(predicted))
        reach = np.hypot(reach * spreads, NormalDist().inv_cdf((1 + level) / 2) * doubt)
        lower = np.minimum(predicted, np.maximum(predicted - reach, self.floor))
        return lower, predicted + reach


def _drift(stretches: list[Floats], table_rows: int) -> float:
    """Fits a random walk to how much more errors differ at a long lag than at a short one.

    Errors that are independent, or correlated only briefly, differ alike at both.
    """
    shortest = min(map(len, stretches))
    short, long = max(1, shortest // 8), shortest // 2
    if long <= short:
        return 0.0
    growth = _mean_square_change(stretches, long) - _mean_square_change(stretches, short)
    return math.sqrt(max(growth, 0) * table_rows / (long - short))


def _mean_square_change(stretches: list[Floats], lag: int) -> float:
    return float(np.mean(np.concatenate([each[lag:] - each[:-lag] for each in stretches]) ** 2))
