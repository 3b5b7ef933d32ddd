"""Fitting a penalised generalised linear model to a fold, and to bootstrap samples of it.

The whole fold is fitted by Newton's method, with some steps of BFGS after each Hessian. Members
start there, with its Hessian, and go on by BFGS. Any that does not settle is finished alone.
A point is an array of outputs by columns.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from distopt.arrays import Bools, Floats, Ints
from distopt.models.kernels.bfgs import Descent, Goal, Problem, descend
from distopt.models.kernels.design import weighted_grams
from distopt.models.kernels.simd import LANES, padded

HESSIANS = 60
PASSES = 300
WHOLE_HESSIAN_SIZE, WHOLE_HESSIAN_OUTPUTS = 700, 40
"""Past either, the Hessian of several outputs is replaced by a block for each class."""


class Start(NamedTuple):
    point: Floats
    prior: Floats
    """The fold's best intercepts without terms."""
    inverse: Floats


def fit_whole(problem: Problem, weights: Floats | None, goal: Goal) -> Start:
    rows = len(problem.y)
    shares = np.full(rows, 1 / rows) if weights is None else weights / weights.sum()
    prior = problem.loss.intercepts(problem.y, _once(rows), shares)[0]
    origin = np.zeros((problem.loss.outputs, len(problem.penalties)))
    origin[:, 0] = prior
    point = _newton(problem, shares, origin, goal)
    return Start(point, prior, _inverses(_hessian(problem, shares, point)))


def fit_members(problem: Problem, start: Start, counts: Ints, masks: Bools, goal: Goal) -> Floats:
    """Each member's point. `masks` says which columns, after the first, each has."""
    used = np.ones((len(masks), *start.point.shape), dtype=bool)
    used[:, :, 1:] = masks[:, None]
    shares = np.full(len(counts), 1 / counts[:, 0].sum())
    points = np.repeat(start.point[None], len(masks), axis=0)
    points[:, :, 0] += problem.loss.intercepts(problem.y, counts, shares) - start.prior
    hessian = None if masks.all() else _hessian(problem, shares * counts.mean(axis=1), start.point)
    for first in range(0, len(masks), LANES):
        lanes, inverse = slice(first, first + LANES), start.inverse
        if hessian is not None:
            points[lanes], inverse = _without_columns(hessian, points[lanes], used[lanes])
        state = Descent.starting(points[lanes], used[lanes])
        descend(problem, counts, first, shares, inverse, goal, PASSES, state)
        points[lanes] = state.points(start.point.shape)
        for member in first + np.flatnonzero(state.going):
            rows, columns = np.flatnonzero(counts[:, member]), np.flatnonzero(used[member, 0])
            alone, drawn = _part(problem, rows, columns), counts[rows, member] * shares[rows]
            points[member][:, columns] = _newton(alone, drawn, points[member][:, columns], goal)
    return points


def _without_columns(hessian: Floats, points: Floats, used: Bools) -> tuple[Floats, Floats]:
    """For each member, the least of the fold's quadratic model with its other columns held at
    zero, and an inverse Hessian of its own."""
    inverses = np.zeros((*hessian.shape, LANES))
    starts = np.zeros((LANES, len(hessian), hessian.shape[1]))
    for lane in range(LANES):
        kept = np.flatnonzero(used[lane].ravel()[: hessian.shape[1]])
        for block, part in enumerate(points[lane].reshape(-1, hessian.shape[1])):
            starts[lane, block, kept] = hessian[block, kept] @ part
        for block, matrix in enumerate(hessian):
            inverse = _inverse(matrix[np.ix_(kept, kept)])
            inverses[block, kept[:, None], kept, lane] = inverse
            starts[lane, block, kept] = inverse @ starts[lane, block, kept]
    least = starts.reshape(LANES, -1)[:, : points[0].size].reshape(points.shape)
    return least, inverses.reshape(-1, hessian.shape[1], LANES)


def _part(problem: Problem, rows: Ints, columns: Ints) -> Problem:
    matrix = np.zeros((padded(len(rows)), padded(len(columns))))
    matrix[: len(rows), : len(columns)] = problem.matrix[np.ix_(rows, columns)]
    return Problem(matrix, problem.y[rows], problem.loss, problem.penalties[columns])


def _once(rows: int) -> Ints:
    return np.ones((rows, LANES), dtype=np.uint8)


def _newton(problem: Problem, shares: Floats, point: Floats, goal: Goal) -> Floats:
    # The steps after each Hessian take about twice as long as it does.
    steps, counts = 8 + min(point.size, WHOLE_HESSIAN_SIZE) // 16, _once(len(shares))
    for _ in range(HESSIANS):
        inverse = _inverses(_hessian(problem, shares, point))
        state = Descent.starting(point[None], True)
        descend(problem, counts, 0, shares, inverse, goal, steps, state)
        point = state.points(point.shape)[0].copy()
        if not state.going[0]:
            break
    return point


def _hessian(problem: Problem, shares: Floats, point: Floats) -> Floats:
    """A stack: the whole matrix alone, or a block for each output, then the first class's."""
    matrix, y, loss, penalties = problem
    outputs, width = point.shape
    whole = outputs == 1 or (point.size <= WHOLE_HESSIAN_SIZE and outputs <= WHOLE_HESSIAN_OUTPUTS)

    def weights(rows: slice) -> Floats:
        scores = matrix[: len(y)][rows, :width] @ point.T
        return loss.curvatures(y[rows], scores, whole) * shares[rows, None]

    grams = weighted_grams(matrix[: len(y)], width, weights)
    if not whole:
        return np.roll(grams, -1, axis=0) + np.diag(penalties)
    hessian, columns = _of_pairs(grams, outputs), np.arange(width)
    hessian[:, columns, :, columns] += penalties[:, None, None] * (np.eye(outputs) - loss.coupling)
    return hessian.reshape(1, point.size, point.size)


def _of_pairs(grams: Floats, outputs: int) -> Floats:
    """Outputs by columns, twice over. Each pair's matrix curves the difference of its scores."""
    classes, width = outputs + 1, grams.shape[1]
    if outputs == 1:
        return grams.reshape(1, width, 1, width)
    earlier, later = np.triu_indices(classes, 1)
    hessian = np.zeros((classes, width, classes, width))
    hessian[earlier, :, later] = hessian[later, :, earlier] = -grams
    hessian[range(classes), :, range(classes)] = -hessian.sum(axis=2)
    return np.ascontiguousarray(hessian[1:, :, 1:])


def _inverses(hessian: Floats) -> Floats:
    """One under another, with room for `descend` to read on."""
    return np.concatenate([*map(_inverse, hessian), np.zeros((LANES, hessian.shape[1]))])


def _inverse(hessian: Floats) -> Floats:
    """A trace on the diagonal lets collinear terms through, and only shortens the steps."""
    factor, failed = lapack.dpotrf(hessian + np.diag(hessian.diagonal() * 1e-11 + 1e-20))
    if failed:
        return np.linalg.pinv(hessian, hermitian=True)
    root = lapack.dtrtri(factor, overwrite_c=True)[0]
    return root @ root.T
