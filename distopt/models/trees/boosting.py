"""Rounds of gradient boosting (Friedman, 2001), with a Newton step in each leaf."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from distopt.arrays import Floats
from distopt.models.base.grid import Grid
from distopt.models.family import Fold
from distopt.models.kernels.simd import inlined, item, kernel, put, subroutine
from distopt.models.kernels.single import (
    IDENTITY,
    LINKS,
    LOG,
    baselines_of,
    draw,
    f32,
    targets_of,
    undo_link,
    uniform,
)
from distopt.models.plain import predictors
from distopt.models.plain.trees import Boosted
from distopt.models.trees import growing
from distopt.models.trees.bins import Bins, bins_of
from distopt.models.trees.growing import LEAVES, TOTAL, TREES, WORK, Grower, Growth, grow
from distopt.models.trees.histograms import gradient_of, hessian_of, size_of
from distopt.models.trees.nodes import NodeArrays, add_leaves, in_blocks

LONGEST_STEP = 5.0
"""Under a link, where a leaf's Hessian can vanish."""
LEAST_HESSIAN = f32(1e-6)


class _Descent(NamedTuple):
    targets: Floats
    weights: Floats
    scores: Floats
    means: Floats
    link: int
    rate: float
    row_share: float


class Booster:
    """A fit that goes on round by round, and follows its predictions for the fold's other rows."""

    def __init__(
        self,
        fold: Fold,
        bins: Bins,
        growth: Growth,
        link: str,
        rate: float,
        share: float,
        seed: int,
    ) -> None:
        targets, weights = targets_of(fold), fold.weights_or_ones.astype(f32)
        self._bins, self._growth, self._link = bins, growth, link
        self._baselines = baselines_of(targets, weights, link)
        scores = np.repeat(self._baselines[:, None], len(fold.y), axis=1).astype(f32)
        means = np.empty((len(scores) + 1, len(fold.y)), f32)
        self._descent = _Descent(targets, weights, scores, means, LINKS.index(link), rate, share)
        self._grower, self._nodes = Grower.of(bins, growth, seed), NodeArrays.empty(1)
        self._blocks = fold.cache.get(
            ("blocks", len(fold.X_valid)), lambda: in_blocks(fold.X_valid)
        )
        self._sums = np.tile(self._baselines, (len(fold.X_valid), 1))

    @property
    def work(self) -> float:
        return float(self._grower.counts[WORK]) * (1 + len(self._sums) / len(self._grower.rows) / 3)

    @property
    def gains(self) -> Floats:
        """By how much the splits on each of the bins' columns lowered the loss."""
        return self._grower.column_gains

    def advance(self, rounds: int) -> None:
        grower, first = self._grower, self._grower.counts[TREES]
        nodes = self._nodes = grower.room_for(self._nodes, rounds * len(self._baselines))
        _boost(self._bins, self._growth, grower, nodes, self._descent, rounds)
        added = nodes._replace(roots=nodes.roots[first : grower.counts[TREES]])
        add_leaves(added, self._blocks, self._sums)

    def predictions(self) -> Floats:
        return predictors.undo_link(self._sums.copy(), self._link)

    def part(self) -> Boosted:
        return Boosted(*self._grower.grown(self._nodes), self._baselines, self._link)


def column_gains(fold: Fold) -> Floats:
    """What a quick fit gains from each column, whatever the units."""
    y = fold.y if fold.classes else Grid.of(fold.y).snap(fold.y)
    weights = None if fold.weights is None else fold.weights / fold.weights.mean()
    fold = replace(fold, X=Grid.of_raw_inputs(fold.X).snap(fold.X), y=y, weights=weights)
    bins, link = bins_of(fold, 63), "logit" if fold.classes else "identity"
    growth = Growth(growing.BEST, 16, 5, 1.0, math.ceil(len(bins.sizes) / 3), 1.0)
    booster = Booster(fold, bins, growth, link, 0.15, 0.5, 0)
    booster.advance(max(10, 80 // max(1, fold.classes - 1)))
    return np.bincount(bins.sources, booster.gains, fold.X.shape[1]).astype(float)


@kernel
def _boost(
    bins: Bins, growth: Growth, grower: Grower, nodes: NodeArrays, descent: _Descent, rounds: int
) -> None:
    longest = np.inf if descent.link == IDENTITY else LONGEST_STEP
    for _ in range(rounds):
        undo_link(descent.scores, descent.link, descent.means)
        for each in range(len(descent.scores)):
            given = descent.means[each], descent.targets[each], descent.weights, descent.link
            _differentiate(*given, grower.gradients, grower.hessians)
            if descent.row_share < 1:
                seed = draw(grower.random, 2**32)
                _sample(grower.gradients, grower.hessians, descent.row_share, seed)
            first = grower.counts[LEAVES]
            count, gradient_unit, hessian_unit = grow(bins, growth, grower, nodes)
            for leaf in range(count):
                own = grower.leaves[leaf]
                curvature = hessian_of(own[TOTAL]) * hessian_unit + growth.penalty + 1e-30
                step = -gradient_of(own[TOTAL]) * gradient_unit / curvature
                value = f32(descent.rate * min(max(step, -longest), longest))
                nodes.values[first + leaf, 0] = value
                for start in (growing.START, growing.OTHERS_START):
                    _raise(descent.scores[each], grower.rows[own[start] : own[start + 1]], value)


@inlined
def _raise(scores: Floats, rows: Floats, value: float) -> None:
    for at in range(len(rows)):
        row = (item(rows, (at,)),)
        put(scores, row, item(scores, row) + value)


@subroutine
def _differentiate(
    means: Floats, targets: Floats, weights: Floats, link: int, gradients: Floats, hessians: Floats
) -> None:
    for row in range(len(means)):
        mean, weight = item(means, (row,)), item(weights, (row,))
        variance = f32(1) if link == IDENTITY else mean if link == LOG else mean * (f32(1) - mean)
        put(gradients, (row,), weight * (mean - item(targets, (row,))))
        put(hessians, (row,), weight * max(variance, LEAST_HESSIAN))


@subroutine
def _sample(gradients: Floats, hessians: Floats, share: float, seed: int) -> None:
    """Keeps each row with a chance that grows with its derivatives, and weighs it up to match.

    So most of the rows that are already fitted well cost nothing (Ibragimov and Gusev, 2019).
    """
    half = share * len(gradients) / 2
    by_gradient, by_hessian = f32(half / size_of(gradients)), f32(half / size_of(hessians))
    for row in range(len(gradients)):
        gradient, hessian = item(gradients, (row,)), item(hessians, (row,))
        chance = min(abs(gradient) * by_gradient + hessian * by_hessian, f32(1))
        factor = f32(1) / chance if uniform(seed, row) < chance else f32(0)
        put(gradients, (row,), gradient * factor)
        put(hessians, (row,), hessian * factor)
