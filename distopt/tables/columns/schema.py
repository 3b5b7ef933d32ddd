"""The columns that a model was trained on, and how to find them in another table."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np

from distopt.arrays import Floats
from distopt.errors import InputError
from distopt.tables.columns.column import Column
from distopt.tables.columns.roles import with_dates_named
from distopt.tables.columns.target import Label
from distopt.tables.columns.values.doubts import naming_every_doubt
from distopt.tables.columns.values.kinds import read_quantities
from distopt.tables.options import ReadOptions, Source
from distopt.tables.read.frames import read_array
from distopt.tables.read.reading import Reading, ReadRequest
from distopt.tables.read.sources import read_table, within_memory
from distopt.tables.read.table import Cells, Table, folded
from distopt.wording import counted, listed


@dataclass(frozen=True)
class Schema:
    target: str
    features: tuple[Column, ...]
    exposure: str | None = None
    missing: tuple[str, ...] = ()  # a -200 that was missing in training is missing in new rows too
    classes: tuple[Label, ...] = ()  # empty for a regression
    reading: Reading = field(default_factory=Reading)

    def to_json(self) -> dict[str, Any]:
        return {
            "target": self.target,
            "features": [column.to_json() for column in self.features],
            "exposure": self.exposure,
            "missing": list(self.missing),
            "classes": list(self.classes),
            "reading": self.reading.to_json(),
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(
            stored["target"],
            tuple(map(Column.from_json, stored["features"])),
            stored["exposure"],
            tuple(stored["missing"]),
            tuple(stored.get("classes", ())),
            Reading.from_json(stored["reading"]) if "reading" in stored else Reading(),
        )

    @property
    def inputs(self) -> list[str]:
        """The columns that a prediction needs, in the order in which a bare array holds them."""
        names = [column.name for column in self.features]
        return [*names, self.exposure] if self.exposure else names

    @within_memory()
    def encode(
        self,
        source: Source | np.ndarray,
        options: ReadOptions = ReadOptions(),  # noqa: B008 (frozen)
    ) -> tuple[Floats, Floats | None]:
        """The features and the exposure of every data row, in order."""
        return self.encode_table(self.read(source, options))

    @within_memory()
    def read(
        self,
        source: Source | np.ndarray,
        options: ReadOptions = ReadOptions(),  # noqa: B008 (frozen)
    ) -> Table:
        """Every row of new data, read as the training table was."""
        if self.missing:
            options = replace(options, missing=self.missing + options.missing)
        if isinstance(source, np.ndarray | list | tuple):
            request = ReadRequest("the table", options, self.inputs, self.reading, every_row=True)
            return read_array(request, self._checked(source))
        return read_table(source, options, self.inputs, trained=self.reading, every_row=True)

    def encode_table(self, table: Table) -> tuple[Floats, Floats | None]:
        table = with_dates_named(table)
        names = table.find(self.inputs, "the model needs it")
        if not len(table):
            raise InputError(f"{table.source} has no data rows")
        X = np.empty((len(table), len(self.features)), order="F")
        # A file that proves a decimal mark which training never saw was saved in another locale.
        marks = {None, self.reading.decimal, *(column.notation.decimal for column in self.features)}
        as_trained = table.saved_alike and table.options.decimal in marks
        readers = [
            partial(column.encode, table[name], as_trained)
            for column, name in zip(self.features, names, strict=False)
        ]
        with naming_every_doubt(readers):
            for place, read in enumerate(readers):
                X[:, place] = read()
        return X, read_exposure(table[names[-1]]) if self.exposure else None

    def encode_ids(self, table: Table, column: Column) -> Floats | None:
        """None if the table lacks the column. Like the inputs, it is found by its name."""
        others = set(self.inputs) - {column.name}
        if folded(column.name) not in (folded(n) for n in table.names if n not in others):
            return None
        *_, name = table.find([*others, column.name], "it names the groups")
        return column.encode(table[name])

    def _checked(self, rows: Any) -> np.ndarray:
        array = rows if isinstance(rows, np.ndarray) else np.array(rows, dtype=object)
        if array.ndim != 2 or array.shape[1] != len(self.inputs):
            raise InputError(
                f"the array has shape {array.shape}, but the model needs rows of "
                f"{counted(len(self.inputs), 'column')}: {listed(self.inputs)}"
            )
        return np.asarray(array) if isinstance(array, np.matrix) else array


def read_exposure(cells: Cells) -> Floats:
    exposure = read_quantities(cells, "number")
    if not (exposure > 0).all():
        raise cells.error(~(exposure > 0), "cannot be an exposure, which must be above zero")
    return exposure
