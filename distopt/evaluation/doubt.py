"""How much more a prediction may be off because its row is unlike the training rows."""

from collections.abc import Callable

import numpy as np

from distopt.arrays import Floats, Ints
from distopt.evaluation.blocks import in_blocks
from distopt.evaluation.metrics import Targets
from distopt.tables.encode.support import Support

MEASURED_ROWS = 200
MOST_MEASURED_FEATURES = 100
LEAST_EFFECT = 0.1
"""No input is taken to matter less than this share of an average one, far from the data."""


class Doubt:
    """A standard deviation for each row, which is zero among the training rows.

    An input's effect is how far the predictions move when it moves by a standard deviation. A
    blank or unseen input adds its effect once, and one out of range once for each standard
    deviation by which it is out. A gap between the row and all training rows adds likewise.
    """

    def __init__(self, support: Support, predict: Callable[[Floats], Floats]) -> None:
        self._support, self._predict = support, predict
        self._sample = support.sample[:MEASURED_ROWS]
        self._usual = usual = predict(self._sample)
        self._spread = Targets.of(usual, None).spread or float(np.abs(usual).max()) or 1.0
        features = self._sample.shape[1]
        self._average = 1 / np.sqrt(features)
        is_measured = features <= MOST_MEASURED_FEATURES
        self._effects = np.full(features, np.nan if is_measured else self._average)

    def __call__(self, X: Floats) -> Floats:
        support = self._support
        moves = support.excess(X) + (np.isnan(X) | support.unseen(X))
        moved = np.flatnonzero(moves.any(axis=0))
        squares = moves[:, moved] ** 2 @ self._effects_of(moved) ** 2
        return self._spread * np.sqrt(squares + (in_blocks(support.gap, X) * self._average) ** 2)

    def _effects_of(self, features: Ints) -> Floats:
        """Each is measured when it is first needed."""
        if len(new := features[np.isnan(self._effects[features])]):
            swapped = self._predict(_swapped(self._sample, new)).reshape(len(new), -1)
            sizes = np.sqrt((((swapped - self._usual) / self._spread) ** 2).mean(axis=1) / 2)
            self._effects[new] = np.maximum(sizes, LEAST_EFFECT * self._average)
        return self._effects[features]


def _swapped(sample: Floats, features: Ints) -> Floats:
    """A copy of the rows for each feature, in which each row has another's value of it."""
    copies = np.tile(sample, (len(features), 1, 1))
    for copy, feature in zip(copies, features, strict=True):
        copy[:, feature] = np.roll(sample[:, feature], 1)
    return copies.reshape(-1, sample.shape[1])
