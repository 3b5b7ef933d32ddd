"""How much more a prediction may be off because its row is unlike the training rows."""

from collections.abc import Callable

import numpy as np

from distopt.arrays import Floats, Ints
from distopt.evaluation.metrics import Targets
from distopt.tables.encode.support import Support

MEASURED_ROWS = 200
MOST_MEASURED_FEATURES = 100
LEAST_EFFECT = 0.1
"""No input is taken to matter less than this share of an average one, far from the data."""


def doubt_of(X: Floats, support: Support, predict: Callable[[Floats], Floats]) -> Floats:
    """A standard deviation for each row, which is zero among the training rows.

    An input's effect is how far the predictions move when it moves by a standard deviation. A
    blank or unseen input adds its effect once, and one out of range once for each standard
    deviation by which it is out. A gap between the row and all training rows adds likewise.
    """
    sample = support.sample[:MEASURED_ROWS]
    usual = predict(sample)
    spread = Targets.of(usual, None).spread or float(np.abs(usual).max()) or 1.0
    average = 1 / np.sqrt(X.shape[1])
    moves = support.excess(X) + (np.isnan(X) | support.unseen(X))
    moved = np.flatnonzero(moves.any(axis=0))
    effects = np.full(len(moved), average)
    if len(moved) and X.shape[1] <= MOST_MEASURED_FEATURES:
        changes = (predict(_swapped(sample, moved)).reshape(len(moved), -1) - usual) / spread
        effects = np.maximum(np.sqrt((changes**2).mean(axis=1) / 2), LEAST_EFFECT * average)
    return spread * np.sqrt(moves[:, moved] ** 2 @ effects**2 + (support.gap(X) * average) ** 2)


def _swapped(sample: Floats, features: Ints) -> Floats:
    """A copy of the rows for each feature, in which each row has another's value of it."""
    copies = np.tile(sample, (len(features), 1, 1))
    for copy, feature in zip(copies, features, strict=True):
        copy[:, feature] = np.roll(sample[:, feature], 1)
    return copies.reshape(-1, sample.shape[1])
