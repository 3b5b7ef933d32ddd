"""Standardising and rounding, so that a model sees the same bits whatever the data's units."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from distopt import steps
from distopt.arrays import Floats
from distopt.models.base.terms import is_indicator
from distopt.models.columns import count_known, distinct_of, in_groups, medians_of
from distopt.models.plain.part import Part
from distopt.models.plain.steps import Elementwise

STEPS = 2.0**24
"""To a standard deviation: far finer than any measurement, far coarser than rounding error."""
SNAPPED_ROWS = 8192


def spread(values: Floats) -> Floats:
    """The standard deviation of each column, even where its square would overflow or vanish."""
    unit = np.ldexp(0.5, np.frexp(np.abs(values).max(axis=0))[1])
    return (values / unit).std(axis=0) * unit


@dataclass(frozen=True)
class Grid:
    """Maps a value to (value - centre) / scale, rounded to the nearest 1 / STEPS."""

    centre: Floats
    scale: Floats

    @classmethod
    def of(cls, values: Floats) -> Self:
        centre, varies = values.mean(axis=0), np.ptp(values, axis=0) > 0
        return cls(centre, np.where(varies, spread(values), 1.0))

    @classmethod
    def of_inputs(cls, X: Floats) -> Self:
        """Indicators stay as they are: a rare one, standardised, would swamp every distance."""
        standard, kept = cls.of(X), is_indicator(X)
        return cls(np.where(kept, 0.0, standard.centre), np.where(kept, 1.0, standard.scale))

    @classmethod
    def of_raw_inputs(cls, X: Floats) -> Self:
        """From medians of the distinct values, so that blank and wild cells move nothing."""
        centres, scales = [], []
        for _, values in in_groups(X):
            distinct = distinct_of(np.sort(values))
            centre, varies = medians_of(distinct), count_known(distinct) > 1
            centres.append(np.where(varies, centre, 0.0))
            scales.append(np.where(varies, medians_of(np.abs(distinct - centre[:, None])), 1.0))
        return cls(np.concatenate(centres), np.concatenate(scales))

    @classmethod
    def of_rates(cls, y: Floats) -> Self:
        """For a model with a log link, which needs zero to stay zero."""
        return cls(np.zeros(()), np.asarray(np.abs(y).mean() or 1.0))

    @property
    def snapping(self) -> list[Part]:
        return [
            Elementwise("add", -self.centre),
            Elementwise("multiply", STEPS / self.scale),
            Elementwise("rint"),
            Elementwise("multiply", 1 / STEPS),
        ]

    @property
    def undoing(self) -> list[Part]:
        return [Elementwise("multiply", self.scale), Elementwise("add", self.centre)]

    def snap(self, values: Floats) -> Floats:
        """A few rows at a time, since each step makes a copy."""
        snapped, snapping = np.empty_like(values, dtype=np.float64), self.snapping
        for start in range(0, len(values), SNAPPED_ROWS):
            rows = slice(start, start + SNAPPED_ROWS)
            snapped[rows] = steps.run(snapping, values[rows])
        return snapped
