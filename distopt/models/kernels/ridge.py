"""Least squares with a ridge penalty, or none, for a block of members."""

import numpy as np

from distopt.arrays import Bools, Floats
from distopt.models.kernels.cholesky import Systems, assign, factorise, solve
from distopt.models.kernels.design import Sums, row_start, square_places
from distopt.models.kernels.simd import LANES, kernel, load, splat, store, subroutine

RANK_CUTOFF = 1e-12
"""Smaller eigenvalues, relative to the largest, count as zero, as in `LinearRegression`."""
SHIFT = 1e-7
REFINEMENTS = 12
SETTLED = 2e-8


def fit_ridge(sums: Sums, masks: Bools, alpha: float) -> Floats:
    """Each member's intercept and coefficients. With no penalty, the shortest that fit best.

    Collinear terms are usual, and an eigendecomposition is slow. So no penalty is reached by
    solving with a small one, centred each time on the last solution (iterated Tikhonov).
    """
    members, width = len(masks), masks.shape[1] + 1
    shifts = np.full(members, float(alpha))
    if not alpha:
        columns = np.arange(1, width)
        diagonals = sums.grams[:, row_start.py_func(columns) + columns]
        shifts = SHIFT * (diagonals * masks).max(axis=1)
    penalties = np.zeros((members, width))
    penalties[:, 1:] = np.where(masks, shifts[:, None], np.inf)
    coefficients, unsettled = np.zeros((members, width)), np.zeros(members, dtype=bool)
    systems = Systems.for_width(width)
    _fit(sums.grams, sums.moments, penalties, not alpha, systems, coefficients, unsettled)
    for member in np.flatnonzero(unsettled):
        used = np.flatnonzero(penalties[member] < np.inf)
        gram = sums.grams[member, square_places(width)[used][:, used]]
        coefficients[member, used] = _by_eigenvalues(gram, sums.moments[member, used], alpha)
    return coefficients


def _by_eigenvalues(gram: Floats, moments: Floats, alpha: float) -> Floats:
    means, y_mean = gram[0, 1:] / gram[0, 0], moments[0] / gram[0, 0]
    values, vectors = np.linalg.eigh(gram[1:, 1:] - np.outer(means, gram[0, 1:]))
    # Centring leaves rounding noise, which is all there is if every column is constant.
    real = values > max(RANK_CUTOFF * values[-1], 1e-14 * gram.diagonal()[1:].max())
    basis = vectors[:, real]
    slopes = basis @ ((moments[1:] - y_mean * gram[0, 1:]) @ basis / (values[real] + alpha))
    return np.concatenate([[y_mean - means @ slopes], slopes])


@kernel
def _fit(
    grams: Floats,
    moments: Floats,
    penalties: Floats,
    refine: bool,
    systems: Systems,
    coefficients: Floats,
    unsettled: Bools,
) -> None:
    for first in range(0, len(grams), LANES):
        for lane in range(LANES):
            assign(systems, lane, first + lane, penalties)
        size = factorise(systems, grams, moments)
        solve(systems, size)
        if refine:
            _remove_penalty(systems, unsettled, size)
        for lane in range(LANES):
            for i in range(systems.sizes[lane]):
                coefficients[first + lane, systems.columns[lane, i]] = systems.solution[i, lane]
                unsettled[first + lane] |= systems.reciprocals[i, lane] == 0


@subroutine
def _remove_penalty(systems: Systems, unsettled: Bools, size: int) -> None:
    x, last, unknowns = systems.solution, systems.strip, systems.sizes[0]
    for _ in range(REFINEMENTS):
        for i in range(unknowns):
            store(last, (0, i), load(x, (i,)))
            store(
                x, (i,), load(systems.right, (i,)) + load(systems.penalties, (i,)) * load(x, (i,))
            )
        solve(systems, size)
        excess = splat(0.0)
        for i in range(unknowns):
            value = load(x, (i,))
            change = value - load(last, (0, i))
            excess += change * change - value * value * SETTLED**2
        store(last, (1, 0), excess)
        moving = False
        for lane in range(LANES):
            unsettled[systems.members[lane]] = last[1, 0, lane] > 0
            moving |= last[1, 0, lane] > 0
        if not moving:
            return
