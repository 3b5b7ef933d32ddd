"""The validation rows of an outer split, one fold after another."""

import numpy as np

from distopt.arrays import Ints
from distopt.evaluation.study import Study

MOST_ROWS = 20_000
"""Shares and calibrations are a few numbers, which more rows would hardly move."""


class OutOfFold:
    """`rows` are the table's; the other lists are of places among them."""

    def __init__(self, study: Study, outer: int) -> None:
        self.outer = study.outer_splits[outer]
        splits = self.outer.folds
        self.rows = np.concatenate([fold.valid for fold in splits])
        self.targets = study.targets(outer, self.rows)
        self.folds = consecutive([len(fold.valid) for fold in splits])
        self.deciding = [fold[self.outer.deciding(self.rows[fold])] for fold in self.folds]
        """`folds` without the outliers that were dropped."""
        every = np.concatenate(self.deciding)
        self.sample = _thinned(every)
        self.others = [_thinned(every[~np.isin(self.rows[every], fold.valid)]) for fold in splits]
        """For each fold, a sample of the rows that are not in it."""


def consecutive(sizes: list[int]) -> list[Ints]:
    return np.split(np.arange(sum(sizes)), np.cumsum(sizes[:-1], dtype=int))


def _thinned(rows: Ints) -> Ints:
    return rows[:: 1 + len(rows) // MOST_ROWS]
