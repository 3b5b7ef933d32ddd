"""Each input's part in a prediction: its Shapley value against a background of training rows.

A background row is turned into the row to explain one input at a time, and each input gets the
change that its step makes (Štrumbelj and Kononenko, 2014). In any order, the steps add up.
"""

import itertools
from collections.abc import Callable

import numpy as np
import pandas as pd

from distopt.arrays import Bools, Floats, Ints
from distopt.progress import Progress
from distopt.tables import Schema

MOST_EXACT = 4
"""Up to this many inputs, every order is taken."""
PREDICTIONS_PER_ROW = 256
FEWEST_BACKGROUND, MOST_BACKGROUND = 8, 100
CELLS_PER_CALL = 500_000


def background_size(inputs: int) -> int:
    steps = 2**inputs - 2 if inputs <= MOST_EXACT else 2 * (inputs - 1)
    return int(np.clip(PREDICTIONS_PER_ROW // max(1, steps), FEWEST_BACKGROUND, MOST_BACKGROUND))


def representatives(X: Floats, schema: Schema, predicted: Floats, count: int) -> Ints:
    """Rows whose inputs and predictions are each spread as those of all of `X` are.

    Kernel herding (Chen, Welling and Smola, 2010) gets far closer than a random sample.
    """
    outputs = predicted.reshape(len(X), -1)
    is_category = np.array([column.kind == "category" for column in schema.features])
    alike = _likeness(X, is_category) + _likeness(outputs, np.zeros(outputs.shape[1], bool))
    usual, so_far = alike.mean(axis=1), np.zeros(len(X))
    chosen: list[int] = []
    for taken in range(min(count, len(X))):
        gains = (taken + 1) * usual - so_far
        gains[chosen] = -np.inf
        chosen.append(int(gains.round(9).argmax()))
        so_far += alike[chosen[-1]]
    return np.array(chosen)


def _likeness(X: Floats, is_category: Bools) -> Floats:
    """Of each row to each, from 0 to 1. Numbers count by rank, so units do not matter."""
    ranks = pd.DataFrame(X).rank(pct=True).fillna(-1).to_numpy()
    total = np.zeros((len(X), len(X)))
    for column, by_level in zip(ranks.T, is_category, strict=True):
        gaps = np.abs(column[:, None] - column)
        total += gaps == 0 if by_level else np.maximum(1 - gaps, 0)
    return total / X.shape[1]


def shapley_values(
    predict: Callable[[Floats], Floats],
    X: Floats,
    outputs: Ints,
    background: Floats,
    progress: Progress,
) -> tuple[Floats, Floats]:
    """For each row, the baseline and each input's contribution to its one of `outputs`."""

    def predict_distinct(rows: Floats) -> Floats:
        first, places = _distinct(rows)
        return predict(rows[first]).reshape(len(first), -1)[places]

    own = predict_distinct(X)[np.arange(len(X)), outputs]
    starts, inputs = predict_distinct(background)[:, outputs], X.shape[1]
    rng, sums = np.random.default_rng(0), np.zeros(X.shape)
    for at, (other, start) in enumerate(zip(background, starts, strict=True)):
        masks, weights = _steps(inputs, rng)
        sums += np.outer(start, weights[0]) + np.outer(own, weights[-1])
        masks, weights = masks[1:-1], weights[1:-1]
        per_call = max(1, CELLS_PER_CALL // max(1, masks.size))
        for first in range(0, len(X) if len(masks) else 0, per_call):
            rows = slice(first, first + per_call)
            mixed = np.where(masks, X[rows, None], other)
            values = predict_distinct(mixed.reshape(-1, inputs)).reshape(*mixed.shape[:2], -1)
            sums[rows] += values[np.arange(len(mixed)), :, outputs[rows]] @ weights
            done = at * len(X) + first + len(mixed)
            progress.update("explaining", done // len(background), len(X))
    return starts.mean(axis=0), sums / len(background)


def _steps(inputs: int, rng: np.random.Generator) -> tuple[Bools, Floats]:
    """Sets of inputs, from none to all, and what each set's prediction counts for each input."""
    if inputs <= MOST_EXACT:
        turns = np.array(list(itertools.permutations(range(inputs))))
    else:
        # An order and its reverse split what any two inputs do together exactly in half.
        order = rng.permutation(inputs)
        turns = np.array([order, inputs - 1 - order])
    masks = (turns[:, None] < np.arange(inputs + 1)[:, None]).reshape(-1, inputs)
    first, places = _distinct(masks)
    weights = np.zeros((len(first), inputs))
    for turn, sets in zip(turns, places.reshape(len(turns), -1), strict=True):
        weights[sets[turn + 1], range(inputs)] += 1
        weights[sets[turn], range(inputs)] -= 1
    return masks[first], weights / len(turns)


def _distinct(rows: np.ndarray) -> tuple[Ints, Ints]:
    """One of each distinct row, sorted by its bytes, and every row's place among those."""
    whole = np.ascontiguousarray(rows).view(f"V{rows.shape[1] * rows.itemsize}")[:, 0]
    _, first, places = np.unique(whole, return_index=True, return_inverse=True)
    return first, places
