"""Which rows belong together, and so must stay on one side of every split."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from distopt.arrays import Floats, Ints
from distopt.tables import Dataset

BUNDLES_PER_FOLD = 2
"""With fewer, holding out the test rows would leave too few to fill the folds."""


@dataclass(frozen=True)
class Bundles:
    labels: Ints
    repeats: int
    """How many rows have the inputs of an earlier one."""
    repeats_together: bool

    @property
    def notes(self) -> list[str]:
        distinct = len(self.labels) - self.repeats
        counted = f"The {len(self.labels):,} rows have {distinct:,} distinct inputs"
        if self.repeats < len(self.labels) / 20:
            return []
        if self.repeats_together:
            return [
                f"{counted}. Identical ones stay on one side of every split, so the scores are "
                "for new inputs; --split-repeats scores repeats of known ones."
            ]
        return [f"{counted}. Repeats fall on both sides, so the scores are for known inputs."]


def bundles_of(data: Dataset, folds: int, split_repeats: bool = False) -> Bundles:
    """One group's rows, and rows with identical inputs wherever that leaves enough to split."""
    twins = same_inputs(data.X)
    rows, repeats = len(twins), len(twins) - int(twins.max()) - 1
    groups = np.arange(rows) if data.groups is None else pd.factorize(data.groups)[0]
    together = twins if data.groups is None else joined(twins, groups)
    sizes = np.bincount(together)
    apart = (
        split_repeats
        or len(sizes) < min(BUNDLES_PER_FOLD * folds, groups.max() + 1)
        # Groups that were all measured at the same settings would become one.
        or (data.groups is not None and sizes.max() > max(rows / 2, np.bincount(groups).max()))
        # Inputs that keep coming back in time would leave no earlier rows to train on.
        or (data.times is not None and repeats > rows / 2)
        # A lone category says nothing about a level that was held out whole.
        or [column.kind for column in data.schema.features] == ["category"]
    )
    return Bundles(groups if apart else together, repeats, not apart)


def same_inputs(X: Floats) -> Ints:
    """A label for each row, which identical rows share."""
    return pd.factorize(pd.util.hash_pandas_object(pd.DataFrame(X), index=False))[0]


def joined(first: Ints, other: Ints) -> Ints:
    """A label that rows share if they share either of these, directly or through other rows."""
    rows = len(first)
    links = coo_array((np.ones(rows), (first, other + rows)), shape=(other.max() + rows + 1,) * 2)
    return pd.factorize(connected_components(links, directed=False)[1][first], sort=True)[0]
