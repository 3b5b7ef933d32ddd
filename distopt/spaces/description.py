"""A space as plain data, from which figures are drawn without the user's code."""

import math
from collections import defaultdict
from typing import Any

import numpy as np

from distopt.spaces import tree
from distopt.spaces.dimensions import Choice, Dimension, Distribution, Integer, Real
from distopt.values import as_data, non_defaults, without_addresses


def describe(top: tree.Level) -> list[dict[str, Any]]:
    """For each name, its `kind`, `low`, `high`, `log`, `options` and any `step`, over all its uses.

    A name that is not always active also lists its `uses`. Each has those entries, and `when`:
    pairs of a choice's name and its option's text. A list of dicts is a choice named None, and
    `dicts` is its length.
    """
    uses = defaultdict(list)
    dicts = len(top[0].nested) if top[0].name is tree.FORK else 0
    if dicts == 1:
        return describe(top[0].nested[0]) if top[0].nested[0] else []
    for path, level in tree.levels(top):
        when = [[choice.name, text_of(choice.dimension.value(option))] for choice, option in path]
        for parameter in level:
            if parameter.name is not tree.FORK:
                uses[parameter.name].append(
                    _one(parameter.dimension) | {"when": when, "dicts": dicts}
                )
    return [
        {"name": str(name), **_merged(each), **({"uses": each} if each[0]["when"] else {})}
        for name, each in uses.items()
    ]


def text_of(value: Any) -> str:
    """The same for an option and for what a table of trials keeps of it, in any process."""
    return without_addresses(str(as_data(value)))


def _one(dimension: Dimension) -> dict[str, Any]:
    if isinstance(dimension, Choice):
        return _entry("choice", options=list(dict.fromkeys(map(text_of, dimension.options))))
    if isinstance(dimension, Real | Integer):
        kind = "real" if isinstance(dimension, Real) else "integer"
        entry = _entry(kind, float(dimension.low), float(dimension.high), bool(dimension.log))
        return entry | (
            {"step": float(step)} if (step := non_defaults(dimension).get("step")) else {}
        )
    assert isinstance(dimension, Distribution)
    near_low, middle, near_high = dimension.codes(np.array([0.001, 0.5, 0.999])).tolist()
    low, high = map(float, dimension.law.support())
    low, high = low if math.isfinite(low) else near_low, high if math.isfinite(high) else near_high
    # Whichever scale has the median nearer to its middle.
    log = low > 0 and abs(middle - math.sqrt(low * high)) < abs(middle - (low + high) / 2)
    return _entry("integer" if dimension.discrete else "real", low, high, log)


def _merged(uses: list[dict[str, Any]]) -> dict[str, Any]:
    if len(uses) == 1:
        return {key: value for key, value in uses[0].items() if key not in ("when", "dicts")}
    options = list(dict.fromkeys(option for use in uses for option in use["options"]))
    if not (ranges := [use for use in uses if use["kind"] != "choice"]):
        return _entry("choice", options=options)
    kind = "integer" if all(use["kind"] == "integer" for use in ranges) else "real"
    low, high = min(use["low"] for use in ranges), max(use["high"] for use in ranges)
    return _entry(kind, low, high, all(use["log"] for use in ranges), options)


def _entry(
    kind: str,
    low: float | None = None,
    high: float | None = None,
    log: bool = False,
    options: list[str] | None = None,
) -> dict[str, Any]:
    return {"kind": kind, "low": low, "high": high, "log": log, "options": options or []}
