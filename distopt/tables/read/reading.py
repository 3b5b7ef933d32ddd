"""What a reader is asked for, and the record of what it did, which a model keeps for new rows."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from distopt.tables.options import ReadOptions


@dataclass(frozen=True)
class Reading:
    """The defaults say that nothing is known, as for a run folder of format 1."""

    format: str | None = None  # "text", "workbook", or "typed" for columns that have types
    encoding: str | None = None  # only one that the user named
    delimiter: str | None = None
    decimal: str | None = None
    sheet: str | None = None
    other_sheets: list[str] = field(default_factory=list)
    header: bool = True
    names: list[str] = field(default_factory=list)
    # The cells of the row that gave the names, then those of the rows of units below it.
    header_rows: list[list[str]] = field(default_factory=list)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(**stored)

    def __hash__(self) -> int:
        return hash(repr(self))


UNKNOWN = Reading()


@dataclass(frozen=True)
class ReadRequest:
    source: str  # its name, for messages
    options: ReadOptions
    known: Collection[str] = ()  # names that the caller expects; they help to find the table
    trained: Reading = UNKNOWN
    every_row: bool = False  # keep blank rows and summaries, since each needs a prediction
