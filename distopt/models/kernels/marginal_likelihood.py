"""A Gaussian process's kernel, fitted by maximising the marginal likelihood.

The gradient is equation 5.9 of Rasmussen and Williams (2006). scikit-learn builds a matrix for
each length scale to get it; here one matrix product gives all of them, and the warps' too.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize
from scipy.special import exprel

from distopt.arrays import Floats, random_rows
from distopt.matern import correlations_and_slopes
from distopt.models.base.terms import is_indicator

MOST_ROWS = 400
MOST_STEPS = 25
LENGTH_SPREAD = 1.3
POWER_SPREAD = 0.5
"""The priors' standard deviations, for a log length scale and for a warp's power."""
POWER_PER_SKEW = 0.5
NUDGE = 1e-5
"""The step in a power that stands in for the warp's derivative."""


@dataclass(frozen=True)
class Covariance:
    """signal * Matern(lengths) of warped columns, and this much noise on a row of weight 1."""

    powers: Floats
    lengths: Floats
    signal: float
    noise: float

    @classmethod
    def at(cls, point: Floats) -> "Covariance":
        """`point` is the powers, then the logarithms of the rest."""
        powers, log_lengths = point[:-2].reshape(2, -1)
        return cls(powers, np.exp(log_lengths), *np.exp(point[-2:]).tolist())


@dataclass(frozen=True)
class LogPosterior:
    """Of a covariance, given standardised rows and an independent normal prior on each entry."""

    X: Floats
    y: Floats
    weights: Floats
    nu: float
    usual: Floats
    spreads: Floats

    def loss(self, point: Floats) -> tuple[float, Floats]:
        """The negative log density for each row, less a constant, and its gradient."""
        X, y, covariance = self.X, self.y, Covariance.at(point)
        scaled = warp(X, covariance.powers) / covariance.lengths
        norms = np.square(scaled).sum(axis=1)
        squares = np.maximum(norms[:, None] + norms - 2 * scaled @ scaled.T, 0)
        correlation, slope = correlations_and_slopes(squares, self.nu)
        matrix = covariance.signal * correlation
        matrix[np.diag_indices(len(y))] += covariance.noise / self.weights

        factor, failed = lapack.dpotrf(matrix.T, lower=True, overwrite_a=True)
        if failed:
            return np.inf, np.zeros_like(point)
        lower = lapack.dpotri(factor, lower=True)[0]
        inverse = lower + lower.T
        inverse[np.diag_indices(len(y))] /= 2
        dual = inverse @ y
        by_matrix = (inverse - np.outer(dual, dual)) / 2

        pull = by_matrix * slope
        by_scaled = 4 * covariance.signal * (pull.sum(axis=1)[:, None] * scaled - pull @ scaled)
        bend = (warp(X, covariance.powers + NUDGE) / covariance.lengths - scaled) / NUDGE
        gradient = np.r_[
            (by_scaled * bend).sum(axis=0),
            -(by_scaled * scaled).sum(axis=0),
            covariance.signal * np.vdot(by_matrix, correlation),
            covariance.noise * (by_matrix.diagonal() / self.weights).sum(),
        ]
        offsets = (point - self.usual) / self.spreads
        value = y @ dual / 2 + np.log(factor.diagonal()).sum() + offsets @ offsets / 2
        return value / len(y), (gradient + offsets / self.spreads) / len(y)


def fit_covariance(X: Floats, y: Floats, weights: Floats | None, nu: float) -> Covariance:
    """For standardised X and y. A long table is judged by a sample of its rows."""
    rows = random_rows(len(y), MOST_ROWS)
    weights = np.ones(len(y)) if weights is None else weights
    columns = X.shape[1]
    # A warp starts out against its column's skew; a power of 1 is no warp.
    skews = np.where(is_indicator(X), 0.0, np.mean(X**3, axis=0))
    powers = np.clip(1 - POWER_PER_SKEW * skews, 0, 2)
    usual = np.r_[powers, np.log([1.5 * columns**0.5] * columns + [1.0, 0.1])]
    spreads = np.array([POWER_SPREAD] * columns + [LENGTH_SPREAD] * columns + [np.inf] * 2)
    bounds = np.log([(1e-2, 1e3)] * columns + [(1e-3, 1e3), (1e-6, 2.0)])
    found = minimize(
        LogPosterior(X[rows], y[rows], weights[rows], nu, usual, spreads).loss,
        usual,
        jac=True,
        method="L-BFGS-B",
        bounds=[(-3, 5)] * columns + bounds.tolist(),
        options={"maxfun": MOST_STEPS, "ftol": 1e-4},
    )
    return Covariance.at(found.x)


def warp(X: Floats, powers: Floats) -> Floats:
    """Yeo and Johnson's (2000) transformation of each column."""
    logs = np.log1p(np.abs(X))
    return np.sign(X) * logs * exprel(np.where(X < 0, 2 - powers, powers) * logs)
