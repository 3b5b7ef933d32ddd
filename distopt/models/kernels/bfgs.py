"""Limited-memory BFGS on a penalised generalised linear model, for eight members in one pass.

All members take one shared inverse Hessian as their first guess at the curvature (Nocedal and
Wright, 2006, algorithm 7.4). A point lists the coefficients of one output after another.
"""

from typing import NamedTuple

import numpy as np

from distopt.arrays import Bools, Floats, Ints
from distopt.models.kernels.losses import TILE, Loss, row_loss
from distopt.models.kernels.simd import (
    LANES,
    Lanes,
    absolute,
    add_multiples,
    aligned_zeros,
    eight_zeros,
    if_less,
    inlined,
    item,
    kernel,
    load,
    maximum,
    minimum,
    multiply,
    splat,
    store,
    subroutine,
    total,
)

MEMORY = 32
SUFFICIENT = 1e-4
"""The share of its promised fall that a step must deliver (Armijo's rule)."""
ROUNDING = 1e-10
RETRIES = 50
"""Further passes that a line search may take to find its step."""


class Problem(NamedTuple):
    matrix: Floats
    """As `Design.matrix`."""
    y: Floats
    loss: Loss
    penalties: Floats
    """On the square of each column's coefficients, halved."""

    @classmethod
    def of(cls, matrix: Floats, width: int, y: Floats, loss: Loss, alpha: float) -> "Problem":
        """The loss is a mean over the rows, and the intercept goes free."""
        penalties = np.full(width, float(alpha))
        penalties[0] = 0.0
        return cls(matrix, y, loss, penalties)


class Goal(NamedTuple):
    fall: float
    """A fit ends with the step that promises less than this fall in the mean loss,"""
    slope: float = np.inf
    """once the gradient is no longer than this."""


class Descent(NamedTuple):
    """The state of eight members. The last axis of each array is the lanes."""

    trial: Floats
    point: Floats
    gradient: Floats
    trial_gradient: Floats
    direction: Floats
    spare: Floats
    used: Floats
    """One for each coefficient that a member has, else zero."""
    steps: Floats
    changes: Floats
    """Of the gradient, over each of the remembered steps."""
    reciprocals: Floats
    multiples: Floats
    scores: Floats
    going: Floats
    """One until the member has settled, then zero."""

    @classmethod
    def starting(cls, points: Floats, used: Bools | bool) -> "Descent":
        """`points` and `used` are members by outputs by columns. One member fills every lane."""
        size = points[0].size
        # Products are written eight entries at a time, so they overrun.
        room = aligned_zeros(7 + 2 * MEMORY, size + LANES, LANES)
        small = aligned_zeros(2 * MEMORY + points.shape[1] * TILE + 1, LANES)
        pairs = room[7 : 7 + MEMORY], room[7 + MEMORY :], small[:MEMORY], small[MEMORY : 2 * MEMORY]
        descent = cls._make([*room[:7], *pairs, small[2 * MEMORY : -1], small[-1]])
        descent.used[:size] = used if isinstance(used, bool) else used.reshape(-1, size).T
        descent.trial[:size] = descent.point[:size] = points.reshape(-1, size).T
        return descent

    def points(self, shape: tuple[int, ...]) -> Floats:
        return self.point[:-LANES].T.reshape(LANES, *shape)


@kernel
def descend(
    problem: Problem,
    counts: Ints,
    first: int,
    shares: Floats,
    inverse: Floats,
    goal: Goal,
    passes: int,
    state: Descent,
) -> int:
    """Moves the members from `first` on, in which a row weighs its count times its share.

    Returns how many passes over the rows that took.
    """
    size = problem.loss.outputs * len(problem.penalties)
    loss, promised, length = splat(np.inf), splat(0.0), splat(1.0)
    going = splat(1.0)
    for done in range(passes + RETRIES):
        trial_loss = _evaluate(problem, counts, first, shares, state)
        enough = loss - SUFFICIENT * length * promised + ROUNDING * absolute(loss)
        accepted = if_less(trial_loss, enough, going, 0.0)
        _accept(state, size, accepted, done)
        # After a failure, aim for the least of the parabola through what is known.
        shorter = promised * length / (2.0 * (trial_loss - loss + promised * length))
        length = if_less(0.0, accepted, 1.0, length * minimum(maximum(shorter, 0.1), 0.5))
        loss = if_less(0.0, accepted, trial_loss, loss)

        _aim(state, size, inverse, done, accepted)
        promised = _dot(state.gradient, state.direction, size)
        settled = if_less(absolute(promised), goal.fall, accepted, 0.0)
        settled = if_less(_dot(state.gradient, state.gradient, size), goal.slope**2, settled, 0.0)
        going -= settled
        for i in range(size):
            point = load(state.point, (i,))
            moved = point - length * load(state.direction, (i,))
            store(state.trial, (i,), if_less(0.0, going, moved, point))
            store(state.point, (i,), if_less(0.0, settled, moved, point))
        if total(going) == 0 or (done >= passes and total(accepted) > 0):
            break
    store(state.going, (0,), going)
    return done + 1


@subroutine
def _accept(state: Descent, size: int, accepted: Lanes, done: int) -> None:
    """Takes the accepted trials, and remembers the curvature along the way to them."""
    slot, curvature = done % MEMORY, splat(0.0)
    for i in range(size):
        point, gradient = load(state.point, (i,)), load(state.gradient, (i,))
        new_point = if_less(0.0, accepted, load(state.trial, (i,)), point)
        new_gradient = if_less(0.0, accepted, load(state.trial_gradient, (i,)), gradient)
        store(state.point, (i,), new_point)
        store(state.gradient, (i,), new_gradient)
        store(state.steps, (slot, i), new_point - point)
        store(state.changes, (slot, i), new_gradient - gradient)
        curvature += (new_point - point) * (new_gradient - gradient)
    store(state.reciprocals, (slot,), if_less(1e-200, curvature, 1.0 / curvature, 0.0))


@subroutine
def _aim(state: Descent, size: int, inverse: Floats, done: int, accepted: Lanes) -> None:
    """The two-loop recursion. Members whose trial failed keep their direction."""
    rest, aim, known = state.trial, state.trial_gradient, min(done, MEMORY)
    for i in range(size):
        store(rest, (i,), load(state.gradient, (i,)))
    for age in range(known):
        slot = (done - age) % MEMORY
        multiple = _dot(state.steps[slot], rest, size) * load(state.reciprocals, (slot,))
        store(state.multiples, (slot,), multiple)
        for i in range(size):
            store(rest, (i,), load(rest, (i,)) - multiple * load(state.changes, (slot, i)))
    _precondition(inverse, rest, aim, state.spare, size)
    for age in range(known - 1, -1, -1):
        slot = (done - age) % MEMORY
        back = _dot(state.changes[slot], aim, size) * load(state.reciprocals, (slot,))
        multiple = load(state.multiples, (slot,)) - back
        for i in range(size):
            store(aim, (i,), load(aim, (i,)) + multiple * load(state.steps, (slot, i)))
    for i in range(size):
        old = load(state.direction, (i,))
        store(state.direction, (i,), if_less(0.0, accepted, load(aim, (i,)), old))


@subroutine
def _precondition(
    inverse: Floats, vector: Floats, product: Floats, spare: Floats, size: int
) -> None:
    """`inverse` is whole, or a block for each output and a last one for their sum."""
    width = inverse.shape[1]
    for top in range(0, size, width):
        _times_block(inverse[top:], vector[top:], product[top:])
    if width < size:
        for i in range(width, size):
            store(vector, (i % width,), load(vector, (i % width,)) + load(vector, (i,)))
        _times_block(inverse[size:], vector, spare)
        for i in range(size):
            store(product, (i,), load(product, (i,)) + load(spare, (i % width,)))


@inlined
def _times_block(inverse: Floats, vector: Floats, product: Floats) -> None:
    width = inverse.shape[1]
    if inverse.ndim == 2:
        multiply(inverse, width, vector, width, product)
    else:  # Members with columns of their own have a matrix in each lane.
        for i in range(width):
            store(product, (i,), _dot(inverse[i], vector, width))


@subroutine
def _evaluate(problem: Problem, counts: Ints, first: int, shares: Floats, state: Descent) -> Lanes:
    """The loss at the trial points; their gradients go to `trial_gradient`."""
    matrix, y, scores, gradient = problem.matrix, problem.y, state.scores, state.trial_gradient
    width, loss = len(problem.penalties), _penalise(problem, state.trial, gradient)
    for top in range(0, len(y), TILE):
        rows = min(TILE, len(y) - top)
        for output in range(problem.loss.outputs):
            multiply(
                matrix[top:], rows, state.trial[output * width :], width, scores[output * TILE :]
            )
        for row in range(rows):
            weight = load(counts, (top + row, first)) * item(shares, (top + row,))
            loss += row_loss(problem.loss, item(y, (top + row,)), weight, scores, row)
        for output in range(problem.loss.outputs):
            for i in range(0, width, LANES):
                sums = eight_zeros()
                for row in range(rows):
                    slope = load(scores, (output * TILE + row,))
                    sums = add_multiples(sums, slope, matrix, top + row, i, 0, 1)
                for across in range(LANES):
                    at = (output * width + i + across,)
                    store(gradient, at, load(gradient, at) + sums[across])
    for i in range(problem.loss.outputs * width):
        store(gradient, (i,), load(gradient, (i,)) * load(state.used, (i,)))
    return loss


@subroutine
def _penalise(problem: Problem, point: Floats, gradient: Floats) -> Lanes:
    width, penalty = len(problem.penalties), splat(0.0)
    for column in range(width):
        waived = splat(0.0)
        for i in range(column, problem.loss.outputs * width, width):
            waived += load(point, (i,)) * problem.loss.coupling
        for i in range(column, problem.loss.outputs * width, width):
            pull = (load(point, (i,)) - waived) * problem.penalties[column]
            store(gradient, (i,), pull)
            penalty += pull * load(point, (i,))
    return penalty * 0.5


@inlined
def _dot(a: Floats, b: Floats, size: int) -> Lanes:
    """In two sums, so that each addition need not wait for the last."""
    even = odd = splat(0.0)
    for i in range(0, size - 1, 2):
        even += load(a, (i,)) * load(b, (i,))
        odd += load(a, (i + 1,)) * load(b, (i + 1,))
    if size % 2:
        even += load(a, (size - 1,)) * load(b, (size - 1,))
    return even + odd
