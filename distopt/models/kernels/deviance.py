"""Minimising penalised Tweedie deviance under a log link, for powers of 1 and above.

The whole fold is fitted by Newton's method. Members start there, with its Hessian, and go on by
BFGS, eight in one pass over the rows. Any that does not settle is finished by Newton's method.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from distopt.arrays import Bools, Floats, Ints
from distopt.models.kernels.simd import (
    LANES,
    Lanes,
    add_multiples,
    aligned_zeros,
    eight_zeros,
    exp,
    if_less,
    inlined,
    item,
    kernel,
    load,
    maximum,
    minimum,
    splat,
    store,
    subroutine,
    total,
)

SETTLED = 1e-13
"""A fit ends with the step that promises less than this fall in mean deviance."""
ROUGHLY = 1e-5
"""The same, for the whole fold's fit, which is only a starting point."""
FEW_DRAWS_PER_TERM = 4
COEFFICIENT_ERROR = 1e-5
GUESS_ROWS = 1500
NEWTON_STEPS = 100
PASSES = 300
SUFFICIENT = 1e-4
"""The share of its promised fall that a step must deliver (Armijo's rule)."""
ROUNDING = 1e-10
TILE = 64


class Problem(NamedTuple):
    matrix: Floats
    """As `Design.matrix`."""
    y: Floats
    """With a mean of one."""
    power: float
    penalties: Floats
    """For each column of the matrix. The padding has one too, to keep the Hessian regular."""


class Start(NamedTuple):
    coefficients: Floats
    hessian: Floats
    inverse: Floats


def fit_whole(problem: Problem, weights: Floats | None) -> Start:
    rows = len(problem.y)
    shares = np.full(rows, 1 / rows) if weights is None else weights / weights.sum()
    guess = None
    if rows > 4 * GUESS_ROWS:
        # The first steps are the many and the rough ones, and a sample will do for them.
        sample = np.random.RandomState(0).choice(rows, GUESS_ROWS, p=shares)
        few = problem._replace(matrix=problem.matrix[sample], y=problem.y[sample])
        guess = fit_whole(few, None).coefficients
    return _newton(problem, shares, ROUGHLY, guess)


def fit_members(problem: Problem, start: Start, counts: Ints, masks: Bools) -> Floats:
    """Each member's intercept and coefficients."""
    size, width = len(problem.penalties), masks.shape[1] + 1
    used = np.zeros((len(masks), size), dtype=bool)
    used[:, 0], used[:, 1:width] = True, masks
    draws = float(counts[:, 0].sum())
    steepest = np.inf
    if draws < FEW_DRAWS_PER_TERM * width and (alpha := problem.penalties[1]):
        # Such a member leaves directions that only the penalty curves, far less than the fold's
        # Hessian supposes. The gradient over the penalty bounds the error along them.
        steepest = max(alpha * COEFFICIENT_ERROR, ROUNDING)
    coefficients = np.empty((len(masks), size))
    for first in range(0, len(masks), LANES):
        search = _Search.starting(start, used[first : first + LANES], masks.all())
        _descend(problem, counts, first, draws, steepest, search)
        coefficients[first : first + LANES] = search.point.T
        for member in first + np.flatnonzero(search.going):
            coefficients[member] = _fit_alone(problem, counts[:, member], used[member])
    return coefficients[:, :width]


def _fit_alone(problem: Problem, counts: Ints, used: Bools) -> Floats:
    rows = np.flatnonzero(counts)
    matrix = problem.matrix[np.ix_(rows, np.flatnonzero(used))]
    alone = Problem(matrix, problem.y[rows], problem.power, problem.penalties[used])
    coefficients = np.zeros(len(used))
    coefficients[used] = _newton(alone, counts[rows] / counts.sum(), SETTLED).coefficients
    return coefficients


def _newton(
    problem: Problem, shares: Floats, tolerance: float, guess: Floats | None = None
) -> Start:
    y, power, penalties = problem[1:]
    matrix = problem.matrix[: len(y)]

    def evaluate(point: Floats) -> tuple[float, Floats, Floats]:
        eta = matrix @ point
        with np.errstate(over="ignore", invalid="ignore"):
            up, down = np.exp((2 - power) * eta), y * np.exp((1 - power) * eta)
            return shares @ _loss.py_func(eta, up, down, power) + penalties @ point**2 / 2, up, down

    point: Floats = np.zeros(len(penalties))
    if guess is not None and evaluate(guess)[0] < evaluate(point)[0]:
        point = guess
    loss, up, down = evaluate(point)
    for _ in range(NEWTON_STEPS):
        gradient = (shares * (up - down)) @ matrix + penalties * point
        # Above power 2 the loss is not convex everywhere.
        curvature = np.maximum((2 - power) * up + (power - 1) * down, 0.0)
        scaled = matrix * np.sqrt(shares * curvature)[:, None]
        hessian = scaled.T @ scaled + np.diag(penalties)
        inverse = _inverse(hessian)
        step = -inverse @ gradient
        promised = -gradient @ step
        if promised < tolerance:
            return Start(point + step, hessian, inverse)
        for length in 0.5 ** np.arange(40):
            trial, up, down = evaluate(point + length * step)
            if trial <= loss - SUFFICIENT * length * promised + ROUNDING * abs(loss):
                break
        else:
            break
        point, loss = point + length * step, trial
    return Start(point, hessian, inverse)


def _inverse(hessian: Floats) -> Floats:
    """A trace on the diagonal lets collinear terms through, and only shortens the steps."""
    factor, failed = lapack.dpotrf(hessian + np.diag(hessian.diagonal() * 1e-11 + 1e-300))
    if failed:
        return np.linalg.pinv(hessian, hermitian=True)
    root = lapack.dtrtri(factor)[0]
    return root @ root.T


class _Search(NamedTuple):
    """BFGS for eight members. The last axis of each array is the lanes."""

    inverse: Floats
    point: Floats
    gradient: Floats
    direction: Floats
    trial: Floats
    trial_gradient: Floats
    image: Floats
    residuals: Floats
    going: Floats
    """One until the member has settled, then zero."""

    @classmethod
    def starting(cls, start: Start, used: Bools, all_used: np.bool_) -> "_Search":
        size = used.shape[1]
        room = aligned_zeros(size * (size + 6) + TILE + 1, LANES)
        square = room[: -TILE - 1].reshape(size + 6, size, LANES)
        search = cls._make([square[:size], *square[size:], room[-TILE - 1 : -1], room[-1]])
        search.going[:] = 1.0
        if all_used:
            search.inverse[:] = start.inverse[:, :, None]
            search.trial[:] = start.coefficients[:, None]
            return search
        for lane, columns in enumerate(used):
            # The least of the fold's quadratic model, with the other columns held at zero.
            inverse = _inverse(start.hessian[np.ix_(columns, columns)])
            search.inverse[:, :, lane][np.ix_(columns, columns)] = inverse
            search.trial[columns, lane] = inverse @ start.hessian[columns] @ start.coefficients
        return search


@kernel
def _descend(
    problem: Problem, counts: Ints, first: int, draws: float, steepest: float, search: _Search
) -> None:
    size = len(problem.penalties)
    loss, promised, length = splat(np.inf), splat(0.0), splat(1.0)
    going = splat(1.0)
    for done in range(PASSES):
        trial_loss = _evaluate(problem, counts, first, draws, search)
        enough = loss - SUFFICIENT * length * promised + ROUNDING * maximum(loss, 0.0 - loss)
        accepted = if_less(trial_loss, enough, going, 0.0)
        if done:
            _learn_curvature(search, accepted, length)
        for i in range(size):
            for kept, new in (
                (search.point, search.trial),
                (search.gradient, search.trial_gradient),
            ):
                store(kept, (i,), if_less(0.0, accepted, load(new, (i,)), load(kept, (i,))))
        # After a failure, aim for the least of the parabola through what is known.
        shorter = promised * length / (2.0 * (trial_loss - loss + promised * length))
        length = if_less(0.0, accepted, 1.0, length * minimum(maximum(shorter, 0.1), 0.5))
        loss = if_less(0.0, accepted, trial_loss, loss)

        _multiply(search.inverse, search.gradient, search.direction)
        promised = _dot(search.gradient, search.direction)
        settled = if_less(maximum(promised, 0.0 - promised), SETTLED, accepted, 0.0)
        settled = if_less(_dot(search.gradient, search.gradient), steepest**2, settled, 0.0)
        going -= settled
        for i in range(size):
            point = load(search.point, (i,))
            moved = point - length * load(search.direction, (i,))
            store(search.trial, (i,), if_less(0.0, going, moved, point))
            store(search.point, (i,), if_less(0.0, settled, moved, point))
        if total(going) == 0:
            break
    store(search.going, (0,), going)


@subroutine
def _learn_curvature(search: _Search, accepted: Lanes, length: Lanes) -> None:
    """The BFGS update of the inverse Hessian (Nocedal and Wright, 2006, equation 6.17)."""
    size, step, change, image = len(search.point), search.direction, search.gradient, search.image
    for i in range(size):
        store(step, (i,), if_less(0.0, accepted, 0.0 - length * load(step, (i,)), 0.0))
        difference = load(search.trial_gradient, (i,)) - load(change, (i,))
        store(change, (i,), if_less(0.0, accepted, difference, load(change, (i,))))
    _multiply(search.inverse, change, image)
    curvature = _dot(step, change)
    rho = if_less(0.0, curvature, 1.0 / curvature, 0.0)
    half = (1.0 + rho * _dot(change, image)) * 0.5
    for i in range(size):
        store(image, (i,), rho * (half * load(step, (i,)) - load(image, (i,))))
    for i in range(size):
        step_i, image_i = load(step, (i,)), load(image, (i,))
        for j in range(size):
            update = step_i * load(image, (j,)) + image_i * load(step, (j,))
            store(search.inverse, (i, j), load(search.inverse, (i, j)) + update)


@subroutine
def _evaluate(problem: Problem, counts: Ints, first: int, draws: float, search: _Search) -> Lanes:
    """The loss at the trial points; their gradients go to `trial_gradient`."""
    matrix, y, power, penalties = problem
    trial, gradient, residuals = search.trial, search.trial_gradient, search.residuals
    size, loss = len(penalties), splat(0.0)
    for i in range(size):
        pull = load(trial, (i,)) * (penalties[i] * draws)
        store(gradient, (i,), pull)
        loss += pull * load(trial, (i,)) * 0.5
    for top in range(0, len(y), TILE):
        rows = min(TILE, len(y) - top)
        for row in range(0, rows, LANES):
            sums = eight_zeros()
            for i in range(size):
                sums = add_multiples(sums, load(trial, (i,)), matrix, top + row, i, 1, 0)
            for down in range(LANES):
                store(residuals, (row + down,), sums[down])
        for row in range(rows):
            count, target = load(counts, (top + row, first)), item(y, (top + row,))
            # Rows that a member did not draw must not overflow.
            eta = if_less(0.0, count, load(residuals, (row,)), 0.0)
            up = splat(1.0) if power == 2 else exp(eta * (2 - power))
            down = splat(target) if power == 1 or target == 0 else exp(eta * (1 - power)) * target
            loss += count * _loss(eta, up, down, power)
            store(residuals, (row,), count * (up - down))
        for i in range(0, size, LANES):
            sums = eight_zeros()
            for row in range(rows):
                sums = add_multiples(sums, load(residuals, (row,)), matrix, top + row, i, 0, 1)
            for across in range(LANES):
                store(gradient, (i + across,), load(gradient, (i + across,)) + sums[across])
    for i in range(size):
        store(gradient, (i,), load(gradient, (i,)) / draws)
    return loss / draws


@inlined
def _loss(eta: Lanes, up: Lanes, down: Lanes, power: float) -> Lanes:
    """Half the deviance, but for a constant, from mu^(2 - power) and y mu^(1 - power)."""
    rising = eta if power == 2 else up * (1 / (2 - power))
    return rising - (down * eta if power == 1 else down * (1 / (1 - power)))


@inlined
def _dot(a: Floats, b: Floats) -> Lanes:
    result = splat(0.0)
    for i in range(len(a)):
        result += load(a, (i,)) * load(b, (i,))
    return result


@subroutine
def _multiply(matrix: Floats, vector: Floats, product: Floats) -> None:
    for i in range(0, len(vector), 2):
        upper = lower = splat(0.0)
        for j in range(len(vector)):
            upper += load(matrix, (i, j)) * load(vector, (j,))
            lower += load(matrix, (i + 1, j)) * load(vector, (j,))
        store(product, (i,), upper)
        store(product, (i + 1,), lower)
