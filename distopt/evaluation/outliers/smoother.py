"""A kernel regression with leave-one-out errors in closed form, which outliers barely move.

With P the inverse of the kernel matrix, row i's error is (P y)_i / P_ii and has the variance
1 / P_ii (Rasmussen and Williams, 2006, eq. 5.12). Taking a row out is a rank-one change of P.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from distopt.arrays import Floats, Ints

WIDTHS = (0.5, 4.0, 32.0)
"""Squared, as a multiple of the mean squared distance from the centre."""
NOISES = 10.0 ** np.arange(-7, 2)
LEVEL = 10.0
"""The prior variance of the intercept."""
ROWS_AT_ONCE = 500


class Misses(NamedTuple):
    expected: Floats
    """Each row's prediction, made without it and without the rows that missed by more."""
    errors: Floats
    """Their sizes in the targets' mean deviations; shrunk for remote rows, which are guessed."""


class _Solution(NamedTuple):
    width: float
    noise: float
    inverse: Floats


class Smoother:
    """Is fitted to the rows in `core`, and predicts all. `inputs` gives any rows' matrix."""

    def __init__(self, inputs: Callable[[Ints], Floats], core: Ints) -> None:
        self._inputs, self._core, self._X = inputs, core, inputs(core)
        self._size = float(self._X.var(axis=0).sum()) or 1.0
        self._spectra = {width: np.linalg.eigh(self._kernel(self._X, width)) for width in WIDTHS}

    def misses(self, y: Floats, most: int) -> Misses:
        """Takes the worst row out, `most` times, so that it does not spoil its neighbours."""
        core, centre = self._core, float(np.median(y))
        unit = float(np.abs(y - centre).mean()) or 1.0
        y = (y - centre) / unit
        own = y[core]
        # Outliers would be taken for noise, so the fit is chosen again once they are mended.
        first, _, _, out = _peeled(self._chosen(own, np.empty(0, int)).inverse, own, most)
        mended = own.copy()
        mended[out] -= first[out]
        fit = self._chosen(mended, out)
        residuals, variances = np.empty(len(y)), np.zeros(len(y))
        residuals[core], variances[core], inverse, _ = _peeled(fit.inverse, own, most)

        others, factors = np.delete(np.arange(len(y)), core), inverse @ own
        for start in range(0, len(others), ROWS_AT_ONCE):
            rows = others[start : start + ROWS_AT_ONCE]
            residuals[rows] = y[rows] - self._kernel(self._inputs(rows), fit.width) @ factors
        # A variance costs far more than a prediction, and only the largest errors matter.
        worst = others[np.argsort(-np.abs(residuals[others]), kind="stable")[:ROWS_AT_ONCE]]
        near = self._kernel(X := self._inputs(worst), fit.width)
        prior = LEVEL + 1 + (X**2).sum(axis=1) / self._size
        variances[worst] = fit.noise + prior - ((near @ inverse) * near).sum(axis=1)
        remoteness = np.sqrt((variances / np.quantile(variances[core], 0.75)).clip(1))
        return Misses(centre + unit * (y - residuals), np.abs(residuals) / remoteness)

    def _chosen(self, y: Floats, ignored: Ints) -> _Solution:
        """The width and noise with the least mean leave-one-out error."""
        losses = []
        for values, vectors in self._spectra.values():
            shrunk = 1 / (values.clip(0)[:, None] + NOISES)
            residuals = vectors @ (shrunk * (y @ vectors)[:, None]) / (vectors**2 @ shrunk)
            losses.append(np.abs(np.delete(residuals, ignored, axis=0)).mean(axis=0))
        width, noise = divmod(int(np.argmin(losses)), len(NOISES))
        values, vectors = self._spectra[WIDTHS[width]]
        inverse = vectors / (values.clip(0) + NOISES[noise]) @ vectors.T
        return _Solution(WIDTHS[width], NOISES[noise], inverse)

    def _kernel(self, X: Floats, width: float) -> Floats:
        """An intercept, a plane and a rational quadratic, between `X` and the core."""
        products = X @ (self._X.T / self._size)
        squares = [(each**2).sum(axis=1) / self._size for each in (X, self._X)]
        # In place, since on a large table this is most of the work.
        kernel = np.add.outer(squares[0], squares[1] + width)
        kernel -= products
        kernel -= products
        np.divide(width, kernel, out=kernel)
        kernel += products
        kernel += LEVEL
        return kernel


def _peeled(inverse: Floats, y: Floats, most: int) -> tuple[Floats, Floats, Floats, Ints]:
    """The residuals, their variances, the inverse without the `most` worst rows, and those."""
    inverse, left = inverse.copy(), np.arange(len(y))
    residuals, variances = np.empty(len(y)), np.empty(len(y))
    for step in range(most + 1):
        variances[left] = 1 / inverse.diagonal()[left]
        residuals[left] = (inverse @ y)[left] * variances[left]
        if step < most:
            worst = left[(residuals**2 / variances)[left].argmax()]
            inverse -= np.outer(inverse[worst], inverse[worst] / inverse[worst, worst])
            left = left[left != worst]
    return residuals, variances, inverse, np.delete(np.arange(len(y)), left)
