"""A space's parameters as a tree: which exist under which option, and at which coordinate."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from distopt.errors import InputError
from distopt.spaces.dimensions import Choice, Constant, Dimension, Integer

FORK: Any = None
"""The name of the parameter that picks one of a list of dicts. No objective sees it."""


@dataclass(frozen=True, eq=False)
class Parameter:
    name: str
    dimension: Dimension
    column: int | None
    """Its coordinate. A constant has none."""
    nested: Sequence["Level"] = ()

    def code_in(self, codes: Sequence[float]) -> float:
        return 0 if self.column is None else codes[self.column]

    def under(self, code: float) -> "Level":
        return self.nested[int(code)] if self.nested else ()


Level: TypeAlias = Sequence[Parameter]
"""Parameters that are active together."""
Path: TypeAlias = tuple[tuple[Parameter, int], ...]
"""The choices that lead to a level, each with the option that it must take."""


class Setting(NamedTuple):
    parameter: Parameter
    code: float
    given: bool


def grow(branches: Sequence[Mapping[str, Dimension]]) -> tuple[Level, list[Dimension]]:
    """The top level, and the dimension of each coordinate.

    Within a branch, equal dimensions of one name share a coordinate.
    """
    # Even a space with nothing to search needs one coordinate, for its single candidate.
    forks = len(branches) > 1 or all(isinstance(each, Constant) for each in branches[0].values())
    dimensions: list[Dimension] = [Integer(0, len(branches) - 1)] if forks else []

    def place(name: str, dimension: Dimension, columns: dict[Hashable, int]) -> Parameter:
        if isinstance(dimension, Constant):
            return Parameter(name, dimension, None)
        column = columns.setdefault((name, dimension.key()), len(dimensions))
        if column == len(dimensions):
            dimensions.append(dimension)
        nested = dimension.nested if isinstance(dimension, Choice) else ()
        return Parameter(name, dimension, column, [level(each, columns) for each in nested])

    def level(named: Mapping[str, Dimension], columns: dict[Hashable, int]) -> Level:
        parameters = [place(name, dimension, columns) for name, dimension in named.items()]
        _refuse_names_active_twice(parameters)
        return parameters

    levels = [level(branch, {}) for branch in branches]
    return [Parameter(FORK, dimensions[0], 0, levels)] if forks else levels[0], dimensions


def levels(level: Level, path: Path = ()) -> Iterator[tuple[Path, Level]]:
    """This level and all below it, each before those under it."""
    yield path, level
    for parameter in level:
        for option, below in enumerate(parameter.nested):
            yield from levels(below, (*path, (parameter, option)))


def active(level: Level, codes: Sequence[float]) -> Iterator[Parameter]:
    for parameter in level:
        yield parameter
        if parameter.nested:
            yield from active(parameter.under(parameter.code_in(codes)), codes)


def listed(level: Level) -> Iterator[list[Setting]]:
    """Every way to set the parameters, where there are finitely many."""
    ranges = [parameter.dimension.all_codes() for parameter in level]
    if not level:
        yield []
    elif None not in ranges:
        first, *rest = level
        for code in ranges[0] or ():
            for others in listed([*first.under(code), *rest]):
                yield [Setting(first, code, True), *others]


def closest(level: Level, params: Mapping[str, Any], drawn: Sequence[float]) -> list[Setting]:
    """The candidate that takes as many of `params` as any can, and the rest from `drawn`."""
    settings = []
    for parameter in level:
        name, fallback = parameter.name, parameter.code_in(drawn)
        code = parameter.dimension.code(params[name]) if name in params else None
        others = range(len(parameter.nested)) if code is None else ()
        ways = (
            [
                Setting(parameter, each, code is not None),
                *closest(parameter.under(each), params, drawn),
            ]
            for each in dict.fromkeys([fallback if code is None else code, *others])
        )
        settings += max(ways, key=lambda way: (sum(each.given for each in way), is_full(way)))
    return settings


def is_full(settings: Sequence[Setting]) -> bool:
    return all(each.given or each.parameter.name is FORK for each in settings)


def _refuse_names_active_twice(level: Level) -> None:
    places: dict[str, str] = {}
    for parameter in level:
        under = [each.name for _, below in levels([parameter]) for each in below][1:]
        here = [
            (parameter.name, "by itself"),
            *((n, f"under {parameter.name!r}") for n in dict.fromkeys(under)),
        ]
        for name, place in here:
            if name in places:
                raise InputError(
                    f"parameter {name!r} could be active twice: {places[name]} and {place}. "
                    "Rename one of them"
                )
            places[name] = place
