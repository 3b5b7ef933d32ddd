"""Reads the file that `--out` would replace, to tell whether it is a command's own."""

import contextlib
from collections.abc import Collection
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory

from distopt.errors import InputError
from distopt.tables.options import ReadOptions
from distopt.tables.read.sources import read_table
from distopt.tables.read.table import Table


def earlier_table(file_name: str, content: bytes, known: Collection[str]) -> Table | None:
    """None if it is no table. The `known` names help to find its header."""
    with TemporaryDirectory() as folder, contextlib.suppress(InputError):
        path = Path(folder, "earlier" + (PurePath(file_name).suffix or ".csv"))
        path.write_bytes(content)
        return read_table(path, ReadOptions(), known, every_row=True)
    return None
