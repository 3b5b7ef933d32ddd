"""The parts of search spaces that families share.

Parameters move in coarse steps, except for the number of members: candidates that differ only in
that share all their fitted members.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from distopt.models.base.terms import MAX_CELLS, Recipe
from distopt.models.family import NotApplicable, Shape
from distopt.spaces.dimensions import Choice, Dimension, Integer, Real
from distopt.spaces.space import Params

EXTRAS = frozenset({"log_target", "learn_scales", "interaction_only", "n_knots", "capped"})
"""Parameters that go beyond scikit-learn's plain bagged families. Each is off by default."""

ROW_SHARES = (0.5, 0.75, 1.0)
COLUMN_SHARES = (0.5, 0.75, 1.0)
HIGHEST_DEGREE = 6
FEW_KNOTS, MANY_KNOTS = 6, 12
ROWS_PER_KNOT = 25
TERMS_PER_ROW = 1.5
FEW_TERMS = 45
"""So many are cheap enough to try on even the smallest table."""
MANY_LEVELS, MOST_INDICATORS = 30, 40
MOST = object()
"""In a start, the last value that the space has."""


class TermLimits(NamedTuple):
    """How many terms a family's search may use. The columns themselves are always allowed."""

    most: int
    work: float
    """A bound on rows times the square of the terms,"""
    on_long_tables: int
    """which never forbids this many."""

    def for_rows(self, rows: int) -> float:
        affordable = max(self.on_long_tables, (self.work / rows) ** 0.5)
        return min(self.most, affordable, max(FEW_TERMS, TERMS_PER_ROW * rows))


def bagging_space() -> dict[str, Dimension]:
    return {"n_estimators": Integer(10, 100, log=True), "max_samples": Choice(ROW_SHARES)}


def log_target_space(shape: Shape) -> dict[str, Dimension]:
    positive = shape.target_sign == 1 and not shape.classes
    return {"log_target": Choice([False, True])} if positive else {}


def loss_space(shape: Shape) -> dict[str, Dimension]:
    """The ways to fit a target whose errors grow with it."""
    counts = shape.target_sign == 0 and not shape.classes
    return {"loss": Choice(["squared_error", "poisson"])} if counts else log_target_space(shape)


def categories_space(shape: Shape, *ways: str) -> dict[str, Dimension]:
    """Those of `ways` that differ on this table; `tables.encode.preprocessing` describes them."""
    several = sum(levels > 2 for levels in shape.levels)
    useful = [way for way in ways if way != "pairs" or (several > 1 and shape.scores == 1)]
    return {"categories": Choice(useful)} if several else {}


def number_pairs_space(shape: Shape) -> dict[str, Dimension]:
    return {"number_pairs": Choice([False, True])} if shape.numbers > 1 else {}


def distances_space(shape: Shape) -> dict[str, Dimension]:
    """Many indicators put all rows about equally far apart, so level means take their place."""
    crowded = _has_many_levels(shape) or shape.indicators > MOST_INDICATORS
    return categories_space(shape, "means") if crowded else {}


def _has_many_levels(shape: Shape) -> bool:
    return max(shape.levels, default=0) > MANY_LEVELS


def many_levels_space(shape: Shape) -> dict[str, Dimension]:
    return categories_space(shape, "means", "indicators") if _has_many_levels(shape) else {}


def require_rows(shape: Shape, limit: int) -> None:
    """A sample is no way round it, since the winner is fitted on all rows."""
    if (rows := round(shape.rows * shape.thinning)) > limit:
        raise NotApplicable(f"it takes up to {limit:,} rows in a fold, and there are {rows:,}")


def require_columns(shape: Shape, limit: int) -> None:
    if shape.columns > limit:
        raise NotApplicable(f"it takes up to {limit:,} columns, and there are {shape.columns:,}")


def terms_space(shape: Shape, limits: TermLimits, splines: bool = True) -> dict[str, Dimension]:
    """As many kinds of term as fit together within the limits, the most useful first."""
    numbers, limit = shape.numbers, min(limits.for_rows(shape.rows), MAX_CELLS // shape.table_rows)
    largest = Recipe(indicators="add")
    wishes: list[Params] = [{"degree": 2}, {"n_knots": FEW_KNOTS}]
    wishes += [{"degree": degree} for degree in range(3, HIGHEST_DEGREE + 1)]
    wishes += [{"n_knots": MANY_KNOTS}] if shape.rows >= ROWS_PER_KNOT * MANY_KNOTS else []
    wishes += [{"indicators": "cross"}]
    for wish in wishes:
        larger = largest._replace(**wish)
        fits = numbers and larger.most_terms(numbers, shape.indicators) <= limit
        if fits and (splines or not larger.n_knots):
            largest = larger

    space: dict[str, Dimension] = {"degree": Integer(1, largest.degree)}
    if largest.n_knots:
        space["n_knots"] = Choice([0, largest.n_knots])
    if shape.indicators:
        space["indicators"] = Choice(["add", largest.indicators])
    return space


def starts_within(space: Mapping[str, Dimension], usual: Params, *changes: Params) -> list[Params]:
    """`usual` with each of the changes, as far as the space allows; first values for the rest."""

    def allowed(name: str, *wishes: Params) -> Any:
        dimension = space[name]
        first, last = (dimension.value(code) for code in dimension.codes(np.array([0.0, 1.0])))
        values: Any = (
            last if wish[name] is MOST else wish[name] for wish in wishes if name in wish
        )
        if isinstance(dimension, Real | Integer):
            values = (min(max(value, dimension.low), dimension.high) for value in values)
        return next((value for value in values if dimension.code(value) is not None), first)

    plain = {"n_estimators": 32, "max_samples": 1.0, "max_features": 1.0}
    starts = [{name: allowed(name, change, usual, plain) for name in space} for change in changes]
    return [start for at, start in enumerate(starts) if start not in starts[:at]]
