"""Single-precision routines that the compiler can vectorise, for trees and networks."""

import math
from typing import Any

import numpy as np

from distopt.arrays import Floats, Ints
from distopt.models.family import Fold
from distopt.models.kernels.simd import inlined, item, put, subroutine

LINKS = ("identity", "log", "logit")
IDENTITY, LOG, LOGIT = range(len(LINKS))

f32: Any = np.float32
i64: Any = np.int64
"""Casts, whose results a kernel treats as it does other floats and integers."""
_TAYLOR = tuple(f32(1 / math.factorial(order)) for order in range(5, -1, -1))


def targets_of(fold: Fold) -> Floats:
    """Scores by rows: the number, or whether each class is the row's. Of two, just the second."""
    if not fold.classes:
        return fold.y[None].astype(f32)
    return (fold.y == np.arange(fold.classes == 2, fold.classes)[:, None]).astype(f32)


def baselines_of(targets: Floats, weights: Floats, link: str) -> Floats:
    """The best constant scores."""
    means = np.average(targets.astype(np.float64), axis=1, weights=weights)
    if link == "identity":
        return means
    means = means.clip(1e-6, 1 - 1e-6 if link == "logit" else None)  # A resample may lack a class.
    return np.log(means / (1 - means) if link == "logit" and len(means) == 1 else means)


@inlined
def exp(x: float) -> float:
    """e^x to a relative 1e-5, with x held within +/-60."""
    x = min(max(x, f32(-60)), f32(60))
    whole = np.floor(x * f32(1 / math.log(2.0)) + f32(0.5))
    rest, series = x - whole * f32(math.log(2.0)), _TAYLOR[0]
    for order in range(1, len(_TAYLOR)):
        series = series * rest + _TAYLOR[order]
    return series * np.int32(np.int32(np.int32(whole) + 127) << 23).view(f32)


@inlined
def uniform(seed: int, index: int) -> float:
    """A number in [0, 1) that is a hash of its arguments, so that loops over it vectorise."""
    bits = np.uint32(seed + np.uint32(np.uint32(index) * np.uint32(0x9E3779B9)))
    bits = np.uint32(np.uint32(bits ^ (bits >> np.uint32(16))) * np.uint32(0x7FEB352D))
    bits = np.uint32(np.uint32(bits ^ (bits >> np.uint32(15))) * np.uint32(0x846CA68B))
    return f32(np.int32(bits >> np.uint32(8))) * f32(2.0**-24)


@inlined
def draw(state: Ints, below: int) -> int:
    """The next of a stream of whole numbers, by Knuth's congruential generator."""
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return i64((state[0] >> np.uint64(32)) * np.uint64(below) >> np.uint64(32))


@subroutine
def undo_link(scores: Floats, link: int, means: Floats) -> None:
    """Both are scores by rows. `means` needs one more line to work in."""
    count, rows = scores.shape
    if count == 1:
        for row in range(rows):
            score = item(scores, (0, row))
            power = exp(score)
            mean = power if link == LOG else power / (f32(1) + power)
            put(means, (0, row), score if link == IDENTITY else mean)
        return
    for row in range(rows):
        put(means, (count, row), item(scores, (0, row)))
    for each in range(1, count):
        for row in range(rows):
            put(means, (count, row), max(item(means, (count, row)), item(scores, (each, row))))
    for each in range(count):
        for row in range(rows):
            put(means, (each, row), exp(item(scores, (each, row)) - item(means, (count, row))))
    means[count, :] = 0
    for each in range(count):
        for row in range(rows):
            put(means, (count, row), item(means, (count, row)) + item(means, (each, row)))
    for each in range(count):
        for row in range(rows):
            put(means, (each, row), item(means, (each, row)) / item(means, (count, row)))
