"""The values that one input may take, and where they lie between 0 and 1."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from distopt.arrays import Floats
from distopt.errors import InputError
from distopt.wording import quoted

STEPS = 500
"""A range is cut into at least this many round values."""
LOG_DIGITS = 3
LOG_RATIO = 50
"""A column needs this ratio between its ends to be searched on a log scale."""


@dataclass(frozen=True)
class NumericInput:
    low: float
    high: float
    whole: bool = False
    log: bool = False

    @classmethod
    def of(cls, name: str, seen: list[Floats], ends: tuple[float, float]) -> Self:
        """`seen` has each target's values. An open end is where the first of them runs out."""
        values = np.concatenate(seen)
        low = ends[0] if np.isfinite(ends[0]) else max(each.min() for each in seen)
        high = ends[1] if np.isfinite(ends[1]) else min(each.max() for each in seen)
        least, most = values.min(), values.max()
        if low > high:
            raise InputError(
                f"{quoted(name)} was measured from {least:g} to {most:g}"
                + ", in another stretch for each target" * (not np.isfinite(ends).any())
                + ". To go beyond what was measured, give both ends with --range"
            )
        whole = not (np.append(values, [low, high]) % 1).any()
        # The median is nearer to the middle of a log scale than to that of a linear one.
        log = (
            min(least, low) > 0
            and most / LOG_RATIO >= least
            and np.median(np.unique(values)) < (least * most) ** 0.25 * (most / 2) ** 0.5
        )
        return cls(float(low), float(high), whole, bool(log))

    @property
    def is_free(self) -> bool:
        return self.low < self.high

    def scaled(self, values: Floats) -> Floats:
        return np.log(values) if self.log else values

    def values(self, coordinates: Floats) -> Floats:
        low, high = self._scaled_ends()
        scaled = low + coordinates * (high - low)
        return self.rounded(np.exp(scaled) if self.log else scaled)

    def coordinates(self, values: Floats) -> Floats:
        low, high = self._scaled_ends()
        return (self.scaled(values.clip(self.low, self.high)) - low) / (high - low)

    def rounded(self, values: Floats, more_digits: int = 0) -> Floats:
        """To the digits that someone would set, within the range."""
        values = values.clip(self.low, self.high)
        if self.whole:
            return values.round() + 0.0
        if self.log:
            digits = LOG_DIGITS + more_digits - 1
            return np.array([float(f"{v:.{digits}e}") for v in values]).clip(self.low, self.high)
        decimals = more_digits - math.floor(math.log10((self.high - self.low) / STEPS))
        rounded, step = values.round(decimals), 10.0**-decimals
        inwards = step * ((rounded < self.low) * 1 - (rounded > self.high))
        return (rounded + inwards).round(decimals) + 0.0

    def _scaled_ends(self) -> Floats:
        margin = 0.5 * self.whole  # so that the ends are as likely as the other whole numbers
        return self.scaled(np.array([self.low - margin, self.high + margin]))


@dataclass(frozen=True)
class CategoryInput:
    codes: tuple[int, ...]

    @property
    def is_free(self) -> bool:
        return len(self.codes) > 1

    def values(self, coordinates: Floats) -> Floats:
        places = np.minimum(coordinates * len(self.codes), len(self.codes) - 1).astype(int)
        return np.array(self.codes, float)[places]

    def coordinates(self, values: Floats) -> Floats:
        places = np.searchsorted(self.codes, values).clip(max=len(self.codes) - 1)
        return (places + 0.5) / len(self.codes)
