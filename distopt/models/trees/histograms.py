"""A leaf's sums of gradients by bin, and what a split at each bin would gain.

A row's gradient and Hessian are rounded and packed into one integer. So one addition sums both,
and sums are exact: a sibling's histogram is a difference, and the order of rows has no effect.
A histogram holds running totals, for one column after another.
"""

import numpy as np

from distopt.arrays import Floats, Ints
from distopt.models.kernels import simd
from distopt.models.kernels.simd import LANES, absolute, inlined, item, load, put, splat, subroutine
from distopt.models.kernels.single import f32, i64

WHOLE = 2.0**30
"""What all the rows' gradients, and their Hessians, add up to once they are rounded."""
ROUNDING = f32(1 + 1e-6)


@subroutine
def size_of(values: Floats) -> float:
    """The sum of their magnitudes, and never so small that it cannot be divided by."""
    whole, sums = len(values) // LANES * LANES, splat(0.0)
    for start in range(0, whole, LANES):
        sums += absolute(load(values, (start,)))
    size = simd.total(sums) + 1e-20
    for at in range(whole, len(values)):
        size += abs(values[at])
    return size


@subroutine
def pack(gradients: Floats, hessians: Floats, packed: Ints) -> tuple[float, float]:
    """Returns the two units. Only a Hessian of zero gives zero."""
    per_gradient, per_hessian = f32(WHOLE / size_of(gradients)), f32(WHOLE / size_of(hessians))
    for row in range(len(packed)):
        high = i64(np.int32(np.rint(item(gradients, (row,)) * per_gradient)))
        low = i64(np.int32(np.ceil(item(hessians, (row,)) * per_hessian)))
        put(packed, (row,), (high << 32) + low)
    return 1 / per_gradient, 1 / per_hessian


@inlined
def gradient_of(packed: int) -> float:
    return f32(np.int32(packed >> 32))


@inlined
def hessian_of(packed: int) -> float:
    return f32(np.int32(packed))


@inlined
def _add(histogram: Ints, start: int, codes: Ints, column: int, row: int, value: int) -> None:
    place = (start + item(codes, (column, row)),)
    put(histogram, place, item(histogram, place) + value)


@subroutine
def fill(
    histogram: Ints, codes: Ints, columns: Ints, starts: Ints, packed: Ints, rows: Ints, total: int
) -> None:
    """`starts` has each column's first place in the histogram, and `total` is the rows' sum."""
    for place in range(len(histogram)):
        put(histogram, (place,), 0)
    # Four columns at a time share the loads of a row, and keep the stores from queueing.
    fours = len(columns) // 4 * 4
    for at in range(0, fours, 4):
        a, b, c, d = columns[at], columns[at + 1], columns[at + 2], columns[at + 3]
        in_a, in_b, in_c, in_d = starts[at], starts[at + 1], starts[at + 2], starts[at + 3]
        for each in range(len(rows)):
            row = item(rows, (each,))
            value = item(packed, (row,))
            _add(histogram, in_a, codes, a, row, value)
            _add(histogram, in_b, codes, b, row, value)
            _add(histogram, in_c, codes, c, row, value)
            _add(histogram, in_d, codes, d, row, value)
    for at in range(fours, len(columns)):
        a, in_a = columns[at], starts[at]
        for each in range(len(rows)):
            row = item(rows, (each,))
            _add(histogram, in_a, codes, a, row, item(packed, (row,)))
    for at in range(1, len(columns)):
        histogram[starts[at]] -= total
    running = 0
    for place in range(len(histogram)):
        running += item(histogram, (place,))
        put(histogram, (place,), running)


@inlined
def gain(left: int, total: int, least: float, penalty: float) -> float:
    """Of a Newton step on each side over one on both; zero if a side's Hessian is under `least`."""
    right = total - left
    a, b = hessian_of(left) + penalty, hessian_of(right) + penalty
    g, h, both = gradient_of(left), gradient_of(right), gradient_of(total)
    before = ROUNDING * both * both / (hessian_of(total) + penalty)
    gained = (g * g * b + h * h * a) / (a * b) - before
    return gained if (min(hessian_of(left), hessian_of(right)) >= least) & (gained > 0) else f32(0)


@subroutine
def add_gains(histogram: Ints, total: int, least: float, penalty: float, gains: Floats) -> None:
    for place in range(len(histogram)):
        gained = gain(item(histogram, (place,)), total, least, penalty)
        put(gains, (place,), item(gains, (place,)) + gained)


@subroutine
def take_best(gains: Floats) -> tuple[int, float]:
    """The first place with the greatest gain, and that gain. It leaves all gains at zero."""
    # The bits of floats that are not negative sort as they do, and integers' maxima vectorise.
    best = 0
    for place in range(len(gains)):
        bits = i64(f32(item(gains, (place,))).view(np.int32))
        best = max(best, (bits << 32) - place)
        put(gains, (place,), 0)
    bits = (best + 2**32 - 1) >> 32
    return (bits << 32) - best, np.int32(bits).view(f32)


@inlined
def place_of_share(histogram: Ints, start: int, stop: int, hessian: float) -> int:
    """The first place of a column at which the running Hessian reaches `hessian`."""
    count = stop - start
    while count > 1:
        half = count // 2
        start += half * (hessian_of(item(histogram, (start + half - 1,))) < hessian)
        count -= half
    return start
