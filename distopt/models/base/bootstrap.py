"""The rows and columns that each member draws: the same as in scikit-learn's `BaggingRegressor`."""

import functools
import hashlib
from collections.abc import Hashable
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_random_state
from sklearn.utils.random import sample_without_replacement

from distopt.arrays import Bools, Floats, Ints
from distopt.cache import CacheScope
from distopt.errors import InputError
from distopt.models.family import Fold

BLOCK = 16
"""Members are drawn, fitted and cached this many at a time, however few are asked for."""


@dataclass(frozen=True)
class Bootstrap:
    """Each member draws `kept` of the columns, then `draws` of the rows with replacement.

    Fewer members are the first of more, which is what lets candidates share work.
    """

    members: int
    blocks: tuple[bytes, ...]
    """The members' seeds, a block at a time."""
    rows: int
    draws: int
    columns: int
    kept: int
    weights: Floats | None
    cache: CacheScope
    given: Ints | None = None
    """The counts of a lone member, which then fills its block."""

    @classmethod
    def of_one(cls, counts: Ints, columns: int, cache: CacheScope) -> "Bootstrap":
        block, rows = hashlib.sha256(counts.tobytes()).digest(), len(counts)
        return cls(1, (block,), rows, int(counts.sum()), columns, columns, None, cache, counts)

    @classmethod
    def of(cls, settings: Any, fold: Fold, columns: int) -> "Bootstrap":
        """The draws that an estimator's bagging parameters ask for."""
        rows, members = len(fold.y), settings.n_estimators
        seeds = _seeds_of_int if isinstance(settings.random_state, Integral) else _seeds
        kept = share_of(columns, settings.max_features)
        if kept > columns:
            raise InputError(f"max_features is {kept}, but there are only {columns} columns")
        cache = fold.cache
        if fold.weights is None:
            # These draws depend only on the number of rows, so all the owner's folds share them.
            cache = CacheScope(cache.store, cache.prefix[:1])
        blocks = seeds(settings.random_state, -(-members // BLOCK))
        draws = share_of(rows, settings.max_samples)
        return cls(members, blocks, rows, draws, columns, kept, fold.weights, cache)

    @property
    def row_key(self) -> Hashable:
        """With a block's seeds, this identifies the rows drawn."""
        if self.kept == self.columns:
            return self.rows, self.draws
        # Drawing columns uses up random numbers: one permutation's worth, but for extreme shares.
        by_permutation = 0.01 < self.kept / self.columns < 0.99
        return self.rows, self.draws, self.columns, 0 if by_permutation else self.kept

    def counts(self, block: bytes) -> Ints:
        """How often each member drew each row: rows by members, in the smallest unsigned type."""
        if self.given is not None:
            smallest = self.given.astype(np.min_scalar_type(self.given.max()))
            return np.repeat(smallest[:, None], BLOCK, axis=1)
        return self.cache.get(("counts", block, self.row_key), lambda: self._count_rows(block))

    def column_masks(self, block: bytes) -> Bools:
        """Which columns each member uses: members by columns."""
        if self.kept == self.columns:
            return np.ones((BLOCK, self.columns), dtype=bool)
        key = ("columns", block, self.columns, self.kept)
        return self.cache.get(key, lambda: self._mask_columns(block))

    def _count_rows(self, block: bytes) -> Ints:
        counts = np.empty((BLOCK, self.rows), dtype=np.uint32)
        chances = None if self.weights is None else self.weights / self.weights.sum()
        generator = np.random.RandomState()
        for member, seed in enumerate(np.frombuffer(block, dtype=np.int64).tolist()):
            self._start_member(generator, seed)
            if chances is None:
                drawn = generator.randint(0, self.rows, self.draws)
            else:
                drawn = generator.choice(self.rows, self.draws, p=chances)
            counts[member] = np.bincount(drawn, minlength=self.rows)
        return np.ascontiguousarray(counts.astype(np.min_scalar_type(counts.max())).T)

    def _mask_columns(self, block: bytes) -> Bools:
        masks = np.zeros((BLOCK, self.columns), dtype=bool)
        generator = np.random.RandomState()
        for member, seed in enumerate(np.frombuffer(block, dtype=np.int64).tolist()):
            masks[member, self._start_member(generator, seed)] = True
        return masks

    def _start_member(self, generator: np.random.RandomState, seed: int) -> Ints | slice:
        """Seeds the generator, which is far cheaper than making one, and draws the columns."""
        generator.seed(seed)
        if self.kept == self.columns:
            return slice(None)
        return sample_without_replacement(self.columns, self.kept, random_state=generator)


def share_of(whole: int, share: float) -> int:
    """A whole number stands for itself, and a float for a share."""
    return int(share) if isinstance(share, Integral) else max(1, int(share * whole))


def _seeds(random_state: Any, blocks: int) -> tuple[bytes, ...]:
    seeds = check_random_state(random_state).randint(2**31 - 1, size=(blocks, BLOCK))
    return tuple(block.tobytes() for block in seeds.astype(np.int64))


_seeds_of_int = functools.lru_cache(maxsize=256)(_seeds)
