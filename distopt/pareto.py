"""Which of several vectors of losses no other improves on."""

import numpy as np

from distopt.arrays import Bools, Floats


def non_dominated(losses: Floats) -> Bools:
    """Of rows of losses, those that no other row matches everywhere and beats somewhere."""
    front = np.zeros(len(losses), bool)
    # Whatever dominates a row comes before it in this order.
    left = np.lexsort(losses.T)
    while len(left):
        first, rows = losses[left[0]], losses[left]
        front[left[(rows == first).all(axis=1)]] = True
        left = left[(rows < first).any(axis=1)]
    return front
