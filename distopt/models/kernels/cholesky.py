"""Penalised normal equations for eight members at once, one in each lane."""

from typing import NamedTuple, TypeAlias

import numpy as np

from distopt.arrays import Floats, Ints
from distopt.models.kernels.design import row_start
from distopt.models.kernels.simd import (
    LANES,
    Lanes,
    aligned_zeros,
    if_less,
    inlined,
    item,
    load,
    padded,
    splat,
    sqrt,
    store,
    subroutine,
)

STRIP = 4
"""Rows eliminated together."""
Strip: TypeAlias = tuple[Lanes, Lanes, Lanes, Lanes]
LOST_PIVOT = 1e-14
"""A pivot this far below its diagonal entry is rounding noise."""


class Systems(NamedTuple):
    """Room for the equations. The last axis of each float array is the lanes."""

    members: Ints
    """The member in each lane."""
    sizes: Ints
    """How many unknowns each lane has."""
    columns: Ints
    """For each lane, the design's column behind each unknown, in ascending order."""
    penalties: Floats
    lower: Floats
    """The matrix, then its Cholesky factor."""
    reciprocals: Floats
    """Of the factor's diagonal; zero where the pivot was lost, which drops that unknown."""
    right: Floats
    solution: Floats
    strip: Floats

    @classmethod
    def for_width(cls, width: int) -> "Systems":
        size = padded(width)
        # An odd row length keeps the rows of a strip out of each other's cache sets.
        room = aligned_zeros(size + STRIP + 4, size + 1, LANES)
        whole = np.zeros((LANES + 2, max(size, LANES)), dtype=np.int64)
        penalties, reciprocals, right, solution = room[-4:]
        lower, strip = room[:size], room[size:-4]
        return cls(
            whole[0], whole[1], whole[2:], penalties, lower, reciprocals, right, solution, strip
        )


@subroutine
def factorise(systems: Systems, grams: Floats, moments: Floats) -> int:
    """Sets up each lane's Gram matrix plus penalties and factorises it. Returns the common size."""
    size = 0
    for lane in range(LANES):
        size = max(size, -(-systems.sizes[lane] // STRIP) * STRIP)
    lower = systems.lower
    for top in range(0, size, STRIP):
        for row in range(top, top + STRIP):
            _gather_row(systems, grams, moments, row, top + STRIP)
        for j in range(0, top + STRIP, 2):
            first, second = _products(lower, top, lower, j, 0)
            _factor_column(systems, top, j, first)
            second = _add_column(second, lower, top, j, load(lower, (j + 1, j)))
            _factor_column(systems, top, j + 1, second)
    return size


@subroutine
def solve(systems: Systems, size: int) -> None:
    """Replaces `solution`, which holds the right-hand sides."""
    lower, x = systems.lower, systems.solution
    for i in range(size):
        rest = load(x, (i,))
        for j in range(i):
            rest -= load(lower, (i, j)) * load(x, (j,))
        store(x, (i,), rest * load(systems.reciprocals, (i,)))
    for i in range(size - 1, -1, -1):
        known = load(x, (i,)) * load(systems.reciprocals, (i,))
        store(x, (i,), known)
        for j in range(i):
            store(x, (j,), load(x, (j,)) - load(lower, (i, j)) * known)


@subroutine
def invert_diagonal(systems: Systems, size: int, diagonal: Floats) -> None:
    """The inverse's diagonal: the squared length of each column of the inverse factor."""
    strip, lower = systems.strip, systems.lower
    for top in range(0, size, STRIP):
        for down in range(STRIP):
            for j in range(top, size):
                store(strip, (down, j), 1.0 if j == top + down else 0.0)
        for j in range(top, size, 2):
            first, second = _products(strip, 0, lower, j, top)
            _eliminate(strip, 0, j, first, load(systems.reciprocals, (j,)))
            second = _add_column(second, strip, 0, j, load(lower, (j + 1, j)))
            _eliminate(strip, 0, j + 1, second, load(systems.reciprocals, (j + 1,)))
        for down in range(STRIP):
            squares = splat(0.0)
            for j in range(top, size):
                squares += load(strip, (down, j)) * load(strip, (down, j))
            store(diagonal, (top + down,), squares)


@inlined
def _gather_row(systems: Systems, grams: Floats, moments: Floats, row: int, stop: int) -> None:
    """Lanes with fewer unknowns are padded with the identity."""
    lower, columns = systems.lower, systems.columns
    for j in range(stop):
        store(lower, (row, j), 0.0)
    for lane in range(LANES):
        if row < systems.sizes[lane]:
            member, column = systems.members[lane], columns[lane, row]
            start = row_start(column)
            for j in range(row + 1):
                lower[row, j, lane] = item(grams, (member, start + item(columns, (lane, j))))
            lower[row, row, lane] += systems.penalties[row, lane]
            systems.right[row, lane] = moments[member, column]
        else:
            lower[row, row, lane] = 1.0
            systems.right[row, lane] = 0.0
    store(systems.solution, (row,), load(systems.right, (row,)))


@inlined
def _products(rows: Floats, top: int, lower: Floats, j: int, start: int) -> tuple[Strip, Strip]:
    """Of a strip's rows with the factor's rows j and j + 1, over the columns before j.

    It takes eight running sums to keep a processor's multipliers busy.
    """
    zero = splat(0.0)
    first = second = zero, zero, zero, zero
    for k in range(start, j):
        first = _add_column(first, rows, top, k, load(lower, (j, k)))
        second = _add_column(second, rows, top, k, load(lower, (j + 1, k)))
    return first, second


@inlined
def _add_column(sums: Strip, rows: Floats, top: int, k: int, factor: Lanes) -> Strip:
    return (
        sums[0] + load(rows, (top, k)) * factor,
        sums[1] + load(rows, (top + 1, k)) * factor,
        sums[2] + load(rows, (top + 2, k)) * factor,
        sums[3] + load(rows, (top + 3, k)) * factor,
    )


@inlined
def _factor_column(systems: Systems, top: int, j: int, products: Strip) -> None:
    if j >= top:
        entry = load(systems.lower, (j, j))
        pivot, noise = entry - products[j - top], entry * LOST_PIVOT
        store(systems.reciprocals, (j,), if_less(noise, pivot, 1.0 / sqrt(pivot), 0.0))
    _eliminate(systems.lower, top, j, products, load(systems.reciprocals, (j,)))


@inlined
def _eliminate(rows: Floats, top: int, j: int, products: Strip, reciprocal: Lanes) -> None:
    store(rows, (top, j), (load(rows, (top, j)) - products[0]) * reciprocal)
    store(rows, (top + 1, j), (load(rows, (top + 1, j)) - products[1]) * reciprocal)
    store(rows, (top + 2, j), (load(rows, (top + 2, j)) - products[2]) * reciprocal)
    store(rows, (top + 3, j), (load(rows, (top + 3, j)) - products[3]) * reciprocal)


@subroutine
def assign(systems: Systems, lane: int, member: int, penalties: Floats) -> None:
    """Puts a member in a lane, without the columns whose penalty is infinite."""
    size = 0
    for column in range(penalties.shape[1]):
        systems.columns[lane, size] = column
        systems.penalties[size, lane] = penalties[member, column]
        size += penalties[member, column] < np.inf
    systems.members[lane], systems.sizes[lane] = member, size
