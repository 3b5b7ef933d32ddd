"""Rows of cells, and what the rows of a file's main block have in common."""

import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from statistics import median_low
from typing import NamedTuple

from distopt.tables import limits
from distopt.tables.columns.values.dates import looks_like_date
from distopt.tables.columns.values.marks import is_missing
from distopt.tables.columns.values.numbers import looks_numeric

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
        return [
            i for i, cells in columns if sum(map(is_quantity, cells)) > 2 * len(self._words(cells))
        ]

    @cached_property
    def values(self) -> set[tuple[int, str]]:
        """The cells of rows with numbers, by column. A header has none."""
        rows = (cells for cells in self.typical if any(map(is_quantity, cells)))
        return {pair for cells in rows for pair in enumerate(cells) if pair[1]}

    def familiar(self, row: Row) -> int:
        """How many of a row's cells are also values of their columns, as names aren't."""
        seen = {pair for cells in self.typical if cells != row.cells for pair in enumerate(cells)}
        return sum(pair in seen for pair in enumerate(row.cells) if pair[1])

    def misplaced(self, row: Row) -> list[str]:
        """The words that a row has where the table has numbers, and no such word."""
        cells = zip(self.numeric, pick(row.cells, self.numeric), strict=True)
        return self._words(cell for place, cell in cells if (place, cell) not in self.values)

    def is_prose(self, row: Row) -> bool:
        return bool(self.misplaced(row)) and not any(map(is_quantity, row.cells))

    def fits(self, row: Row) -> bool:
        if row.is_comment or 2 * len(row.filled) < self.filled or self.misplaced(row):
            return False
        return any(map(is_quantity, pick(row.cells, self.numeric)))

    def _words(self, cells: Iterable[str]) -> list[str]:
        return [cell for cell in cells if not (is_missing(cell, self.missing) or is_quantity(cell))]


@lru_cache(maxsize=2 * limits.MAX_COLUMNS)  # A header's cells are judged many times.
def is_quantity(cell: str) -> bool:
    return looks_numeric(cell) or looks_like_date(cell)


def pick(cells: Sequence[str], places: Iterable[int]) -> list[str]:
    return [cells[place] if place < len(cells) else "" for place in places]


def typical_rows(rows: list[Row]) -> list[list[str]]:
    """Rows of the shape that holds the most data, from well below its header."""
    rows = [row for row in rows if not row.is_comment] or rows
    shapes = [max(i for i, cell in enumerate(row.cells) if cell) for row in rows]
    weights: Counter[int] = Counter()
    for row, shape in zip(rows, shapes, strict=True):
        weights[shape] += shape + sum(map(is_quantity, row.cells[:_JUDGED_CELLS]))
    main = max(reversed(weights), key=weights.__getitem__)
    like = [row.cells for row, shape in zip(rows, shapes, strict=True) if shape == main]
    centre, reach = 2 * len(like) // 3, min(len(like) // 5, _TYPICAL_ROWS // 2)
    return like[centre - reach : centre + reach + 1]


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
