"""Rows of cells, and what the rows of a file's main block have in common."""

import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median_low
from typing import NamedTuple

from distopt.tables import limits
from distopt.tables.columns.dates import looks_like_date
from distopt.tables.columns.marks import is_missing
from distopt.tables.columns.numbers import looks_numeric

COMMENT = re.compile(r"(?:[#%!]+|//|```)(?: +|$)")
_TYPICAL_ROWS = 30
_JUDGED_CELLS = 12


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @property
    def is_comment(self) -> bool:
        return COMMENT.match(" ".join(self.cells[:2])) is not None

    def trimmed(self) -> "Row":
        return Row(self.line, [cell.strip() for cell in self.cells])


@dataclass(frozen=True)
class RowPattern:
    """What the table's rows are like, from a few of them."""

    typical: list[list[str]]
    missing: Collection[str]

    @cached_property
    def width(self) -> int:
        return max(map(len, self.typical))

    @cached_property
    def filled(self) -> int:
        return median_low(sum(map(bool, cells)) for cells in self.typical)

    @cached_property
    def used(self) -> list[int]:
        columns = itertools.zip_longest(*self.typical)
        return [place for place, cells in enumerate(columns) if any(cells)]

    @cached_property
    def numeric(self) -> list[int]:
        """The columns that hold numbers or dates."""
        columns = enumerate(itertools.zip_longest(*self.typical, fillvalue=""))
        return [i for i, cells in columns if sum(map(is_quantity, cells)) > len(self._words(cells))]

    def misplaced(self, row: Row) -> list[str]:
        """The words that a row has where the table has numbers."""
        return self._words(pick(row.cells, self.numeric))

    def is_prose(self, row: Row) -> bool:
        return bool(self.misplaced(row)) and not any(map(is_quantity, row.cells))

    def fits(self, row: Row) -> bool:
        if row.is_comment or 2 * len(row.filled) < self.filled or self.misplaced(row):
            return False
        return any(map(is_quantity, pick(row.cells, self.numeric)))

    def _words(self, cells: Iterable[str]) -> list[str]:
        return [cell for cell in cells if not (is_missing(cell, self.missing) or is_quantity(cell))]


def is_quantity(cell: str) -> bool:
    return looks_numeric(cell) or looks_like_date(cell)


def pick(cells: Sequence[str], places: Iterable[int]) -> list[str]:
    return [cells[place] if place < len(cells) else "" for place in places]


def typical_rows(rows: list[Row]) -> list[list[str]]:
    """The middle rows of the shape that holds the most numbers."""
    rows = [row for row in rows if not row.is_comment] or rows
    shapes = [max(i for i, cell in enumerate(row.cells) if cell) for row in rows]
    numbers = [sum(map(is_quantity, row.cells[:_JUDGED_CELLS])) for row in rows]
    weights: Counter[int] = Counter()
    for shape, count in zip(shapes, numbers, strict=True):
        weights[shape] += shape + count
    main = max(reversed(weights), key=weights.__getitem__)
    like = [(row.cells, n) for row, n, s in zip(rows, numbers, shapes, strict=True) if s == main]
    counted_rows = [cells for cells, count in like if count]
    chosen = counted_rows if 4 * len(counted_rows) >= len(like) else [cells for cells, _ in like]
    middle, reach = len(chosen) // 2, min(len(chosen) // 4, _TYPICAL_ROWS // 2)
    return chosen[middle - reach : middle + reach + 1]


def block_start(rows: list[Row], pattern: RowPattern) -> int:
    """Where the first long run of rows that fit begins. Untidy data may stand above it."""
    if not pattern.numeric:  # nothing tells names from text, so they are in the first full row
        full = (len(row.filled) >= pattern.filled and not row.is_comment for row in rows)
        return next(itertools.compress(itertools.count(1), full), len(rows))
    marks = ""
    for row in rows:
        marks += "x" if pattern.fits(row) else " "
        if marks.endswith("x" * limits.MIN_ROWS):
            break
    return marks.find(max(marks.split(), key=len)) if "x" in marks else len(rows)
