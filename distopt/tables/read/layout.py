"""Finds the table in a sheet or a text file, among titles, units, blank rows and totals."""

import itertools
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distopt.arrays import Bools
from distopt.errors import InputError
from distopt.tables import limits
from distopt.tables.columns.dates import looks_like_date
from distopt.tables.columns.marks import is_missing
from distopt.tables.columns.numbers import looks_numeric
from distopt.tables.options import ReadOptions
from distopt.tables.read.table import Table, folded
from distopt.tables.wording import counted, listed, quoted

SAMPLE_ROWS = 200
_TYPICAL_ROWS = 12
_BATCH_CELLS = 100_000
_SUMMARY = re.compile(r"(grand )?totals?:?|(sum|mean|average):?", re.IGNORECASE)


class Row(NamedTuple):
    line: int
    cells: list[str]


@dataclass(frozen=True)
class Layout:
    """What the top of a file says about the rest."""

    source: str
    line_word: str
    names: list[str]
    last_header_line: int
    typical: list[list[str]]  # a few data rows, trimmed
    notes: tuple[str, ...]


def find_layout(
    source: str, line_word: str, sample: list[Row], options: ReadOptions, known: Collection[str]
) -> Layout:
    """Finds the header in a file's first rows. `known` are column names that the caller expects."""
    rows = [row for row in sample if "".join(row.cells).strip()]
    if not rows:
        raise InputError(f"{source} is empty")
    limits.check_shape(source, 0, max(len(row.cells) for row in rows))
    typical = [_trimmed(row) for row in rows[len(rows) // 2 :][-_TYPICAL_ROWS:]]
    numeric = _numeric_columns(typical, options)

    def is_data(row: Row) -> bool:
        cells = _pick(_trimmed(row), numeric)
        present = [cell for cell in cells if not is_missing(cell, options.missing)]
        return (
            bool(present) and all(map(_is_quantity, present)) and _filled(row) >= len(numeric) / 2
        )

    top = list(itertools.takewhile(lambda row: not is_data(row), rows))
    header = _named_header(rows[: len(top) + 1], known) or _likeliest_header(top, typical)
    if header is None:
        header = rows[min(len(top), len(rows) - 1)]
        if not _counts_up(header):
            raise InputError(
                f"{source} has no header: {line_word} {header.line} holds data "
                f"({listed(_trimmed(header), most=4)}). Add a {line_word} of column names above it"
            )

    notes, end, place = [], header.line, rows.index(header)
    if place:
        notes.append(f"Skipped {counted(place, line_word)} above the header.")
    below = rows[place + 1 :]
    if len(below) > 1 and _is_units(below[0], numeric, typical, options):
        end = below[0].line
        units = [cell for cell in _trimmed(below[0]) if cell]
        notes.append(f"Skipped {line_word} {end} as units: {listed(units, most=4)}.")
    names = _as_names(header, width=max(map(len, typical)))
    numbered = [row.cells[0] for row in below[:2]] == ["1", "2"]
    if numbered and all(len(cells) == len(names) + 1 and cells[-1] for cells in typical):
        names = ["", *names]  # R's write.table gives its row numbers no header cell
    return Layout(source, line_word, names, end, typical, tuple(notes))


def gather(layout: Layout, rows: Iterable[Row], options: ReadOptions) -> Table:
    """The rows below the header, as columns of text."""
    width = len(layout.names)
    body = (row for row in rows if row.line > layout.last_header_line)
    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    lines: list[int] = []
    while batch := list(itertools.islice(body, _BATCH_CELLS // width)):
        cells = [row.cells if len(row.cells) == width else _fitted(row, layout) for row in batch]
        for column, words in zip(chunks, zip(*cells, strict=True), strict=True):
            column.append(pa.array(words, pa.string()))
        lines += (row.line for row in batch)
        limits.check_shape(layout.source, len(lines), width)
    columns = [pa.chunked_array(column, pa.string()) for column in chunks]
    return assemble(layout, columns, np.array(lines, dtype=int), options)


def assemble(
    layout: Layout, columns: list[pa.ChunkedArray], lines: np.ndarray, options: ReadOptions
) -> Table:
    """A table of these columns, without the rows that are not data."""
    table = Table(
        layout.source, layout.names, columns, lines, options, layout.line_word, layout.notes
    )
    filled = [has_content(column) for column in columns]
    used = [place for place, name in enumerate(layout.names) if name or filled[place].any()]
    table = replace(table, names=_pick(table.names, used), columns=[columns[i] for i in used])
    counts = np.stack(filled).sum(axis=0, dtype=np.int16)
    if len(used) == 1:  # here a blank row is a missing value, unless it ends the file
        return table.keep(np.cumsum(counts[::-1])[::-1] > 0)
    table, counts = table.keep(counts > 0), counts[counts > 0]
    return _without_summaries(_without_headings(table, lone=counts == 1))


def _trimmed(row: Row) -> list[str]:
    return [cell.strip() for cell in row.cells]


def _filled(row: Row) -> int:
    return sum(map(bool, _trimmed(row)))


def _pick(cells: Sequence[str], places: Iterable[int]) -> list[str]:
    return [cells[place] if place < len(cells) else "" for place in places]


def _is_quantity(cell: str) -> bool:
    return looks_numeric(cell) or looks_like_date(cell)


def _numeric_columns(typical: list[list[str]], options: ReadOptions) -> list[int]:
    numeric = []
    for place, cells in enumerate(itertools.zip_longest(*typical, fillvalue="")):
        present = [cell for cell in cells if not is_missing(cell, options.missing)]
        if 2 * sum(map(_is_quantity, present)) > len(present):
            numeric.append(place)
    return numeric


def _named_header(rows: list[Row], known: Collection[str]) -> Row | None:
    """The row with all the expected names. One name alone could as well be a title."""
    wanted = set(map(folded, known))
    if not wanted:
        return None
    widest = max(map(_filled, rows))
    for row in rows:
        if 2 * _filled(row) > widest and wanted <= set(map(folded, row.cells)):
            return row
    return None


def _likeliest_header(top: list[Row], typical: list[list[str]]) -> Row | None:
    """Of the rows above the data, the first that names the most columns."""

    def rank(place: int) -> tuple[int, bool, int, int]:
        # The first name may be blank, above row labels.
        names = _as_names(top[place], width)[1:]
        named = sum(map(bool, names[: width - 1]))
        fits = not any(names[width - 1 :])
        words = len({name for name in names if name and not _is_quantity(name)})
        blank_rows_above = top[place].line - place
        return named, fits, words, blank_rows_above

    if not top:
        return None
    width = max(map(len, typical))
    # A commented header is the last of the comments.
    places = [place for place, row in enumerate(top) if not _is_comment(row)]
    last_comment = [place for place in range(len(top)) if place not in places][-1:]
    best = top[max(places + last_comment, key=rank)]
    usual = sorted(sum(map(bool, cells)) for cells in typical)[len(typical) // 2]
    return best if 2 * _filled(best) > usual else None


def _is_comment(row: Row) -> bool:
    return " ".join(row.cells).startswith("# ")


def _as_names(row: Row, width: int) -> list[str]:
    """The row as column names, without the # that numpy.savetxt and many solvers put first."""
    first, *others = _trimmed(row)
    if first == "#" and len(others) >= width:
        return others
    return [re.sub(r"^# (?!of )", "", first), *others]


def _counts_up(row: Row) -> bool:
    """Whether numbers are names: pandas' 0, 1, 2, or years or wavelengths in even steps."""
    numbers = [int(cell) for cell in _trimmed(row) if cell.isdecimal() and len(cell) < 6]
    if numbers == list(range(_filled(row))):
        return True
    steps = {after - before for before, after in itertools.pairwise(numbers)}
    return len(numbers) >= 3 and numbers[0] >= 100 and len(steps) == 1 and steps.pop() > 0


def _is_units(row: Row, numeric: list[int], typical: list[list[str]], options: ReadOptions) -> bool:
    cells = _trimmed(row)
    if set(cells) - {""} == {"-"}:  # no column has a unit
        return True
    above_numbers = _pick(cells, numeric)
    words = {cell for cell in cells if not is_missing(cell, options.missing)}
    recurring = any(words.intersection(other) for other in typical if other != cells)
    return (
        bool(words.intersection(above_numbers))
        and not any(re.match(r"[<>~]?\s*[-+]?\d(?!/)", cell) for cell in above_numbers)
        and not recurring
    )


def _fitted(row: Row, layout: Layout) -> list[str]:
    """A row of another length than the header, if its cells cannot have slipped sideways."""
    width, cells = len(layout.names), row.cells
    surplus = cells[width:] or layout.names[len(cells) :]
    if not "".join(surplus).strip() or not "".join(cells[1:]).strip():
        return _pick(cells, range(width))
    if _is_comment(row):
        return [""] * width
    raise InputError(
        f"{layout.source}, {layout.line_word} {row.line}: {counted(len(cells), 'cell')} under "
        f"{counted(width, 'column name')}, starting with {quoted(cells[0])}. "
        "Look for a lost or an extra separator"
    )


def has_content(column: pa.ChunkedArray) -> Bools:
    if pa.types.is_string(column.type):
        lengths: np.ndarray = pc.binary_length(pc.utf8_trim_whitespace(column)).to_numpy()
        return lengths > 0
    valid: Bools = column.is_valid().to_numpy()
    return valid


def _without_headings(table: Table, lone: Bools) -> Table:
    """Drops copies of the header, as in files joined end to end, and titles and remarks."""
    first = table.columns[0]
    if not pa.types.is_string(first.type):
        return table
    headings = np.zeros(len(table), dtype=bool)
    if all(pa.types.is_string(column.type) for column in table.columns):
        headings = ~headings
        for name, column in zip(table.names, table.columns, strict=True):
            if headings.any():
                headings &= pc.equal(pc.utf8_trim_whitespace(column), name).to_numpy()
    if lone.any():
        before_header = np.roll(headings, -1)
        usual = first.filter(~lone & ~headings)[:_TYPICAL_ROWS].to_pylist()
        among_numbers = bool(_numeric_columns([[cell.strip()] for cell in usual], table.options))
        for place, cell in zip(np.flatnonzero(lone), first.filter(lone).to_pylist(), strict=True):
            word = cell.strip()
            is_word = not _is_quantity(word) and not is_missing(word, table.options.missing)
            is_title = among_numbers or before_header[place] or word.startswith(("# ", "```"))
            headings[place] = is_word and is_title
    if not headings.any():
        return table
    skipped = f"{counted(int(headings.sum()), table.line_word)} of titles or repeated headers"
    first_line = f"{table.line_word} {table.lines[headings][0]}"
    return table.keep(~headings).noting(f"Skipped {skipped}, from {first_line}.")


def _without_summaries(table: Table) -> Table:
    """Drops last rows such as Total, unless that word is one of its column's levels."""
    while len(table) > 2:
        column = next((c for c in table.columns if c[-1].as_py() not in (None, "")), None)
        label = "" if column is None else str(column[-1].as_py())
        if not _SUMMARY.fullmatch(label.strip()) or pc.sum(pc.equal(column, label)).as_py() > 1:
            break
        note = f"Skipped {table.line_word} {table.lines[-1]} as a summary: {quoted(label)}."
        table = table.keep(np.arange(len(table)) < len(table) - 1).noting(note)
    return table
