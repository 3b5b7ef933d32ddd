"""What a network sees of each column: its value with the tails drawn in, and smooth steps."""

from dataclasses import dataclass

import numpy as np

from distopt.arrays import Floats, capped_counts, random_rows
from distopt.models.base.terms import is_indicator
from distopt.models.columns import medians_of
from distopt.models.family import Fold
from distopt.models.kernels.single import f32
from distopt.models.plain.layers import Embedding

SAMPLED_ROWS = 20_000
LINEAR_REACH = 4.0
"""In median deviations from the median. Further out, a value grows as its logarithm does."""
MOST_STEPS = 512
"""For all the columns together."""
STEP_HEIGHT = 0.5


@dataclass(frozen=True)
class Inputs:
    embedding: Embedding
    centres: Floats
    scales: Floats

    @classmethod
    def of(cls, fold: Fold, steps: int) -> "Inputs":
        X = fold.X[random_rows(len(fold.X), SAMPLED_ROWS)]
        embedding = _embedding(X, steps)
        embedded, columns = embedding(X), X.shape[1]
        scales = np.full(embedded.shape[1], 1 / STEP_HEIGHT)
        # A rare indicator, standardised, would swamp the rest.
        spreads = np.where(is_indicator(X), embedding.slopes, embedded[:, :columns].std(axis=0))
        scales[:columns] = np.where(spreads > 0, spreads, 1.0)
        return cls(embedding, embedded.mean(axis=0), scales)

    def matrix(self, X: Floats) -> Floats:
        """Standardised, and with a last column of ones."""
        matrix = np.ones((len(X), len(self.scales) + 1), f32)
        for start in range(0, len(X), 1024):
            rows = slice(start, start + 1024)
            matrix[rows, :-1] = (self.embedding(X[rows]) - self.centres) / self.scales
        return matrix


def _embedding(X: Floats, steps: int) -> Embedding:
    """Steps at quantiles let a network follow a column as sharply as a tree does (Gorishniy,
    Rubachev and Babenko, 2022)."""
    centres, numbers = np.median(X, axis=0), np.flatnonzero(~is_indicator(X))
    slopes = np.full(len(centres), 1 / LINEAR_REACH)
    steps = min(steps, MOST_STEPS // max(1, len(numbers)))
    columns, middles, steepness = [np.empty(0, int)], [np.empty(0)], [np.empty(0)]
    deviations = np.abs(X.T[numbers] - centres[numbers, None])
    usual = medians_of(np.where(deviations > 0, deviations, np.nan))
    slopes[numbers] /= np.where(np.isnan(usual), 1.0, usual)
    for at in numbers if steps > 1 else ():
        if len(edges := _edges(X[:, at], steps)) > 2:
            columns.append(np.full(len(edges) - 1, at))
            middles.append((edges[1:] + edges[:-1]) / 2)
            steepness.append(2 / np.diff(edges))
    return Embedding(centres, slopes, *map(np.concatenate, (columns, middles, steepness)))


def _edges(values: Floats, steps: int) -> Floats:
    """Quantiles, for which even the commonest value counts as one step's rows."""
    distinct, counts = np.unique(values, return_counts=True)
    capped = capped_counts(counts, steps)
    reached = (capped.cumsum() / capped.sum()).round(9)
    return np.unique(distinct[reached.searchsorted(np.linspace(0, 1, steps + 1))])
