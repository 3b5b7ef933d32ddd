"""Standardising and rounding, so that a model sees the same bits whatever the data's units."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from distopt.arrays import Floats
from distopt.models.base.terms import is_indicator

STEPS = 2.0**24
"""To a standard deviation: far finer than any measurement, far coarser than rounding error."""


@dataclass(frozen=True)
class Grid:
    """Maps a value to (value - centre) / scale, rounded to the nearest 1 / STEPS."""

    centre: Floats
    scale: Floats

    @classmethod
    def of(cls, values: Floats) -> Self:
        centre, varies = values.mean(axis=0), np.ptp(values, axis=0) > 0
        return cls(centre, np.where(varies, values.std(axis=0), 1.0))

    @classmethod
    def of_inputs(cls, X: Floats) -> Self:
        """Indicators stay as they are: a rare one, standardised, would swamp every distance."""
        standard, kept = cls.of(X), is_indicator(X)
        return cls(np.where(kept, 0.0, standard.centre), np.where(kept, 1.0, standard.scale))

    @classmethod
    def of_rates(cls, y: Floats) -> Self:
        """For a model with a log link, which needs zero to stay zero."""
        return cls(np.zeros(()), np.asarray(np.abs(y).mean() or 1.0))

    def snap(self, values: Floats) -> Floats:
        return np.rint((values - self.centre) * (STEPS / self.scale)) / STEPS

    def undo(self, values: Floats) -> Floats:
        return values * self.scale + self.centre

    def to_sklearn(self) -> Any:
        def step(forward: Any, back: Any = None) -> FunctionTransformer:
            return FunctionTransformer(forward, back, validate=True, check_inverse=False)

        return make_pipeline(
            step(partial(np.add, -self.centre), partial(np.add, self.centre)),
            step(partial(np.multiply, STEPS / self.scale), partial(np.multiply, self.scale)),
            step(np.rint),
            step(partial(np.multiply, 1 / STEPS)),
        )
