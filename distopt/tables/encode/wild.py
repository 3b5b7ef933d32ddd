"""Finds the few input cells that lie far from all the rest of their column, such as typos."""

from dataclasses import replace

import numpy as np

from distopt.arrays import Floats, Ints
from distopt.tables.dataset import Dataset
from distopt.wording import counted, quoted

MOST_NAMED = 5
ROWS_PER_WILD_CELL = 200
LEAST_JUMP = 3
"""A wild cell is at least this many times further from the median than the next cell."""


def without_wild_cells(data: Dataset, keep: tuple[str, ...]) -> Dataset:
    """Wild cells count as missing, outside the columns to `keep`. A note names them."""
    X, named = data.X, []
    for source, column in enumerate(data.schema.features):
        if column.kind == "category" or column.private or column.name in keep:
            continue
        rows = wild_rows(data.X[:, source])
        if len(rows) and not data.schema.classes:
            # A row whose target is extreme as well is a real case, such as the one large city.
            others = np.delete(data.y, rows)
            rows = rows[(others.min() <= data.y[rows]) & (data.y[rows] <= others.max())]
        for row in rows:
            value = f"{data.X[row, source]:g}" if column.kind == "number" else "the date"
            named.append(f"{value} in {quoted(column.name)} ({data.place(row)})")
        if len(rows):
            X = X.copy(order="K") if X is data.X else X
            X[rows, source] = np.nan
    if not named:
        return data
    more = f" and {len(named) - MOST_NAMED:,} more" * (len(named) > MOST_NAMED)
    note = (
        f"Took {counted(len(named), 'wild cell')}, far from the rest of the column, as missing: "
        f"{', '.join(named[:MOST_NAMED])}{more}. --keep COLUMN uses such cells as they are."
    )
    return replace(data, X=X, notes=(*data.notes, note))


def wild_rows(values: Floats) -> Ints:
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if len(distinct) < 3:
        return np.empty(0, dtype=int)
    distances = np.abs(distinct / 2 - np.median(distinct) / 2)  # halved, so that none overflows
    order = np.argsort(-distances, kind="stable")
    allowed = 2 + len(values) // ROWS_PER_WILD_CELL
    most = min(int((counts[order].cumsum() <= allowed).sum()), (len(order) - 1) // 2)
    outer, inner = distances[order[:most]], distances[order[1 : most + 1]]
    # A heavy tail, or a column of few values, makes long jumps by itself.
    with np.errstate(over="ignore"):
        heaviness = inner / np.median(distances) / 2
        sparseness = 30 / (len(order) - 1 - np.arange(most))
        jumps = np.flatnonzero(outer > inner * np.fmax(np.fmax(heaviness, sparseness), LEAST_JUMP))
    wild = distinct[order[: jumps[-1] + 1 if len(jumps) else 0]]
    return np.flatnonzero(np.isin(values, wild))
