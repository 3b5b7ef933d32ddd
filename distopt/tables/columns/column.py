"""One feature: what the training table showed of it, and how to read it in new rows."""

from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from distopt.arrays import Floats
from distopt.errors import InputError
from distopt.tables import limits
from distopt.tables.columns.values.codes import as_mark, find_codes
from distopt.tables.columns.values.kinds import Kind, read_notated, read_quantities
from distopt.tables.columns.values.levels import LevelCodes, Words, distinct_words, find_levels
from distopt.tables.columns.values.marks import missing_words, own_marks
from distopt.tables.columns.values.notation import Notation
from distopt.tables.read.table import Cells
from distopt.wording import as_option, quoted


@dataclass(frozen=True)
class Column:
    """A feature. A date is held as days since 1970, and a category as its place in `levels`."""

    name: str
    kind: Kind
    levels: tuple[str, ...] = ()
    private: bool = False  # it identifies people or things, so reports name none of its values
    missing: tuple[str, ...] = ()  # marks and codes that hold in this column alone
    notation: Notation = field(default_factory=Notation)
    exact: bool = False  # letter case and spacing tell levels apart

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"levels": list(self.levels), "missing": list(self.missing)}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        name, kind, levels = stored["name"], stored["kind"], tuple(stored["levels"])
        if "notation" not in stored:  # format 1
            return cls(name, kind, levels, exact=True)
        missing, notation = tuple(stored["missing"]), Notation(**stored["notation"])
        return cls(name, kind, levels, stored["private"], missing, notation, stored["exact"])

    def encode(self, cells: Cells, as_trained: bool = False) -> Floats:
        """With `as_trained`, this column's own decimal mark goes before the file's."""
        if self.kind == "category":
            return self._codes(distinct_words(cells, self.missing))
        notation = self.notation
        if not as_trained:
            notation = self._in_any_locale
        elif notation.decimal not in (None, cells.table.options.decimal):
            cells = replace(cells, values=cells.as_written())
        return read_quantities(cells, self.kind, notation, self.missing)

    @cached_property
    def _codes(self) -> LevelCodes:
        return LevelCodes(self.levels, self.exact)

    @cached_property
    def _in_any_locale(self) -> Notation:
        return replace(self.notation, decimal=None)


def read_column(cells: Cells, kind: Kind, as_is: bool = False) -> tuple[Column, Floats]:
    """Learns a column from training rows. `as_is` looks for no codes and merges no spellings."""
    column = Column(cells.name, kind, missing=own_marks(cells), exact=as_is)
    if kind == "category":
        words = distinct_words(cells)
        if len(words.names) > limits.MAX_LEVELS:
            raise InputError(
                f"{cells.table.source}: column {quoted(cells.name)} has {len(words.names):,} "
                f"levels; the limit is {limits.MAX_LEVELS:,}. Leave it out with --drop"
            )
        return _with_levels(column, words)

    advice = f", or take the column as text with {as_option('--categories', cells.name)}"
    values, notation = read_notated(cells, kind, advice=advice)
    codes = [] if as_is or kind == "date" or notation.clock else find_codes(values)
    if codes:
        values = np.where(np.isin(values, codes), np.nan, values)
    missing = (*column.missing, *map(as_mark, codes))
    return replace(column, missing=missing, notation=notation), values


def read_ids(cells: Cells) -> tuple[Column, Floats]:
    """Learns the names of groups, however many there are."""
    column = Column(cells.name, "category", private=True, missing=own_marks(cells), exact=True)
    return _with_levels(column, distinct_words(cells))


def _with_levels(column: Column, words: Words) -> tuple[Column, Floats]:
    levels = find_levels(words, missing_words(words.names, words.marks), merge=not column.exact)
    return replace(column, levels=levels), LevelCodes(levels)(words)
