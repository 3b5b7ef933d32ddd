"""A small Gaussian process with a Matérn 5/2 kernel and a length scale for each coordinate.

It is written out because a whole trial may cost less than one call to scikit-learn's.
"""

import math
from typing import NamedTuple

import numpy as np

from distopt.arrays import Bools, Floats
from distopt.matern import correlations_and_slopes, correlations_at

SMOOTHNESS = 2.5
MISMATCH = 0.4
"""The squared distance between two different options of an unordered choice."""
PRIOR_LENGTH = 0.3
"""The likeliest length scale, as a share of the box's diagonal."""
PRIOR_NOISE, LEAST_NOISE = 1e-3, 1e-6
WEIGHT_DOUBT, NOISE_DOUBT = 1.4, 0.5
"""The standard deviations of the normal priors on the logarithms."""
DAMPING, LONGEST_STEP = 0.3, 1.5
TINY = 1e-12


class Kernel(NamedTuple):
    unordered: Bools
    """The coordinates on which two points are merely the same or different."""
    weights: Floats
    """1 / length scale², for each coordinate."""
    noise: float
    """As a share of the signal's variance."""
    slack: float = 0.0
    """More noise, this much at the highest value, so that erratic bad trials bend the fit less."""

    @classmethod
    def prior(cls, unordered: Bools, slack: float = 0.0) -> "Kernel":
        weight = 1 / (PRIOR_LENGTH**2 * len(unordered))
        return cls(unordered, np.full(len(unordered), weight), PRIOR_NOISE, slack)

    def stretched(self, factor: float) -> "Kernel":
        """With every length scale `factor` times as long."""
        return self._replace(weights=self.weights / factor**2)

    def embed(self, points: Floats) -> Floats:
        """Lays the points out so that the kernel depends on their Euclidean distances alone."""
        # Measuring from one of the points keeps the digits of a tight cluster.
        columns = [(points - points[0]) * (np.sqrt(self.weights) * ~self.unordered)]
        for at in self.unordered.nonzero()[0]:
            indicators = points[:, at, None] == np.unique(points[:, at])
            columns.append(indicators * np.sqrt(MISMATCH * self.weights[at] / 2))
        return np.hstack(columns)

    def refined(self, points: Floats, values: Floats) -> "Kernel":
        """A damped Newton step towards the most probable weights and noise.

        The likelihood is the restricted one, with the mean and the signal's variance profiled
        out. The average information stands in for its Hessian, and needs no further inverses.
        """
        count, coordinates = points.shape
        gaps = np.square(points.T[:, :, None] - points.T[:, None, :])
        gaps[self.unordered] = MISMATCH * (gaps[self.unordered] > 0)
        flat_gaps = gaps.reshape(coordinates, -1)
        logs, centre = self._logs(), Kernel.prior(self.unordered)._logs()
        precision = np.array([WEIGHT_DOUBT] * coordinates + [NOISE_DOUBT]) ** -2

        settings = np.exp(logs)
        squares = (settings[:-1] @ flat_gaps).reshape(count, count)
        gram, slope = correlations_and_slopes(squares, SMOOTHNESS)
        inverse = self.inverse(gram, values)
        sums = inverse.sum(axis=1)
        inverse -= sums[:, None] * (sums / sums.sum())
        dual = inverse @ values
        misfit = max(float(dual @ values), TINY)
        signal = misfit / (count - 1)

        # With K' the derivative of the Gram matrix by one log setting: K' dual, tr(K⁻¹ K').
        pulls = np.vstack([np.einsum("dij,ij->di", gaps, slope * dual), dual])
        pulls *= settings[:, None]
        traces = np.append(flat_gaps @ (slope * inverse).ravel(), inverse.trace()) * settings
        gains = pulls @ dual
        gradient = (gains / signal - traces) / 2 - precision * (logs - centre)
        information = pulls @ inverse @ pulls.T - gains[:, None] * (gains / misfit)
        hessian = information / (2 * signal) + np.diag(precision + DAMPING)
        logs += np.linalg.solve(hessian, gradient).clip(-LONGEST_STEP, LONGEST_STEP)
        logs[-1] = max(logs[-1], np.log(LEAST_NOISE))
        return self._replace(weights=np.exp(logs[:-1]), noise=np.exp(logs[-1]))

    def inverse(self, gram: Floats, values: Floats) -> Floats:
        heights = (values - values.min()) / (np.ptp(values) or 1)
        return np.linalg.inv(gram + np.diag(self.noise + self.slack * heights**3))

    def _logs(self) -> Floats:
        return np.log(np.append(self.weights, self.noise))


class Posterior:
    """The means and standard deviations at `candidates`, and the means at the known points."""

    def __init__(
        self,
        kernel: Kernel,
        points: Floats,
        values: Floats,
        candidates: Floats,
        level: float | None = None,
    ) -> None:
        """`level` is the mean far from any point; by default, the likeliest."""
        known = len(points)
        places = kernel.embed(np.concatenate([points, candidates]))
        norms = np.einsum("ij,ij->i", places, places)
        squares = places @ (-2 * places[:known].T)
        squares += norms[:, None]
        squares += norms[:known]
        correlations = correlations_at(np.abs(squares, out=squares), SMOOTHNESS)
        gram, cross = correlations[:known], correlations[known:]

        inverse = kernel.inverse(gram, values)
        if level is None:
            # Unlike the plain mean, this one counts a cluster of good trials about once.
            shares = inverse.sum(axis=0)
            level = shares @ values / shares.sum()
        dual = inverse @ (values - level)

        self._signal = max(float(dual @ (values - level)) / known, TINY)
        self._places, self._noise = places[known:], kernel.noise
        self._cross, self._explained = cross, cross @ inverse
        self._assumed = np.empty((0, len(candidates)))
        self._unexplained = 1 - np.einsum("ij,ij->i", self._explained, cross)
        self.means, self.fitted = level + cross @ dual, level + gram @ dual

    @property
    def deviations(self) -> Floats:
        return np.sqrt(self._signal * np.maximum(self._unexplained, TINY))

    def assume_scored(self, index: int) -> None:
        """Shrinks the deviations as a result at that candidate would."""
        offsets = self._places - self._places[index]
        covariances = correlations_at(np.einsum("ij,ij->i", offsets, offsets), SMOOTHNESS)
        covariances -= self._cross @ self._explained[index]
        covariances -= self._assumed[:, index] @ self._assumed
        update = covariances / math.sqrt(max(self._unexplained[index], 0) + self._noise)
        self._assumed = np.concatenate([self._assumed, update[None]])
        self._unexplained -= update**2
