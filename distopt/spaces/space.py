"""A search space: the map between points of the unit box and users' parameters."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from distopt.arrays import Bools, Floats, Ints
from distopt.errors import InputError
from distopt.spaces import tree
from distopt.spaces.description import describe
from distopt.spaces.dimensions import Choice, Dimension, as_dimensions, settings_of

Params: TypeAlias = dict[str, Any]
SpaceLike: TypeAlias = Mapping[str, Any] | Sequence[Mapping[str, Any]]

UNUSED = np.inf
"""The code of a coordinate that is not active."""


class Space:
    """Named dimensions, or a list of such branches, of which the first coordinate picks one.

    A coordinate is *active* at a point unless it lies under an option that the point does not take.
    """

    def __init__(self, given: SpaceLike) -> None:
        branches = [given] if isinstance(given, Mapping) else given
        is_list = isinstance(branches, Sequence) and len(branches) > 0
        if not is_list or not all(isinstance(branch, Mapping) for branch in branches):
            raise InputError(f"a space is a dict of parameters or a list of dicts, got {given!r}")
        self.branches = [as_dimensions(branch) for branch in branches]
        self._top, self.dimensions = tree.grow(self.branches)
        self._levels = list(tree.levels(self._top))
        self._named = [p for _, level in self._levels for p in level if p.name is not tree.FORK]

    def __len__(self) -> int:
        return len(self.dimensions)

    def __repr__(self) -> str:
        return f"Space({self.branches})"

    def settings(self) -> list[dict[str, Any]]:
        """All that defines it, in a form that new kinds of setting leave as it is."""
        return [settings_of(branch) for branch in self.branches]

    def described(self) -> list[dict[str, Any]]:
        """Plain data on each parameter name."""
        return describe(self._top)

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(parameter.name for parameter in self._named))

    def dimensions_of(self, name: str) -> list[Dimension]:
        """One for each place in the space that has this name."""
        return [parameter.dimension for parameter in self._named if parameter.name == name]

    @property
    def options(self) -> tuple[tuple[Any, ...], ...]:
        """The user's own objects: the options of each choice, and each constant."""
        return tuple(p.dimension.options for p in self._named if isinstance(p.dimension, Choice))

    @property
    def categories(self) -> Ints:
        """For each coordinate, how many unordered options it picks from; 0 if it is a scale."""
        counts = [
            len(dimension.options) if isinstance(dimension, Choice) and not dimension.ordered else 0
            for dimension in self.dimensions
        ]
        if self._top[0].name is tree.FORK:
            counts[0] = len(self.branches)
        return np.array(counts)

    def active(self, points: Floats) -> Bools:
        """For each point and coordinate, whether the coordinate has a say in the candidate."""
        if len(self._levels) == 1:
            return np.ones(points.shape, bool)
        active = np.zeros(points.shape[::-1], bool)

        def mark(level: tree.Level, reached: Bools) -> None:
            for parameter in level:
                if parameter.column is not None:
                    active[parameter.column] |= reached
                if parameter.nested:
                    taken = parameter.dimension.codes(points[:, parameter.column])
                    for option, below in enumerate(parameter.nested):
                        mark(below, reached & (taken == option))

        mark(self._top, np.ones(len(points), bool))
        return active.T

    def codes(self, points: Floats) -> Floats:
        """One row per point; two points are the same candidate exactly if their rows are equal."""
        codes = np.empty_like(points)
        for column, dimension in enumerate(self.dimensions):
            codes[:, column] = dimension.codes(points[:, column])
        return self._blank_inactive(codes, points, UNUSED)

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
        return self._blank_inactive(snapped, points, 0.5)

    def params(self, codes: Sequence[float]) -> Params:
        return {
            parameter.name: parameter.dimension.value(parameter.code_in(codes))
            for parameter in tree.active(self._top, codes)
            if parameter.name is not tree.FORK
        }

    def codes_of(self, params: Mapping[str, Any]) -> tuple[float, ...]:
        """The codes of a full set of parameters."""
        settings = self._taking(params, [0.0] * len(self))
        if not tree.is_full(settings):
            raise InputError(f"{dict(params)} is not a full set of parameters inside {self}")
        return self._row(settings)

    def completed(self, params: Mapping[str, Any], point: Floats) -> tuple[float, ...]:
        """The codes of `params`, with what they leave out taken from `point`.

        A choice that is left out takes an option under which the given names exist.
        """
        return self._row(self._taking(params, self._every_code(point)))

    def examples(self) -> list[Params]:
        """A few candidates, among which every name appears under each of its options."""
        lowest = dict(enumerate(self._every_code(np.zeros(len(self)))))
        return [
            self.params([*(lowest | {choice.column: option for choice, option in path}).values()])
            for path, level in self._levels
            if not any(parameter.nested for parameter in level)
        ]

    def all_codes(self) -> Iterator[tuple[float, ...]]:
        """Every candidate under the options that have finitely many."""
        return map(self._row, tree.listed(self._top))

    def _every_code(self, point: Floats) -> list[float]:
        """Also of the coordinates that are not active."""
        return [each.codes(point[[at]]).item() for at, each in enumerate(self.dimensions)]

    def _taking(self, params: Mapping[str, Any], drawn: Sequence[float]) -> list[tree.Setting]:
        if not isinstance(params, Mapping):
            raise InputError(f"a starting point is a dict of parameters, got {params!r}")
        settings = tree.closest(self._top, params, drawn)
        taken = {each.parameter.name for each in settings if each.given}
        for name in params:
            if name not in taken:
                raise InputError(
                    f"{dict(params)} is not inside the space: {self._why(name, params)}"
                )
        return settings

    def _why(self, name: str, params: Mapping[str, Any]) -> str:
        if not (dimensions := self.dimensions_of(name)):
            return f"it has no parameter {name!r}, only {', '.join(map(repr, self.names))}"
        if all(dimension.code(params[name]) is None for dimension in dimensions):
            return f"{name!r} takes {' or '.join(dict.fromkeys(map(repr, dimensions)))}"
        return f"{name}={params[name]!r} does not go with the other values"

    def _blank_inactive(self, rows: Floats, points: Floats, blank: float) -> Floats:
        return np.where(self.active(points), rows, blank) if len(self._levels) > 1 else rows

    def _row(self, settings: Sequence[tree.Setting]) -> tuple[float, ...]:
        codes = {each.parameter.column: float(each.code) for each in settings}
        return tuple(codes.get(column, UNUSED) for column in range(len(self)))
