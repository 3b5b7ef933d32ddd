"""A search space: the map between points of the unit box and users' parameters."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from distopt.arrays import Floats, Ints
from distopt.errors import InputError
from distopt.spaces.dimensions import Choice, Dimension, Integer, as_dimension

Params: TypeAlias = dict[str, Any]
SpaceLike: TypeAlias = Mapping[str, Any] | Sequence[Mapping[str, Any]]

UNUSED = np.inf
"""The code of a parameter that belongs to another branch."""


class Space:
    """Named dimensions, or a list of such branches.

    With several branches the first coordinate picks one, and each has its own coordinates.
    """

    def __init__(self, given: SpaceLike) -> None:
        branches = [given] if isinstance(given, Mapping) else given
        is_list = isinstance(branches, Sequence) and len(branches) > 0
        if not is_list or not all(isinstance(branch, Mapping) for branch in branches):
            raise InputError(f"a space is a dict of parameters or a list of dicts, got {given!r}")
        self.branches = [
            {name: as_dimension(name, dimension) for name, dimension in branch.items()}
            for branch in branches
        ]
        # An empty space still needs one coordinate, for its single candidate.
        self._forks = len(self.branches) > 1 or not self.branches[0]
        self.dimensions: list[Dimension] = [Integer(0, len(branches) - 1)] if self._forks else []
        self._columns: list[dict[str, int]] = []
        for branch in self.branches:
            self._columns.append({name: len(self.dimensions) + i for i, name in enumerate(branch)})
            self.dimensions += branch.values()

    def __len__(self) -> int:
        return len(self.dimensions)

    def __repr__(self) -> str:
        return f"Space({self.branches})"

    def settings(self) -> list[dict[str, Any]]:
        """All that defines it, in a form that new kinds of setting leave as it is."""
        return [
            {name: dimension.settings() for name, dimension in branch.items()}
            for branch in self.branches
        ]

    @property
    def categories(self) -> Ints:
        """For each coordinate, how many unordered options it picks from; 0 if it is a scale."""
        counts = [
            len(dimension.options) if isinstance(dimension, Choice) and not dimension.ordered else 0
            for dimension in self.dimensions
        ]
        if self._forks:
            counts[0] = len(self.branches)
        return np.array(counts)

    def codes(self, points: Floats) -> Floats:
        """One row per point; two points are the same candidate exactly if their rows are equal."""
        codes = np.empty_like(points)
        for column, dimension in enumerate(self.dimensions):
            codes[:, column] = dimension.codes(points[:, column])
        return self._blank_other_branches(codes, points, UNUSED)

    def points(self, codes: Floats) -> Floats:
        """The central point of each candidate."""
        points = np.empty_like(codes)
        for column, dimension in enumerate(self.dimensions):
            points[:, column] = dimension.positions(codes[:, column])
        points[codes == UNUSED] = 0.5
        return points

    def point(self, codes: Sequence[float]) -> Floats:
        return self.points(np.array([codes]))[0]

    def snap(self, points: Floats) -> Floats:
        """Moves points that stand for the same candidate onto the same spot."""
        snapped = np.empty_like(points)
        for column, dimension in enumerate(self.dimensions):
            snapped[:, column] = dimension.snap(points[:, column])
        return self._blank_other_branches(snapped, points, 0.5)

    def params(self, codes: Sequence[float]) -> Params:
        columns = self._columns[int(codes[0]) if self._forks else 0]
        return {name: self.dimensions[at].value(codes[at]) for name, at in columns.items()}

    def codes_of(self, params: Mapping[str, Any]) -> tuple[float, ...]:
        for branch, dimensions in enumerate(self.branches):
            if set(params) == set(dimensions):
                codes = [dimension.code(params[name]) for name, dimension in dimensions.items()]
                if None not in codes:
                    return self._row(branch, codes)
        raise InputError(f"{dict(params)} is not a full set of parameters inside {self}")

    def all_codes(self) -> Iterator[tuple[float, ...]]:
        """Every candidate of the branches that have finitely many."""
        for branch, dimensions in enumerate(self.branches):
            ranges = [dimension.all_codes() or range(0) for dimension in dimensions.values()]
            for codes in itertools.product(*ranges) if all(ranges) else ():
                yield self._row(branch, codes)

    def _blank_other_branches(self, rows: Floats, points: Floats, blank: float) -> Floats:
        if self._forks:
            taken = self.dimensions[0].codes(points[:, 0])
            for branch, columns in enumerate(self._columns):
                rows[np.ix_(taken != branch, list(columns.values()))] = blank
        return rows

    def _row(self, branch: int, codes: Sequence[Any]) -> tuple[float, ...]:
        row = np.full(len(self), UNUSED)
        row[0] = branch
        row[list(self._columns[branch].values())] = codes
        return tuple(row.tolist())
