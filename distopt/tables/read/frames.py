"""Reads sources whose columns already have types: DataFrames and Parquet files."""

import contextlib
import itertools
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from distopt.errors import InputError
from distopt.tables import limits
from distopt.tables.columns.numbers import decimal_mark
from distopt.tables.options import ReadOptions
from distopt.tables.read.table import Table

if TYPE_CHECKING:
    import pandas as pd

_SAMPLE_ROWS = 20
_KEPT_TYPES = (
    pa.types.is_integer,
    pa.types.is_floating,
    pa.types.is_boolean,
    pa.types.is_timestamp,
)


def read_frame(frame: "pd.DataFrame", options: ReadOptions) -> Table:
    source = "the table"
    limits.check_shape(source, *frame.shape)
    columns = [arrow_column(series) for _, series in frame.items()]
    # pandas makes up these names for the empty columns that trailing separators leave.
    named = [
        (str(name), column)
        for name, column in zip(frame.columns, columns, strict=True)
        if not (str(name).startswith("Unnamed: ") and column.null_count == len(frame))
    ]
    return _table(source, named, len(frame), options)


def read_parquet(source: str, data: bytes, options: ReadOptions) -> Table:
    from pyarrow import parquet

    try:
        file = parquet.ParquetFile(pa.BufferReader(data))
        limits.check_shape(source, file.metadata.num_rows, len(file.schema_arrow))
        stored = file.read(use_threads=False)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{source} cannot be read as Parquet: {error}") from None
    # pandas stores its index last, where it would be taken for the target.
    index = (stored.schema.pandas_metadata or {}).get("index_columns", [])
    pairs = zip(stored.column_names, stored.columns, strict=True)
    named = [(name, _simplified(c)) for name, c in pairs if not name.startswith("__index_level_")]
    return _table(
        source, sorted(named, key=lambda pair: pair[0] not in index), len(stored), options
    )


def arrow_column(series: "pd.Series") -> pa.ChunkedArray:
    """The series as Arrow numbers, booleans, timestamps or text."""
    if series.dtype.name.startswith(("period", "interval")):
        series = series.astype("str")
    try:
        values = pa.array(series)
    except (pa.ArrowException, OverflowError, TypeError):  # mixed Python objects
        values = pa.array(series.astype(object).astype("str"))
    return _simplified(
        values if isinstance(values, pa.ChunkedArray) else pa.chunked_array([values])
    )


def _table(
    source: str, named: list[tuple[str, pa.ChunkedArray]], rows: int, options: ReadOptions
) -> Table:
    names, columns = [name.strip() for name, _ in named], [column for _, column in named]
    if options.decimal is None:
        words = (c[:_SAMPLE_ROWS].drop_null().to_pylist() for c in columns if c.type == pa.string())
        options = replace(options, decimal=decimal_mark(itertools.chain(*words)))
    return Table(source, names, columns, np.arange(rows) + 1, options)


def _simplified(column: pa.ChunkedArray) -> pa.ChunkedArray:
    kind = column.type
    if pa.types.is_dictionary(kind):
        return _simplified(column.cast(kind.value_type))
    if any(is_kind(kind) for is_kind in _KEPT_TYPES):
        return column
    if pa.types.is_date(kind):
        return column.cast(pa.timestamp("s"), safe=False)
    if not pa.types.is_duration(kind):
        with contextlib.suppress(pa.ArrowException):  # lists and raw bytes have no cast to text
            return column.cast(pa.string())
    words = [None if value is None else str(value) for value in column.to_pylist()]
    return pa.chunked_array([words], pa.string())
