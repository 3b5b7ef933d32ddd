"""Reads sources whose columns already have types: DataFrames, Parquet, JSON Lines and ARFF."""

import contextlib
import io
import itertools
import json
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distopt.errors import InputError
from distopt.tables import limits
from distopt.tables.read.layout import start_table
from distopt.tables.read.reading import Reading, ReadRequest
from distopt.tables.read.summaries import without_summaries
from distopt.tables.read.table import Table

if TYPE_CHECKING:
    import pandas as pd

_SAMPLE_ROWS = 20
_TO_TEXT = pc.CastOptions.safe(pa.string())
_KEPT_TYPES = (
    pa.types.is_floating,
    pa.types.is_integer,
    pa.types.is_string,
    pa.types.is_boolean,
    pa.types.is_timestamp,
)


def read_frame(request: ReadRequest, frame: "pd.DataFrame") -> Table:
    import pandas as pd

    limits.check_shape(request.source, *frame.shape)
    columns = zip(map(str, frame.columns.tolist()), map(arrow_column, _arrays(frame)), strict=True)
    # pandas makes up these names for the empty columns that trailing separators leave.
    named = [
        (name, column)
        for name, column in columns
        if not (name.startswith("Unnamed: ") and column.null_count == len(frame))
    ]
    if isinstance(frame.index, pd.DatetimeIndex | pd.PeriodIndex) and frame.index.name not in frame:
        times = frame.index.to_timestamp() if hasattr(frame.index, "to_timestamp") else frame.index
        named.insert(0, (str(times.name or ""), arrow_column(times.to_series())))
    return _table(request, named, len(frame))


def read_array(request: ReadRequest, rows: np.ndarray) -> Table:
    """Its columns are those that the request knows, in order."""
    limits.check_shape(request.source, *rows.shape)
    named = zip(request.known, map(arrow_column, rows.T), strict=True)
    return _table(request, list(named), len(rows))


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


def arrow_column(cells: Any) -> pa.ChunkedArray:
    """A series, or an array of NumPy or pandas, as Arrow numbers, booleans, timestamps or text."""
    kind = getattr(cells.dtype, "categories", cells).dtype
    values = None
    if kind.kind != "O" or not kind.name.startswith(("period", "interval")):
        with contextlib.suppress(pa.ArrowException, OverflowError, TypeError):  # mixed objects
            values = pa.array(cells, from_pandas=True)
    if values is None:
        import pandas as pd

        values = pa.array(pd.Series(cells).astype(object).astype("string"))
    return _simplified(
        values if isinstance(values, pa.ChunkedArray) else pa.chunked_array([values])
    )


def _arrays(frame: "pd.DataFrame") -> Iterable[Any]:
    """pandas' public ways make a series of each column, which costs more than predicting a row."""
    own = getattr(type(frame), "_iter_column_arrays", None)
    return own(frame) if own else (series for _, series in frame.items())


def _table(request: ReadRequest, named: list[tuple[str, pa.ChunkedArray]], rows: int) -> Table:
    names, columns = [name.strip() for name, _ in named], [column for _, column in named]
    words = (c.slice(0, _SAMPLE_ROWS).to_pylist() for c in columns if pa.types.is_string(c.type))
    sample = filter(None, itertools.chain(*words))
    table = start_table(request, Reading("typed", names=names), sample)
    table = replace(table, columns=columns, lines=np.arange(rows) + 1)
    return table if request.every_row else without_summaries(table)


def _simplified(column: pa.ChunkedArray) -> pa.ChunkedArray:
    kind = column.type
    if pa.types.is_dictionary(kind):
        return _simplified(column.cast(kind.value_type))
    for is_kind in _KEPT_TYPES:
        if is_kind(kind):
            return column
    if pa.types.is_date(kind):
        return column.cast(pa.timestamp("s"), safe=False)
    if not pa.types.is_duration(kind):
        with contextlib.suppress(pa.ArrowException):  # lists and raw bytes have no cast to text
            return pc.cast(column, options=_TO_TEXT)
    words = [None if value is None else str(value) for value in column.to_pylist()]
    return pa.chunked_array([words], pa.string())
