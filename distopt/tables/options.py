"""What the user can say about a table: how to read it, and what its columns are for."""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, TypeAlias, Union

from distopt.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


class FileCopy(NamedTuple):
    """A file, for a process that may not see the disk that it is on."""

    name: str
    content: bytes


Source: TypeAlias = Union[str, os.PathLike[str], FileCopy, "pd.DataFrame"]


@dataclass(frozen=True)
class ReadOptions:
    """`missing` adds marks for a missing value. The last three settle what a file leaves open."""

    sheet: str | None = None
    missing: tuple[str, ...] = ()
    decimal: str | None = None
    encoding: str | None = None
    dayfirst: bool | None = None
    header: bool = True

    def __post_init__(self) -> None:
        _freeze_as_text(self, "missing")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal must be '.' or ',', not {self.decimal!r}")


@dataclass(frozen=True)
class Roles:
    """Columns by name. `categories` are taken as text whatever they look like."""

    target: str | None = None
    features: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    group: str | None = None
    time: str | None = None
    weight: str | None = None
    exposure: str | None = None
    drop_duplicates: bool = False
    keep: tuple[str, ...] = ()
    time_order: bool | None = None
    task: str | None = None

    def __post_init__(self) -> None:
        _freeze_as_text(self, "features", "drop", "categories", "keep")


def _freeze_as_text(options: object, *fields: str) -> None:
    """JSON and TOML give lists, and Python callers may give numbers or one bare name."""
    for field in fields:
        given = getattr(options, field)
        values = [given] if isinstance(given, str | int | float) else given
        object.__setattr__(options, field, tuple(str(value) for value in values))
