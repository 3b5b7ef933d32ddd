"""Finds numbers, such as -999, that stand for a missing value."""

import re

import numpy as np

from distopt.arrays import Floats, Ints

_SAMPLE = 2000
_MOST_CODES = 3  # at each end, as in a survey's 97, 98 and 99
_FEWEST_OTHERS = 8

# How far a code lies from the other values, in units of the distance from their middle to their
# end. Tenfold steps, as of doses, lie at 9.
_APART_IF_NINES = 2.5
_APART_IF_COMMON = 10
_APART = 100


def find_codes(values: Floats) -> list[float]:
    """The repeated values that stand far apart from the rest of a column."""
    if len(values) > 2 * _SAMPLE:
        # Few columns have codes, and a sample with the extremes rules them out without a sort.
        ends = np.repeat([np.fmin.reduce(values), np.fmax.reduce(values)], _SAMPLE)
        if not _codes_among(np.concatenate([values[:: len(values) // _SAMPLE], ends]), fewest=2):
            return []
    return _codes_among(values, _FEWEST_OTHERS)


def as_mark(code: float) -> str:
    return repr(code).removesuffix(".0")


def _codes_among(values: Floats, fewest: int) -> list[float]:
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    high = _count_at_top(distinct, counts, fewest)
    low = _count_at_top(-distinct[::-1][high:], counts[::-1][high:], fewest, mirrored=True)
    return [*distinct[:low].tolist(), *distinct[len(distinct) - high :].tolist()]


def _count_at_top(distinct: Floats, counts: Ints, fewest: int, mirrored: bool = False) -> int:
    """How many of the highest of these ascending values are codes."""
    for count in range(min(_MOST_CODES, len(distinct) - 2), 0, -1):
        others, codes, rows = distinct[:-count], distinct[-count:], counts[-count:]
        nines = [_nines(code) for code in codes]
        repeated = all(row > 1 or run > 2 for row, run in zip(rows, nines, strict=True))
        # Zero and ±1 are ordinary wherever they stand.
        if not repeated or np.abs(codes).min() <= 1 or (count > 1 and not nines[-1]):
            continue
        gap, reach = float(codes[0]) - float(others[-1]), float(others[-1] - np.median(others))
        is_nines = nines[0] or (nines[-1] and codes[-1] - codes[0] <= _MOST_CODES)
        if is_nines and gap >= _APART_IF_NINES * reach and (max(nines) > 1 or mirrored):
            return count
        if len(others) < fewest:
            continue
        is_common = rows[0] > np.median(counts[:-count])
        if gap >= (_APART_IF_COMMON if is_common else _APART) * reach:
            return count
        # In a wide column that is never negative, -200 is apart by its sign.
        by_sign = mirrored and others[-1] <= 0 and (codes[0] >= 99 or (is_nines and codes[0] > 0))
        if by_sign and rows[0] > 1 and gap >= 5 * np.median(np.diff(others)):
            return count
    return 0


def _nines(value: float) -> int:
    """How many nines a value such as 99, 999.9, 7999 or 999.25 has in a row; 0 for any other."""
    found = re.fullmatch(r"(9+)(?:\.(9+)|\.25)?|\d(999+)", f"{abs(value):.15g}")
    return sum(len(run or "") for run in found.groups()) if found else 0
