"""Opens a source with the reader for its format."""

import contextlib
import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path, PurePath

from distopt import storage
from distopt.errors import InputError
from distopt.tables import limits
from distopt.tables.options import ReadOptions, Source
from distopt.tables.read.delimited import read_delimited
from distopt.tables.read.frames import read_frame, read_parquet
from distopt.tables.read.reading import UNKNOWN, Reading
from distopt.tables.read.table import Table

SUFFIXES = frozenset(
    {".csv", ".tsv", ".txt", ".dat", ".data", ".jsonl", ".ndjson", ".arff", ".parquet", ".pq"}
    | {".xlsx", ".xlsm", ".xls", ".ods", ".zip"}
)
_COMPRESSED = re.compile(r"\.(gz|bz2|xz|zip)$", re.IGNORECASE)
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def is_table(file_name: str) -> bool:
    names = file_name, _COMPRESSED.sub("", file_name)
    return any(PurePath(name).suffix.lower() in SUFFIXES for name in names)


def table_stem(file_name: str) -> str:
    """The name without its folder and extensions: jan for data/jan.csv.gz."""
    inner = _COMPRESSED.sub("", file_name)
    return PurePath(inner if is_table(inner) else file_name).stem


def read_table(
    source: Source,
    options: ReadOptions,
    known: Collection[str] = (),
    *,
    trained: Reading = UNKNOWN,
    every_row: bool = False,
) -> Table:
    """`known` are column names that the caller expects; they help to find the header."""
    if not isinstance(source, str | os.PathLike):
        import pandas as pd

        if not isinstance(source, pd.DataFrame):
            raise InputError(f"a table is a path or a DataFrame, not {type(source).__name__}")
        return read_frame(source, options)

    name = os.fspath(source)
    with contextlib.suppress(OSError):  # storage explains a missing file
        limits.check_bytes(name, Path(name).expanduser().stat().st_size)
    data = storage.read_bytes(source)
    limits.check_bytes(name, len(data))
    # By content, since instruments write tab-separated text and call it .xls.
    if data.startswith(b"PAR1") and b"\0" in data:
        return read_parquet(name, data, options)
    if data.startswith(_WORKBOOK_SIGNATURES):
        from distopt.tables.read.workbooks import read_workbook

        return read_workbook(name, data, options, known)
    return read_delimited(name, data, options, known)


@contextlib.contextmanager
def within_memory() -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise InputError("the table does not fit in memory. Use a part of it") from None
