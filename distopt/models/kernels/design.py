"""A fold's terms as a matrix, and the sums over it that least-squares members are fitted from."""

from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np

from distopt.arrays import Floats, Ints
from distopt.cache import CacheScope
from distopt.errors import InputError
from distopt.models.base.bootstrap import BLOCK, Bootstrap
from distopt.models.base.grid import spread
from distopt.models.base.terms import Recipe, Terms
from distopt.models.family import Fold
from distopt.models.kernels.simd import (
    LANES,
    add_multiples,
    aligned_zeros,
    eight_zeros,
    inlined,
    item,
    kernel,
    load,
    padded,
    store,
)

TILE_CELLS = 2**17
"""Rows are expanded in tiles of about this size, which stay in the processor's cache."""
CACHED_CELLS = 2**22
"""Larger expansions are made again when needed; kept, they would push out costlier work."""
GRAM_ROWS = 128
PART_ROWS = 2048

Adder: TypeAlias = Callable[[Floats, Floats, Ints, slice], None]
"""Adds to a block's totals, given part of the matrix, the counts for it and which rows it is."""


class Sums(NamedTuple):
    """Count-weighted sums for a block of members, each of which has a row in every array."""

    grams: Floats
    """Products of the design's columns: a lower triangle, whose row i starts at `row_start(i)`."""
    moments: Floats
    """Products of the columns with the standardised target."""
    squares: Floats
    """Squares of the standardised target."""


class Design:
    """A constant column, then the centred terms, with zeros to fill whole lanes both ways."""

    def __init__(self, fold: Fold, recipe: Recipe, log_target: bool) -> None:
        self.fold = fold
        self.cache = fold.cache.within("design", recipe)
        self.target_cache = self.cache.within(log_target)
        """For values that depend on the target too."""
        self.terms = self.cache.get(("terms",), lambda: Terms.plan(recipe, fold.X))
        self.width = self.terms.size + 1
        self.y_centre, self.y_scale = fold.cache.get(
            ("target scale", log_target), lambda: (fold.y.mean(), float(spread(fold.y)) or 1.0)
        )
        self._large = len(fold.X) * self.width > CACHED_CELLS
        self._ahead: dict[tuple[str, bytes], Floats] = {}

    @cached_property
    def centres(self) -> Floats:
        return self.cache.get(("centres",), self._centres)

    @cached_property
    def matrix(self) -> Floats:
        if self._large:
            return self._matrix(self.fold.X)
        return self.cache.get(("matrix",), lambda: self._matrix(self.fold.X))

    @property
    def row_space(self) -> tuple[Floats, Floats]:
        """For more terms than rows: a `matrix` with a term for each row, and the rotation that
        turns its slopes into those of the terms. Ridge solutions lie in this space."""

        def build() -> tuple[Floats, Floats]:
            rows = len(self.fold.X)
            basis, triangle = np.linalg.qr(self.matrix[:rows, 1 : self.width].T)
            matrix = aligned_zeros(padded(rows), padded(rows + 1))
            matrix[:rows, 0], matrix[:rows, 1 : rows + 1] = 1.0, triangle.T
            return matrix, basis.T

        return self.cache.get(("row space",), build)

    @property
    def variances(self) -> Floats:
        def build() -> Floats:
            squares = sum(np.einsum("ij,ij->j", part, part) for _, part in self._parts())
            return np.asarray(squares)[1 : self.width] / len(self.fold.X)

        return self.cache.get(("variances",), build)

    def uncentred(self, coefficients: Floats) -> Floats:
        """The same models, each along the last axis, on the terms as they are."""
        intercepts = coefficients[..., :1] - coefficients[..., 1:] @ self.centres[:, None]
        return np.concatenate([intercepts, coefficients[..., 1:]], axis=-1)

    def sums(self, bootstrap: Bootstrap, block: bytes) -> Sums:
        def cached(cache: CacheScope, add: Adder, width: int) -> Floats:
            key = (add.__name__, block, bootstrap.row_key)
            return cache.get(key, lambda: self._sum_over_rows(add, width, bootstrap, block))

        size = padded(self.width)
        grams = cached(self.cache, self._add_grams, row_start.py_func(size))
        moments = cached(self.target_cache, self._add_moments, size + 1)
        return Sums(grams, np.ascontiguousarray(moments[:, :-1]), moments[:, -1].copy())

    def _sum_over_rows(self, add: Adder, width: int, bootstrap: Bootstrap, block: bytes) -> Floats:
        """A large matrix is never whole in memory, so one sweep serves the later blocks too."""
        if bootstrap.given is not None:
            alone = aligned_zeros(1, width)
            for rows, part in self._parts():
                add(alone, part, bootstrap.counts(block)[rows, :1].copy(), rows)
            return np.repeat(alone, BLOCK, axis=0)
        if (add.__name__, block) not in self._ahead:
            together = max(1, CACHED_CELLS // (BLOCK * width)) if self._large else 1
            later = bootstrap.blocks[bootstrap.blocks.index(block) :][:together]
            totals = {each: aligned_zeros(BLOCK, width) for each in later}
            counts = {each: bootstrap.counts(each) for each in later}
            for rows, part in self._parts():
                for each in later:
                    add(totals[each], part, counts[each][rows], rows)
            self._ahead |= {(add.__name__, each): totals[each] for each in later}
        return self._ahead.pop((add.__name__, block))

    def _parts(self) -> Iterator[tuple[slice, Floats]]:
        """Stretches of rows, with their part of the matrix."""
        X = self.fold.X
        for start in range(0, len(X), PART_ROWS):
            rows = slice(start, start + PART_ROWS)
            yield rows, self._matrix(X[rows]) if self._large else self.matrix[rows]

    def _centres(self) -> Floats:
        X = self.fold.X
        with np.errstate(over="ignore", invalid="ignore"):
            centres = sum(tile.sum(axis=1) for tile in tiles(self.terms, X)) / len(X)
            if not np.isfinite(np.square(centres)).all():
                raise InputError("the terms overflow; scale the columns or lower the degree")
        return np.asarray(centres)

    def _matrix(self, X: Floats) -> Floats:
        matrix = aligned_zeros(padded(len(X)), padded(self.width))
        matrix[: len(X), 0] = 1.0
        start = 0
        for tile in tiles(self.terms, X):
            stop = start + tile.shape[1]
            np.subtract(tile.T, self.centres, out=matrix[start:stop, 1 : self.width])
            start = stop
        return matrix

    def _add_moments(self, totals: Floats, part: Floats, counts: Ints, rows: slice) -> None:
        """The last column of `totals` takes the target's own squares."""
        y = (self.fold.y[rows] - self.y_centre) / self.y_scale
        weighted = counts.astype(np.float64)
        weighted *= y[:, None]
        totals[:, :-1] += weighted.T @ part[: len(y)]
        totals[:, -1] += y @ weighted

    def _add_grams(self, totals: Floats, part: Floats, counts: Ints, rows: slice) -> None:
        _add_grams(totals, part, counts, *_room_for_rows())


def weighted_grams(matrix: Floats, width: int, weights: Callable[[slice], Floats]) -> Floats:
    """A Gram matrix of the first `width` columns for each column of the rows' `weights`."""
    totals = aligned_zeros(weights(slice(0)).shape[1], row_start.py_func(matrix.shape[1]))
    for start in range(0, len(matrix), PART_ROWS):
        rows = slice(start, start + PART_ROWS)
        _add_grams(totals, matrix[rows], weights(rows), *_room_for_rows())
    return np.take(totals, square_places(width), axis=1)


def _room_for_rows() -> tuple[Ints, Floats]:
    return np.empty(GRAM_ROWS + 1, dtype=np.int64), np.empty(GRAM_ROWS + 1)


def tiles(terms: Terms, X: Floats) -> Iterator[Floats]:
    """The terms of one stretch of rows after another."""
    rows = max(1024, TILE_CELLS // terms.size)
    return (terms.expand(X[start : start + rows]) for start in range(0, len(X), rows))


def cached_tiles(terms: Terms, X: Floats, cache: CacheScope) -> Iterator[Floats]:
    if len(X) * terms.size > CACHED_CELLS:
        return tiles(terms, X)
    return iter(cache.get(("tiles",), lambda: list(tiles(terms, X))))


@inlined
def row_start(row: int) -> int:
    """Rows of the triangle are padded to whole lanes."""
    band = row // LANES
    return LANES * (band + 1) * (row - band * LANES // 2)


@lru_cache(maxsize=4)
def square_places(width: int) -> Ints:
    """Indexing a triangle with these gives the whole symmetric matrix."""
    rows, columns = np.indices((width, width))
    return row_start.py_func(np.maximum(rows, columns)) + np.minimum(rows, columns)


@kernel
def _add_grams(grams: Floats, matrix: Floats, counts: Ints, drawn: Ints, times: Floats) -> None:
    for first in range(0, len(counts), GRAM_ROWS):
        for member in range(len(grams)):
            size = 0
            for row in range(first, min(first + GRAM_ROWS, len(counts))):
                drawn[size], times[size] = row, counts[row, member]
                size += counts[row, member] > 0
            for i in range(0, matrix.shape[1], LANES):
                for j in range(0, i + 1, LANES):
                    sums = eight_zeros()
                    for at in range(size):
                        row = item(drawn, (at,))
                        weighted = load(matrix, (row, j)) * item(times, (at,))
                        sums = add_multiples(sums, weighted, matrix, row, i, 0, 1)
                    for down in range(LANES):
                        place = (member, row_start(i) + down * (i + LANES) + j)
                        store(grams, place, load(grams, place) + sums[down])
