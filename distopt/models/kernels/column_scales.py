"""Learning how much each column should count in a distance.

Gradient descent on the leave-one-out error of a Gaussian-kernel average, as in metric learning for
kernel regression (Weinberger and Tesauro, 2007), with a diagonal metric and a sample of the rows.
"""

import numpy as np

from distopt.arrays import Floats
from distopt.models.base.terms import is_indicator
from distopt.models.kernels.neighbours import Tree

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


def learn_scales(X: Floats, y: Floats, weights: Floats | None) -> Floats:
    """A factor for each column."""
    rows = np.random.RandomState(0).permutation(len(y))
    rows = rows[:POOL] if weights is None else rows[weights[rows] > 0][:POOL]
    spreads = X.std(axis=0)
    units = np.where(is_indicator(X) | (np.ptp(X, axis=0) == 0), 1.0, spreads)
    pool, target = X[rows] / units, y[rows]
    importance = np.ones(len(rows)) if weights is None else weights[rows]
    logs: Floats = np.zeros(X.shape[1])
    if np.ptp(target) > 0:
        for _ in range(ROUNDS):
            logs = _improve(logs, pool, target / target.std(), importance)
    return np.exp2(logs) / units


def _improve(logs: Floats, X: Floats, y: Floats, importance: Floats) -> Floats:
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
    differences = y[near[anchors]] - y[anchors, None]
    importance = importance[anchors]

    def distances(logs: Floats) -> Floats:
        return (gaps @ np.exp2(2 * logs)).reshape(barred.shape) + barred

    # The kernel starts out as wide as the distance to a near neighbour.
    sharpness = -np.log2(np.median(distances(logs).min(axis=1))) / 2
    point, momentum, energy = logs + sharpness, np.zeros_like(logs), np.zeros_like(logs)
    for step in range(1, STEPS + 1):
        distance = distances(point)
        kernel = np.exp(np.maximum(distance.min(axis=1, keepdims=True) - distance, -50.0))
        kernel /= kernel.sum(axis=1, keepdims=True)
        errors = np.einsum("ij,ij->i", kernel, differences)
        pull = kernel * (errors[:, None] - differences) * (importance * errors)[:, None]
        gradient = pull.ravel() @ gaps * np.exp2(2 * point) / (importance @ errors**2 + 1e-12)
        gradient += SHRINKAGE / len(anchors) * (point - point.mean())
        # Adam's steps (Kingma and Ba, 2015).
        momentum += 0.3 * (gradient - momentum)
        energy += (gradient**2 - energy) / step
        point -= RATE * momentum / (np.sqrt(energy) + 1e-4)
    # Coarse steps keep rounding errors, and with them the data's units, out of the result.
    return np.round((point - point.max()) * 8) / 8
