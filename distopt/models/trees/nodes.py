"""Trees as flat arrays, and the loop that takes rows through them."""

from typing import Any, NamedTuple

import numpy as np

from distopt.arrays import Bools, Floats, Ints
from distopt.models.kernels.simd import inlined, item, kernel, put

BLOCK_ROWS = 4096
"""Rows that go through the trees together, and so stay in the processor's cache."""


class NodeArrays(NamedTuple):
    """The fields of `plain.trees.Trees`."""

    roots: Ints
    columns: Ints
    thresholds: Floats
    missing_left: Bools
    children: Ints
    values: Floats

    @classmethod
    def empty(cls, width: int) -> "NodeArrays":
        none, pairs = np.empty(0, np.int32), np.empty((0, 2), np.int32)
        return cls(none, none, np.empty(0), np.empty(0, bool), pairs, np.empty((0, width)))

    def with_room(self, trees: int, nodes: int, leaves: int) -> "NodeArrays":
        """With at least so many entries, of which the new ones are not set."""
        return NodeArrays(*map(_grown, self, (trees, *[nodes] * 4, leaves)))

    def trimmed(self, trees: int, nodes: int, leaves: int) -> "NodeArrays":
        sizes = (trees, *[nodes] * 4, leaves)
        parts: Any = (array[:size].copy() for array, size in zip(self, sizes, strict=True))
        return NodeArrays(*parts)


def _grown(array: np.ndarray, size: int) -> np.ndarray:
    if size <= len(array):
        return array
    larger = np.empty((max(size, 2 * len(array)), *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger


def in_blocks(X: Floats) -> list[Floats]:
    """The rows as `add_leaves` takes them."""
    starts = range(0, len(X), BLOCK_ROWS)
    return [np.array(X[start : start + BLOCK_ROWS].T, np.float64, order="C") for start in starts]


def add_leaves(nodes: NodeArrays, blocks: list[Floats], sums: Floats) -> None:
    """Where `sums` is wider than the leaves' values, the trees take turns across it."""
    for number, block in enumerate(blocks):
        rows, spare = np.empty((2, block.shape[1]), np.uint32)
        waiting = np.empty((len(rows) + 1, 3), np.int64)
        _walk(nodes, block, sums[number * BLOCK_ROWS :], rows, spare, waiting)


@inlined
def partition(
    values: Floats, edge: float, missing_left: bool, rows: Ints, spare: Ints, start: int, stop: int
) -> int:
    """Puts first those of `rows[start:stop]` that go left, and says where they end.

    It has no branch, since no processor could foresee which way a row goes.
    """
    left, right = start, 0
    for at in range(start, stop):
        row = item(rows, (at,))
        value = item(values, (row,))
        goes_right = int((value > edge) | ((value != value) & (not missing_left)))
        put(rows, (left,), row)
        put(spare, (right,), row)
        left, right = left + 1 - goes_right, right + goes_right
    for at in range(right):
        put(rows, (left + at,), item(spare, (at,)))
    return left


@kernel
def _walk(
    nodes: NodeArrays, block: Floats, sums: Floats, rows: Ints, spare: Ints, waiting: Ints
) -> None:
    width = nodes.values.shape[1]
    for tree in range(len(nodes.roots)):
        for row in range(len(rows)):
            put(rows, (row,), row)
        first, count = tree * width % sums.shape[1], 0
        node, start, stop = np.int64(nodes.roots[tree]), 0, len(rows)
        while True:
            while nodes.columns[node] >= 0:
                values, edge = block[nodes.columns[node]], nodes.thresholds[node]
                if nodes.missing_left[node]:
                    middle = partition(values, edge, True, rows, spare, start, stop)
                else:
                    middle = partition(values, edge, False, rows, spare, start, stop)
                left, right = nodes.children[node, 0], nodes.children[node, 1]
                waiting[count, 0], waiting[count, 1], waiting[count, 2] = right, middle, stop
                count += start < middle < stop
                node, stop = (left, middle) if start < middle else (right, stop)
            for each in range(width):
                value = nodes.values[nodes.children[node, 0], each]
                for at in range(start, stop):
                    place = (item(rows, (at,)), first + each)
                    put(sums, place, item(sums, place) + value)
            if not count:
                break
            count -= 1
            node, start, stop = waiting[count, 0], waiting[count, 1], waiting[count, 2]
