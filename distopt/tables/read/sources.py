"""Opens a source with the reader for its format."""

import bz2
import contextlib
import gzip
import io
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Any

from distopt import storage
from distopt.errors import InputError
from distopt.tables import limits
from distopt.tables.options import FileCopy, ReadOptions, Source
from distopt.tables.read.delimited import decoded, read_delimited
from distopt.tables.read.frames import read_arff, read_frame, read_json_lines, read_parquet
from distopt.tables.read.reading import UNKNOWN, Reading, ReadRequest
from distopt.tables.read.table import Table
from distopt.wording import listed

SUFFIXES = frozenset(
    {".csv", ".tsv", ".txt", ".dat", ".data", ".jsonl", ".ndjson", ".arff", ".parquet", ".pq"}
    | {".xlsx", ".xlsm", ".xls", ".ods", ".zip"}
)
_COMPRESSED = re.compile(r"\.(gz|bz2|xz|zip)$", re.IGNORECASE)
_ZIP, _XLS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_WORKBOOK_PARTS = {"[Content_Types].xml", "mimetype"}
_UNPACKERS: dict[bytes, Callable[[io.BytesIO], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
_JSON_LINES = re.compile(rb'[\s\[]*\{\s*"')
_ARFF = re.compile(rb"(?:\s|%.*)*+@relation\s", re.IGNORECASE)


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
    """See `ReadRequest` for the arguments."""
    request = ReadRequest("the table", options, known, trained, every_row)
    if isinstance(source, str | os.PathLike):
        name = os.fspath(source)
        return _read_file(replace(request, source=name), lambda: _content(name))
    if isinstance(source, FileCopy):
        return _read_file(replace(request, source=source.name), lambda: source.content)
    import pandas as pd

    if not isinstance(source, pd.DataFrame):
        raise InputError(f"a table is a path or a DataFrame, not {type(source).__name__}")
    return read_frame(request, source)


@contextlib.contextmanager
def within_memory() -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise InputError("the table does not fit in memory. Use a part of it") from None


def _content(name: str) -> bytes:
    with contextlib.suppress(OSError):  # storage explains a missing file
        limits.check_bytes(name, Path(name).expanduser().stat().st_size)
    return storage.read_bytes(name)


def _read_file(request: ReadRequest, content: Callable[[], bytes]) -> Table:
    name = request.source
    try:
        data = _unpacked(name, content())
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error, lzma.LZMAError) as e:
        raise InputError(f"{name} is a damaged or locked archive or workbook: {e}") from None
    limits.check_bytes(name, len(data))
    if not data.strip(b"\xef\xbb\xbf\xfe\xff\0"):  # at most a byte-order mark
        raise InputError(f"{name} is empty")
    # By content, since instruments write tab-separated text and call it .xls.
    if data.startswith(b"PAR1") and b"\0" in data:
        return read_parquet(request, data)
    if data.startswith((_ZIP, _XLS)):
        from distopt.tables.read.workbooks import read_workbook

        return read_workbook(request, data)
    data, notes = decoded(request, data)
    if _JSON_LINES.match(data):
        return read_json_lines(request, data).noting(*notes)
    return (read_arff if _ARFF.match(data) else read_delimited)(request, data).noting(*notes)


def _unpacked(name: str, data: bytes) -> bytes:
    for signature, unpack in _UNPACKERS.items():
        if re.match(signature, data):
            with unpack(io.BytesIO(data)) as stream:
                # Seeking measures the content without holding it.
                size = stream.seek(limits.MAX_FILE_BYTES + 1)
                limits.check_bytes(f"{name}, unpacked so far,", size)
                stream.seek(0)
                return _unpacked(name, stream.read(size))
    if not data.startswith(_ZIP):
        return data
    archive = zipfile.ZipFile(io.BytesIO(data))
    limits.check_bytes(f"{name}, unpacked,", sum(part.file_size for part in archive.infolist()))
    if _WORKBOOK_PARTS.intersection(archive.namelist()):
        return data
    files = [n for n in archive.namelist() if not re.search(r"(^|/)(\.|$)", n)]
    tables = [n for n in files if is_table(n)] or files
    tables = [n for n in tables if not n.lower().endswith(".txt")] or tables  # not the read-me
    if len(tables) != 1:
        raise InputError(f"{name} must hold one table, not {listed(tables) or 'none'}. Unpack it")
    return _unpacked(name, archive.read(tables[0]))
