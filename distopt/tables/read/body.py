"""Turns the rows below a header into columns, without the titles and legends among them."""

import itertools
from collections.abc import Iterable
from dataclasses import replace
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distopt.arrays import Bools, Ints
from distopt.errors import InputError
from distopt.tables import limits
from distopt.tables.columns.values.numbers import matches
from distopt.tables.read.layout import Layout
from distopt.tables.read.rows import COMMENT, Row, RowPattern, is_quantity, pick
from distopt.tables.read.summaries import find_summaries, without_summaries
from distopt.tables.read.table import Table, folded
from distopt.wording import counted, quoted

_BATCH_CELLS = 100_000
_LEGEND_ROWS = 50


def gather(layout: Layout, rows: Iterable[Row]) -> Table:
    """The rows below the header, as columns of text."""
    names, width = layout.table.names, len(layout.table.names)
    # An empty line is a row only where a row has one cell.
    body = (
        row
        for row in rows
        if row.line > layout.last_header_line
        and (width == 1 or len(row.cells) > 1 or "".join(row.cells).strip())
    )
    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    lines: list[int] = []
    ragged: dict[int, Row] = {}

    def fitted(row: Row) -> list[str]:
        if row.trimmed().filled and "".join(row.cells[width:] or names[len(row.cells) :]).strip():
            ragged[row.line] = row
        return pick(row.cells, range(width))

    while batch := list(itertools.islice(body, _BATCH_CELLS // width)):
        cells = [row.cells if len(row.cells) == width else fitted(row) for row in batch]
        for column, words in zip(chunks, zip(*cells, strict=True), strict=True):
            column.append(pa.array(words, pa.string()))
        lines += (row.line for row in batch)
        limits.check_shape(layout.table.source, len(lines), width)
    columns = [pa.chunked_array(column, pa.string()) for column in chunks]
    return assemble(layout, columns, np.array(lines, dtype=int), ragged)


def assemble(
    layout: Layout, columns: list[pa.ChunkedArray], lines: Ints, ragged: dict[int, Row]
) -> Table:
    """A table of these columns. `ragged` has, by line, the rows that were cut or padded to fit."""
    table = replace(layout.table, columns=columns, lines=lines)
    counts: Ints = reduce(np.add, map(has_content, columns), np.zeros(len(lines), np.int16))
    counts[(counts == 0) & np.isin(lines, list(ragged))] = 1
    headings, remarks = np.zeros((2, len(table)), dtype=bool)
    found = _find_non_data(layout, table.keep(counts > 0), counts[counts > 0], ragged)
    headings[counts > 0], remarks[counts > 0] = found
    if layout.every_row:
        # A row that holds no inputs stays in its place, so that later predictions do not shift.
        unusable = remarks | find_summaries(table)
        columns = [
            pc.if_else(unusable & ~_holds_quantity(column), "", column)
            if place in layout.pattern.numeric and column.type == pa.string() and unusable.any()
            else column
            for place, column in enumerate(columns)
        ]
        table = replace(table, columns=columns).skip(headings, "remarks or repeated headers")
    else:
        table = table.keep(counts > 0)
        table = table.skip((headings | remarks)[counts > 0], "remarks or repeated headers")
        table = without_summaries(table)
    used = [
        place
        for place, name in enumerate(table.names)
        if name or has_content(table.columns[place]).any()
    ]
    return replace(table, names=pick(table.names, used), columns=[table.columns[i] for i in used])


def has_content(column: pa.ChunkedArray) -> Bools:
    if pa.types.is_string(column.type):
        lengths: np.ndarray = pc.binary_length(pc.utf8_trim_whitespace(column)).to_numpy()
        return lengths > 0
    return column.is_valid().to_numpy() if column.null_count else np.ones(len(column), dtype=bool)


def _holds_quantity(column: pa.ChunkedArray) -> Bools:
    if not pa.types.is_string(column.type):
        return has_content(column)
    found = matches(column, r"^[\s+.,-]*\d[\d\s+.,:/eET-]*$").copy()
    others = column.filter(~found)
    quantities = [word for word in others.unique().to_pylist() if is_quantity(word.strip())]
    found[~found] = pc.is_in(others, pa.array(quantities, pa.string())).to_numpy()
    return found


def _odd_rows(layout: Layout, table: Table, counts: Ints, ragged: dict[int, Row]) -> dict[int, Row]:
    """The few rows that need a closer look, by their place in the table."""
    numeric = [table.columns[i] for i in layout.pattern.numeric if i < len(table.columns)]
    if numeric and not any(column.type == pa.string() for column in numeric):
        return {}  # Arrow found numbers in every row
    odd = np.ones(len(table), dtype=bool) if numeric else counts == 1
    for column in numeric:
        odd[odd] = ~_holds_quantity(column.filter(odd))
    if table.columns[0].type == pa.string():
        first = pc.utf8_trim_whitespace(table.columns[0])
        odd |= matches(first, f"^{COMMENT.pattern}")
        for cells in table.reading.header_rows[:1]:
            odd |= pc.equal(first, cells[0]).to_numpy() & bool(cells[0])
    odd |= np.isin(table.lines, list(ragged))
    odd[-_LEGEND_ROWS:] = True
    columns = (c.filter(odd).cast(pa.string()).fill_null("").to_pylist() for c in table.columns)
    rows = map(Row, table.lines[odd].tolist(), map(list, zip(*columns, strict=True)))
    whole = (ragged.get(row.line, row).trimmed() for row in rows)
    places = np.flatnonzero(odd).tolist()
    return {place: row for place, row in zip(places, whole, strict=True) if row.filled}


def _find_non_data(
    layout: Layout, table: Table, counts: Ints, ragged: dict[int, Row]
) -> tuple[Bools, Bools]:
    """The lines that are no rows of the table, and the rows that hold only a remark."""
    pattern, odd = layout.pattern, _odd_rows(layout, table, counts, ragged)
    headings, remarks = np.zeros((2, len(table)), dtype=bool)
    repeats = _repeated_headers(table, odd)
    after_gap = np.diff(table.lines, prepend=table.lines[:1]) > 1
    is_spaced = table.reading.delimiter == " "
    legend = _legend_start(pattern, odd, ragged, after_gap)
    for place, row in odd.items():
        is_ragged = row.line in ragged
        is_title = not row.filled[1:] and place + 1 in repeats and not is_quantity(row.filled[0])
        is_parted = place and (after_gap[place] or headings[place - 1] or remarks[place - 1])
        is_sparse = 2 * len(row.filled) <= max(pattern.filled, min(pattern.width, 2))
        if place in repeats or is_title or (row.is_comment and (is_ragged or is_spaced)):
            headings[place] = True
        elif (
            place < legend
            and is_parted
            and pattern.is_prose(row)
            and _heads_a_table(row, place, odd, counts)
        ):
            shared = set(map(folded, row.filled)).intersection(map(folded, table.names))
            if layout.every_row or 2 * place < len(table) or 2 * len(shared) > len(row.filled):
                raise InputError(
                    f"{table.source}, {table.line_word} {row.line}: a second table starts here, "
                    f"with {quoted(row.filled[0])}. Give each table a file of its own"
                )
            headings[place:] = True
            break
        elif place >= legend or (pattern.is_prose(row) and (is_ragged or is_sparse)):
            (headings if is_ragged else remarks)[place] = True
        elif is_ragged and "".join(row.cells[1:]):
            raise InputError(
                f"{table.source}, {table.line_word} {row.line}: {counted(len(row.cells), 'cell')} "
                f"under {counted(len(table.names), 'column name')}, starting with "
                f"{quoted(row.cells[0])}. Look for a lost or an extra separator"
                + ("" if place else ", or give --no-header to skip the lines above")
            )
    return headings, remarks


def _repeated_headers(table: Table, odd: dict[int, Row]) -> set[int]:
    """Copies of the header, as in files joined end to end, and of the units below them."""
    header = [[folded(cell) for cell in cells if cell] for cells in table.reading.header_rows]
    found: set[int] = set()
    for place, row in odd.items():
        if list(map(folded, row.filled)) in (header if place - 1 in found else header[:1]):
            found.add(place)
    return found


def _legend_start(
    pattern: RowPattern, odd: dict[int, Row], ragged: dict[int, Row], after_gap: Bools
) -> int:
    """A legend follows a gap and ends the file, and nothing in it is like a row."""
    start = len(after_gap)
    for place in itertools.takewhile(odd.__contains__, reversed(range(1, len(after_gap)))):
        row = odd[place]
        is_short = len(row.filled) < pattern.filled and (
            pattern.misplaced(row) or not row.filled[1:]
        )
        is_text = (row.line in ragged or is_short) and not is_quantity(row.filled[0])
        if not (is_text or pattern.is_prose(row)):
            break
        start = place if after_gap[place] else start
    return start


def _heads_a_table(row: Row, place: int, odd: dict[int, Row], counts: Ints) -> bool:
    """Whether a row of words has a name for each cell of the next."""
    if place + 1 == len(counts):
        return False
    below = len(odd[place + 1].filled) if place + 1 in odd else counts[place + 1]
    return bool(1 < below <= len(set(row.filled)))
