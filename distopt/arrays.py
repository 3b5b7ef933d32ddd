"""Names for the array types that the modules exchange."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]


def rows_of(values: Floats | None, rows: Ints) -> Floats | None:
    """Some rows of a column that may be absent, such as the weights."""
    return None if values is None else values[rows]


def random_rows(rows: int, most: int) -> Ints:
    """Up to `most` of the rows in a random order, the same each time."""
    return np.random.RandomState(0).permutation(rows)[:most]


def spans_decades(values: Floats) -> bool:
    """Whether a linear scale would squeeze most of them into a corner."""
    low, middle, high = np.quantile(values, [0, 0.5, 1])
    return bool(low > 0 and high > 100 * low and high > 15 * middle)


def capped_counts(counts: Ints, parts: int) -> Floats:
    """For cutting values into `parts` by their counts: however common one is, it takes one part."""
    capped: Any = counts
    for _ in range(3):
        capped = np.minimum(capped, capped.sum() / parts)
    return capped
