"""Fitting a penalised generalised linear model to a fold, and to bootstrap samples of it.

The whole fold is fitted by Newton's method, with a few steps of BFGS after each Hessian. Members
start there, with its Hessian, and go on by BFGS. Any that does not settle is finished alone.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from distopt.arrays import Bools, Floats, Ints
from distopt.models.kernels.bfgs import Descent, Goal, Problem, descend
from distopt.models.kernels.design import weighted_grams
from distopt.models.kernels.simd import LANES, padded

HESSIANS = 60
STEPS = 8
"""For each Hessian."""
PASSES = 300
WHOLE_HESSIAN = 1000
"""With more coefficients than this, and several outputs, only each class's own block is kept."""


class Start(NamedTuple):
    point: Floats
    """Outputs by columns."""
    prior: Floats
    """The fold's best intercepts without terms."""
    inverse: Floats


def fit_whole(problem: Problem, weights: Floats | None, goal: Goal) -> Start:
    rows = len(problem.y)
    shares = np.full(rows, 1 / rows) if weights is None else weights / weights.sum()
    prior = _prior(problem, shares)
    point: Floats = np.zeros((problem.loss.outputs, len(problem.penalties)))
    point[:, 0] = prior
    point = _newton(problem, shares, point, goal)
    return Start(point, prior, _inverse_hessian(problem, shares, point))


def fit_members(problem: Problem, start: Start, counts: Ints, masks: Bools, goal: Goal) -> Floats:
    """Members by outputs by columns. `masks` says which columns, after the first, each has."""
    members, size = len(masks), start.point.size
    used = np.ones((members, *start.point.shape), dtype=bool)
    used[:, :, 1:] = masks[:, None]
    shares = np.full(len(counts), 1 / counts[:, 0].sum())
    points = start.point * used
    points[:, :, 0] += problem.loss.intercepts(problem.y, counts, shares) - start.prior
    for first in range(0, members, LANES):
        lanes = slice(first, first + LANES)
        state = Descent.starting(
            problem, points[lanes].reshape(LANES, size), used[lanes].reshape(LANES, size)
        )
        descend(problem, counts, first, shares, start.inverse, goal, PASSES, state)
        points[lanes] = state.point[:size].T.reshape(points[lanes].shape)
        for member in first + np.flatnonzero(state.going):
            columns = np.flatnonzero(used[member, 0])
            alone = _part(problem, np.flatnonzero(counts[:, member]), columns)
            drawn = (counts[:, member] * shares)[counts[:, member] > 0]
            points[member][:, columns] = _newton(alone, drawn, points[member][:, columns], goal)
    return points


def _part(problem: Problem, rows: Ints, columns: Ints) -> Problem:
    matrix = np.zeros((padded(len(rows)), padded(len(columns))))
    matrix[: len(rows), : len(columns)] = problem.matrix[np.ix_(rows, columns)]
    return Problem(matrix, problem.y[rows], problem.loss, problem.penalties[columns])


def _prior(problem: Problem, shares: Floats) -> Floats:
    return problem.loss.intercepts(problem.y, np.ones((len(shares), LANES), np.uint8), shares)[0]


def _newton(problem: Problem, shares: Floats, point: Floats, goal: Goal) -> Floats:
    once = np.ones((len(shares), LANES), dtype=np.uint8)
    for _ in range(HESSIANS):
        inverse = _inverse_hessian(problem, shares, point)
        state = Descent.starting(problem, point.ravel(), True)
        descend(problem, once, 0, shares, inverse, goal, STEPS, state)
        point = state.point[: point.size, 0].reshape(point.shape).copy()
        if not state.going[0]:
            break
    return point


def _inverse_hessian(problem: Problem, shares: Floats, point: Floats) -> Floats:
    """In the form that `descend` takes."""
    matrix, y, loss, penalties = problem
    outputs, width = point.shape
    whole = outputs == 1 or point.size <= WHOLE_HESSIAN

    def weights(rows: slice) -> Floats:
        scores = matrix[rows, :width][: len(y[rows])] @ point.T
        return loss.curvatures(y[rows], scores, whole) * shares[rows, None]

    grams = weighted_grams(matrix[: len(y)], width, weights)
    if whole:
        hessian = _of_pairs(grams, outputs)
        columns = np.arange(width)
        hessian[:, columns, :, columns] += penalties[:, None, None] * (
            np.eye(outputs) - loss.coupling
        )
        blocks = hessian.reshape(1, point.size, point.size)
    else:
        blocks = np.roll(grams, -1, axis=0) + np.diag(penalties)
    return np.concatenate([*map(_inverse, blocks), np.zeros((LANES, blocks.shape[1]))])


def _of_pairs(grams: Floats, outputs: int) -> Floats:
    """Outputs by columns, twice over. Each pair's matrix curves the difference of its scores."""
    classes, width = outputs + 1, grams.shape[1]
    earlier, later = np.triu_indices(classes, 1)
    hessian = np.zeros((classes, width, classes, width))
    hessian[earlier, :, later] = hessian[later, :, earlier] = -grams
    hessian[range(classes), :, range(classes)] = -hessian.sum(axis=2)
    return np.ascontiguousarray(hessian[1:, :, 1:])


def _inverse(hessian: Floats) -> Floats:
    """A trace on the diagonal lets collinear terms through, and only shortens the steps."""
    hessian.flat[:: len(hessian) + 1] = hessian.diagonal() * (1 + 1e-11) + 1e-20
    factor, failed = lapack.dpotrf(hessian.T)
    if failed:
        return np.linalg.pinv(hessian, hermitian=True)
    root = lapack.dtrtri(factor, overwrite_c=True)[0]
    return root @ root.T
