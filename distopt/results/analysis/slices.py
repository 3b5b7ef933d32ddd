"""Parts of a table in which inputs have set values, and the model's curves through them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from distopt.arrays import Bools, Floats, Ints
from distopt.errors import InputError
from distopt.results.analysis import insights
from distopt.results.analysis.insights import GROUP, MOST_LEVELS, Sweep
from distopt.results.analysis.sampling import sample
from distopt.results.designs import group_setting
from distopt.results.run import Run
from distopt.tables import Column
from distopt.tables.columns.typed import typed_value

Fix: TypeAlias = Mapping[str, Any] | None
"""Inputs' values, as the table would write them."""
Fixed: TypeAlias = Mapping[int, float]
"""The same by the features' places, as the schema encodes them."""

CURVE_POINTS, AVERAGED_ROWS = 40, 12
SOME_VALUES, BANDS = 6, 4
ROWS_PER_VALUE = 3
"""With fewer on average, an input's values are not levels of an experiment."""


@dataclass(frozen=True)
class Curve:
    name: str
    rows: Ints
    x: Floats
    y: Floats


def fixed_values(run: Run, fix: Fix) -> dict[int, float]:
    if fix is not None and not isinstance(fix, Mapping):
        raise InputError(f"fix must be a dict from inputs to values, got {fix!r}")
    features, inputs = run.table.schema.features, dict(fix or {})
    group = run.summary["evaluation"].get("group")
    if names_group := group in inputs and group not in run.summary["features"]:
        del inputs[group]
    places = {insights.feature_place(run.table, name): value for name, value in inputs.items()}
    fixed = {place: typed_value("--fix", features[place], given) for place, given in places.items()}
    if not (fix and names_group):
        return fixed
    code, traits = group_setting(run, fix)
    if run.table.ids is None:
        raise InputError("--fix: this earlier run did not record its rows' groups; tune it again")
    return {GROUP: code} | traits | fixed


def text_of_value(column: Column, value: float, digits: int = 10) -> str:
    if column.kind == "date":
        return str(pd.Timestamp(round(value * 86_400), unit="s")).removesuffix(" 00:00:00")
    return column.levels[int(value)] if column.levels else f"{float(f'{value:.{digits}g}'):.10g}"


def matching_rows(run: Run, fixed: Fixed) -> Ints:
    table = run.table
    cells = np.c_[table.X, table.ids] if GROUP in fixed else table.X
    return np.flatnonzero(_same(cells[:, list(fixed)], list(fixed.values())).all(axis=1))


def complete_rows(run: Run, fixed: Fixed, places: list[int]) -> Ints:
    """The matching rows that have a known value of each of these features."""
    rows, features = matching_rows(run, fixed), run.table.schema.features
    # A test file's new levels share the code after the last.
    ends = [len(features[place].levels) or np.inf for place in places]
    return rows[(run.table.X[rows[:, None], places] < ends).all(axis=1)]


def free_features(run: Run, fixed: Fixed) -> list[int]:
    """The places of those that vary among the rows with the fixed values."""
    X = run.table.X[matching_rows(run, fixed)] if fixed else run.table.X
    return np.flatnonzero(
        np.fmax.reduce(X, initial=-np.inf) > np.fmin.reduce(X, initial=np.inf)
    ).tolist()


def measured(run: Run) -> Floats:
    """The target, per unit of any exposure."""
    table = run.table
    return table.y if table.exposure is None else table.y / table.exposure


def curve_features(
    run: Run, model: str | None, features: Sequence[str] | None, fixed: Fixed
) -> tuple[Sweep, Sweep | None]:
    """The input along the axis, and any that tells the curves apart: unasked, the coarser."""
    named = [features] if isinstance(features, str) else features
    if named is not None and not 0 < len(set(named)) == len(named) <= 2:
        raise InputError(f"curves take one feature or two different ones, got {features!r}")
    if not len(matching_rows(run, fixed)):
        raise InputError("no row has the values of --fix, so there are no points for curves")
    found = insights.sweeps(run, model, named, 2, CURVE_POINTS, fixed, free_features(run, fixed))
    if named is None:
        X = run.table.X
        found.sort(key=lambda each: (bool(each.column.levels), -len(np.unique(X[:, each.place]))))
    if not found or found[0].column.levels:
        raise InputError("curves run along a number or a date that varies; name it first")
    return found[0], found[1] if found[1:] else None


def curves(
    run: Run,
    model: str | None,
    along: Sweep,
    by: Sweep | None,
    at: Sequence[Any] | None,
    fixed: Fixed,
) -> tuple[list[Curve], int]:
    """With how many values of `by` the rows have. A curve spans its own rows, if it has any."""
    X, rows = run.table.X, complete_rows(run, fixed, [each.place for each in (along, by) if each])
    if not len(rows):
        raise InputError("no row has a value of each input of the curves")
    bands, among = _bands(by.column, X[rows, by.place], at) if by else ([(0.0, 0.0)], 1)
    # Enough digits for a level such as 308.15, and to tell all the bands' ends apart.
    edges, fewest = np.unique(bands), 3 if np.ptp(bands, axis=1).any() else 5
    apart = (n for n in range(fewest, 10) if len({f"{e:.{n}g}" for e in edges}) == len(edges))
    found, blocks, digits = [], [], next(apart, 10)
    for low, high in bands:
        own = rows[_between(X[rows, by.place], low, high)] if by else rows
        averaged = own if len(own) else rows
        ends = X[averaged, along.place].min(), X[averaged, along.place].max()
        x = (np.geomspace if along.log else np.linspace)(*ends, CURVE_POINTS)
        others = X[averaged[sample(len(averaged), AVERAGED_ROWS)]]
        others[:, along.place] = 0
        if by and low == high:
            others[:, by.place] = low
        others = others[:1] if _same(others, others[0]).all() else others
        blocks.append(np.tile(others, (len(x), 1)))
        blocks[-1][:, along.place] = np.repeat(x, len(others))
        texts = (text_of_value(by.column, end, digits) for end in sorted({low, high})) if by else ()
        found.append(Curve(" to ".join(texts), own, x, x))
    predicted = insights.predict_fixed(run, model, np.concatenate(blocks), fixed)
    parts = np.split(predicted, np.cumsum([len(block) for block in blocks[:-1]], dtype=int))
    means = (part.reshape(CURVE_POINTS, -1).mean(axis=1) for part in parts)
    return [replace(each, y=y) for each, y in zip(found, means, strict=True)], among


def _bands(
    column: Column, values: Floats, at: Sequence[Any] | None
) -> tuple[list[tuple[float, float]], int]:
    """The least and greatest value for each curve, and how many curves would show every row."""
    distinct, counts = np.unique(values, return_counts=True)
    if at is not None:
        named = [at] if np.isscalar(at) else at
        shown = np.unique([typed_value("--at", column, value) for value in named])
        if not 0 < len(shown) <= MOST_LEVELS:
            raise InputError(f"--at takes 1 to {MOST_LEVELS} values, got {len(shown)}")
        left_out = ~_same(distinct[:, None], shown).any(axis=1)
        return [(value, value) for value in shown], len(shown) + int(left_out.sum())
    if column.levels or len(distinct) <= MOST_LEVELS:
        shown = np.sort(distinct[np.argsort(-counts, kind="stable")[:MOST_LEVELS]])
    elif len(values) >= ROWS_PER_VALUE * len(distinct):
        parts = np.array_split(np.arange(len(distinct)), SOME_VALUES)
        shown = distinct[[part[counts[part].argmax()] for part in parts]]
    else:
        # Readings such as 308.1 and 308.3 are one level, if wide gaps set them apart from others.
        groups = np.split(distinct, 1 + np.flatnonzero(np.diff(distinct) > np.ptp(distinct) / 20))
        if len(groups) > MOST_LEVELS or sum(map(np.ptp, groups)) > np.ptp(distinct) / 4:
            groups = np.array_split(distinct, BANDS)
        return [(group[0], group[-1]) for group in groups], len(groups)
    return [(value, value) for value in shown], len(distinct)


def _same(values: Floats, others: Any) -> Bools:
    """A value that is typed may differ in its last digits from one that was computed."""
    return np.isclose(values, others, rtol=1e-9, atol=0)


def _between(values: Floats, low: float, high: float) -> Bools:
    return _same(values, low) | ((low <= values) & (values <= high))
