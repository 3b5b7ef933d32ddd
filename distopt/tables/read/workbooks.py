"""Reads one sheet of an xlsx, xls or ods workbook."""

import io
import itertools
import re
import zipfile
from collections.abc import Collection
from dataclasses import replace
from functools import partial

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from distopt.errors import InputError
from distopt.tables import limits
from distopt.tables.columns.numbers import decimal_mark
from distopt.tables.options import ReadOptions
from distopt.tables.read.layout import SAMPLE_ROWS, Row, find_layout, gather
from distopt.tables.read.table import Table, folded
from distopt.tables.wording import listed, quoted

_LIKE_THOUSANDS = re.compile(r"-?\d{1,3}\.\d{3}")


def read_workbook(source: str, data: bytes, options: ReadOptions, known: Collection[str]) -> Table:
    try:
        if data.startswith(b"PK"):
            parts = zipfile.ZipFile(io.BytesIO(data)).infolist()
            limits.check_bytes(f"{source}, unpacked,", sum(part.file_size for part in parts))
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheet = _choose_sheet(source, book, options.sheet)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"{source} cannot be read as a workbook: {error}") from None
    others = [name for name in book.sheet_names if name != sheet.name]
    if others:
        source = f"{source} (sheet {quoted(sheet.name)})"
    if sheet.start is None:
        raise InputError(f"{source} is empty")
    limits.check_shape(source, sheet.height, sheet.width)

    rows = (Row(line, list(map(_text, cells))) for line, cells in enumerate(sheet.iter_rows(), 1))
    sample = list(itertools.islice(rows, SAMPLE_ROWS))
    layout = find_layout(source, "row", sample, options, known)
    decimal = options.decimal or decimal_mark(itertools.chain(*layout.typical))
    table = gather(layout, itertools.chain(sample, rows), replace(options, decimal=decimal))
    if others and options.sheet is None:
        return table.noting(f"Other sheets, for --sheet: {listed(others)}.")
    return table


def _choose_sheet(source: str, book: CalamineWorkbook, wanted: str | None) -> CalamineSheet:
    """The sheet with this name or number; by default, the first that is more than a cover note."""
    names = book.sheet_names
    load = partial(book.get_sheet_by_name, load_merged_cells=False)
    if wanted is None:
        tables = (sheet for sheet in map(load, names) if min(sheet.height, sheet.width) > 1)
        return next(tables, None) or load(names[0])
    choices = {str(number): name for number, name in enumerate(names, 1)}
    choices |= {folded(name): name for name in names}
    if folded(str(wanted)) not in choices:
        raise InputError(f"{source} has no sheet {wanted!r}. Its sheets are {listed(names, 40)}")
    return load(choices[folded(str(wanted))])


def _text(cell: object) -> str:
    """Cells go through text because a column may mix numbers with numbers typed as text."""
    text = str(cell)
    if not isinstance(cell, float):
        return text
    return text + "0" if _LIKE_THOUSANDS.fullmatch(text) else text.removesuffix(".0")
