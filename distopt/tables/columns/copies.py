"""Finds a feature that is the target over again: in other units, or under other labels."""

import itertools
import math

import numpy as np

from distopt.arrays import Floats
from distopt.errors import InputError
from distopt.tables.columns.schema import Schema
from distopt.tables.options import Roles
from distopt.wording import as_option, listed, quoted

_SAMPLE = 2000
_BY_CHANCE = 1e-5
_UNEXPLAINED = 1e-5  # of the variance; the best calibration curves leave more
_MANY_ROWS = 100
_MANY_VALUES = 20


def refuse_copies(source: str, schema: Schema, X: Floats, y: Floats, roles: Roles) -> None:
    sample = slice(None, None, 1 + len(y) // _SAMPLE)
    names = []
    for column, x in zip(schema.features, X.T, strict=True):
        if column.name in (*roles.keep, roles.time) or column.kind == "date":
            continue
        if schema.classes or column.kind == "category":
            is_copy = _relabels(x[sample], y[sample]) and _relabels(x, y) and _has_many_orders(x, y)
        else:
            is_copy = _converts(x[sample], y[sample], is_alone=X.shape[1] == 1)
        if is_copy:
            names.append(column.name)
    if names:
        drop = "take it out of --features" if roles.features else as_option("--drop", *names)
        raise InputError(
            f"{source}: {listed(names)} gives the target {quoted(schema.target)} away: it is the "
            f"same {'under other labels' if schema.classes else 'in other units'}, and any model "
            f"would look perfect. To leave it out, {'' if roles.features else 'give '}{drop}. "
            f"If it is known before the target is, give {as_option('--keep', *names)}"
        )


def _present(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    known = ~np.isnan(x)
    return x[known], y[known]


def _relabels(x: Floats, y: Floats) -> bool:
    """Whether each value of one goes with a single value of the other."""
    x, y = _present(x, y)
    values, first, places = np.unique(x, return_index=True, return_inverse=True)
    return bool((y[first][places] == y).all()) and len(values) == len(np.unique(y))


def _has_many_orders(x: Floats, y: Floats) -> bool:
    """Whether the rows could be ordered in too many ways for a match to be chance."""
    counts = np.unique(_present(x, y)[1], return_counts=True)[1]
    orders = math.lgamma(counts.sum() + 1) - sum(math.lgamma(count + 1) for count in counts)
    relabellings = math.lgamma(len(counts) + 1)
    return orders - relabellings > -math.log(_BY_CHANCE)


def _converts(x: Floats, y: Floats, is_alone: bool) -> bool:
    """Whether x is y on another scale. Rounding keeps the order of the rows, and noise does not."""
    x, y = _present(x, y)
    if len(x) < 10 or not (_rises(x, y) or _rises(-x, y)) or min(np.ptp(x), np.ptp(y)) == 0:
        return False
    if len(np.unique(y)) < 10 and not _has_many_orders(x, y):
        return False
    # A smooth response to the only input, or to one that is swept in even steps, is a real curve.
    steps = np.diff(np.unique(x))
    is_even = np.allclose(steps, steps[0], atol=0)
    if is_alone or (is_even and len(np.unique(y)) == len(steps) + 1):
        return _unexplained(x, y) <= _UNEXPLAINED
    pairs = itertools.product(_scales(x), _scales(y))
    if any(_unexplained(*pair) <= _UNEXPLAINED for pair in pairs):
        return True
    if len(steps) < _MANY_VALUES or len(np.unique(y)) < _MANY_VALUES:
        return False
    of_x, of_y, left = 0 if is_even else _rounding(x), _rounding(y), _unexplained(x, y)
    if any(0.5 * rounding <= left <= 1.5 * rounding for rounding in (of_x, of_y, of_x + of_y)):
        return True
    return len(x) >= _MANY_ROWS and _fills_steps(x, y)


def _rises(x: Floats, y: Floats) -> bool:
    """Whether y never falls as x rises, but for a few mistyped cells."""
    falls = np.count_nonzero(np.diff(y[np.lexsort((y, x))]) < 0)
    return bool(falls <= len(np.unique(x)) // 100)


def _scales(values: Floats) -> list[Floats]:
    low = values.min()
    return [values, *(np.log(values + shift) for shift in (0, 1) if low + shift > 0)]


def _unexplained(x: Floats, y: Floats) -> float:
    if not np.ptp(x) or not np.ptp(y):
        return 1.0
    return float(1 - np.corrcoef(x / np.abs(x).max(), y / np.abs(y).max())[0, 1] ** 2)


def _rounding(values: Floats) -> float:
    """The share of the variance that comes from rounding to the last decimal place in use."""
    peak = np.abs(values).max()
    for places in range(7):
        if peak < 1e15 and (np.round(values, places) == values).all():
            return float(10.0 ** (-2 * places) / 12 / values.var())
    return 0.0


def _fills_steps(x: Floats, y: Floats) -> bool:
    """Whether y runs on evenly across the steps of x, as it does if x is rounded from it.

    If y follows a stepped x with a little noise, it jumps there instead.
    """
    order = np.lexsort((y, x))
    gaps, tied = np.abs(np.diff(y[order])), np.diff(x[order]) == 0
    within = gaps[tied & (gaps > 0)]
    return len(within) < 10 or bool(np.median(gaps[~tied]) <= 4 * np.median(within))
