"""What a model keeps of its training groups, and how that moves a prediction."""

from dataclasses import dataclass
from functools import cached_property, partial
from operator import methodcaller
from typing import Any

import numpy as np

from distopt.arrays import Bools, Floats, Ints
from distopt.steps import Branches, Step, run
from distopt.tables import Column

SAME_TRAIT = 1e-6
"""As a share of the column's largest value. It allows for a file in single precision."""


@dataclass(frozen=True, eq=False)
class KnownGroups:
    """A known group's scores become the model's times its slope, plus its offsets.

    Scores are numbers per unit of exposure, or log-probabilities, before any calibration.
    """

    column: Column
    slopes: Floats
    offsets: Floats
    """Groups by scores."""
    limits: Floats
    traits: Ints
    """The features that never differ within a group, such as a patient's sex."""
    trait_values: Floats
    """Groups by traits. A row with another value is someone else under the same id."""
    spreads: Floats
    """How large each group's errors are beside those of a group with very many rows."""
    calibration: Any
    """Gives these rows their intervals."""

    def places(self, X: Floats, ids: Floats) -> Ints:
        """Each row's group, or one past the last group for a row of none."""
        return run(self._place_steps, np.column_stack([X, ids]))

    def holds(self, places: Ints) -> Bools:
        return places < len(self.offsets)

    def moved(self, scores: Floats, X: Floats, ids: Floats) -> Floats:
        return run(self.steps([lambda _: scores]), np.column_stack([X, ids]))

    def steps(self, scores: list[Step]) -> list[Step]:
        """From a matrix whose last column is the ids, given the steps to the model's own scores."""
        width = self.offsets.shape[1]
        slopes = np.outer(np.append(self.slopes, 1), np.ones(width))
        offsets = np.vstack([self.offsets, np.zeros(width)])
        for table, operation in ((slopes, "prod"), (offsets, "sum")):
            scores = [
                Branches([scores, [*self._place_steps, partial(np.take, table, axis=0)]]),
                methodcaller("reshape", -1, 2, width),
                methodcaller(operation, axis=1),
            ]
        return [*scores, methodcaller("clip", *self.limits)]

    @cached_property
    def _place_steps(self) -> list[Step]:
        groups, traits = self.trait_values.shape
        by_id: list[Step] = [
            partial(np.take, indices=-1, axis=1),
            partial(np.nan_to_num, nan=groups),
            methodcaller("astype", np.intp),
        ]
        if not traits:
            return by_id
        usual = np.vstack([self.trait_values, np.zeros(traits)])
        strangers: list[Step] = [
            Branches(
                [
                    [partial(np.take, indices=self.traits, axis=1)],
                    [*by_id, partial(np.take, usual, axis=0)],
                ]
            ),
            methodcaller("reshape", -1, 2, traits),
            partial(np.ptp, axis=1),
            methodcaller("__gt__", SAME_TRAIT * np.fmax.reduce(np.abs(usual))),
            methodcaller("any", axis=1, keepdims=True),
            methodcaller("__mul__", groups),
        ]
        return [
            Branches([[*by_id, methodcaller("reshape", -1, 1)], strangers]),
            methodcaller("max", axis=1),
        ]
