"""Predicting from one copy of the rows and the members' counts.

Each query's neighbours are found once for all members. A member walks down that list, taking each
row as often as it drew it, until it has k.
"""

import contextlib
import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np

from distopt.arrays import Bools, Floats, Ints
from distopt.cache import Cache, CacheScope
from distopt.errors import InputError
from distopt.models.base.bootstrap import BLOCK
from distopt.models.family import State
from distopt.models.kernels.simd import (
    LANES,
    aligned_zeros,
    if_less,
    item,
    kernel,
    load,
    minimum,
    splat,
    store,
    total,
)
from distopt.models.neighbours.export import export_members
from distopt.models.neighbours.search import TOUCHING, Tree, Vote, split_into_leaves
from distopt.models.plain.sklearn_parts import bagging_of

CHUNK = 4096
"""Queries handled, and cached, together."""
SHORTEST_LIST = 48
MARGIN = 4.4
"""Standard deviations by which a list should exceed what a walk needs."""
LARGE = 8192
"""With more queries than this, distances are measured again, to leave the cache to the lists."""

T = TypeVar("T")


@dataclass(frozen=True)
class NeighbourModel:
    vote: Vote
    X: Floats
    y: Floats
    scales: Floats
    counts: list[Ints]
    """For each block of members, rows by members."""
    draws: int
    masks: Bools
    """The columns that each member uses."""
    classes: int
    """How many classes `y` numbers, or 0 if it is to be averaged."""
    cache: CacheScope
    """For work on the training rows."""
    block_keys: Sequence[Hashable] = ()
    """What tells each block, with its target, from others. Without, their votes are not cached."""

    holds_rows = True

    def predict(self, X: Floats, cache: CacheScope) -> Floats:
        distinct, inverse = cache.get(("distinct queries",), lambda: _distinct(X))
        sums, large = self.zeros(len(distinct)), len(distinct) > LARGE
        for columns, members in self._groups():
            for start in range(0, len(distinct), CHUNK):
                own = cache.within(
                    "neighbours", self.search_key(columns), self.vote.manhattan, start
                )
                rows = distinct[start : start + CHUNK]
                lists = _Lists(self, columns, X, rows, self._list_length(), large, own)
                sums[start : start + CHUNK] += self._sum_votes(lists, members)
        means = sums[inverse] / len(self.masks)
        if not self.classes:
            return means
        np.minimum(means, 1.0, out=means)  # Rounding can take a unanimous vote just past 1.
        return np.column_stack([1 - means, means]) if self.classes == 2 else means

    def zeros(self, rows: int) -> Floats:
        """Sums for each class. With two, the mean of `y` tells both, and is quicker."""
        return np.zeros(rows if self.classes in (0, 2) else (rows, self.classes))

    def search_key(self, columns: Bools) -> Hashable:
        return (self.scales * columns).tobytes()

    def state(self) -> State:
        state = {"X": self.X, "y": self.y, "scales": self.scales, "columns": self.masks}
        return state | {"counts": np.ascontiguousarray(self._all_counts)}

    def export(self, columns: int) -> Any:
        counts = self._all_counts
        groups = [
            export_members(
                self.vote, self.X, self.y, self.scales * mask, counts[:, members], self.classes
            )
            for mask, members in self._groups()
        ]
        if len(groups) == 1:
            return groups[0]
        return bagging_of(groups, [np.arange(columns)] * len(groups), self.classes)

    @classmethod
    def load(cls, vote: Vote, state: State, classes: int = 0) -> "NeighbourModel":
        X, y, scales = (
            np.array(state[name], np.float64, order="C") for name in ("X", "y", "scales")
        )
        stored, masks = np.asarray(state["counts"]), np.array(state["columns"], dtype=bool)
        # The kernels trust these shapes.
        expected = X.shape[:1], X.shape[1:], (len(X), len(masks)), (len(masks), *X.shape[1:])
        shapes = y.shape, scales.shape, stored.shape, masks.shape
        numbered = not classes or np.isin(y, range(classes)).all()
        if shapes != expected or stored.dtype.kind != "u" or not numbered:
            raise InputError("the stored nearest-neighbour model is damaged: its arrays disagree")
        counts = np.pad(stored, [(0, 0), (0, -len(masks) % BLOCK)])
        blocks = [block.copy() for block in np.hsplit(counts, counts.shape[1] // BLOCK)]
        return cls(
            vote, X, y, scales, blocks, int(stored[:, 0].sum()), masks, classes, CacheScope()
        )

    @property
    def _all_counts(self) -> Ints:
        return np.concatenate(self.counts, axis=1)[:, : len(self.masks)]

    def _groups(self) -> Iterator[tuple[Bools, range]]:
        """Members that use the same columns, and so the same lists."""
        if self.masks[0].all():
            yield self.masks[0], range(len(self.masks))
        else:
            yield from ((mask, range(at, at + 1)) for at, mask in enumerate(self.masks))

    def _sum_votes(self, lists: "_Lists", members: range) -> Floats:
        sums = self.zeros(len(lists.rows))
        for block in range(members.start // BLOCK, -(-members.stop // BLOCK)):
            first = block * BLOCK
            lanes = range(max(members.start - first, 0), min(members.stop - first, BLOCK))
            walk = partial(lists.sum_votes, self.counts[block], lanes)
            if len(lanes) == BLOCK and self.block_keys:
                sums += lists.cache.get(("votes", self.vote, self.block_keys[block]), walk)
            else:
                sums += walk()
        return sums

    def _list_length(self) -> int:
        """Enough for nearly every walk, since a member's count over some rows is about Poisson."""
        expected = (MARGIN / 2 + math.sqrt(MARGIN**2 / 4 + self.vote.k)) ** 2
        return math.ceil(expected * len(self.y) / self.draws)


def _unlocked(method: Callable[[Any], T]) -> "cached_property[T]":
    """Python 3.11 has one lock for all instances, under which threads would search in turn."""
    cached = cached_property(method)
    vars(cached)["lock"] = contextlib.nullcontext()
    return cached


@dataclass(frozen=True)
class _Lists:
    """The neighbours of some rows of X, by some of the columns; found when first needed."""

    model: NeighbourModel
    columns: Bools
    X: Floats
    rows: Ints
    needed: int
    large: bool
    cache: CacheScope

    def sum_votes(self, counts: Ints, lanes: range) -> Floats:
        """The sum of the predictions of these members of a block."""
        model = self.model
        wanted, sums = np.zeros(BLOCK), model.zeros(len(self.rows))
        wanted[lanes.start : lanes.stop] = model.vote.k
        if sums.ndim == 2:
            votes = aligned_zeros(model.classes, BLOCK)
            _walk_classes(self._near, self._closeness, counts, model.y, wanted, votes, sums)
        else:
            _walk(self._near, self._closeness, counts, model.y, wanted, sums)
        short = np.isnan(sums[:, 0] if sums.ndim == 2 else sums)
        if self._closeness.shape[1] < len(model.y) and short.any():
            # Uneven weights can leave many lists too short; then longer ones are worth keeping.
            if short.mean() > 0.05:
                return self._longer.sum_votes(counts, lanes)
            few = replace(self._longer, rows=self.rows[short], cache=CacheScope(Cache(0)))
            sums[short] = few.sum_votes(counts, lanes)
        return sums

    @_unlocked
    def _longer(self) -> "_Lists":
        return replace(self, needed=self._closeness.shape[1] + 1, large=False)

    @_unlocked
    def _near(self) -> Ints:
        length = SHORTEST_LIST
        while length < self.needed:
            length *= 4
        length = min(length, len(self.model.y))
        return self.cache.get(("near", length), lambda: self._search(length))

    @_unlocked
    def _closeness(self) -> Floats:
        length = self._near.shape[1]
        if not self.model.vote.by_distance:
            return np.empty((0, length))
        if self.large:
            return self._measure(min(self.needed, length))
        return self.cache.get(("closeness", length), lambda: self._measure(length))

    def _search(self, length: int) -> Ints:
        model = self.model

        def scaled(rows: Floats) -> Floats:
            return (rows * model.scales)[:, self.columns]

        key = ("tree", model.search_key(self.columns))
        tree = model.cache.get(key, lambda: Tree.of(scaled(model.X)))
        return tree.nearest(scaled(self.X[self.rows]), length, model.vote.manhattan)

    def _measure(self, length: int) -> Floats:
        training = self.model.X.view()
        training.flags.writeable = False  # Either kind may come, and each would compile apart.
        scales, manhattan = self.model.scales * self.columns, self.model.vote.manhattan
        closeness = np.empty((len(self.rows), length))
        _invert_distances(training, self.X[self.rows], scales, self._near, manhattan, closeness)
        return closeness


def _distinct(X: Floats) -> tuple[Ints, Ints]:
    """Where the distinct rows are, with close ones together, and which of them each row is."""
    if len(X) == 1:
        return np.zeros(1, np.intp), np.zeros(1, np.intp)
    whole_rows = np.ascontiguousarray(X).view(f"V{X.shape[1] * X.itemsize}").ravel()
    _, first, inverse = np.unique(whole_rows, return_index=True, return_inverse=True)
    order = split_into_leaves(X[first])[0].ravel()
    order = order[order < len(first)]
    return first[order], np.argsort(order)[inverse]


@kernel
def _invert_distances(
    X: Floats, queries: Floats, scales: Floats, near: Ints, manhattan: bool, closeness: Floats
) -> None:
    whole = X.shape[1] // LANES * LANES
    for query in range(len(queries)):
        for at in range(closeness.shape[1]):
            row, gaps = item(near, (query, at)), splat(0.0)
            for j in range(0, whole, LANES):
                gap = (load(X, (row, j)) - load(queries, (query, j))) * load(scales, (j,))
                gaps += gap * (if_less(gap, 0.0, -1.0, 1.0) if manhattan else gap)
            distance = total(gaps)
            for j in range(whole, X.shape[1]):
                rest = (item(X, (row, j)) - item(queries, (query, j))) * item(scales, (j,))
                distance += abs(rest) if manhattan else rest * rest
            closeness[query, at] = 1 / max(distance if manhattan else math.sqrt(distance), TOUCHING)


@kernel
def _walk(
    near: Ints, closeness: Floats, counts: Ints, y: Floats, wanted: Floats, sums: Floats
) -> None:
    """Sums a block's predictions for each query: NaN where the list runs out.

    `wanted` is k for the members that count and 0 for the rest. With no rows in `closeness`,
    neighbours weigh the same.
    """
    length = closeness.shape[1]
    for query in range(len(near)):
        left_a, left_b = load(wanted, (0,)), load(wanted, (LANES,))
        sum_a = sum_b = weight_a = weight_b = splat(0.0)
        for start in range(0, length, 4):
            for at in range(start, min(start + 4, length)):
                row = item(near, (query, at))
                weight = item(closeness, (query, at)) if len(closeness) else 1.0
                value = weight * item(y, (row,))
                taken_a = minimum(load(counts, (row, 0)), left_a)
                taken_b = minimum(load(counts, (row, LANES)), left_b)
                left_a, left_b = left_a - taken_a, left_b - taken_b
                sum_a, sum_b = sum_a + taken_a * value, sum_b + taken_b * value
                weight_a, weight_b = weight_a + taken_a * weight, weight_b + taken_b * weight
            if total(left_a + left_b) == 0:
                mean_a = if_less(0.0, weight_a, sum_a / weight_a, 0.0)
                sums[query] = total(mean_a + if_less(0.0, weight_b, sum_b / weight_b, 0.0))
                break
        else:
            sums[query] = np.nan


@kernel
def _walk_classes(
    near: Ints,
    closeness: Floats,
    counts: Ints,
    y: Floats,
    wanted: Floats,
    votes: Floats,
    sums: Floats,
) -> None:
    """`_walk` for the probability of each class. `votes`, classes by members, starts as zeros."""
    length = closeness.shape[1]
    for query in range(len(near)):
        left_a, left_b = load(wanted, (0,)), load(wanted, (LANES,))
        weight_a = weight_b = splat(0.0)
        for start in range(0, length, 4):
            for at in range(start, min(start + 4, length)):
                row = item(near, (query, at))
                weight = item(closeness, (query, at)) if len(closeness) else 1.0
                label = np.int64(item(y, (row,)))
                taken_a = minimum(load(counts, (row, 0)), left_a)
                taken_b = minimum(load(counts, (row, LANES)), left_b)
                left_a, left_b = left_a - taken_a, left_b - taken_b
                store(votes, (label, 0), load(votes, (label, 0)) + taken_a * weight)
                store(votes, (label, LANES), load(votes, (label, LANES)) + taken_b * weight)
                weight_a, weight_b = weight_a + taken_a * weight, weight_b + taken_b * weight
            if total(left_a + left_b) == 0:
                break
        share_a = if_less(0.0, weight_a, 1.0 / weight_a, 0.0)
        share_b = if_less(0.0, weight_b, 1.0 / weight_b, 0.0)
        for each in range(len(votes)):
            shares = load(votes, (each, 0)) * share_a + load(votes, (each, LANES)) * share_b
            sums[query, each] = total(shares)
            store(votes, (each, 0), 0.0)
            store(votes, (each, LANES), 0.0)
        if total(left_a + left_b) > 0:
            sums[query, 0] = np.nan
