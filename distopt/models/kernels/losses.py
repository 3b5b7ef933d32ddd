"""The losses of generalised linear models: Tweedie deviance, and log loss under a softmax.

A model gives each row one score for each of the loss's `outputs`. Its penalty is on the squares of
a column's coefficients, less `coupling` times the square of their sum over the outputs.

Compiled code keeps a tile of scores as `scores[output * TILE + row]`, with a member in each lane.
`row_loss` returns a row's weighted loss, and replaces its scores by that loss's slopes.
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from numba.extending import overload

from distopt.arrays import Floats, Ints
from distopt.models.kernels.simd import (
    LANES,
    Lanes,
    absolute,
    aligned_zeros,
    exp,
    if_less,
    inlined,
    item,
    kernel,
    load,
    log,
    maximum,
    multiply,
    padded,
    splat,
    store,
)

TILE = 40
"""Rows. With a power of two, the outputs of one row would all fall in one set of the cache."""
NO_SHARE = 1e-30
"""Stands for the share of a class without rows, whose best intercept is minus infinity."""


class Tweedie(NamedTuple):
    """Half the deviance under a log link, for a power of 1 or more and a target of mean one."""

    power: float
    outputs: int = 1
    coupling: float = 0.0

    def intercepts(self, y: Floats, counts: Ints, shares: Floats) -> Floats:
        """Members by outputs: roughly the best model that has no terms."""
        return np.zeros((counts.shape[1], 1))

    def curvatures(self, y: Floats, scores: Floats, pairs: bool) -> Floats:
        """As `Softmax.curvatures`."""
        rise, fall = 2 - self.power, 1 - self.power
        scores = scores.clip(-300 / self.power, 300 / self.power)
        second = rise * np.exp(rise * scores) - fall * y[:, None] * np.exp(fall * scores)
        # Above power 2 the loss is not convex everywhere.
        return np.maximum(second, 0.0)


class Softmax(NamedTuple):
    """The outputs are the log odds of each later class against the first.

    The penalty is still that of one score for each class, as in `LogisticRegression`.
    """

    outputs: int
    coupling: float

    @classmethod
    def of(cls, classes: int) -> "Softmax":
        return cls(classes - 1, 1 / classes if classes > 2 else 0.0)

    def intercepts(self, y: Floats, counts: Ints, shares: Floats) -> Floats:
        """Members by outputs: the best model that has no terms."""
        totals = aligned_zeros(self.outputs + 1, counts.shape[1])
        _add_by_class(y, counts, shares, totals)
        logs = np.log(np.maximum(totals, NO_SHARE))
        return (logs[1:] - logs[0]).T

    def curvatures(self, y: Floats, scores: Floats, pairs: bool) -> Floats:
        """Each row's second derivative between every two classes (in the order of
        `np.triu_indices`) if `pairs`, else between each class and all the rest."""
        chances = np.concatenate([np.zeros((len(y), 1)), scores], axis=1)
        chances = np.exp(chances - chances.max(axis=1, keepdims=True))
        chances /= chances.sum(axis=1, keepdims=True)
        if not pairs:
            return chances * (1 - chances)
        earlier, later = np.triu_indices(self.outputs + 1, 1)
        return chances.take(earlier, axis=1) * chances.take(later, axis=1)


Loss: TypeAlias = Tweedie | Softmax


def row_loss(loss: Loss, y: float, weight: Lanes, scores: Floats, row: int) -> Lanes:
    raise NotImplementedError("only for compiled code, which picks the loss by its type")


@overload(row_loss, inline="always")
def _pick_row_loss(loss, y, weight, scores, row):  # type: ignore[no-untyped-def]
    picked = {Tweedie: _deviance, Softmax: _log_loss}[loss.instance_class]
    return lambda loss, y, weight, scores, row: picked(loss, y, weight, scores, row)


@inlined
def _deviance(loss: Tweedie, y: float, weight: Lanes, scores: Floats, row: int) -> Lanes:
    """But for a constant."""
    power = loss.power
    # Rows that a member did not draw must not overflow.
    eta = if_less(0.0, weight, load(scores, (row,)), 0.0)
    up = splat(1.0) if power == 2 else exp(eta * (2 - power))
    down = splat(y) if power == 1 or y == 0 else exp(eta * (1 - power)) * y
    store(scores, (row,), weight * (up - down))
    rising = eta if power == 2 else up * (1 / (2 - power))
    return weight * (rising - (down * eta if power == 1 else down * (1 / (1 - power))))


@inlined
def _log_loss(loss: Softmax, y: float, weight: Lanes, scores: Floats, row: int) -> Lanes:
    own = (int(y) - 1) * TILE + row
    if loss.outputs == 1:
        # Without a branch on the class, which the processor could not predict.
        score = load(scores, (row,))
        top, _, whole = _exponentials(scores, row, 1, TILE)
        store(scores, (row,), weight * (load(scores, (row,)) / whole - y))
        return weight * (top - score * y + log(whole))
    score = load(scores, (own,)) if y else splat(0.0)
    top, _, whole = _exponentials(scores, row, loss.outputs, TILE)
    scale = weight / whole
    for at in range(row, loss.outputs * TILE, TILE):
        store(scores, (at,), load(scores, (at,)) * scale)
    if y:
        store(scores, (own,), load(scores, (own,)) - weight)
    return weight * (top - score + log(whole))


@inlined
def _exponentials(scores: Floats, start: int, outputs: int, stride: int) -> tuple[Lanes, ...]:
    """Replaces a row's scores by e^(score - top). Gives the top score, the first class's
    exponential and the sum of all."""
    if outputs == 1:
        score = load(scores, (start,))
        lesser = exp(0.0 - absolute(score))
        store(scores, (start,), if_less(score, 0.0, lesser, 1.0))
        return maximum(score, 0.0), if_less(score, 0.0, 1.0, lesser), lesser + 1.0
    top = splat(0.0)
    for output in range(outputs):
        top = maximum(top, load(scores, (start + output * stride,)))
    whole = first = exp(0.0 - top)
    for output in range(outputs):
        at = (start + output * stride,)
        power = exp(load(scores, at) - top)
        store(scores, at, power)
        whole += power
    return top, first, whole


def mean_probabilities(coefficients: Floats, tile: Floats) -> Floats:
    """Classes by rows, from members by outputs by columns, and terms by rows."""
    members, outputs, width = coefficients.shape
    matrix = np.zeros((padded(members * outputs), width))
    matrix[: members * outputs] = coefficients.reshape(-1, width)
    room = aligned_zeros(width + len(matrix), LANES)
    totals = np.zeros((outputs + 1, padded(tile.shape[1])))
    _add_probabilities(matrix, members, tile, room[:width], room[width:], totals)
    return totals[:, : tile.shape[1]] / members


@kernel
def _add_probabilities(
    matrix: Floats, members: int, tile: Floats, terms: Floats, scores: Floats, totals: Floats
) -> None:
    """Here the lanes are rows."""
    outputs, rows = len(totals) - 1, tile.shape[1]
    store(terms, (0,), 1.0)
    for row in range(0, rows, LANES):
        for term in range(len(tile)):
            for lane in range(min(LANES, rows - row)):
                terms[term + 1, lane] = item(tile, (term, row + lane))
        multiply(matrix, len(matrix), terms, len(terms), scores)
        for member in range(members):
            _, first, whole = _exponentials(scores, member * outputs, outputs, 1)
            scale = 1.0 / whole
            store(totals, (0, row), load(totals, (0, row)) + first * scale)
            for output in range(outputs):
                chance = load(scores, (member * outputs + output,)) * scale
                store(totals, (output + 1, row), load(totals, (output + 1, row)) + chance)


@kernel
def _add_by_class(y: Floats, counts: Ints, shares: Floats, totals: Floats) -> None:
    for row in range(len(y)):
        for first in range(0, counts.shape[1], LANES):
            at = (int(item(y, (row,))), first)
            store(totals, at, load(totals, at) + load(counts, (row, first)) * item(shares, (row,)))
