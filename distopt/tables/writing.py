"""Writes a table in the format that a file's name asks for. Text stays text in each."""

import io
import re
from collections.abc import Callable
from functools import partial
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

from distopt.errors import InputError
from distopt.tables.own_csv import csv_bytes

if TYPE_CHECKING:
    import pandas as pd

_SHEET_ROWS = 1_048_575  # below the header
_CELL_CHARACTERS = 32_767
_PLAIN_OR_QUOTED = re.compile(rb'"([^",;\t\r\n]*)"(?!")|("(?:[^"]|"")*+")')


def table_bytes(frame: "pd.DataFrame", file_name: str) -> bytes:
    """The frame without its index. A name with no extension, such as /dev/stdout, gets CSV."""
    check_writable(file_name)
    return _WRITERS[PurePath(file_name).suffix.lower()](frame)


def check_writable(file_name: str) -> None:
    suffix = PurePath(file_name).suffix
    if suffix.lower() not in _WRITERS:
        raise InputError(
            f"{file_name}: cannot write a table as {suffix}. Use .csv, .tsv, .xlsx or .parquet"
        )


def _text_bytes(frame: "pd.DataFrame", delimiter: str = ",") -> bytes:
    """With quotes only where they are needed, for cut and grep."""
    # As `sub` with both groups, which would run Python code for each cell.
    return b"".join(filter(None, _PLAIN_OR_QUOTED.split(csv_bytes(frame, delimiter))))


def _workbook_bytes(frame: "pd.DataFrame") -> bytes:
    import pandas as pd

    texts = (series.astype("string") for _, series in frame.select_dtypes(exclude="number").items())
    if len(frame) > _SHEET_ROWS or any(text.str.len().max() > _CELL_CHARACTERS for text in texts):
        raise InputError(
            f"a sheet holds {_SHEET_ROWS:,} rows and {_CELL_CHARACTERS:,} characters in a cell, "
            "and this table has more. Use .csv or .parquet"
        )
    zoned = frame.select_dtypes("datetimetz")  # a sheet knows no time zones
    frame = frame.astype(dict.fromkeys(zoned, "string"))
    content = io.BytesIO()
    with pd.ExcelWriter(content, engine="xlsxwriter") as writer:
        sheet = writer.book.add_worksheet()
        sheet.add_write_handler(str, _write_text)
        frame.to_excel(writer, sheet_name=sheet.name, index=False)
    return content.getvalue()


def _write_text(sheet: Any, row: int, column: int, text: str, style: Any = None) -> Any:
    """Never as a formula or a link. None leaves an empty cell to xlsxwriter."""
    return sheet.write_string(row, column, text, style) if text else None


_WRITERS: dict[str, Callable[["pd.DataFrame"], bytes]] = {
    **dict.fromkeys(("", ".csv", ".txt"), _text_bytes),
    ".tsv": partial(_text_bytes, delimiter="\t"),
    ".xlsx": _workbook_bytes,
    ".parquet": lambda frame: frame.to_parquet(index=False),
}
