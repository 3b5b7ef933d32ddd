"""The plain models that a winner has to beat."""

from functools import partial

import numpy as np
from scipy.special import softmax

from distopt.arrays import Floats
from distopt.models.family import Fold

RIDGE = 1e-6
"""Keeps a column that is constant within each class, and so decides it, from being ignored."""


def mean(fold: Fold) -> Floats:
    return np.full(len(fold.X_valid), np.average(fold.y, weights=fold.weights))


def least_squares(fold: Fold) -> Floats:
    centre = np.average(fold.X, axis=0, weights=fold.weights)
    level, X = np.average(fold.y, weights=fold.weights), fold.X - centre
    inverse = partial(np.linalg.pinv, rcond=1e-12, hermitian=True)
    if _is_wide(X):
        roots = np.sqrt(fold.weights_or_ones)
        X *= roots[:, None]
        slopes = inverse(X @ X.T) @ (roots * (fold.y - level)) @ X
    else:
        weighted = X.T if fold.weights is None else X.T * fold.weights
        slopes = inverse(weighted @ X) @ (weighted @ (fold.y - level))
    return level + (fold.X_valid - centre) @ slopes


def class_shares(fold: Fold) -> Floats:
    return np.tile(shares_of(fold.y, fold.weights, fold.classes), (len(fold.X_valid), 1))


def linear_discriminant(fold: Fold) -> Floats:
    y = fold.y.astype(np.intp)
    weights = fold.weights_or_ones
    weights = weights / weights.sum()
    shares = np.bincount(y, weights, fold.classes)
    sums = np.array([np.bincount(y, weights * column, fold.classes) for column in fold.X.T])
    means = sums / np.where(shares > 0, shares, 1)
    X = fold.X - means.T[y]
    if _is_wide(X):  # By Woodbury's identity.
        X *= np.sqrt(weights)[:, None]
        slopes = (
            means - X.T @ np.linalg.solve(X @ X.T + RIDGE * np.eye(len(X)), X @ means)
        ) / RIDGE
    else:
        slopes = np.linalg.solve((X.T * weights) @ X + RIDGE * np.eye(len(means)), means)
    with np.errstate(divide="ignore"):
        offsets = np.log(shares) - (slopes * means).sum(axis=0) / 2
    return softmax(fold.X_valid @ slopes + offsets, axis=1)


def _is_wide(X: Floats) -> bool:
    """Then an equation for each row gives the same slopes far sooner than one for each column."""
    return X.shape[1] > 2 * len(X)


def shares_of(y: Floats, weights: Floats | None, classes: int) -> Floats:
    """Each class's share of the weight, counting half a row more so that none is zero."""
    counts = np.bincount(y.astype(np.intp), weights, classes)
    return (len(y) * counts / counts.sum() + 0.5) / (len(y) + classes / 2)
