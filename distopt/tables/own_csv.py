"""The CSV files that distopt writes: exact floats, and text that no spreadsheet runs as a formula.

Text is quoted, which tells the label 007 from the number 7. Text that could start a formula gets
a leading apostrophe, as does text that starts with one.
"""

import csv
import io
import re
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from distopt.tables.read.frames import arrow_column

if TYPE_CHECKING:
    import pandas as pd

_NEEDS_APOSTROPHE = r"^('|[\t\r]|\s*[=+\-@])"
_QUOTED_CELL = re.compile(rb"""\"'?([^"]*(?:""[^"]*)*)\"""")
_FIRST_ROWS = re.compile(rb'(?:(?:[^"\n]++|"[^"]*+")*+\n){200}')
_BLOCK_BYTES = 2**24


def csv_bytes(frame: "pd.DataFrame", delimiter: str = ",") -> bytes:
    """The frame without its index, as UTF-8."""
    names = _escaped(pa.array(map(str, frame.columns), pa.string())).to_pylist()
    table = pa.table([_escaped(arrow_column(series)) for _, series in frame.items()], names=names)
    header, rows = io.StringIO(), io.BytesIO()
    csv.writer(header, delimiter=delimiter).writerow(names)  # Arrow would quote every name
    options = arrow_csv.WriteOptions(include_header=False, delimiter=delimiter)
    arrow_csv.write_csv(table, rows, options)
    return header.getvalue().removesuffix("\r\n").encode() + b"\n" + rows.getvalue()


def read_own_csv(data: bytes) -> "pd.DataFrame":
    """The values that `csv_bytes` was given. A column of whole numbers comes back as integers."""
    names, known = _names_and_types(data)
    places = list(map(str, range(len(names))))
    types = {at: kind for at, kind in zip(places, known, strict=True) if pa.types.is_string(kind)}
    table = _parsed(data, types, column_names=places, skip_rows_after_names=1)
    return pa.table([_restored(column) for column in table.columns], names=names).to_pandas()


def _names_and_types(data: bytes) -> tuple[list[str], list[pa.DataType]]:
    """From the first rows, unless they leave a column blank."""
    first = _FIRST_ROWS.match(data)
    for rows in (first[0] if first else data, data):
        # Arrow infers types without regard to quotes, so mark every quoted cell as text.
        schema = _parsed(_QUOTED_CELL.sub(rb'''"'\1"''', rows), {}).schema
        if len(rows) == len(data) or pa.null() not in schema.types:
            break
    return [name.removeprefix("'") for name in schema.names], schema.types


def _parsed(data: bytes, types: dict[str, pa.DataType], **reading: Any) -> pa.Table:
    return arrow_csv.read_csv(
        pa.BufferReader(data),
        arrow_csv.ReadOptions(use_threads=False, block_size=_BLOCK_BYTES, **reading),
        arrow_csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False),
        arrow_csv.ConvertOptions(
            column_types=types,
            null_values=[""],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        ),
    )


def _escaped(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_floating(column.type):
        return column.cast(pa.float64())
    if pa.types.is_string(column.type):
        return pc.replace_substring_regex(column, _NEEDS_APOSTROPHE, r"'\1", max_replacements=1)
    return column


def _restored(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_null(column.type):
        return column.cast(pa.float64())
    if pa.types.is_string(column.type):
        return pc.if_else(pc.starts_with(column, "'"), pc.utf8_slice_codeunits(column, 1), column)
    return column
