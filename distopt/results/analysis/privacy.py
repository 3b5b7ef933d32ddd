"""Keeps the values of identifiers and groups out of a report."""

import numpy as np
import pandas as pd

from distopt.arrays import Floats
from distopt.results.run import Run
from distopt.tables import Column, Preprocessor, ReadOptions
from distopt.tables.columns.identifiers import is_identifier
from distopt.tables.read.sources import read_table

CHECKED_ROWS = 1_000


def private_features(run: Run) -> list[str]:
    features = run.table.schema.features
    if run.summary["format"] > 1:
        return [column.name for column in features if column.private]
    # Format 1 marked none, so its stored rows are judged as a new table's would be.
    stored = zip(features, run.table.X[:CHECKED_ROWS].T, strict=True)
    frame = pd.DataFrame({column.name: _cells(column, values) for column, values in stored})
    table = read_table(frame, ReadOptions(), list(frame), every_row=True)
    return [
        column.name
        for column in features
        if column.kind != "date" and is_identifier(table[column.name])
    ]


def public_names(run: Run, prepare: Preprocessor) -> list[str]:
    """The names of a model's inputs, with a private column's levels only numbered."""
    names, private = list(prepare.names), private_features(run)
    for source, slots in prepare.category_slots().items():
        if (name := prepare.schema.features[source].name) in private:
            for number, at in enumerate(np.unique(slots[slots >= 0]), start=1):
                names[at] = f"{name}=(undisclosed level {number})"
    return names


def _cells(column: Column, values: Floats) -> pd.Series:
    cells = pd.Series(values)
    return cells.map(dict(enumerate(column.levels))) if column.levels else cells
