"""Chooses the pairs of numbers that become columns, by what a few boosted trees gain from them."""

import numpy as np

from distopt.arrays import Floats, random_rows, rows_of
from distopt.models.family import Fold
from distopt.models.trees.boosting import column_gains
from distopt.tables import Preprocessor
from distopt.tables.encode.number_pairs import NumberPairs

SAMPLED_ROWS = 4_000
MOST_NUMBERS = 10
FEWEST_KEPT, MOST_KEPT = 4, 16


def choose_pairs(preprocessor: Preprocessor, X: Floats, fold: Fold) -> NumberPairs | None:
    """`X` is the fold's training rows before `preprocessor`."""
    outputs = np.flatnonzero(preprocessor.periods == 0)
    if len(outputs) < 2:
        return None
    rows = random_rows(len(X), SAMPLED_ROWS)

    def gains(columns: Floats) -> Floats:
        weights = rows_of(fold.weights, rows)
        return column_gains(Fold(columns, fold.y[rows], weights, columns[:0], classes=fold.classes))

    plain = fold.X[rows]
    if len(outputs) > MOST_NUMBERS:
        outputs = outputs[np.argsort(-gains(plain)[outputs], kind="stable")[:MOST_NUMBERS]]
    pairs = NumberPairs.all_of(X, np.sort(preprocessor.sources[outputs]))
    gained = gains(np.hstack([plain, pairs.transform(X[rows])]))[plain.shape[1] :]
    kept = min(max(len(outputs), FEWEST_KEPT) * 3 // 2, MOST_KEPT)
    return pairs.only(np.sort(np.argsort(-gained, kind="stable")[:kept]))
