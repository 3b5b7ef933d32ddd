"""Learning how much each column should count in a distance.

Gradient descent on the leave-one-out error of a Gaussian-kernel average, as in metric learning for
kernel regression (Weinberger and Tesauro, 2007), with a diagonal metric and a sample of the rows.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from distopt.arrays import Floats, Ints
from distopt.models.base.grid import spread
from distopt.models.base.terms import is_indicator
from distopt.models.neighbours.search import Tree

POOL = 8192
ANCHORS = 1024
"""Rows whose errors count; fewer on wide tables, to keep within `GAP_CELLS`."""
GAP_CELLS = 2**22
NEIGHBOURS = 40
ROUNDS = 3
"""Neighbours are found again for each round."""
STEPS = 12
RATE = 0.25
SHRINKAGE = 0.15
"""The pull toward equal scales, in rows' worth of evidence."""


def learn_scales(X: Floats, y: Floats, weights: Floats | None, classes: int = 0) -> Floats:
    """A factor for each column. With `classes`, the errors are those of the probabilities."""
    rows = np.random.RandomState(0).permutation(len(y))
    rows = rows[:POOL] if weights is None else rows[weights[rows] > 0][:POOL]
    spreads = X.std(axis=0)
    units = np.where(is_indicator(X) | (np.ptp(X, axis=0) == 0), 1.0, spreads)
    pool, target = X[rows] / units, y[rows]
    importance = np.ones(len(rows)) if weights is None else weights[rows]
    logs: Floats = np.zeros(X.shape[1])
    if np.ptp(target) > 0:
        values = target.astype(np.intp) if classes else target / spread(target)
        for _ in range(ROUNDS):
            logs = _improve(
                logs, pool, values, importance, _vote_errors if classes else _mean_errors
            )
    return np.exp2(logs) / units


def _improve(
    logs: Floats, X: Floats, y: Any, importance: Floats, errors: Callable[..., Any]
) -> Floats:
    """`logs` are the base-2 logarithms of the scales."""
    scaled = X * np.exp2(logs)
    count = int(np.clip(GAP_CELLS // (NEIGHBOURS * X.shape[1]), 32, ANCHORS))
    near = Tree.of(scaled).nearest(scaled[:count], min(NEIGHBOURS, len(X)), manhattan=False)
    gaps = np.square(X[near] - X[:count, None])
    # Neither a row nor its copies may vouch for it.
    others = gaps.max(axis=2) > 0
    anchors = np.flatnonzero(others.any(axis=1))
    if not len(anchors):
        return logs
    gaps, barred = gaps[anchors].reshape(-1, X.shape[1]), np.where(others[anchors], 0.0, np.inf)
    own, theirs, importance = y[anchors], y[near[anchors]], importance[anchors]

    def distances(logs: Floats) -> Floats:
        return (gaps @ np.exp2(2 * logs)).reshape(barred.shape) + barred

    # The kernel starts out as wide as the distance to a near neighbour.
    sharpness = -np.log2(np.median(distances(logs).min(axis=1))) / 2
    point, momentum, energy = logs + sharpness, np.zeros_like(logs), np.zeros_like(logs)
    for step in range(1, STEPS + 1):
        distance = distances(point)
        kernel = np.exp(np.maximum(distance.min(axis=1, keepdims=True) - distance, -50.0))
        kernel /= kernel.sum(axis=1, keepdims=True)
        squares, slopes = errors(kernel, own, theirs)
        pull = kernel * slopes * importance[:, None]
        gradient = pull.ravel() @ gaps * np.exp2(2 * point) / (importance @ squares + 1e-12)
        gradient += SHRINKAGE / len(anchors) * (point - point.mean())
        # Adam's steps (Kingma and Ba, 2015).
        momentum += 0.3 * (gradient - momentum)
        energy += (gradient**2 - energy) / step
        point -= RATE * momentum / (np.sqrt(energy) + 1e-4)
    # Coarse steps keep rounding errors, and with them the data's units, out of the result.
    return np.round((point - point.max()) * 8) / 8


def _mean_errors(kernel: Floats, own: Floats, theirs: Floats) -> tuple[Floats, Floats]:
    """Each anchor's squared error, and how it grows as each neighbour's weight goes to the rest."""
    differences = theirs - own[:, None]
    errors = np.einsum("ij,ij->i", kernel, differences)[:, None]
    return errors[:, 0] ** 2, errors * (errors - differences)


def _vote_errors(kernel: Floats, own: Ints, theirs: Ints) -> tuple[Floats, Floats]:
    """The same, summed over the indicators of the classes."""
    classes = max(own.max(), theirs.max()) + 1
    starts = classes * np.arange(len(own))
    cells = starts[:, None] + theirs
    errors = np.bincount(cells.ravel(), kernel.ravel(), classes * len(own)).astype(np.float64)
    errors[starts + own] -= 1
    voted = errors[cells]
    mean = np.einsum("ij,ij->i", kernel, voted)
    return mean - errors[starts + own], mean[:, None] - voted
