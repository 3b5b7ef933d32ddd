"""Ratios, products, differences and sums of two numbers, which a tree can only approximate."""

import itertools
from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import methodcaller

import numpy as np

from distopt.arrays import Floats, Ints
from distopt.steps import Branches, Step, run

LEAST_SHARE = 0.05
"""Added before a logarithm, as a share of the median, where a column has zeros."""


@dataclass(frozen=True, eq=False)
class NumberPairs:
    """Each column is the sum or difference of two standardised numbers, or of two logarithms.

    The first kind turns the axes by 45 degrees; the second orders rows as a product or a ratio
    does. Neither depends on units.
    """

    sources: Ints
    centres: Floats
    scales: Floats
    floors: Floats
    """What is added to each source, over its scale, before its logarithm."""
    terms: Ints
    """The first of each pair, then the second, among the sources and then their logarithms."""
    signs: Floats

    @classmethod
    def all_of(cls, X: Floats, sources: Ints) -> "NumberPairs":
        """The columns `sources` must vary."""
        values = X[:, sources]
        peaks, least = np.nanmax(np.abs(values), axis=0), np.nanmin(values, axis=0)
        relative = values / peaks
        scales = np.nanstd(relative, axis=0) * peaks
        usual = np.array([np.median(np.abs(each[np.abs(each) > 0])) for each in values.T])
        floors = np.where(least > 0, 1e-30, LEAST_SHARE * usual / scales)
        logarithms = len(sources) + np.flatnonzero(least >= 0)
        pairs = [
            *itertools.combinations(range(len(sources)), 2),
            *itertools.combinations(logarithms.tolist(), 2),
        ]
        terms, signs = np.repeat(pairs, 2, axis=0).T, np.tile([-1.0, 1.0], len(pairs))
        return cls(sources, np.nanmean(relative, axis=0) * peaks, scales, floors, terms, signs)

    def only(self, columns: Ints) -> "NumberPairs":
        return replace(self, terms=self.terms[:, columns], signs=self.signs[columns])

    @property
    def width(self) -> int:
        return len(self.signs)

    def transform(self, X: Floats) -> Floats:
        return run(self.steps, X)

    @cached_property
    def steps(self) -> list[Step]:
        scaled = methodcaller("__truediv__", self.scales)
        standard: list[Step] = [methodcaller("__sub__", self.centres), scaled]
        positive: list[Step] = [
            scaled,
            partial(np.maximum, 0.0),
            methodcaller("__add__", self.floors),
            np.log,
        ]
        return [
            methodcaller("take", self.sources, axis=1),
            Branches([standard, positive]),
            methodcaller("clip", -1e100, 1e100),
            methodcaller("take", self.terms, axis=1),
            methodcaller("__mul__", np.array([np.ones(self.width), self.signs])),
            methodcaller("sum", axis=1),
        ]
