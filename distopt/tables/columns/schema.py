"""The columns that a model was trained on, and how to find them in another table."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import numpy as np

from distopt.arrays import Floats
from distopt.errors import InputError
from distopt.tables.columns.kinds import Kind, read_quantities
from distopt.tables.columns.levels import level_codes
from distopt.tables.columns.target import Label
from distopt.tables.options import ReadOptions, Source
from distopt.tables.read.reading import Reading
from distopt.tables.read.sources import read_table, within_memory
from distopt.tables.read.table import Cells, Table
from distopt.tables.wording import counted, listed


@dataclass(frozen=True)
class Column:
    """A feature. A date is held as days since 1970, and a category as its place in `levels`."""

    name: str
    kind: Kind
    levels: tuple[str, ...] = ()
    private: bool = False  # it identifies people or things, so reports name none of its values

    def encode(self, cells: Cells) -> Floats:
        if self.kind == "category":
            return level_codes(cells, self.levels)
        return read_quantities(cells, self.kind)


@dataclass(frozen=True)
class Schema:
    target: str
    features: tuple[Column, ...]
    exposure: str | None = None
    missing: tuple[str, ...] = ()  # a -200 that was missing in training is missing in new rows too
    classes: tuple[Label, ...] = ()  # empty for a regression
    reading: Reading = field(default_factory=Reading)

    def to_json(self) -> dict[str, Any]:
        features = [asdict(column) | {"levels": list(column.levels)} for column in self.features]
        return {
            "target": self.target,
            "features": features,
            "exposure": self.exposure,
            "missing": list(self.missing),
            "classes": list(self.classes),
            "reading": self.reading.to_json(),
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        features = (Column(**c | {"levels": tuple(c["levels"])}) for c in stored["features"])
        return cls(
            stored["target"],
            tuple(features),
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
        if isinstance(source, np.ndarray | list | tuple):
            source = self._named(source)
        options = replace(options, missing=self.missing + options.missing)
        return read_table(source, options, self.inputs, trained=self.reading, every_row=True)

    def encode_table(self, table: Table) -> tuple[Floats, Floats | None]:
        names = table.find(self.inputs, "the model needs it")
        if not len(table):
            raise InputError(f"{table.source} has no data rows")
        X = np.empty((len(table), len(self.features)), order="F")
        for place, column in enumerate(self.features):
            X[:, place] = column.encode(table[names[place]])
        return X, read_exposure(table[names[-1]]) if self.exposure else None

    def _named(self, rows: Any) -> Source:
        import pandas as pd

        array = rows if isinstance(rows, np.ndarray) else np.array(rows, dtype=object)
        if array.ndim != 2 or array.shape[1] != len(self.inputs):
            raise InputError(
                f"the array has shape {array.shape}, but the model needs rows of "
                f"{counted(len(self.inputs), 'column')}: {listed(self.inputs)}"
            )
        return pd.DataFrame(array, columns=self.inputs, copy=False)


def read_exposure(cells: Cells) -> Floats:
    exposure = read_quantities(cells, "number")
    if not (exposure > 0).all():
        raise cells.error(~(exposure > 0), "cannot be an exposure, which must be above zero")
    return exposure
