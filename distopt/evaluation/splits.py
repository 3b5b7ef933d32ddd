"""Which rows are trained on and which are held back."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from distopt.arrays import Floats, Ints
from distopt.errors import InputError
from distopt.tables import Dataset

NESTED_BELOW = 200
NESTED_BELOW_MINORITY = 10
"""With fewer rows outside the commonest class, one test split may hold none of them."""
DEFAULT_TEST_SIZE = 0.2
FEWEST_TO_TRAIN = 3
MOST_LEFT_OUT, MOST_LEFT_OUT_BY_ROWS = 200, 500_000
"""Each row or group that is left out costs a whole search, whose predictions stay in memory."""


class Split(NamedTuple):
    train: Ints
    valid: Ints


@dataclass(frozen=True)
class OuterSplit:
    """The rows that one round of searching may use, and the rows on which it is then tested."""

    train: Ints
    test: Ints
    folds: list[Split]
    dropped: Ints = field(default_factory=lambda: np.empty(0, int))
    """Outliers among `train`. They are scored, but train no model and sway no choice."""
    sample: Ints | None = None
    """The rows of `train` to which the folds were thinned, if they were."""

    @property
    def searched(self) -> Ints:
        return self.train if self.sample is None else self.sample

    @property
    def thinning(self) -> float:
        """How many training rows each searched one stands for."""
        return len(self.train) / len(self.searched)

    @property
    def fitted(self) -> Ints:
        return without(self.train, self.dropped)

    @property
    def has_one_row_a_fold(self) -> bool:
        return all(len(fold.valid) == 1 for fold in self.folds)

    def dropping(self, rows: Ints) -> "OuterSplit":
        """A fold too small to spare them, such as the first in time, keeps them."""
        kept = [without(fold.train, rows) for fold in self.folds]
        folds = [
            Split(train, fold.valid) if len(train) >= FEWEST_TO_TRAIN else fold
            for train, fold in zip(kept, self.folds, strict=True)
        ]
        return replace(self, folds=folds, dropped=rows)

    def deciding(self, valid: Ints) -> Ints:
        """The places in `valid` by which candidates are compared. There is at least one."""
        places = np.flatnonzero(~np.isin(valid, self.dropped))
        return places if len(places) else np.arange(len(valid))


def without(rows: Ints, others: Ints) -> Ints:
    return rows[~np.isin(rows, others)]


def plan_splits(
    data: Dataset,
    bundles: Ints,
    strata: Ints,
    *,
    folds: int,
    repeats: int,
    test_size: float | None,
    nested: bool | None,
    seed: int,
    leave_one_out: bool = False,
) -> list[OuterSplit]:
    """The split that picks the delivered model, then one per outer fold if the test is nested.

    Rows with one label in `bundles` stay together. Each label in `strata` is shared out evenly.
    """
    splitter = _Splitter(data, bundles, strata, np.random.default_rng(seed))
    everything = np.arange(len(data.y))
    if nested is None:
        minority = len(strata) - np.bincount(strata).max()
        few = len(data.y) < NESTED_BELOW or 0 < minority < NESTED_BELOW_MINORITY
        nested = few and test_size is None and not data.test_rows
    if leave_one_out:
        splits = [Split(everything, everything[:0]), *splitter.each_alone(everything)]
    elif nested:
        splits = [Split(everything, everything[:0]), *splitter.folds(everything, folds)]
    elif data.test_rows:
        splits = [Split(*np.split(everything, [-data.test_rows]))]
    else:
        splits = [splitter.hold_out(everything, test_size or DEFAULT_TEST_SIZE)]
    return [
        OuterSplit(
            train, test, [fold for _ in range(repeats) for fold in splitter.folds(train, folds)]
        )
        for train, test in splits
    ]


class _Splitter:
    def __init__(
        self, data: Dataset, bundles: Ints, strata: Ints, rng: np.random.Generator
    ) -> None:
        self._bundles, self._strata, self._times, self._rng = bundles, strata, data.times, rng
        self._grouped = data.groups is not None

    def hold_out(self, rows: Ints, share: float) -> Split:
        part = self._parts(rows, np.array([1 - share]))
        return self._split(rows[part == 0], rows[part == 1])

    def each_alone(self, rows: Ints) -> list[Split]:
        labels = self._bundles[rows]
        distinct = np.unique(labels)
        kind = "groups" if self._grouped else "distinct rows"
        if len(distinct) < 3:
            raise InputError(f"--leave-one-out needs 3 {kind} or more, and has {len(distinct)}")
        if len(distinct) > MOST_LEFT_OUT or len(distinct) * len(rows) > MOST_LEFT_OUT_BY_ROWS:
            most = min(MOST_LEFT_OUT, MOST_LEFT_OUT_BY_ROWS // len(rows))
            raise InputError(
                f"--leave-one-out repeats the whole search for each of the {len(distinct):,} "
                f"{kind}, and with {len(rows):,} rows the limit is {most}. --nested also tests "
                "every row, in a few outer folds"
            )
        return [self._split(rows[labels != each], rows[labels == each]) for each in distinct]

    def folds(self, rows: Ints, most: int) -> list[Split]:
        """Fewer than `most` where there are too few bundles or times, but at least two."""
        if self._times is None:
            count = max(2, min(most, len(np.unique(self._bundles[rows]))))
            part = self._parts(rows, np.arange(1, count) / count)
            return [self._split(rows[part != k], rows[part == k]) for k in range(count)]
        # The first stretch is twice as long, so that the first fold has something to learn from.
        room = min(len(np.unique(self._times[rows])) - 1, 2 * len(rows) // FEWEST_TO_TRAIN - 3)
        count = max(2, min(most, room))
        part = self._parts(rows, np.arange(2, count + 2) / (count + 2))
        return [self._split(rows[part <= k], rows[part == k + 1]) for k in range(count)]

    def _parts(self, rows: Ints, shares: Floats) -> Ints:
        """Lines the rows up, by time or at random, and cuts near `shares` of the line."""
        keys = self._bundles if self._times is None else self._times
        distinct, place = np.unique(keys[rows], return_inverse=True)
        if len(distinct) <= len(shares):
            kind = "groups" if self._grouped else "distinct rows"
            raise InputError(
                f"cannot cut {len(distinct)} {kind if self._times is None else 'distinct times'} "
                f"into {len(shares) + 1} parts; more are needed"
            )
        if self._times is None:
            place = self._rng.permutation(len(distinct))[place]
            if np.ptp(self._strata[rows]):
                place = self._interleaved(place, self._strata[rows])[place]
        sizes = np.bincount(place)
        cuts = np.searchsorted(sizes.cumsum() - sizes / 2, shares * len(rows))
        # However uneven the bundles are, every part gets half its share of them, and at least one.
        least = np.maximum(1, np.diff([0, *shares, 1]) * len(distinct) // 2).astype(int)
        for part in range(len(cuts)):
            start = cuts[part - 1] if part else 0
            cuts[part] = min(
                max(cuts[part], start + least[part]), len(distinct) - least[part + 1 :].sum()
            )
        return np.searchsorted(cuts, place, side="right")

    def _interleaved(self, place: Ints, strata: Ints) -> NDArray[np.intp]:
        """Each bundle's new place, such that every stratum is spread evenly along the line."""
        sizes, rarity = np.bincount(place), np.bincount(strata).argsort(kind="stable").argsort()
        # A bundle of several strata goes with the rarest, which has the least to spare.
        kinds = np.full(len(sizes), len(rarity))
        np.minimum.at(kinds, place, rarity[strata])
        along = np.empty(len(sizes))
        for kind in np.unique(kinds):
            own = sizes[kinds == kind]
            along[kinds == kind] = (own.cumsum() - own * self._rng.random()) / own.sum()
        return along.argsort(kind="stable").argsort()

    def _split(self, train: Ints, valid: Ints) -> Split:
        if self._times is not None:
            train = train[~np.isin(self._bundles[train], self._bundles[valid])]
        if len(train) < FEWEST_TO_TRAIN:
            clash = self._grouped and self._times is not None
            raise InputError(
                f"a split leaves only {len(train)} rows to train on"
                + ("; the groups span the whole time range, so use --group or --time alone" * clash)
            )
        return Split(train, valid)
