"""Finds the header above the main block of rows in a sheet or a text file."""

import itertools
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from distopt.errors import InputError
from distopt.tables import limits
from distopt.tables.columns.values.dates import looks_like_date
from distopt.tables.columns.values.numbers import decimal_mark
from distopt.tables.read.names import header_names, names_by_position, uncommented
from distopt.tables.read.reading import Reading, ReadRequest
from distopt.tables.read.rows import (
    Row,
    RowPattern,
    block_start,
    is_quantity,
    pick,
    typical_rows,
)
from distopt.tables.read.table import Table, folded
from distopt.wording import counted, listed

SAMPLE_ROWS = 500
_UNIT = re.compile(r"[(\[].*[)\]]$|[^\s(\[]*[/°]|[-%]$")


@dataclass(frozen=True)
class Layout:
    """What the top of a file says about the rest."""

    table: Table  # as yet without rows
    pattern: RowPattern
    last_header_line: int
    every_row: bool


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
    pattern = RowPattern(typical_rows(rows), request.options.missing)
    word, trained = "line" if reading.format == "text" else "row", request.trained

    first_rows = trained.header_rows[:1]
    recorded = next((place for place, row in enumerate(rows) if [row.cells] == first_rows), None)
    place = _named_header(request, rows, pattern) if recorded is None else recorded
    if not request.options.header or (place is None and not trained.header):
        place = next((i for i, row in enumerate(rows) if _may_be_data(row, pattern)), 0)
        header, names = [], names_by_position(request, pattern.width)
        end = rows[place - 1].line if place else 0
    else:
        place = _likeliest_header(request, rows, pattern, word) if place is None else place
        units = itertools.takewhile(lambda row: _is_units(request, row, pattern), rows[place + 1 :])
        header = [rows[place], *units]
        names = header_names(rows[:place], header, rows[place + len(header) :], pattern)
        names, end = names if recorded is None else trained.names, header[-1].line

    header_rows = [row.cells for row in header]
    reading = replace(reading, header=bool(header), names=names, header_rows=header_rows)
    data = itertools.chain(*(row.cells for row in rows if row.line > end and not row.is_comment))
    notes = [f"Skipped {counted(place, word)} above the table."] if place else []
    notes += [f"Skipped {word} {r.line} as units: {listed(r.filled, most=4)}." for r in header[1:]]
    table = start_table(request, reading, itertools.islice(data, 5000)).noting(*notes)
    return Layout(table, pattern, end, request.every_row)


def _may_be_data(row: Row, pattern: RowPattern) -> bool:
    is_words = len(pattern.misplaced(row)) >= max(len(pattern.numeric), 2)
    is_title = 2 * len(row.filled) <= pattern.filled and not pattern.fits(row)
    return len(row.cells) == pattern.width and not (row.is_comment or is_words or is_title)


def _named_header(request: ReadRequest, rows: list[Row], pattern: RowPattern) -> int | None:
    """The row with all the expected names. One name alone could as well be a title."""
    wanted = set(map(folded, request.known))
    named = [
        place
        for place, row in enumerate(rows[: block_start(rows, pattern) + 1])
        if wanted and 2 * len(row.filled) > pattern.filled and wanted <= set(map(folded, row.cells))
    ]
    return next((place for place in named if not rows[place].is_comment), max(named, default=None))


def _likeliest_header(request: ReadRequest, rows: list[Row], pattern: RowPattern, word: str) -> int:
    """Of the rows above the block, the first that names the most columns."""
    top = rows[: block_start(rows, pattern)]
    first_data = next((i for i, row in enumerate(rows) if pattern.fits(row)), len(rows))
    # Below a row with numbers, only words that are all new start the table anew.
    numbered = (any(map(is_quantity, pick(row.cells, pattern.numeric))) for row in top)
    first_number = next(itertools.compress(itertools.count(), numbered), len(top))
    places = [
        place
        for place, row in enumerate(top)
        if not (row.is_comment or pattern.fits(row))
        and (place <= first_number or _is_wordy(row, pattern))
    ]
    places += _commented_header(top, pattern)
    # Blank lines and the rows of other tables part a header from what is above it.
    others = [any(map(is_quantity, row.cells)) and not pattern.fits(row) for row in top]
    used = [place for place in pattern.used if place]  # the first name may be blank, above labels

    def rank(place: int) -> tuple[int, ...]:
        row, cells = top[place], uncommented(top[place], pattern.width)
        names = [name for name in pick(cells, used) if name]
        words = {name for name in names if not is_quantity(name)}
        plain = not row.is_comment and not row.cells[0].endswith((":", "="))
        parted = row.line - place + sum(others[:place])
        return len(names), not any(cells[pattern.width :]), plain, len(words), parted

    best = rows[max(places, key=rank)] if places else None
    if (
        best
        and 2 * len(best.filled) > pattern.filled
        and 2 * pattern.familiar(best) <= len(best.filled)
    ):
        names = sorted(best.cells)  # a header may be repeated
        return next(place for place, row in enumerate(rows) if sorted(row.cells) == names)
    first_data %= len(rows)
    row = rows[first_data]
    if not _counts_up(row):
        raise InputError(
            f"{request.source} has no header: {word} {row.line} holds data "
            f"({listed(row.cells, most=4)}). Add a {word} of column names, or give --no-header"
        )
    return first_data


def _is_wordy(row: Row, pattern: RowPattern) -> bool:
    return 2 * len(pattern.misplaced(row)) > len(pattern.numeric) and not pattern.familiar(row)


def _commented_header(top: list[Row], pattern: RowPattern) -> list[int]:
    """The last of the comments, or the one before it if they are a pair of names and units."""
    comments = [place for place, row in enumerate(top) if row.is_comment and row.cells[1:]]
    for place in comments[-1:]:
        cells = top[place].cells
        if place and cells[0] == "#" and len(cells) <= pattern.width:
            break  # it lacks a name, and among comments the sign cannot be one
        as_wide = [len(top[i].cells) == len(cells) for i in comments[-3:-1]]
        units = [bool(_UNIT.match(cell)) for cell in uncommented(top[place], pattern.width)]
        # Under a run of lines that are as wide, a name such as dT/dx must not pass for units.
        is_pair = as_wide[-1:] == [True] and (all if as_wide == [True, True] else any)(units)
        return [comments[-2] if is_pair else place]
    return []


def _counts_up(row: Row) -> bool:
    """Whether numbers are names: pandas' 0, 1, 2, or years or wavelengths in even steps."""
    numbers = [int(cell) for cell in row.cells if cell.isdecimal() and len(cell) < 6]
    if numbers == list(range(len(row.filled))):
        return True
    steps = {after - before for before, after in itertools.pairwise(numbers)}
    return len(numbers) >= 3 and numbers[0] >= 100 and len(steps) == 1 and steps.pop() > 0


def _is_units(request: ReadRequest, row: Row, pattern: RowPattern) -> bool:
    recorded, words = request.trained.header_rows[1:], set(pattern.misplaced(row))
    if row.cells in recorded or (words and any(words <= set(cells) for cells in recorded)):
        return True
    if set(row.filled) == {"-"}:  # no column has a unit, or no cell a value
        return not request.every_row
    # In a few new rows, one word is likelier a mistake, and dropping it would shift the others.
    is_doubtful = request.every_row and request.trained.format and re.search(r"\w", "".join(words))
    return (
        len(words) > bool(is_doubtful)
        and not any(re.match(r"[<>~]?\s*[-+]?\d(?!/)", c) for c in pick(row.cells, pattern.numeric))
        and not any(map(looks_like_date, row.cells))
        and not any(cell != "-" and (i, cell) in pattern.values for i, cell in enumerate(row.cells))
    )
