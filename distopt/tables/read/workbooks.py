"""Reads one sheet of an xlsx, xls or ods workbook."""

import contextlib
import io
import itertools
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from distopt.arrays import Ints
from distopt.errors import InputError
from distopt.tables import limits
from distopt.tables.read.body import gather
from distopt.tables.read.layout import SAMPLE_ROWS, find_layout
from distopt.tables.read.reading import Reading, ReadRequest
from distopt.tables.read.rows import Row, is_quantity
from distopt.tables.read.table import Table, folded
from distopt.wording import listed, quoted

_LIKE_THOUSANDS = re.compile(r"-?\d{1,3}\.\d{3}")


def read_workbook(request: ReadRequest, data: bytes) -> Table:
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheet = _choose_sheet(request, book)
    except CalamineError as error:
        raise InputError(f"{request.source} cannot be read as a workbook: {error}") from None
    others = [name for name in book.sheet_names if name != sheet.name]
    if others:
        request = replace(request, source=f"{request.source} (sheet {quoted(sheet.name)})")
    limits.check_shape(request.source, sheet.height, sheet.width)
    reading = Reading("workbook", sheet=sheet.name, other_sheets=others)
    layout = find_layout(request, reading, list(itertools.islice(_rows(sheet), SAMPLE_ROWS)))
    table = replace(
        gather(layout, _rows(sheet)), reread=partial(_stored, sheet, layout.table.names)
    )
    if others and request.options.sheet is None:
        return table.noting(f"Other sheets, for --sheet: {listed(others)}.")
    return table


def _choose_sheet(request: ReadRequest, book: CalamineWorkbook) -> CalamineSheet:
    """The sheet with this name or number; by default, the first visible one that is a table."""
    names, wanted = book.sheet_names, request.options.sheet
    load = partial(book.get_sheet_by_name, load_merged_cells=False)
    if wanted is not None:
        choices = {str(number): name for number, name in enumerate(names, 1)}
        choices |= {folded(name): name for name in names}
        if folded(str(wanted)) not in choices:
            sheets = listed(names, 40)
            raise InputError(f"{request.source} has no sheet {wanted!r}. Its sheets are {sheets}")
        return load(choices[folded(str(wanted))])

    visible = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    if not visible:
        raise InputError(f"{request.source} has only hidden sheets. Name one with --sheet")
    visible.sort(key=lambda name: name != request.trained.sheet)
    ranked = []
    for sheet in map(load, visible):
        ranked.append((_table_signs(request, sheet), sheet))
        if all(ranked[-1][0]):
            break
    return max(ranked, key=lambda pair: pair[0])[1]


def _table_signs(request: ReadRequest, sheet: CalamineSheet) -> tuple[bool, ...]:
    """What tells a table from a sheet of notes, weightiest first."""
    rows = [row.cells for row in itertools.islice(_rows(sheet), SAMPLE_ROWS)]
    known = set(map(folded, request.known))
    named = any(known <= set(map(folded, cells)) for cells in rows[:-1])
    if named and request.every_row:
        return (True,) * 4
    numbers = [sum(map(is_quantity, cells[:50])) for cells in rows]
    one, two = (sum(count >= least for count in numbers) >= limits.MIN_ROWS for least in (1, 2))
    return named, one, two, min(sheet.height, sheet.width) > 1


def _rows(sheet: CalamineSheet) -> Iterator[Row]:
    if sheet.start is not None:
        for line, cells in enumerate(sheet.iter_rows(), 1):
            yield Row(line, list(map(_text, cells)))


def _text(cell: object) -> str:
    """Cells go through text because a column may mix numbers with numbers typed as text."""
    text = str(cell)
    if not isinstance(cell, float):
        return text
    return text + "0" if _LIKE_THOUSANDS.fullmatch(text) else text.removesuffix(".0")


def _stored(sheet: CalamineSheet, names: list[str], name: str, lines: Ints) -> pa.ChunkedArray:
    """A column with the type that the sheet gives it, or as text if it mixes types."""
    place = names.index(name)
    column = [row[place] for row in sheet.iter_rows()]
    cells = [column[line - 1] for line in lines]
    cells = [int(c) if isinstance(c, float) and c.is_integer() else c for c in cells]
    with contextlib.suppress(pa.ArrowException, OverflowError):
        return pa.chunked_array([[None if cell == "" else cell for cell in cells]])
    return pa.chunked_array([list(map(str, cells))])
