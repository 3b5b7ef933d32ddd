"""Categories as numbers: the mean target of each level, or pair of levels, and how common it is."""

import itertools
from dataclasses import dataclass
from functools import cached_property, partial
from operator import methodcaller

import numpy as np

from distopt.arrays import Floats, Ints
from distopt.steps import Step, run
from distopt.tables.columns.schema import Schema
from distopt.tables.encode.indicators import MIN_ROWS, counted_as, has_several_levels, slot_steps

INNER_FOLDS = 10
MOST_CLASSES = 4
"""Only the commonest have means of their own."""
MOST_PAIRS = 40
COUNTED_FROM = 10
"""With fewer levels, how common each is only says which it is."""
SPARSE_FROM = 100
"""With so many levels, those of one row are too common to do without."""
DIRECT_KEYS = 2**15
"""Up to here, a table with a place for every key is quicker than a hash."""
LEAST_PULL, MOST_PULL = 1.0, 20.0
"""In rows' worth of evidence, towards the mean of all rows."""


@dataclass(frozen=True, eq=False)
class LevelMeans:
    """A group is a category or a pair of them. Each of its levels has a key of its own."""

    sources: Ints
    sizes: Ints
    slots: Ints
    """The stand-in of each level, for one source after another."""
    strides: Ints
    """Sources by groups. A row's slots times these, plus the `offsets`, are its keys."""
    offsets: Ints
    keys: Ints
    values: Floats
    """For each key and then for any other: the means, and the count."""
    kept: Ints
    """Which of all the groups' values become columns."""
    holds_rows: bool
    """Whether a key is that of one row, whose levels and target it then gives away."""

    @classmethod
    def fit(
        cls, schema: Schema, X: Floats, y: Floats, weights: Floats | None, with_pairs: bool
    ) -> tuple["LevelMeans", Floats]:
        """Also gives these rows' own columns, in which no row's target has a part."""
        features = enumerate(schema.features)
        columns = {at: counted_as(each) for at, each in features if has_several_levels(each)}
        sources, sizes = np.array(list(columns)), np.array(list(map(len, columns.values())))
        groups = [(at,) for at in range(len(sources))] + _pairs(sizes) * with_pairs
        strides = np.zeros((len(sources), len(groups)), np.int64)
        for number, group in enumerate(groups):
            strides[group, number] = [1, sizes[group[0]]][: len(group)]
        spans = np.array([sizes[list(group)].prod() for group in groups])
        slots, offsets = np.concatenate(list(columns.values())), spans.cumsum() - spans
        layout = sources, sizes, slots, strides, offsets
        all_keys = run(_key_steps(*layout), X)

        targets = _targets(y, weights, len(schema.classes))
        weights = np.ones(len(y)) if weights is None else weights / weights.mean()
        inner = np.random.RandomState(0).permutation(len(y)) % INNER_FOLDS
        least_rows, holds_rows = 1 if sizes.max() >= SPARSE_FROM else MIN_ROWS, False
        keys, values, own = [], [], []
        for column in all_keys.T:
            distinct, levels = np.unique(column, return_inverse=True)
            whole, without = _statistics(levels, inner, targets, weights, least_rows)
            rows = np.bincount(levels)
            common = rows >= least_rows
            holds_rows |= bool((rows[common] == 1).any())
            keys.append(distinct[common])
            values.append(whole[common])
            own.append(without)
        wanted = np.ones((len(groups), len(targets) + 1), bool)
        wanted[:, -1] = spans >= COUNTED_FROM
        kept, unknown = np.flatnonzero(wanted), np.zeros((1, wanted.shape[1]))
        fitted = cls(*layout, np.concatenate(keys), np.vstack([*values, unknown]), kept, holds_rows)
        return fitted, np.hstack(own)[:, kept]

    @property
    def width(self) -> int:
        return len(self.kept)

    @cached_property
    def steps(self) -> list[Step]:
        return [
            *_key_steps(self.sources, self.sizes, self.slots, self.strides, self.offsets),
            methodcaller("ravel"),
            self._look_up(),
            partial(self.values.take, axis=0),
            methodcaller("reshape", -1, len(self.offsets) * self.values.shape[1]),
            methodcaller("take", self.kept, axis=1),
        ]

    def _look_up(self) -> Step:
        """Each key's place in `keys`, or -1."""
        if (size := self.keys.max(initial=0) + 2) > DIRECT_KEYS:
            import pandas as pd  # Reading a table does without it.

            return pd.Index(self.keys).get_indexer
        places = np.full(size, -1)
        places[self.keys] = np.arange(len(self.keys))
        return partial(places.take, mode="clip")


def most_columns(levels: tuple[int, ...], scores: int, with_pairs: bool) -> int:
    """For categories with so many levels."""
    several = np.array([count for count in levels if count > 2])
    groups = len(several) + len(_pairs(several)) * with_pairs
    return groups * (min(scores, MOST_CLASSES) + 1)


def _key_steps(sources: Ints, sizes: Ints, slots: Ints, strides: Ints, offsets: Ints) -> list[Step]:
    return [
        *slot_steps(sources, sizes, slots),
        methodcaller("__matmul__", strides),
        methodcaller("__add__", offsets),
    ]


def _pairs(sizes: Ints) -> list[tuple[int, ...]]:
    """Those of the categories with the most levels: a tree finds the others' by itself."""
    largest = np.argsort(-sizes, kind="stable").tolist()
    pairs = ((largest[a], largest[b]) for b in range(len(largest)) for a in range(b))
    return list(itertools.islice(pairs, MOST_PAIRS))


def _targets(y: Floats, weights: Floats | None, classes: int) -> Floats:
    """Standardised, with a line for the number or for each of some classes."""
    if classes:
        commonest = np.argsort(-np.bincount(y.astype(int), minlength=classes), kind="stable")
        lines = y == commonest[: MOST_CLASSES if classes > 2 else 1, None]
    else:
        lines = y[None] / (np.abs(y).max() or 1.0)
    offsets = lines - np.average(lines, axis=1, weights=weights, keepdims=True)
    spreads = np.sqrt(np.average(offsets**2, axis=1, weights=weights, keepdims=True))
    return offsets / np.where(spreads > 0, spreads, 1.0)


def _statistics(
    levels: Ints, inner: Ints, targets: Floats, weights: Floats, least_rows: int
) -> tuple[Floats, Floats]:
    """Those of each level, and for each row those of its level in the other inner folds."""
    cells = levels * INNER_FOLDS + inner

    def sums(values: Floats | None) -> tuple[Floats, Floats]:
        whole = np.bincount(levels, values).astype(float)
        return whole, whole[levels] - np.bincount(cells, values)[cells]

    counts, mass = sums(None), sums(weights)
    whole, without = [], []
    for target in targets:
        totals = sums(weights * target)
        pull = _pull(totals[0], mass[0])
        whole.append(totals[0] / (mass[0] + pull))
        without.append(totals[1] / (mass[1] + pull))
    whole.append(np.log1p(counts[0] * (1 - 1 / INNER_FOLDS)) / 2)
    without.append(np.log1p(counts[1]) / 2)
    return np.column_stack(whole), np.column_stack(without) * (counts[1] >= least_rows)[:, None]


def _pull(totals: Floats, mass: Floats) -> float:
    """The variance within levels over that between them, by a one-way analysis of variance."""
    totals, mass = totals[mass > 0], mass[mass > 0]
    rows, levels, explained = mass.sum(), len(mass), (totals**2 / mass).sum()
    within = (rows - explained) / max(rows - levels, 1)
    between = (explained - (levels - 1) * within) / max(rows - (mass**2).sum() / rows, 1)
    return float(np.clip(within / between if between > 0 else np.inf, LEAST_PULL, MOST_PULL))
