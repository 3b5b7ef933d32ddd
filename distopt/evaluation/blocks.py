"""Predicting a long table in blocks of rows, which bounds the memory and uses every core."""

import contextvars
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np

from distopt import threads
from distopt.arrays import Floats

BLOCK_ROWS = 8192


def in_blocks(predict: Callable[[Floats], Floats], X: Floats, threaded: bool = True) -> Floats:
    """The blocks do not depend on the number of threads, and so neither do the predictions."""
    if len(X) <= BLOCK_ROWS:
        return predict(X)
    blocks = np.array_split(X, -(-len(X) // BLOCK_ROWS))
    count = min(threads.allowed(), joblib.cpu_count()) if threaded else 1
    if count == 1:
        return np.concatenate(list(map(predict, blocks)))
    caller = contextvars.copy_context()  # It holds NumPy's error settings.
    with threads.one_thread(), ThreadPoolExecutor(count) as pool:
        parts = pool.map(lambda block: caller.copy().run(predict, block), blocks)
        return np.concatenate(list(parts))
