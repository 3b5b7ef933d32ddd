"""Repeatable samples, which bound the report's work on a long table."""

import numpy as np

from distopt.arrays import Ints


def sample(count: int, most: int) -> Ints:
    """Up to `most` of the positions below `count`, in order."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, most, replace=False))
