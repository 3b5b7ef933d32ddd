"""Order statistics of many columns at once. A loop over a wide table's would take most of a run.

All but `in_groups` take a row for each column, in which NaN stands for no value.
"""

from collections.abc import Iterator

import numpy as np

from distopt.arrays import Floats, Ints

GROUP_CELLS = 2**18


def in_groups(X: Floats) -> Iterator[tuple[int, Floats]]:
    """The place of the first and a few columns at a time, so that a long table is not copied."""
    size = max(1, GROUP_CELLS // len(X))
    for first in range(0, X.shape[1], size):
        yield first, np.ascontiguousarray(X[:, first : first + size].T)


def count_known(values: Floats) -> Ints:
    return np.count_nonzero(~np.isnan(values), axis=1)


def distinct_of(ordered: Floats) -> Floats:
    """Of sorted values, each once and in order, followed by NaN."""
    distinct = ordered.copy()
    distinct[:, 1:][ordered[:, 1:] == ordered[:, :-1]] = np.nan
    distinct.sort()
    return distinct


def medians_of(values: Floats) -> Floats:
    """NaN for a column without values. `np.nanmedian` is far slower, and warns of those."""
    ordered, counts, each = np.sort(values), count_known(values), np.arange(len(values))
    low, high = ordered[each, (counts - 1) // 2], ordered[each, counts // 2]
    return np.where(low == high, low, low / 2 + high / 2)
