"""Cuts each column into at most 255 bins, once for all the candidates of a fold."""

from typing import NamedTuple

import numpy as np

from distopt.arrays import Floats, Ints, capped_counts, random_rows
from distopt.models.columns import count_known, distinct_of, in_groups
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
    groups = [_cut_group(first, values, sample, most) for first, values in in_groups(X)]
    bins = Bins(*map(np.concatenate, zip(*groups, strict=True)))
    nothing_varies = np.zeros(len(X), np.uint8), 1, 0, 0.0, np.zeros(1)
    return bins if len(bins.sizes) else Bins(*(np.array([each]) for each in nothing_varies))


def _cut_group(first: int, values: Floats, sample: Ints, most: int) -> Bins:
    missing, ordered = np.isnan(values), np.sort(values.take(sample, axis=1))
    has_gaps, known = count_known(values) < values.shape[1], count_known(ordered)
    edges, counts = _edges(ordered, most - has_gaps)
    sources = np.repeat(np.arange(len(values)), np.where(has_gaps, 2 * (known > 0), counts > 0))
    edges, counts = edges[sources], (counts + has_gaps)[sources]
    fills = ordered[sources, known[sources] // 2]
    low, high = np.flatnonzero(has_gaps[sources]).reshape(-1, 2).T
    edges[low] = np.roll(edges[low], 1, axis=1)
    edges[low, 0], edges[high, counts[high] - 1] = -_LARGEST, _LARGEST
    fills[low], fills[high] = -np.inf, np.inf

    filled = np.where(missing[sources], fills[:, None], values[sources])
    codes = np.empty(filled.shape, np.uint8)
    for at, count in enumerate(counts.tolist()):
        codes[at] = edges[at, :count].searchsorted(filled[at])
    return Bins(codes, counts + 1, first + sources, fills, edges)


def _edges(ordered: Floats, most: Ints) -> tuple[Floats, Ints]:
    """For up to `most` bins in each column: the edges, followed by zeros, and their number."""
    distinct = distinct_of(ordered)
    counts, least = count_known(distinct), distinct[:, :MOST_BINS]
    edges = np.zeros(least.shape)
    edges[:, :-1] = np.nan_to_num(_between(least))
    for at in np.flatnonzero(counts > most):
        own = distinct[at, : counts[at]]
        repeats = np.diff(ordered[at].searchsorted(own, "right"), prepend=0)
        chosen = _chosen_edges(own, repeats, most[at])
        edges[at], counts[at] = 0.0, len(chosen) + 1
        edges[at, : len(chosen)] = chosen
    return edges, counts - 1


def _between(distinct: Floats) -> Floats:
    return distinct[..., :-1] / 2 + distinct[..., 1:] / 2


def _chosen_edges(distinct: Floats, repeats: Ints, most: int) -> Floats:
    between, capped = _between(distinct), capped_counts(repeats, most)
    along = (between / 2 - distinct[0] / 2) / (distinct[-1] / 2 - distinct[0] / 2)
    places = (1 - BY_RANGE) * capped.cumsum()[:-1] / capped.sum() + BY_RANGE * along
    return between[np.diff(np.floor(places.round(9) * (most - 0.5)), prepend=0) > 0]
