"""The variances of a Gaussian process, whose kernel is fitted as the `gpr` family's is."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import solve_triangular

from distopt.arrays import Floats
from distopt.models.kernels.kernel_ridge import correlations
from distopt.models.kernels.marginal_likelihood import fit_covariance, warp

SMOOTHNESS = 2.5


class GaussianPosterior:
    """A Matérn process with a constant mean, given standardised rows."""

    def __init__(self, rows: Floats, y: Floats, weights: Floats | None) -> None:
        self.kernel = kernel = fit_covariance(rows, y, weights, SMOOTHNESS)
        self.noise, self._rows = kernel.noise, rows
        noises = kernel.noise / (np.ones(len(y)) if weights is None else weights)
        factor = np.linalg.cholesky(self._prior(rows, rows) + np.diag(noises))
        self._whitener = solve_triangular(factor, np.eye(len(y)), lower=True)
        ones, whitened = self._whitener.sum(axis=1), self._whitener @ y
        self._mean = ones @ whitened / (ones @ ones)
        self._residuals = whitened - self._mean * ones
        self.log_likelihood = (
            -self._residuals @ self._residuals / 2 - np.log(factor.diagonal()).sum()
        )
        # Rasmussen and Williams (2006), equation 5.12.
        precisions = np.square(self._whitener).sum(axis=0)
        self.left_out = y - self._whitener.T @ self._residuals / precisions

    def at(self, rows: Floats) -> tuple[Floats, Floats, Floats]:
        """The means, and the variances before and after the planned experiments."""
        explained, measured = self._explained(rows), len(self._residuals)
        means = self._mean + self._residuals @ explained[:measured]
        squares = np.square(explained)
        before = self.kernel.signal - squares[:measured].sum(axis=0)
        return means, before.clip(1e-12), (before - squares[measured:].sum(axis=0)).clip(1e-12)

    def covariances_with(self, others: Floats) -> Callable[[Floats], Floats]:
        theirs = self._explained(others)
        return lambda rows: self._prior(rows, others) - self._explained(rows).T @ theirs

    def plan(self, row: Floats) -> None:
        """What an experiment does to the variances does not depend on its result."""
        explained = self._explained(row)[:, 0]
        pivot = np.sqrt(np.maximum(self.kernel.signal - explained @ explained, 0) + self.noise)
        last = np.append(-explained @ self._whitener, 1) / pivot
        self._whitener = np.vstack([np.pad(self._whitener, ((0, 0), (0, 1))), last])
        self._rows = np.vstack([self._rows, row])

    def _explained(self, rows: Floats) -> Floats:
        return self._whitener @ self._prior(self._rows, rows)

    def _prior(self, ours: Floats, theirs: Floats) -> Floats:
        kernel = self.kernel
        ours, theirs = (warp(rows, kernel.powers) / kernel.lengths for rows in (ours, theirs))
        return kernel.signal * np.concatenate(list(correlations(ours, theirs, SMOOTHNESS)))
