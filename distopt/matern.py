"""Matérn correlations of smoothness `nu`: 0.5, 1.5, 2.5, or infinity for the Gaussian limit."""

import math

import numpy as np

from distopt.arrays import Floats

FARTHEST = 300.0
"""Beyond this exponent, products of correlations would be denormal numbers, which are slow."""


def correlations_at(squares: Floats, nu: float) -> Floats:
    """`squares` are squared distances, in length scales."""
    return _correlations(squares, nu, *_decay(squares, nu))


def correlations_and_slopes(squares: Floats, nu: float) -> tuple[Floats, Floats]:
    """With their derivatives by `squares`, for a `nu` above 1."""
    exponents, decay = _decay(squares, nu)
    factors = -5 / 6 * (1 + exponents) if nu == 2.5 else -1.5 if nu == 1.5 else -0.5
    return _correlations(squares, nu, exponents, decay), factors * decay


def _decay(squares: Floats, nu: float) -> tuple[Floats, Floats]:
    exponents = squares / 2 if nu == math.inf else np.sqrt(2 * nu * squares)
    np.minimum(exponents, FARTHEST, out=exponents)
    return exponents, np.exp(-exponents)


def _correlations(squares: Floats, nu: float, exponents: Floats, decay: Floats) -> Floats:
    if nu == 2.5:
        return (1 + exponents + squares * (5 / 3)) * decay
    return (1 + exponents) * decay if nu == 1.5 else decay
