"""Grows one tree from the rows' gradients and Hessians."""

from typing import NamedTuple

import numpy as np

from distopt.arrays import Floats, Ints
from distopt.models.kernels.simd import inlined, item, put, subroutine
from distopt.models.kernels.single import draw, f32
from distopt.models.trees.bins import Bins
from distopt.models.trees.histograms import (
    add_gains,
    fill,
    gain,
    hessian_of,
    pack,
    place_of_share,
    take_best,
)
from distopt.models.trees.nodes import NodeArrays, partition

SPLITTERS = ("best", "random", "symmetric")
"""The best split of the best leaf; the same from one random threshold for each column (Geurts
and others, 2006); or one split for all the leaves of a level (Prokhorenkova and others, 2018)."""
BEST, RANDOM, SYMMETRIC = range(len(SPLITTERS))
HISTOGRAM_BYTES = 2**28
"""For all the leaves of a tree, which so has fewer on a very wide table."""

START, STOP, OTHERS_START, OTHERS_STOP, NODE, TOTAL, PLACE = range(7)
"""A leaf's spans of rows that were and were not drawn, its node, its sum and its best split."""
TREES, NODES, LEAVES, WORK = range(4)


class Growth(NamedTuple):
    splitter: int
    most_leaves: int
    least_rows: int
    penalty: float
    tree_columns: int
    """How many each tree draws,"""
    split_share: float
    """and the share of those that each split may use."""


class Grower(NamedTuple):
    """All that the kernels work in, since they allocate nothing."""

    gradients: Floats
    hessians: Floats
    packed: Ints
    rows: Ints
    spare: Ints
    columns: Ints
    starts: Ints
    histograms: Ints
    gains: Floats
    leaves: Ints
    leaf_gains: Floats
    column_gains: Floats
    random: Ints
    counts: Ints

    @classmethod
    def of(cls, bins: Bins, growth: Growth, seed: int) -> "Grower":
        columns, rows = bins.codes.shape
        places = int(np.sort(bins.sizes)[-growth.tree_columns :].sum())
        leaves = max(2, min(growth.most_leaves, rows, HISTOGRAM_BYTES // (8 * places)))
        return cls(
            np.empty(rows, f32),
            np.empty(rows, f32),
            np.empty(rows, np.int64),
            np.empty(rows, np.uint32),
            np.empty(rows, np.uint32),
            np.arange(columns),
            np.zeros(growth.tree_columns + 1, np.int64),
            np.empty((leaves, places), np.int64),
            np.zeros(places, f32),
            np.empty((leaves, 7), np.int64),
            np.empty(leaves, f32),
            np.zeros(columns),
            np.random.SeedSequence(seed).generate_state(1, np.uint64),
            np.zeros(4, np.int64),
        )

    def room_for(self, nodes: NodeArrays, trees: int) -> NodeArrays:
        needed = trees * np.array([1, 2 * len(self.leaves), len(self.leaves)])
        return nodes.with_room(*self.counts[:WORK] + needed)

    def grown(self, nodes: NodeArrays) -> NodeArrays:
        return nodes.trimmed(*self.counts[:WORK])


@subroutine
def grow(bins: Bins, growth: Growth, grower: Grower, nodes: NodeArrays) -> tuple[int, float, float]:
    """Adds a tree to `nodes`, but for its values, which are to follow those of the last tree.

    Rows with a Hessian of zero are only taken to their leaves. Returns how many of `grower.leaves`
    there are, and the units of their sums.
    """
    gradient_unit, hessian_unit = pack(grower.gradients, grower.hessians, grower.packed)
    penalty, leaves, room = f32(growth.penalty / hessian_unit), grower.leaves, len(grower.leaves)
    _plant(bins, growth, grower, nodes)
    symmetric, count, deepest = growth.splitter == SYMMETRIC, 1, 1
    fresh, other = 0, -1
    while count < room and deepest < room:
        if symmetric:
            place = _level_split(growth, grower, count, penalty)
            first, last, deepest = 0, count, 2 * deepest
        else:
            for leaf in (fresh, other):
                if leaf >= 0:
                    _leaf_split(growth, grower, leaf, penalty)
            first = _most_promising(grower.leaf_gains, count)
            place = leaves[first, PLACE] if grower.leaf_gains[first] > 0 else -1
            last, fresh, other = first + 1, first, count
        if place < 0:
            break
        for leaf in range(first, last):
            left, least = grower.histograms[leaf, place], _least_hessian(growth, leaves, leaf)
            gained = gain(left, leaves[leaf, TOTAL], least, penalty)
            if count < room and (gained > 0 or not symmetric):
                column = _split(bins, grower, nodes, leaf, count, place)
                grower.column_gains[column] += gained * gradient_unit**2 / hessian_unit
                count += 1
                if count < room and deepest < room:
                    _fill_children(bins, growth, grower, leaf, count - 1)
    for leaf in range(count):
        node = leaves[leaf, NODE]
        nodes.columns[node], nodes.thresholds[node], nodes.missing_left[node] = -1, 0.0, False
        nodes.children[node, 0] = nodes.children[node, 1] = grower.counts[LEAVES] + leaf
    grower.counts[LEAVES] += count
    return count, gradient_unit, hessian_unit


@inlined
def _plant(bins: Bins, growth: Growth, grower: Grower, nodes: NodeArrays) -> None:
    """Draws the tree's columns, and makes its root the first leaf."""
    columns, starts, rows, counts = grower.columns, grower.starts, grower.rows, grower.counts
    for at in range(growth.tree_columns):
        other = at + draw(grower.random, len(columns) - at)
        columns[at], columns[other] = columns[other], columns[at]
        starts[at + 1] = starts[at] + bins.sizes[columns[at]]
    total = 0
    for row in range(len(rows)):
        put(rows, (row,), row)
        total += item(grower.packed, (row,))
    drawn = len(rows) - partition(grower.hessians, f32(0), True, rows, grower.spare, 0, len(rows))
    others = len(rows) - drawn
    _set_leaf(grower.leaves, 0, others, len(rows), 0, others, counts[NODES], total)
    nodes.roots[counts[TREES]] = counts[NODES]
    counts[TREES] += 1
    counts[NODES] += 1
    counts[WORK] += 5 * len(rows)
    _fill_leaf(bins, grower, 0)


@inlined
def _set_leaf(
    leaves: Ints, leaf: int, start: int, stop: int, first: int, last: int, node: int, total: int
) -> None:
    leaves[leaf, START], leaves[leaf, STOP] = start, stop
    leaves[leaf, OTHERS_START], leaves[leaf, OTHERS_STOP] = first, last
    leaves[leaf, NODE], leaves[leaf, TOTAL] = node, total


@inlined
def _fill_leaf(bins: Bins, grower: Grower, leaf: int) -> None:
    columns = grower.columns[: len(grower.starts) - 1]
    histogram = grower.histograms[leaf, : grower.starts[-1]]
    rows = grower.rows[grower.leaves[leaf, START] : grower.leaves[leaf, STOP]]
    total = grower.leaves[leaf, TOTAL]
    fill(histogram, bins.codes, columns, grower.starts, grower.packed, rows, total)
    grower.counts[WORK] += len(rows) * len(columns) * 3 // 4 + 2 * len(histogram) + 400


@inlined
def _fill_children(bins: Bins, growth: Growth, grower: Grower, larger: int, smaller: int) -> None:
    """The larger one still holds the parent's histogram."""
    if _can_split(growth, grower.leaves, larger):
        _fill_leaf(bins, grower, smaller)
        parent, part = grower.histograms[larger], grower.histograms[smaller]
        for place in range(grower.starts[-1]):
            put(parent, (place,), item(parent, (place,)) - item(part, (place,)))


@inlined
def _can_split(growth: Growth, leaves: Ints, leaf: int) -> bool:
    return leaves[leaf, STOP] - leaves[leaf, START] >= 2 * growth.least_rows


@inlined
def _least_hessian(growth: Growth, leaves: Ints, leaf: int) -> float:
    """Rows are not counted by bin: so many of the leaf's average stand for them."""
    if not _can_split(growth, leaves, leaf):
        return f32(np.inf)
    each = hessian_of(leaves[leaf, TOTAL]) / (leaves[leaf, STOP] - leaves[leaf, START])
    return f32((growth.least_rows - 0.5) * each if growth.least_rows > 1 else 1)


@inlined
def _leaf_split(growth: Growth, grower: Grower, leaf: int, penalty: float) -> None:
    """Notes the leaf's best split, among those that the splitter offers."""
    leaves, starts = grower.leaves, grower.starts
    histogram = grower.histograms[leaf, : starts[-1]]
    total, least = leaves[leaf, TOTAL], _least_hessian(growth, leaves, leaf)
    best, most, count = 0, f32(0), len(starts) - 1
    if least < np.inf and growth.splitter == BEST and growth.split_share == 1:
        add_gains(histogram, total, least, penalty, grower.gains)
        best, most = take_best(grower.gains[: len(histogram)])
    elif least < np.inf:
        wanted, first = max(1, int(growth.split_share * count)), draw(grower.random, count)
        for turn in range(count):
            at = (first + turn) % count
            start, stop = starts[at], starts[at + 1]
            if draw(grower.random, count - turn) >= wanted:
                continue
            if growth.splitter == RANDOM:
                share = f32(draw(grower.random, 2**20) + 1) / 2**20
                place = place_of_share(histogram, start, stop, share * hessian_of(total))
                place -= histogram[place] == total and place > start
                gained = gain(histogram[place], total, least, penalty)
            else:
                add_gains(histogram[start:stop], total, least, penalty, grower.gains)
                place, gained = take_best(grower.gains[: stop - start])
                place += start
            wanted -= gained > 0  # A column that cannot split the leaf gives its turn to another.
            if gained > most:
                best, most = place, gained
    # Between the leaf's values on either side, the middle suits new rows best.
    last = best
    while most > 0 and histogram[last + 1] == histogram[best]:
        last += 1
    leaves[leaf, PLACE], grower.leaf_gains[leaf] = (best + last) // 2, most


@inlined
def _level_split(growth: Growth, grower: Grower, count: int, penalty: float) -> int:
    for leaf in range(count):
        if _can_split(growth, grower.leaves, leaf):
            total, least = grower.leaves[leaf, TOTAL], _least_hessian(growth, grower.leaves, leaf)
            histogram = grower.histograms[leaf, : grower.starts[-1]]
            add_gains(histogram, total, least, penalty, grower.gains)
    place, gained = take_best(grower.gains[: grower.starts[-1]])
    return place if gained > 0 else -1


@inlined
def _most_promising(gains: Floats, count: int) -> int:
    best, most = 0, gains[0]
    for leaf in range(1, count):
        if item(gains, (leaf,)) > most:
            best, most = leaf, item(gains, (leaf,))
    return best


@inlined
def _split(bins: Bins, grower: Grower, nodes: NodeArrays, leaf: int, new: int, place: int) -> int:
    """The side with more rows takes the place of `leaf`. Returns the column."""
    leaves, rows, spare, at = grower.leaves, grower.rows, grower.spare, 0
    while grower.starts[at + 1] <= place:
        at += 1
    column, code = grower.columns[at], np.uint8(place - grower.starts[at])
    start, stop = leaves[leaf, START], leaves[leaf, STOP]
    first, last = leaves[leaf, OTHERS_START], leaves[leaf, OTHERS_STOP]
    middle = partition(bins.codes[column], code, True, rows, spare, start, stop)
    between = partition(bins.codes[column], code, True, rows, spare, first, last)

    node, child, edge = leaves[leaf, NODE], grower.counts[NODES], bins.edges[column, code]
    nodes.columns[node], nodes.thresholds[node] = bins.sources[column], edge
    nodes.missing_left[node] = bins.fills[column] <= edge
    nodes.children[node, 0], nodes.children[node, 1] = child, child + 1
    grower.counts[NODES] += 2
    grower.counts[WORK] += (stop - start + last - first) * 3 // 2

    total, left_total = leaves[leaf, TOTAL], grower.histograms[leaf, place]
    left, right = (new, leaf) if middle - start <= stop - middle else (leaf, new)
    _set_leaf(leaves, left, start, middle, first, between, child, left_total)
    _set_leaf(leaves, right, middle, stop, between, last, child + 1, total - left_total)
    return column
