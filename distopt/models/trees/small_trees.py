"""Predicting with thousands of small trees, such as boosting's.

A row's bin of a column, and the leaf that it has reached, are a byte each. For many rows, every
split is applied to them all, which a processor does for dozens in one instruction. A single row
goes down many trees together, so that their splits are fetched from memory at once.
"""

from typing import NamedTuple

import numpy as np

from distopt.arrays import Floats, Ints
from distopt.models.kernels.simd import inlined, item, kernel, put
from distopt.models.trees.nodes import NodeArrays

BYTE = 256
FEW_ROWS, TREES_TOGETHER = 12, 128
TILE_ROWS, WHOLE_VECTORS = 1024, 256
COLUMN, LAST_BIN, NEXT = range(3)


class SmallTrees(NamedTuple):
    """A tree starts as leaf 0. Its split k moves some rows of one leaf to the new leaf k + 1."""

    sources: Ints
    """A column is binned twice if its missing values go left at some splits and right at others."""
    blank_bins: Ints
    edges: Floats
    """A value's bin is the number of edges that it exceeds."""
    depths: Ints
    """The steps of a binary search among the edges."""
    starts: Ints
    """Each tree's first split."""
    scores: Ints
    """Which of the sums each tree adds to."""
    splits: Ints
    """The binned COLUMN, the LAST_BIN that stays, and a byte each for the NEXT split of the rows
    that stay and of those that move, or 0 if there is none."""
    leaves: Ints
    """The one that each split divides."""
    values: Floats

    @classmethod
    def of(cls, nodes: NodeArrays, scores: Ints) -> "SmallTrees | None":
        """None if a tree has too many leaves, or a column too many thresholds."""
        is_split, bounds = nodes.columns >= 0, np.append(nodes.roots, len(nodes.columns))
        inner, before = np.flatnonzero(is_split), np.append(0, is_split.cumsum())
        starts, sizes = before[bounds], np.diff(bounds)
        if bounds[0] or sizes.min() < 1 or np.diff(starts).max() >= BYTE:
            return None
        trees, children = np.repeat(np.arange(len(sizes)), sizes), nodes.children[inner]
        keys = 2 * nodes.columns[inner] + nodes.missing_left[inner]
        if (trees[children] != trees[inner, None]).any() or keys.max(initial=0) >= BYTE**2:
            return None

        order, counts = np.argsort(keys.astype(np.uint16), kind="stable"), np.bincount(keys)
        used, splits = np.flatnonzero(counts), np.empty((len(inner), 3), np.uint16)
        edges, depths = np.full((len(used), BYTE), np.inf), np.empty(len(used), np.int64)
        for at, own in enumerate(np.split(order, counts[used].cumsum())[:-1]):
            distinct, ranks = np.unique(nodes.thresholds[inner[own]], return_inverse=True)
            if len(distinct) >= BYTE:
                return None
            edges[at, : len(distinct)], depths[at] = distinct, len(distinct).bit_length()
            splits[own, COLUMN], splits[own, LAST_BIN] = at, ranks

        firsts = starts[trees]
        within = (before[:-1] - firsts) * is_split
        splits[:, NEXT] = within[children[:, 0]] + BYTE * within[children[:, 1]]
        numbers = _leaf_numbers(len(trees), inner, children, within[inner] + 1)
        values, ends = np.zeros(len(inner) + len(sizes)), np.flatnonzero(~is_split)
        values[(firsts + trees + numbers)[ends]] = nodes.values[nodes.children[ends, 0], 0]
        binned = used // 2, np.where(used % 2, 0, BYTE - 1), edges, depths
        return cls(*binned, starts, scores, splits, numbers[inner], values)

    def add_leaves(self, X: Floats, sums: Floats) -> None:
        for start in range(0, len(X), TILE_ROWS):
            rows = slice(start, start + TILE_ROWS)
            tile, own = np.array(X[rows].T, np.float64, order="C"), sums[rows].T.copy()
            size = tile.shape[1]
            size += -size % WHOLE_VECTORS * (size > FEW_ROWS)
            bins = np.zeros((len(self.sources) + 1, size), np.uint8)
            _add_leaves(self, tile, bins, np.empty((3, TREES_TOGETHER), np.uint32), own)
            sums[rows] = own.T


def _leaf_numbers(nodes: int, inner: Ints, children: Ints, new: Ints) -> Ints:
    """For each node. A right child has its parent's `new` number, and a left one its parent's."""
    numbers, origins = np.zeros(nodes, np.uint8), np.arange(nodes)
    numbers[children[:, 1]], origins[children[:, 0]] = new, inner
    while not np.array_equal(further := origins[origins], origins):
        origins = further
    return numbers[origins]


@kernel
def _add_leaves(trees: SmallTrees, tile: Floats, bins: Ints, room: Ints, sums: Floats) -> None:
    """`bins` start as zeros, and have a spare last line."""
    for column in range(len(trees.sources)):
        _bin(trees, column, tile[trees.sources[column]], bins[column])
    if tile.shape[1] > FEW_ROWS:
        _sweep(trees, bins, bins[len(trees.sources)], sums)
    else:
        for row in range(tile.shape[1]):
            _descend(trees, bins, row, room[0], room[1], room[2], sums)


@inlined
def _bin(trees: SmallTrees, column: int, values: Floats, bins: Ints) -> None:
    for step in range(trees.depths[column] - 1, -1, -1):
        for row in range(len(values)):
            below = item(bins, (row,))
            edge = item(trees.edges, (column, below + (1 << step) - 1))
            put(bins, (row,), below + (int(item(values, (row,)) > edge) << step))
    for row in range(len(values)):
        if item(values, (row,)) != item(values, (row,)):
            put(bins, (row,), trees.blank_bins[column])


@inlined
def _sweep(trees: SmallTrees, bins: Ints, leaves: Ints, sums: Floats) -> None:
    for tree in range(len(trees.starts) - 1):
        start, score = trees.starts[tree], trees.scores[tree]
        for row in range(len(leaves)):
            put(leaves, (row,), 0)
        for split in range(start, trees.starts[tree + 1]):
            column = item(trees.splits, (split, COLUMN))
            last = np.uint8(item(trees.splits, (split, LAST_BIN)))
            old, new = item(trees.leaves, (split,)), np.uint8(split - start + 1)
            for row in range(len(leaves)):
                leaf = item(leaves, (row,))
                moves = (leaf == old) & (item(bins, (column, row)) > last)
                put(leaves, (row,), new if moves else leaf)
        for row in range(sums.shape[1]):
            value = item(trees.values, (start + tree + item(leaves, (row,)),))
            put(sums, (score, row), item(sums, (score, row)) + value)


@inlined
def _descend(
    trees: SmallTrees, bins: Ints, row: int, moving: Ints, places: Ints, leaves: Ints, sums: Floats
) -> None:
    for first in range(0, len(trees.starts) - 1, len(moving)):
        together, count = min(len(moving), len(trees.starts) - 1 - first), 0
        for each in range(together):
            put(moving, (count,), each)
            put(places, (each,), 0)
            put(leaves, (each,), 0)
            count += item(trees.starts, (first + each,)) < item(trees.starts, (first + each + 1,))
        while count:
            kept = 0
            for at in range(count):
                tree = np.int64(item(moving, (at,)))
                place = np.int64(item(places, (tree,)))
                split = item(trees.starts, (first + tree,)) + place
                own = item(bins, (item(trees.splits, (split, COLUMN)), row))
                moves = np.int64(own > item(trees.splits, (split, LAST_BIN)))
                following = (np.int64(item(trees.splits, (split, NEXT))) >> 8 * moves) & 255
                # Later splits make higher leaves.
                put(leaves, (tree,), max(np.int64(item(leaves, (tree,))), (place + 1) * moves))
                put(places, (tree,), following)
                put(moving, (kept,), tree)
                kept += int(following > 0)
            count = kept
        for each in range(together):
            leaf = item(trees.starts, (first + each,)) + first + each + item(leaves, (each,))
            cell = (item(trees.scores, (first + each,)), row)
            put(sums, cell, item(sums, cell) + item(trees.values, (leaf,)))
