"""`starts=`: given points, or the best of an earlier search as far as they fit today's space."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np

from distopt.errors import InputError
from distopt.results.search.loading import load_search
from distopt.results.search.result import Result
from distopt.spaces.description import text_of
from distopt.spaces.dimensions import Choice, Dimension
from distopt.spaces.space import Params, Space
from distopt.storage import Location

Starts: TypeAlias = Params | Iterable[Params] | Result | Location | None

BEST_POINTS = 5
"""It does not follow the budget, or a journal could not be extended."""


def starting_points(starts: Starts, space: Space) -> list[Params]:
    if isinstance(starts, str | os.PathLike):
        starts = load_search(starts)
    if isinstance(starts, Result):
        return _best_of(starts, space)
    if not isinstance(starts, Iterable | None):
        raise InputError(f"starts takes dicts of parameters, a Result or a journal, got {starts!r}")
    points: Any = [starts] if isinstance(starts, Mapping) else starts
    return [] if points is None else list(points)


def _best_of(earlier: Result, space: Space) -> list[Params]:
    if not (finished := earlier.ranked + earlier.infeasible):
        raise InputError(f"starts has no best points: {earlier.why_no_best}")
    front = earlier.front
    spread = np.linspace(0, len(front) - 1, min(len(front), BEST_POINTS)).round().astype(int)
    preferred = [*(front[place] for place in spread), *finished]
    best = list({each.number: each.params for each in preferred}.values())
    if points := [part for each in best[:BEST_POINTS] if (part := _part_inside(space, each))]:
        return points
    raise InputError(f"starts has nothing that lies in this space; its best point is {best[0]}")


def _part_inside(space: Space, params: Params) -> Params:
    """What is left out is drawn, as for any partial start."""
    kept: Params = {}
    for name, value in params.items():
        for meant in [value, *_option_written_as(text_of(value), space.dimensions_of(name))]:
            if _is_inside(space, kept | {name: meant}):
                kept[name] = meant
                break
    return kept


def _option_written_as(text: str, dimensions: Iterable[Dimension]) -> list[Any]:
    """A journal has only the text of an option such as an estimator. It must fit exactly one."""
    options = (option for each in dimensions if isinstance(each, Choice) for option in each.options)
    fitting = {id(option): option for option in options if text_of(option) == text}
    return list(fitting.values()) if len(fitting) == 1 else []


def _is_inside(space: Space, params: Params) -> bool:
    try:
        space.completed(params, np.full(len(space), 0.5))
    except InputError:
        return False
    return True
