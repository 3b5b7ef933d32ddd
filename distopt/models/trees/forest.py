"""Trees that are each grown on a resample of the rows, and averaged."""

import numpy as np

from distopt.arrays import Floats, Ints
from distopt.models.family import Fold
from distopt.models.kernels.simd import inlined, item, kernel, put
from distopt.models.kernels.single import draw
from distopt.models.plain.trees import Forest
from distopt.models.trees.bins import Bins
from distopt.models.trees.growing import LEAVES, START, STOP, Grower, Growth, grow
from distopt.models.trees.nodes import NodeArrays


def grow_forest(
    fold: Fold, bins: Bins, growth: Growth, trees: int, draws: int, seed: int
) -> Forest:
    """A row's weight sets its chance of being drawn. With no `draws`, it is the row's count."""
    grower = Grower.of(bins, growth, seed)
    nodes = grower.room_for(NodeArrays.empty(fold.classes or 1), trees)
    y, codes = fold.y.astype(np.float64), np.empty(fold.classes)
    weights = np.empty(0) if fold.weights is None else fold.weights.astype(np.float64).cumsum()
    _grow_trees(bins, growth, grower, nodes, y, weights, codes, trees, draws)
    return Forest(*grower.grown(nodes), fold.classes)


@kernel
def _grow_trees(
    bins: Bins,
    growth: Growth,
    grower: Grower,
    nodes: NodeArrays,
    y: Floats,
    running_weights: Floats,
    codes: Floats,
    trees: int,
    draws: int,
) -> None:
    """Each tree gives the classes random `codes`, and splits as for a number (Joly and others,
    2014). So many classes cost no more than two."""
    times = grower.hessians
    for _ in range(trees):
        _draw_rows(times, running_weights, draws, grower.random)
        for each in range(len(codes)):
            other = draw(grower.random, each + 1)
            codes[each] = codes[other]
            codes[other] = each - (len(codes) - 1) / 2
        for row in range(len(y)):
            target = codes[np.int64(y[row])] if len(codes) else y[row]
            put(grower.gradients, (row,), item(times, (row,)) * target)
        first = grower.counts[LEAVES]
        for leaf in range(grow(bins, growth, grower, nodes)[0]):
            values, weight = nodes.values[first + leaf], 0.0
            values[:] = 0
            for row in grower.rows[grower.leaves[leaf, START] : grower.leaves[leaf, STOP]]:
                weight += times[row]
                if len(codes):
                    values[np.int64(y[row])] += times[row]
                else:
                    values[0] += times[row] * y[row]
            for each in range(len(values)):
                values[each] /= weight


@inlined
def _draw_rows(times: Floats, running_weights: Floats, draws: int, random: Ints) -> None:
    times[:] = 0 if draws else 1
    if not len(running_weights):
        for _ in range(draws):
            times[draw(random, len(times))] += 1
        return
    for _ in range(draws):
        reached = (draw(random, 2**32) + 0.5) / 2**32 * running_weights[-1]
        times[np.searchsorted(running_weights, reached)] += 1
    for row in range(0 if draws else len(times)):
        times[row] = running_weights[row] - (running_weights[row - 1] if row else 0)
