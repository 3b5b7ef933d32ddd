"""Exact nearest neighbours, in an order that depends on neither units nor the order of columns.

Distances that agree to 28 bits are equal, and the earlier row comes first. One integer key holds
both, so a short list of neighbours is always the start of a longer one.

The search is a k-d tree with large leaves. With many columns a query must see many leaves, and
fetching them is the cost, so close queries go through the tree as a group.
"""

import math
from typing import NamedTuple

import numpy as np

from distopt.arrays import Floats, Ints
from distopt.errors import InputError
from distopt.models.kernels.simd import (
    LANES,
    Lanes,
    absolute,
    aligned_zeros,
    if_less,
    inlined,
    item,
    kernel,
    load,
    maximum,
    minimum,
    padded,
    splat,
    store,
    subroutine,
    total,
)

ROW_BITS = 24
MAX_ROWS = 2**ROW_BITS
LEAF = 64
GROUP = 32
NO_KEY = np.iinfo(np.int64).max
TOUCHING = 1e-100
"""Stands in for a distance of zero, so that such rows take all the weight."""


class Vote(NamedTuple):
    k: int
    by_distance: bool
    manhattan: bool


class Tree(NamedTuple):
    """A complete binary tree: node i has the children 2i and 2i + 1, and the root is 1."""

    split_columns: Ints
    split_values: Floats
    least: Floats
    """Nodes by columns, as is `greatest`: the corners of the box around a node's rows."""
    greatest: Floats
    leaves: Floats
    """Leaves by columns by places."""
    rows: Ints
    """Leaves by places; -1 where a place is empty."""
    first_rows: Ints
    """The earliest row in each leaf."""

    @classmethod
    def of(cls, X: Floats) -> "Tree":
        if len(X) > MAX_ROWS:
            raise InputError(f"nearest neighbours take up to {MAX_ROWS:,} rows, got {len(X):,}")
        places, split_columns = split_into_leaves(X)
        count, size = places.shape
        leaves = aligned_zeros(count, X.shape[1], 2 * padded(-(-size // 2)))
        leaves[:, :, :size] = X[places % len(X)].transpose(0, 2, 1)
        leaves[:, :, size:] = np.inf
        least = _summarise_nodes(leaves[:, :, :size], np.minimum)
        greatest = _summarise_nodes(leaves[:, :, :size], np.maximum)
        split_values = least[2 * np.arange(count) + 1, split_columns]
        rows = np.where(places < len(X), places, -1)
        return cls(split_columns, split_values, least, greatest, leaves, rows, places.min(axis=1))

    def nearest(self, queries: Floats, count: int, manhattan: bool) -> Ints:
        """For each query, the `count` nearest rows, nearest first. There must be that many."""
        homes = np.ones(len(queries), dtype=np.int64)
        for _ in range(len(self.leaves).bit_length() - 1):
            values = queries[np.arange(len(queries)), self.split_columns[homes]]
            homes = 2 * homes + (values >= self.split_values[homes])
        order = homes.argsort()
        keys = np.full((len(queries), count + count // 3), NO_KEY)
        group = _Group.for_lists(count, queries.shape[1], manhattan)
        _search(self, np.ascontiguousarray(queries[order]), homes[order], group, keys)
        keys.sort(axis=1)
        near = np.empty((len(queries), count), dtype=np.int32)
        near[order] = keys[:, :count] & (MAX_ROWS - 1)
        return near


def split_into_leaves(X: Floats) -> tuple[Ints, Ints]:
    """Row numbers, leaves by places, and the column that each inner node is split on.

    Numbers from len(X) on are fillers: the first rows again.
    """
    depth = max(0, math.ceil(math.log2(len(X) / LEAF)))
    places = np.arange(-(-len(X) >> depth) << depth)[None]
    split_columns = np.zeros(1 << depth, dtype=np.int64)
    for _ in range(depth):
        rows, (nodes, size) = places % len(X), places.shape
        widest = X[rows[:, :: max(1, size // 24)]].var(axis=1).argmax(axis=1)
        split_columns[nodes : 2 * nodes] = widest
        order = X[rows, widest[:, None]].argpartition(size // 2, axis=1)
        places = np.take_along_axis(places, order, axis=1).reshape(-1, size // 2)
    return places, split_columns


def _summarise_nodes(leaves: Floats, pick: np.ufunc) -> Floats:
    levels = [pick.reduce(leaves, axis=2)]
    while len(levels[-1]) > 1:
        levels.append(pick(levels[-1][::2], levels[-1][1::2]))
    return np.concatenate([levels[-1], *reversed(levels)])


class _Group(NamedTuple):
    """The search in progress for some queries."""

    fewest: int
    manhattan: bool
    points: Floats
    """Columns by queries."""
    found: Ints
    """For each query, `sizes` keys: all those seen that do not exceed its `limits` entry."""
    sizes: Ints
    limits: Ints
    radii: Floats
    """The limits as distances, rounded up."""
    bounds: Floats
    """From each query to the box at hand."""
    distances: Floats
    """From one query to the rows of the leaf at hand."""
    stack: Ints

    @classmethod
    def for_lists(cls, count: int, columns: int, manhattan: bool) -> "_Group":
        points, found = aligned_zeros(columns, GROUP), np.empty((GROUP, 2 * count + LEAF), np.int64)
        sizes, limits = np.empty((2, GROUP), dtype=np.int64)
        radii, bounds, distances = aligned_zeros(3, LEAF)
        stack = np.empty(ROW_BITS, dtype=np.int64)
        return cls(count, manhattan, points, found, sizes, limits, radii, bounds, distances, stack)


@kernel
def _search(tree: Tree, queries: Floats, homes: Ints, group: _Group, keys: Ints) -> None:
    """Fills each row of `keys` with at least the `fewest` least keys, in any order."""
    leaves, most = len(tree.leaves), keys.shape[1]
    # A query first scans this many leaves around its own, which gives it a limit to prune by.
    span = 1
    while span < leaves and span * tree.rows.shape[1] <= most:
        span *= 2
    for first in range(0, len(queries), GROUP):
        size = min(GROUP, len(queries) - first)
        for at in range(GROUP):
            group.sizes[at], group.limits[at] = 0, NO_KEY
            group.radii[at] = np.inf if at < size else -1.0
        for at in range(size):
            for column in range(queries.shape[1]):
                group.points[column, at] = queries[first + at, column]
            for nearby in range(span):
                _scan(tree, (homes[first + at] - leaves) ^ nearby, group, at, most)
            _keep_least(group, at, most)

        group.stack[0], depth = 1, 1
        while depth:
            depth -= 1
            node = group.stack[depth]
            if not _in_reach(tree, node, group):
                continue
            if node < leaves:
                value = group.points[tree.split_columns[node], size // 2]
                nearer = 2 * node + (value >= tree.split_values[node])
                group.stack[depth], group.stack[depth + 1] = nearer ^ 1, nearer
                depth += 2
                continue
            earliest = tree.first_rows[node - leaves]
            for at in range(size):
                may_enter = _key(item(group.bounds, (at,)), earliest) <= item(group.limits, (at,))
                if may_enter and node ^ homes[first + at] >= span:
                    _scan(tree, node - leaves, group, at, most)

        for at in range(size):
            _keep_least(group, at, most)
            for place in range(group.sizes[at]):
                keys[first + at, place] = group.found[at, place]


@inlined
def _key(distance: float, row: int) -> int:
    # Positive floats sort like their bits. Rounding to nearest keeps round numbers off the edges.
    return (np.float64(distance).view(np.int64) + MAX_ROWS // 2) & -MAX_ROWS | row


@inlined
def _add_gap(distance: Lanes, gap: Lanes, manhattan: bool) -> Lanes:
    return distance + absolute(gap) if manhattan else distance + gap * gap


@inlined
def _in_reach(tree: Tree, node: int, group: _Group) -> bool:
    """Whether any query may have a neighbour in the node's box. Sets `bounds`."""
    reached = splat(0.0)
    for at in range(0, GROUP, LANES):
        bound = splat(0.0)
        for column in range(len(group.points)):
            point = load(group.points, (column, at))
            inside = maximum(point, item(tree.least, (node, column)))
            inside = minimum(inside, item(tree.greatest, (node, column)))
            bound = _add_gap(bound, inside - point, group.manhattan)
        bound *= 1 - 1e-12  # The compiler may round the leaves' sums differently.
        store(group.bounds, (at,), bound)
        reached += if_less(load(group.radii, (at,)), bound, 0.0, 1.0)
    return total(reached) > 0


@inlined
def _scan(tree: Tree, leaf: int, group: _Group, at: int, most: int) -> None:
    leaves, closest = tree.leaves, splat(np.inf)
    for place in range(0, leaves.shape[2], 2 * LANES):
        a = b = splat(0.0)
        for column in range(leaves.shape[1]):
            value = item(group.points, (column, at))
            a = _add_gap(a, load(leaves, (leaf, column, place)) - value, group.manhattan)
            b = _add_gap(b, load(leaves, (leaf, column, place + LANES)) - value, group.manhattan)
        store(group.distances, (place,), a)
        store(group.distances, (place + LANES,), b)
        closest = minimum(closest, minimum(a, b))
    if total(if_less(group.radii[at], closest, 0.0, 1.0)) > 0:
        size, limit = group.sizes[at], group.limits[at]
        for place in range(tree.rows.shape[1]):
            row = item(tree.rows, (leaf, place))
            key = _key(item(group.distances, (place,)), row)
            group.found[at, np.uint64(size)] = key
            size += (key <= limit) & (row >= 0)
        group.sizes[at] = size
        if size > (most + 2 * group.fewest) // 2:
            _keep_least(group, at, most)


@subroutine
def _keep_least(group: _Group, at: int, most: int) -> None:
    """Lowers a query's limit until from `fewest` to `most` keys are left.

    Bisection only counts, which vectorises, where quickselect would branch at random.
    """
    keys, size = group.found, group.sizes[at]
    if size <= most:
        return
    low, high = NO_KEY, 0
    for place in range(size):
        low, high = min(low, item(keys, (at, place))), max(high, item(keys, (at, place)))
    while True:
        limit, within = low + (high - low) // 2, 0
        for place in range(size):
            within += item(keys, (at, place)) <= limit
        if within < group.fewest:
            low = limit + 1
        elif within > most:
            high = limit - 1
        else:
            break
    kept = 0
    for place in range(size):
        key = item(keys, (at, place))
        keys[at, np.uint64(kept)] = key
        kept += key <= limit
    group.sizes[at], group.limits[at] = kept, limit
    group.radii[at] = np.int64(limit | (MAX_ROWS - 1)).view(np.float64)
