"""Kernel ridge regression with a Matérn kernel, on rows that are divided by their length scales.

A smoothness of None is the Gaussian limit.
"""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import cho_solve

from distopt.arrays import Floats
from distopt.matern import correlations_at

BLOCK_CELLS = 2**16
"""Correlations are made in blocks that stay in the processor's cache."""
PRODUCT_ROWS = 1024
JITTER = 1e-12


class Centres:
    """The rows that the kernels sit on."""

    def __init__(self, rows: Floats, smoothness: float | None) -> None:
        self._nu, self._mean = smoothness or np.inf, rows.mean(axis=0)
        self._rows = rows - self._mean
        self._doubled, self._norms = -2 * self._rows.T, np.square(self._rows).sum(axis=1)

    def correlations(self, X: Floats) -> Iterator[Floats]:
        """Those of one block of X after another with all the rows."""
        X, rows = X - self._mean, self._rows
        for block in np.array_split(X, 1 + len(X) * len(rows) // max(BLOCK_CELLS, 16 * len(rows))):
            squares = block @ self._doubled
            squares += self._norms
            squares += np.square(block).sum(axis=1, keepdims=True)
            # The root would blow up the rounding error of a distance near zero.
            if self._nu == 0.5:
                near, other = np.nonzero(squares < 1e-6)
                squares[near, other] = np.square(block[near] - rows[other]).sum(axis=1)
            yield correlations_at(np.abs(squares, out=squares), self._nu)


def correlations(X: Floats, rows: Floats, smoothness: float | None) -> Iterator[Floats]:
    return Centres(rows, smoothness).correlations(X)


def fit_exactly(X: Floats, y: Floats, weights: Floats, noise: float, nu: float | None) -> Floats:
    """A coefficient for each row."""
    matrix = np.concatenate(list(correlations(X, X, nu)))
    matrix[np.diag_indices(len(y))] += noise / weights
    return _solve(matrix, y)


def fit_low_rank(
    centres: Floats, X: Floats, y: Floats, weights: Floats, noise: float, nu: float | None
) -> Floats:
    """A coefficient for each centre: the subset of regressors (Rasmussen and Williams, 8.3.1)."""
    matrix = noise * np.concatenate(list(correlations(centres, centres, nu)))
    moments, roots = np.zeros(len(centres)), np.sqrt(weights.astype(np.float64))
    for start in range(0, len(y), PRODUCT_ROWS):
        part = slice(start, start + PRODUCT_ROWS)
        terms = np.concatenate(list(correlations(X[part], centres, nu)))
        terms *= roots[part, None]
        matrix += terms.T @ terms
        moments += (y[part] * roots[part]) @ terms
    return _solve(matrix, moments)


def _solve(matrix: Floats, right: Floats) -> Floats:
    matrix[np.diag_indices(len(right))] += JITTER * matrix.diagonal().max()
    # NumPy's factorisation lets other threads run, and SciPy's does not.
    return cho_solve((np.linalg.cholesky(matrix).T, False), right, check_finite=False)
