"""The rows of a long table on which candidates are compared. The winners are fitted on all."""

import math

import numpy as np

from distopt.arrays import Floats, Ints
from distopt.evaluation.splits import OuterSplit, Split

USUAL_ROWS = 100_000
MOST_THINNING = 8
"""Settings that suit the sample have to suit all the rows, so it grows with a longer table."""
LEAST_THINNING = 2
"""Each winner then needs another fit, for the test rows, which a larger sample would not repay."""
UNCOMMON_ROWS = 500
"""Rows that lack the commonest target, such as frauds or claims, are all that a search can use."""
FEWEST_IN_A_FOLD = 50


def with_sample(
    outer: OuterSplit, y: Floats, strata: Ints, wanted: int | None, seed: int
) -> OuterSplit:
    """Thins the folds to about `wanted` rows in all; by default, only those of a long table.

    No row changes sides, so groups and the order of time hold as they did.
    """
    train, rng = outer.train, np.random.default_rng(seed)
    size = wanted or _default_size(y[train])
    if size >= len(train):
        return outer
    kept = np.zeros(len(y), bool)
    for stratum in np.unique(strata[train]):
        rows = train[strata[train] == stratum]
        kept[rng.choice(rows, math.ceil(len(rows) * size / len(train)), replace=False)] = True
    for side in (side for fold in outer.folds for side in fold):
        if kept[side].sum() < FEWEST_IN_A_FOLD:
            kept[rng.permutation(side)[:FEWEST_IN_A_FOLD]] = True
    folds = [Split(*(side[kept[side]] for side in fold)) for fold in outer.folds]
    return OuterSplit(train, outer.test, folds, sample=train[kept[train]])


def _default_size(y: Floats) -> int:
    rows, uncommon = len(y), len(y) - int(np.unique(y, return_counts=True)[1].max())
    size = max(USUAL_ROWS, rows // MOST_THINNING, UNCOMMON_ROWS * rows // max(uncommon, 1))
    return size if size * LEAST_THINNING <= rows else rows
