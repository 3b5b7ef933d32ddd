"""Features for a model of a search's losses, from the description of its space alone."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from distopt.arrays import Floats
from distopt.spaces.description import text_of
from distopt.spaces.dimensions import stretch
from distopt.spaces.space import Params

Described: TypeAlias = Mapping[str, Any]
"""One entry of `Space.described()`, or one of its uses."""

BRANCH = "(which dict)"
"""Stands for the pick among a list of dicts, unless a parameter's value tells them apart."""


class SpaceEncoding:
    """A parameter's values are an array of numbers and options' texts, with None where inactive."""

    def __init__(self, parameters: Sequence[Described]) -> None:
        self._parameters = {each["name"]: each for each in parameters}
        uses = [
            (each["name"], use)
            for each in parameters
            for use in each.get("uses", [{**each, "when": []}])
        ]
        # A choice comes before what lies under it.
        self._uses = sorted(uses, key=lambda pair: len(pair[1]["when"]))
        self._branches = [str(at) for at in range(uses[0][1].get("dicts", 0) if uses else 0)]
        self._fork = next(filter(self._tells_branches_apart, parameters), {"name": BRANCH})["name"]
        varying = (name for name, use in uses if _varies(use))
        self.names = list(dict.fromkeys([*[self._fork] * bool(self._branches), *varying]))
        """Those that are searched. A point has a coordinate for each."""

    def of_trials(self, trials: Sequence[Params]) -> Floats:
        return self._features(
            {
                name: np.array([_value(each, params) for params in trials], object)
                for name, each in self._parameters.items()
            }
        )

    def of_points(self, points: Floats) -> Floats:
        positions = dict(zip(self.names, points.T, strict=True))
        values: dict[Any, Any] = {name: np.full(len(points), None) for name in self._parameters}
        if self._branches:
            values[None] = _picked(self._branches, positions[self._fork])
        for name, use in self._uses:
            active = np.ones(len(points), bool)
            for choice, option in use["when"]:
                active &= values[choice] == option
            along = positions.get(name, np.zeros(len(points)))
            if name == self._fork:
                along = along * len(self._branches) % 1
            values[name][active] = _drawn(use, along[active])
        return self._features(values)

    def _features(self, values: Mapping[str, Any]) -> Floats:
        columns = [
            column
            for name, each in self._parameters.items()
            if "uses" in each or _varies(each)
            for column in _columns(each, values[name])
        ]
        return np.array(columns, float).T

    def _tells_branches_apart(self, parameter: Described) -> bool:
        uses = parameter.get("uses", [])
        options = [option for use in uses for option in use["options"]]
        in_each = [use["when"] for use in uses if len(use["when"]) == 1]
        return (
            bool(self._branches)
            and in_each == [[[None, branch]] for branch in self._branches]
            and all(use["options"] for use in uses)
            and len(set(options)) == len(options)
        )


def _varies(use: Described) -> bool:
    return len(use["options"]) > 1 or use["low"] != use["high"]


def _value(parameter: Described, params: Params) -> Any:
    if parameter["name"] not in params:
        return None
    value = params[parameter["name"]]
    text = text_of(value)
    return value if type(value) in (int, float) and text not in parameter["options"] else text


def _picked(options: Sequence[str], positions: Floats) -> Any:
    return np.array(options, object)[(positions * len(options)).astype(int)]


def _drawn(use: Described, positions: Floats) -> Any:
    if use["kind"] == "choice":
        return _picked(use["options"], positions)
    whole = use["kind"] == "integer"
    low, high = use["low"] - 0.5 * whole, use["high"] + 0.5 * whole
    numbers = stretch(positions, low, high, use["log"])
    return numbers.round() if whole else numbers


def _columns(parameter: Described, values: Any) -> list[Any]:
    options = parameter["options"]
    if parameter["kind"] == "choice" and (ranks := _ranks(options)):
        columns = [[ranks.get(value, 0.5) for value in values]]
    else:
        columns = [values == option for option in options]
    if parameter["low"] != parameter["high"]:
        numbers = np.array([np.nan if isinstance(v, str) else v for v in values], float)
        line = np.append(numbers, [parameter["low"], parameter["high"]])
        line = np.log(line) if parameter["log"] else line
        columns.append(np.nan_to_num((line[:-2] - line[-2]) / (line[-1] - line[-2]), nan=0.5))
    # Under a named choice, its own columns already say whether this is active.
    if any(use["when"][-1][0] is None for use in parameter.get("uses", [])):
        columns.append([value is None for value in values])
    return columns


def _ranks(options: Sequence[str]) -> dict[str, float]:
    """From 0 to 1, if the options are several numbers."""
    try:
        ordered = sorted(options, key=float)
    except ValueError:
        return {}
    return dict(zip(ordered, np.linspace(0, 1, len(ordered)), strict=True)) if ordered[1:] else {}
