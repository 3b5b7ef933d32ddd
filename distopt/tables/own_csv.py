"""The CSV files that distopt writes: exact floats, and text that no spreadsheet runs as a formula.

Text that could start a formula gets a leading apostrophe, as does text that starts with one.
Text that could be taken for a number, a date or a gap is quoted.
"""

import re
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from distopt.tables.read.frames import arrow_column

if TYPE_CHECKING:
    import pandas as pd

_NEEDS_APOSTROPHE = r"^('|[\t\r]|\s*[=+\-@])"
_NEEDS_QUOTES = r'(?i)[",;\t\r\n]|^$|^[\s\d.\x{feff}]|^(true|false|nan(\(.*)?|inf|infinity)\s*$'
_QUOTED_CELL = re.compile(rb"""\"'?([^"]*(?:""[^"]*)*)\"""")
_ROWS_PER_BLOCK = 100_000


def csv_bytes(frame: "pd.DataFrame") -> bytes:
    """The frame without its index, as UTF-8."""
    names = _escaped(pa.array([str(name) for name in frame.columns], pa.string()))
    blocks = [",".join(names.to_pylist()).encode() + b"\n"]
    columns = [arrow_column(series) for _, series in frame.items()]
    # Most readers skip an empty line, which would lose the row.
    gap = "NaN" if len(columns) == 1 and pa.types.is_floating(columns[0].type) else ""
    for start in range(0, len(frame), _ROWS_PER_BLOCK):
        cells = [_cells(column.slice(start, _ROWS_PER_BLOCK)) for column in columns]
        lines = pc.binary_join_element_wise(
            *cells, ",", null_handling="replace", null_replacement=gap
        ).combine_chunks()
        block = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")
        blocks += [block[0].as_buffer(), b"\n"]
    return b"".join(blocks)


def read_own_csv(data: bytes) -> "pd.DataFrame":
    """The frame that `csv_bytes` was given. Integers with gaps come back as floats."""
    # Arrow infers types without regard to quotes, so mark every quoted cell as text.
    marked = _QUOTED_CELL.sub(lambda cell: b"\"'" + cell[1] + b'"', data)
    table = arrow_csv.read_csv(
        pa.BufferReader(marked),
        arrow_csv.ReadOptions(use_threads=False, block_size=min(len(marked) + 1, 2**30)),
        arrow_csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False),
        arrow_csv.ConvertOptions(null_values=[""], strings_can_be_null=True),
    )
    names = [name.removeprefix("'") for name in table.column_names]
    return pa.table([_restored(column) for column in table.columns], names=names).to_pandas()


def _cells(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_floating(column.type):
        text = column.cast(pa.float64()).cast(pa.string())
        whole = pc.ascii_is_decimal(pc.ascii_ltrim(text, "-"))
        return pc.binary_join_element_wise(text, pc.if_else(whole, ".0", ""), "")
    if pa.types.is_string(column.type):
        return _escaped(column)
    return column.cast(pa.string())


def _escaped(text: pa.Array) -> pa.Array:
    text = pc.replace_substring_regex(text, _NEEDS_APOSTROPHE, r"'\1", max_replacements=1)
    in_quotes = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(text, _NEEDS_QUOTES), in_quotes, text)


def _restored(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_null(column.type):
        return column.cast(pa.float64())
    if pa.types.is_string(column.type):
        return pc.if_else(pc.starts_with(column, "'"), pc.utf8_slice_codeunits(column, 1), column)
    return column
