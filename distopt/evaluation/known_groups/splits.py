"""Splits that hold out some rows of each group, and train on its others."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from distopt.arrays import Bools, Floats, Ints
from distopt.evaluation.bundles import joined, same_inputs
from distopt.evaluation.splits import Split
from distopt.evaluation.study import Study
from distopt.tables import Dataset

FOLDS = 5
FEWEST_UNITS = 30
"""Fewer held-out units cannot tell a gain from luck."""
ENOUGH_ROWS = 1_000
"""Each fold costs a fit, so no more are used than it takes to hold out so many."""
MOST_ROWS = 10_000


@dataclass(frozen=True)
class SplitsWithin:
    folds: list[Split]
    units: Ints
    """Rows with one label, such as replicates or those of one visit, stay together."""


def splits_within_groups(study: Study, split_repeats: bool = False) -> SplitsWithin | None:
    """None if the groups have no ids, or too few rows to spare."""
    data, rng = study.data, np.random.default_rng(study.seed)
    if data.ids is None:
        return None
    dates = _dates(data) if data.times is None else data.times
    # Even where groups share their inputs, so that the other splits must part such rows.
    twins = None if split_repeats else same_inputs(data.X)
    units = _units(data.ids, twins, data.parts, dates)
    everything = np.arange(len(units))
    if data.times is not None:
        latest = data.times >= np.quantile(data.times, 1 - 1 / FOLDS, method="higher")
        sides = [np.isin(units, units[latest])]
    else:
        sides = _dealt(data.ids, units, dates, rng)

    folds: list[Split] = []
    for side in sides:
        known = side & np.isin(data.ids, data.ids[~side])
        chosen = np.isin(units, rng.permutation(units[known])[:MOST_ROWS])
        if data.times is None:
            side = chosen
        if chosen.any() and sum(len(fold.valid) for fold in folds) < ENOUGH_ROWS:
            folds.append(Split(everything[~side], everything[chosen]))
    held = sum(len(np.unique(units[fold.valid])) for fold in folds)
    return SplitsWithin(folds, units) if held >= FEWEST_UNITS else None


def _dates(data: Dataset) -> Floats | None:
    """The first column of dates that differ within a group, as birthdays do not."""
    for column, days in zip(data.schema.features, data.X.T, strict=True):
        if column.kind == "date" and (pd.Series(days).groupby(data.ids).nunique() > 1).any():
            return days
    return None


def _units(ids: Floats, *ties: Floats | Ints | None) -> Ints:
    """Joins the rows of a group that agree in any of `ties`."""
    units: Ints = np.arange(len(ids))
    for values in ties:
        if values is not None:
            pairs = pd.DataFrame({"id": ids, "value": values})
            units = joined(units, pairs.groupby(["id", "value"], dropna=False).ngroup().to_numpy())
    return units


def _dealt(ids: Floats, units: Ints, dates: Floats | None, rng: np.random.Generator) -> list[Bools]:
    """Each group's units go round the folds. With dates, its latest make the only fold."""
    _, first, unit_of = np.unique(units, return_index=True, return_inverse=True)
    order = pd.Series(rng.random(len(first)) if dates is None else -dates[first])
    by_group = order.groupby(ids[first])
    rank = by_group.rank(method="first").to_numpy()[unit_of]
    if dates is not None:
        return [rank <= np.ceil(by_group.transform("size").to_numpy()[unit_of] / FOLDS)]
    group, distinct = pd.factorize(ids)
    fold = (rank + rng.integers(FOLDS, size=len(distinct))[group]) % FOLDS
    return [fold == number for number in range(FOLDS)]
