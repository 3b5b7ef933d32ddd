"""The validation rows of an outer split, one fold after another."""

import numpy as np

from distopt.arrays import Ints
from distopt.evaluation.study import Study

MOST_ROWS = 20_000
"""Shares and calibrations are a few numbers, which more rows would hardly move."""


class OutOfFold:
    """`rows` are the table's; `folds`, `sample` and `others` are places among them."""

    def __init__(self, study: Study, outer: int) -> None:
        splits = study.outer_splits[outer].folds
        self.rows = np.concatenate([fold.valid for fold in splits])
        self.targets = study.targets(outer, self.rows)
        self.folds = consecutive([len(fold.valid) for fold in splits])
        self.sample = _thinned(np.arange(len(self.rows)))
        self.others = [_thinned(np.flatnonzero(~np.isin(self.rows, fold.valid))) for fold in splits]
        """For each fold, a sample of the rows that are not in it."""


def consecutive(sizes: list[int]) -> list[Ints]:
    return np.split(np.arange(sum(sizes)), np.cumsum(sizes[:-1], dtype=int))


def _thinned(rows: Ints) -> Ints:
    return rows[:: 1 + len(rows) // MOST_ROWS]
