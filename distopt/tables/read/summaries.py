"""Finds totals, means and the like by arithmetic, and so in any language.

A real row can equal a mean by chance, so each match is weighed by how easily that happens.
"""

import re
import warnings
from collections.abc import Callable
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distopt.arrays import Bools, Floats, Ints
from distopt.tables.columns.values.numbers import looks_numeric, numbers_or_nan
from distopt.tables.read.table import Cells, Table

_LONGEST_BLOCK = 8  # as many rows as pandas' describe() gives
_FEWEST_ROWS = 5
_SAMPLE_ROWS = 1_000  # sums and means use every row, and the other statistics this many
_END_ROWS = 40
_MOST_COLUMNS = 24
# The greatest chance of a coincidence that is accepted, for a row with a label and without.
_LABELLED_CHANCE, _PLAIN_CHANCE = 3e-3, 1e-6
_MISMATCH = 10.0  # how much a cell that fits no statistic counts against its row


def without_summaries(table: Table) -> Table:
    return table.skip(find_summaries(table), "totals or other summaries")


def find_summaries(table: Table) -> Bools:
    """Subtotals that cover the table, and blocks of statistics at either end."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # of empty columns
        return _find(table)


def _find(table: Table) -> Bools:
    found = np.zeros(len(table), dtype=bool)
    numeric = [place for place, column in enumerate(table.columns) if _is_numeric(column)]
    if len(table) <= _FEWEST_ROWS or not numeric:
        return found
    sampled = np.zeros(len(table), dtype=bool)
    sampled[:_END_ROWS] = sampled[-_END_ROWS:] = sampled[:: 1 + len(table) // _SAMPLE_ROWS] = True
    sample, numeric = table.keep(sampled), numeric[-_MOST_COLUMNS:]
    values = np.transpose([numbers_or_nan(Cells(sample, "", sample.columns[i])) for i in numeric])
    unsampled = np.zeros((2, len(numeric)))
    if not sampled.all():
        unsampled += np.transpose([_sum_and_count(table, table.columns[i]) for i in numeric])
        unsampled -= np.nansum(values, axis=0), np.count_nonzero(values == values, axis=0)
    rows = np.flatnonzero(~np.isnan(values).all(axis=1))
    values, places = values[rows], np.flatnonzero(sampled)

    found[places[rows[_subtotals(values)]]] = True
    for _ in ("last rows", "first rows"):
        left = ~found[places[rows]]
        rows, values = rows[left], values[left]
        size = _block_size(values, unsampled, _label_test(sample, rows))
        found[places[rows[len(rows) - size :]]] = True
        rows, values = rows[::-1], values[::-1]
    return found


def _sum_and_count(table: Table, column: pa.ChunkedArray) -> tuple[float, int]:
    if pa.types.is_string(column.type):
        column = pa.array(
            numbers := numbers_or_nan(Cells(table, "", column)), mask=np.isnan(numbers)
        )
    return float(pc.sum(column, min_count=0).as_py()), len(column) - column.null_count


def _is_numeric(column: pa.ChunkedArray) -> bool:
    if not pa.types.is_string(column.type):
        return bool(pa.types.is_floating(column.type) or pa.types.is_integer(column.type))
    words = [word.strip() for word in column[len(column) // 2 :][:9].to_pylist() if word]
    return 2 * sum(map(looks_numeric, words)) > len(words)


def _subtotals(values: Floats) -> list[int]:
    """The rows that each add up those since the one before, if they go on to the table's end."""
    found, start, outweigh = [], 0, 0
    while start < len(values) - 1:
        sums, below = np.nancumsum(values[start:-1], axis=0), values[start + 1 :]
        equal = np.isclose(sums, below, rtol=1e-12, atol=0) & (sums != 0)
        adds_up = 2 * equal.sum(axis=1) > np.count_nonzero(below == below, axis=1)
        if not adds_up.any():
            break
        end = start + 1 + int(adds_up.argmax())
        outweigh += not (values[start:end] == values[end])[:, values[end] != 0].any()
        found.append(end)
        start = end + 1
    # A row that only repeats another is the sum of a group of one, which proves nothing.
    return found if 2 * outweigh > max(len(found), 2) and start >= len(values) - 1 else []


def _label_test(table: Table, rows: Ints) -> Callable[[int, int], bool]:
    """Whether a row has a word or a gap that none of the first `count` rows has, digits apart."""

    @cache
    def forms() -> list[list[str]]:
        columns = (column.take(rows).to_pylist() for column in table.columns[:_MOST_COLUMNS])
        return [[re.sub(r"[-+.,\de]+", "0", str(cell)) for cell in cells] for cells in columns]

    def is_labelled(row: int, count: int) -> bool:
        usual = ((cells[row], set(cells[:count])) for cells in forms())
        return any(form not in seen and 2 * len(seen) <= count for form, seen in usual)

    return is_labelled


def _block_size(values: Floats, unsampled: Floats, is_labelled: Callable[[int, int], bool]) -> int:
    """How many of the last rows summarise the others."""
    for count in range(max(_FEWEST_ROWS, len(values) - _LONGEST_BLOCK), len(values)):
        body, block = values[:count], range(count, len(values))
        size = np.count_nonzero(body == body, axis=0) + unsampled[1]
        total = np.nansum(body, axis=0) + unsampled[0]
        chances = {row: _chance(values[row], body, total, size) for row in block}
        certain = {
            row
            for row, chance in chances.items()
            if chance <= _PLAIN_CHANCE or (chance <= _LABELLED_CHANCE and is_labelled(row, count))
        }
        if not certain:
            continue
        # A real row can be the largest, so these count only beside a sum or a mean.
        others = [
            size,
            np.nanvar(body, axis=0, ddof=1),
            *np.nanquantile(body, np.r_[:5] / 4, axis=0),
        ]
        explained = certain | {
            row
            for row in block
            if any(
                (abs(other - values[row]) > _rounding(values[row])).sum() == 0 for other in others
            )
        }
        if count in explained and all(row in explained or is_labelled(row, count) for row in block):
            return len(block)
    return 0


def _chance(row: Floats, body: Floats, total: Floats, size: Floats) -> float:
    """How likely a real row is to agree this well with the others' sums, means or deviations."""
    low, high, rounding = np.nanmin(body, axis=0), np.nanmax(body, axis=0), _rounding(row)
    deviation = np.nanstd(body, axis=0, ddof=1)
    # The share of rows that would match, or of a normal curve's if that is more.
    near = np.maximum((abs(body - row) <= rounding).mean(axis=0), rounding / deviation)
    # A designed experiment has a real row at the centre.
    near[abs((low + high) / 2 - row) <= rounding] = 1
    # A sum stands so far out that it is still known when it is a little out of date.
    error = np.maximum(abs(total - row), rounding) / abs(total)
    is_sum = (error < 0.1) & (abs(row) > 3 * np.maximum(high, -low))
    counts = ~np.isnan(row) & (low < high)
    chances = []
    for statistic in (total / size, deviation, deviation * np.sqrt(1 - 1 / size)):
        equal = (abs(statistic - row) <= rounding) | (abs(total - row) <= rounding)
        each = np.where(is_sum, error / size, np.where(equal, np.minimum(near, 1), _MISMATCH))
        most = 2 * (equal | is_sum)[counts].sum() >= counts.sum()
        chances.append(each[counts].prod() if most or is_sum.any() else 1.0)
    return float(min(chances))


def _rounding(row: Floats) -> Floats:
    """How far each number may be from the one that it was rounded from."""
    decimals = [len(np.format_float_positional(number).partition(".")[2]) for number in row]
    rounding: Floats = 0.6 * 0.1 ** np.array(decimals) + 1e-12 * abs(row)
    return rounding
