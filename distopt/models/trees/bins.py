"""Cuts each column into at most 255 bins, once for all the candidates of a fold."""

from typing import NamedTuple

import numpy as np

from distopt.arrays import Floats, Ints, capped_counts, random_rows
from distopt.models.family import Fold

MOST_BINS = 255
SAMPLED_ROWS = 100_000
BY_RANGE = 0.15
"""The share of the bins that is spread over the range, since quantiles are coarse in the tails."""
_LARGEST = np.finfo(np.float64).max


class Bins(NamedTuple):
    """A column with missing values is binned twice: with them as its lowest, and its highest."""

    codes: Ints
    """Columns by rows."""
    sizes: Ints
    sources: Ints
    fills: Floats
    """What a missing value counts as."""
    edges: Floats
    """A value is in the first bin whose edge it does not exceed."""


def bins_of(fold: Fold, most: int) -> Bins:
    return fold.cache.get(("bins", most), lambda: _cut(fold.X, most))


def _cut(X: Floats, most: int) -> Bins:
    sample = random_rows(len(X), SAMPLED_ROWS)
    columns = []
    for source, values in enumerate(np.ascontiguousarray(X.T)):
        missing, ordered = np.isnan(values), np.sort(values[sample])
        known = ordered[: np.searchsorted(ordered, np.nan)]
        edges = _edges(known, most - missing.any())
        ways = [(known[len(known) // 2], edges)] if len(known) else []
        if ways and missing.any():
            ways = [(-np.inf, np.r_[-_LARGEST, edges]), (np.inf, np.r_[edges, _LARGEST])]
        for fill, own in ways:
            if len(own):
                codes = own.searchsorted(np.where(missing, fill, values)).astype(np.uint8)
                padded = np.r_[own, np.zeros(MOST_BINS - len(own))]
                columns.append((codes, len(own) + 1, source, fill, padded))
    nothing_varies = [(np.zeros(len(X), np.uint8), 1, 0, 0.0, np.zeros(MOST_BINS))]
    return Bins(*map(np.array, zip(*columns or nothing_varies, strict=True)))


def _edges(ordered: Floats, most: int) -> Floats:
    starts = np.flatnonzero(np.r_[True, ordered[1:] != ordered[:-1]][: len(ordered)])
    distinct, counts = ordered[starts], np.diff(starts, append=len(ordered))
    between = distinct[:-1] / 2 + distinct[1:] / 2
    if len(distinct) <= most:
        return between
    capped = capped_counts(counts, most)
    along = (between / 2 - distinct[0] / 2) / (distinct[-1] / 2 - distinct[0] / 2)
    places = (1 - BY_RANGE) * capped.cumsum()[:-1] / capped.sum() + BY_RANGE * along
    return between[np.diff(np.floor(places.round(9) * (most - 0.5)), prepend=0) > 0]
