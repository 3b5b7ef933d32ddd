"""Finds the main block of like rows at the top of a sheet or a text file, and its names."""

import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import median_low
from typing import NamedTuple

import numpy as np

from distopt.errors import InputError
from distopt.tables import limits
from distopt.tables.columns.dates import looks_like_date
from distopt.tables.columns.marks import is_missing
from distopt.tables.columns.numbers import decimal_mark, looks_numeric
from distopt.tables.read.reading import Reading, ReadRequest
from distopt.tables.read.table import Table, folded
from distopt.tables.wording import counted, listed

SAMPLE_ROWS = 500
COMMENT = re.compile(r"(?:[#%!]+|//|```)(?: +|$)")
_TYPICAL_ROWS = 30
_UNIT = re.compile(r"[(\[].*[)\]]$|[^\s(\[]*[/°]|[-%]$")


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

    def fits(self, row: Row) -> bool:
        if row.is_comment or 2 * len(row.filled) < self.filled or self.misplaced(row):
            return False
        return any(map(is_quantity, pick(row.cells, self.numeric)))

    def _words(self, cells: Iterable[str]) -> list[str]:
        return [cell for cell in cells if not (is_missing(cell, self.missing) or is_quantity(cell))]


@dataclass(frozen=True)
class Layout:
    """What the top of a file says about the rest."""

    table: Table  # as yet without rows
    pattern: RowPattern
    last_header_line: int
    every_row: bool


def is_quantity(cell: str) -> bool:
    return looks_numeric(cell) or looks_like_date(cell)


def pick(cells: Sequence[str], places: Iterable[int]) -> list[str]:
    return [cells[place] if place < len(cells) else "" for place in places]


def start_table(request: ReadRequest, reading: Reading, sample: Iterable[str]) -> Table:
    """A table without rows. Where its cells prove no decimal mark, it takes the training file's."""
    trained = request.trained
    # A single column shows no delimiter.
    same_delimiter = reading.delimiter == trained.delimiter or len(reading.names) == 1
    alike = reading.format == trained.format and same_delimiter
    if alike and trained.decimal:
        decimal: str | None = decimal_mark(sample, None) or trained.decimal
    else:
        decimal = decimal_mark(sample, None if reading.delimiter == ";" else ".")
    options = replace(request.options, decimal=request.options.decimal or decimal)
    reading = replace(reading, decimal=options.decimal)
    word = "line" if reading.format == "text" else "row"
    return Table(request.source, reading.names, [], np.arange(0), options, word, (), reading, alike)


def find_layout(request: ReadRequest, reading: Reading, sample: list[Row]) -> Layout:
    """Finds the header among a file's first rows."""
    rows = [row for row in map(Row.trimmed, sample) if row.filled]
    if not rows:
        raise InputError(f"{request.source} is empty")
    limits.check_shape(request.source, 0, max(len(row.cells) for row in rows))
    pattern = RowPattern(_typical(rows), request.options.missing)
    word, trained = "line" if reading.format == "text" else "row", request.trained

    recorded = next(
        (i for i, row in enumerate(rows) if [row.cells] == trained.header_rows[:1]), None
    )
    place = _named_header(request, rows, pattern) if recorded is None else recorded
    if not request.options.header or (place is None and not trained.header):
        place = next((i for i, row in enumerate(rows) if _may_be_data(row, pattern)), 0)
        header, names = [], _names_by_position(request, pattern.width)
        end = rows[place - 1].line if place else 0
    else:
        place = _likeliest_header(request, rows, pattern, word) if place is None else place
        units = itertools.takewhile(lambda row: _is_units(request, row, pattern), rows[place + 1 :])
        header = [rows[place], *units]
        names = _names(rows[:place], header, rows[place + len(header) :], pattern)
        names, end = names if recorded is None else trained.names, header[-1].line

    header_rows = [row.cells for row in header]
    reading = replace(reading, header=bool(header), names=names, header_rows=header_rows)
    data = itertools.chain(*(row.cells for row in rows if row.line > end and not row.is_comment))
    notes = [f"Skipped {counted(place, word)} above the table."] if place else []
    notes += [f"Skipped {word} {r.line} as units: {listed(r.filled, most=4)}." for r in header[1:]]
    table = start_table(request, reading, itertools.islice(data, 5000)).noting(*notes)
    return Layout(table, pattern, end, request.every_row)


def _typical(rows: list[Row]) -> list[list[str]]:
    """The middle rows of the shape that holds the most numbers."""
    rows = [row for row in rows if not row.is_comment] or rows
    shapes = [max(i for i, cell in enumerate(row.cells) if cell) for row in rows]
    numbers = [sum(map(is_quantity, row.cells[:_TYPICAL_ROWS])) for row in rows]
    weights: Counter[int] = Counter()
    for shape, count in zip(shapes, numbers, strict=True):
        weights[shape] += shape + count
    main = max(reversed(weights), key=weights.__getitem__)
    like = [(row.cells, n) for row, n, s in zip(rows, numbers, shapes, strict=True) if s == main]
    counted_rows = [cells for cells, count in like if count]
    chosen = counted_rows if 4 * len(counted_rows) >= len(like) else [cells for cells, _ in like]
    middle, reach = len(chosen) // 2, min(len(chosen) // 4, _TYPICAL_ROWS // 2)
    return chosen[middle - reach : middle + reach + 1]


def _may_be_data(row: Row, pattern: RowPattern) -> bool:
    is_words = len(pattern.misplaced(row)) >= max(len(pattern.numeric), 2)
    is_title = 2 * len(row.filled) <= pattern.filled and not pattern.fits(row)
    return len(row.cells) == pattern.width and not (row.is_comment or is_words or is_title)


def _block_start(rows: list[Row], pattern: RowPattern) -> int:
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


def _named_header(request: ReadRequest, rows: list[Row], pattern: RowPattern) -> int | None:
    """The row with all the expected names. One name alone could as well be a title."""
    wanted = set(map(folded, request.known))
    named = [
        place
        for place, row in enumerate(rows[: _block_start(rows, pattern) + 1])
        if wanted and 2 * len(row.filled) > pattern.filled and wanted <= set(map(folded, row.cells))
    ]
    return next((place for place in named if not rows[place].is_comment), max(named, default=None))


def _likeliest_header(request: ReadRequest, rows: list[Row], pattern: RowPattern, word: str) -> int:
    """Of the rows above the block, the first that names the most columns."""
    top = rows[: _block_start(rows, pattern)]
    first_data = next((i for i, row in enumerate(rows) if pattern.fits(row)), len(rows))
    places = [
        place
        for place, row in enumerate(top)
        if not row.is_comment
        and (place < first_data or 2 * len(pattern.misplaced(row)) > len(pattern.numeric))
    ]
    # A commented header is the last of the comments, unless that gives its units.
    for place in [place for place, row in enumerate(top) if row.is_comment and row.cells[1:]][-1:]:
        if place and top[place].cells[0] == "#" and len(top[place].cells) <= pattern.width:
            continue  # it lacks a name, and among comments the sign cannot be one
        under_names = place and len(top[place - 1].cells) == len(top[place].cells)
        is_units = any(map(_UNIT.match, top[place].cells[1:]))
        places.append(place - 1 if under_names and is_units else place)
    # Blank lines and the rows of other tables part a header from what is above it.
    others = [any(map(is_quantity, row.cells)) and not pattern.fits(row) for row in top]

    used = [place for place in pattern.used if place]  # the first name may be blank, above labels

    def rank(place: int) -> tuple[int, ...]:
        row, cells = top[place], _uncommented(top[place], pattern.width)
        names = [name for name in pick(cells, used) if name]
        words = {name for name in names if not is_quantity(name)}
        plain = not row.is_comment and not row.cells[0].endswith((":", "="))
        parted = row.line - place + sum(others[:place])
        return len(names), not any(cells[pattern.width :]), plain, len(words), parted

    best = rows[max(places, key=rank)] if places else None
    if best and 2 * len(best.filled) > pattern.filled and not _recurs(best, pattern):
        return [sorted(row.cells) for row in rows].index(
            sorted(best.cells)
        )  # the first, if it is repeated
    first_data %= len(rows)
    row = rows[first_data]
    if not _counts_up(row):
        raise InputError(
            f"{request.source} has no header: {word} {row.line} holds data "
            f"({listed(row.cells, most=4)}). Add a {word} of column names, or give --no-header"
        )
    return first_data


def _recurs(row: Row, pattern: RowPattern) -> bool:
    """Whether most of a row's cells are also values of their columns, as names and units aren't."""
    others = [cells for cells in pattern.typical if cells != row.cells]
    columns = itertools.zip_longest(*others)
    found = sum(
        bool(cell) and cell in column for cell, column in zip(row.cells, columns, strict=False)
    )
    return 2 * found > len(row.filled)


def _counts_up(row: Row) -> bool:
    """Whether numbers are names: pandas' 0, 1, 2, or years or wavelengths in even steps."""
    numbers = [int(cell) for cell in row.cells if cell.isdecimal() and len(cell) < 6]
    if numbers == list(range(len(row.filled))):
        return True
    steps = {after - before for before, after in itertools.pairwise(numbers)}
    return len(numbers) >= 3 and numbers[0] >= 100 and len(steps) == 1 and steps.pop() > 0


def _is_units(request: ReadRequest, row: Row, pattern: RowPattern) -> bool:
    recorded = request.trained.header_rows[1:]
    if set(row.filled) == {"-"}:  # no column has a unit, or no cell a value
        return not request.every_row or row.cells in recorded
    if any(set(row.filled) <= set(cells) for cells in recorded) and not pattern.fits(row):
        return True
    words = set(pattern.misplaced(row))
    # In a few new rows, one word is likelier a mistake, and dropping it would shift the others.
    is_doubtful = request.every_row and request.trained.format and re.search(r"\w", "".join(words))
    return (
        len(words) > bool(is_doubtful)
        and not any(re.match(r"[<>~]?\s*[-+]?\d(?!/)", c) for c in pick(row.cells, pattern.numeric))
        and not any(words.intersection(cells) for cells in pattern.typical)
    )


def _uncommented(row: Row, width: int) -> list[str]:
    """The row's cells without the comment sign that numpy.savetxt and many solvers put first."""
    first, *others = row.cells
    if row.is_comment and not COMMENT.sub("", first) and len(others) >= width:
        return others
    return [COMMENT.sub("", first) or first if row.is_comment else first, *others]


def _names(above: list[Row], header: list[Row], data: list[Row], pattern: RowPattern) -> list[str]:
    names = _uncommented(header[0], pattern.width)
    if re.match(r"% |# of ", header[0].cells[0]) and not any(row.is_comment for row in above):
        names = header[0].cells  # the sign is part of a name such as "% fat"
    numbered = [row.cells[0] for row in data[:2]] == ["1", "2"][: len(data)]
    if numbered and all(len(cells) == len(names) + 1 and cells[-1] for cells in pattern.typical):
        return ["", *names]  # R's write.table gives its row numbers no header cell

    last = above[-1] if above else Row(0, [])
    if last.line + 1 == header[0].line and last.filled[1:] and not last.is_comment:
        return _told_apart(names, last.cells, names, pattern)
    return _told_apart(names, names, header[1].cells, pattern) if header[1:] else names


def _told_apart(
    names: list[str], upper: list[str], lower: list[str], pattern: RowPattern
) -> list[str]:
    """Joins a header's two rows where one does not name a column, as under a merged cell."""
    span, full, own = "", {}, list(names)
    for place in pattern.used:
        [up], [low] = pick(upper, [place]), pick(lower, [place])
        span = up or span
        full[place] = f"{span} {low}".strip() if low else up
        if names is upper and low and place < len(own):
            own[place] = span
    counts = Counter(own)
    return [
        name if name and counts[name] == 1 else full.get(i, name) for i, name in enumerate(names)
    ]


def _names_by_position(request: ReadRequest, width: int) -> list[str]:
    trained = request.trained.names
    inputs = [name for name in trained if name in request.known]
    if trained and width not in (len(trained), len(inputs)):
        raise InputError(
            f"{request.source} has no header and {counted(width, 'column')}. Give the training "
            f"table's {len(trained)}, or its {counted(len(inputs), 'input')}: {listed(inputs)}"
        )
    return (trained if width == len(trained) else inputs) or [
        f"column{i + 1}" for i in range(width)
    ]
