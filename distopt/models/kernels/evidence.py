"""`ARDRegression`'s iteration for a block of members, on their Gram matrices alone."""

from typing import NamedTuple

import numpy as np

from distopt.arrays import Bools, Floats, Ints
from distopt.models.kernels.cholesky import Systems, assign, factorise, invert_diagonal, solve
from distopt.models.kernels.design import Sums
from distopt.models.kernels.simd import LANES, aligned_zeros, kernel, padded, subroutine

MAX_ITERATIONS = 300
TOLERANCE = 1e-3
EPSILON = float(np.finfo(np.float64).eps)


class Priors(NamedTuple):
    """Shape and rate of the Gamma priors on the noise's precision and on the weights'."""

    alpha_1: float
    alpha_2: float
    lambda_1: float
    lambda_2: float
    threshold_lambda: float


class _Members(NamedTuple):
    coefficients: Floats
    penalties: Floats
    """Each weight's precision over the noise's: zero for the intercept, infinite once pruned."""
    iterations_left: Ints
    """At zero, one solve remains; below, the member is done."""


def maximise_evidence(sums: Sums, masks: Bools, priors: Priors) -> Floats:
    """Each member's intercept and coefficients."""
    count, width = len(masks), masks.shape[1] + 1
    draws = sums.grams[0, 0]
    variances = (sums.squares / draws - (sums.moments[:, 0] / draws) ** 2).clip(0) + EPSILON
    penalties = np.zeros((count, width))
    penalties[:, 1:] = np.where(masks, variances[:, None], np.inf)
    left = np.full(count, MAX_ITERATIONS)
    members = _Members(np.zeros((count, width)), penalties, left)
    _iterate(sums, priors, members, Systems.for_width(width), aligned_zeros(padded(width), LANES))
    return members.coefficients


@kernel
def _iterate(
    sums: Sums, priors: Priors, members: _Members, systems: Systems, inverse: Floats
) -> None:
    """Members take turns in the lanes, so that they are pruned, and shrink, at the same pace."""
    count, turn = len(members.penalties), 0
    while True:
        busy = 0
        for _ in range(count):
            if busy < LANES:
                if members.iterations_left[turn] >= 0:
                    assign(systems, busy, turn, members.penalties)
                    busy += 1
                turn = (turn + 1) % count
        if not busy:
            return
        for lane in range(busy, LANES):
            systems.sizes[lane] = 0
        size = factorise(systems, sums.grams, sums.moments)
        solve(systems, size)
        invert_diagonal(systems, size, inverse)
        for lane in range(busy):
            _update(sums, priors, members, systems, inverse, lane)


@subroutine
def _update(
    sums: Sums, priors: Priors, members: _Members, systems: Systems, inverse: Floats, lane: int
) -> None:
    member, size = systems.members[lane], systems.sizes[lane]
    coefficients, penalties = members.coefficients, members.penalties
    left = members.iterations_left[member]
    members.iterations_left[member] -= 1
    if left == 0:
        for i in range(size):
            coefficients[member, systems.columns[lane, i]] = systems.solution[i, lane]
        return

    errors = sums.squares[member] - systems.solution[0, lane] * systems.right[0, lane]
    determined = change = 0.0
    kept = 0
    for i in range(1, size):
        column, weight = systems.columns[lane, i], systems.solution[i, lane]
        penalty = systems.penalties[i, lane]
        errors -= weight * (systems.right[i, lane] + penalty * weight)
        gamma = max(1.0 - penalty * inverse[i, lane], 0.0)
        determined += gamma
        precision = (gamma + 2 * priors.lambda_1) / (weight * weight + 2 * priors.lambda_2)
        if precision < priors.threshold_lambda:
            kept += 1
        else:
            precision, weight = np.inf, 0.0
        change += abs(weight - coefficients[member, column])
        coefficients[member, column], penalties[member, column] = weight, precision

    errors = max(errors, EPSILON * sums.squares[member]) + 2 * priors.alpha_2
    noise = (sums.grams[member, 0] - determined + 2 * priors.alpha_1) / max(errors, EPSILON)
    for i in range(1, size):
        penalties[member, systems.columns[lane, i]] /= max(noise, EPSILON)
    if not kept or (left < MAX_ITERATIONS and change < TOLERANCE):
        members.iterations_left[member] = 0
