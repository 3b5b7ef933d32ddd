"""Reads sources whose columns already have types: DataFrames, Parquet, JSON Lines and ARFF."""

import contextlib
import io
import itertools
import json
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from distopt.errors import InputError
from distopt.tables import limits
from distopt.tables.read.layout import start_table
from distopt.tables.read.reading import Reading, ReadRequest
from distopt.tables.read.summaries import without_summaries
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


def read_frame(request: ReadRequest, frame: "pd.DataFrame") -> Table:
    limits.check_shape(request.source, *frame.shape)
    columns = [arrow_column(series) for _, series in frame.items()]
    # pandas makes up these names for the empty columns that trailing separators leave.
    named = [
        (str(name), column)
        for name, column in zip(frame.columns, columns, strict=True)
        if not (str(name).startswith("Unnamed: ") and column.null_count == len(frame))
    ]
    if frame.index.dtype.name.startswith(("datetime", "period")) and frame.index.name not in frame:
        times = frame.index.to_timestamp() if hasattr(frame.index, "to_timestamp") else frame.index
        named.insert(0, (str(times.name or ""), arrow_column(times.to_series())))
    return _table(request, named, len(frame))


def read_parquet(request: ReadRequest, data: bytes) -> Table:
    from pyarrow import parquet

    source = request.source
    try:
        file = parquet.ParquetFile(pa.BufferReader(data))
        limits.check_shape(source, file.metadata.num_rows, len(file.schema_arrow))
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        limits.check_bytes(f"{source}, unpacked,", sum(group.total_byte_size for group in groups))
        stored = file.read(use_threads=False)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{source} cannot be read as Parquet: {error}") from None
    # pandas stores its index last, where it would be taken for the target.
    index = (stored.schema.pandas_metadata or {}).get("index_columns", [])
    pairs = zip(stored.column_names, map(_simplified, stored.columns), strict=True)
    named = [
        ("" if name.startswith("__index_level_") else name, column)
        for name, column in sorted(pairs, key=lambda pair: pair[0] not in index)
        if not name.startswith("__index_level_") or pa.types.is_timestamp(column.type)
    ]
    return _table(request, named, len(stored))


def read_json_lines(request: ReadRequest, data: bytes) -> Table:
    import pandas as pd

    records, names = [], set()
    for number, line in enumerate(data.splitlines(), 1):
        if line.strip():
            try:
                records.append(json.loads(line))
                names.update(records[-1].keys())
            except (ValueError, AttributeError, RecursionError):
                raise InputError(
                    f"{request.source}, line {number}: JSON Lines has one whole object on each line"
                ) from None
            limits.check_shape(request.source, len(records), len(names))
    return read_frame(request, pd.json_normalize(records))


def read_arff(request: ReadRequest, data: bytes) -> Table:
    import pandas as pd
    from scipy.io import arff

    try:
        records, _ = arff.loadarff(io.StringIO(data.decode(), newline=None))
    except (OSError, ValueError, IndexError, NotImplementedError, StopIteration) as error:
        raise InputError(f"{request.source} cannot be read as ARFF: {error}") from None
    return read_frame(request, pd.DataFrame(records))


def arrow_column(series: "pd.Series") -> pa.ChunkedArray:
    """The series as Arrow numbers, booleans, timestamps or text."""
    if series.dtype.name.startswith(("period", "interval")):
        series = series.astype("string")
    try:
        values = pa.array(series)
    except (pa.ArrowException, OverflowError, TypeError):  # mixed Python objects
        values = pa.array(series.astype(object).astype("string"))
    return _simplified(
        values if isinstance(values, pa.ChunkedArray) else pa.chunked_array([values])
    )


def _table(request: ReadRequest, named: list[tuple[str, pa.ChunkedArray]], rows: int) -> Table:
    names, columns = [name.strip() for name, _ in named], [column for _, column in named]
    words = (c[:_SAMPLE_ROWS].drop_null().to_pylist() for c in columns if c.type == pa.string())
    table = start_table(request, Reading("typed", names=names), itertools.chain(*words))
    table = replace(table, columns=columns, lines=np.arange(rows) + 1)
    return table if request.every_row else without_summaries(table)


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
