"""Whether one optimizer ends with lower losses than another by more than luck.

Searches are paired by their family, which fixes the folds, the space and the budget. They are not
paired by seed: a search's random numbers also depend on its optimizer's name. So the seeds of a
family are independent repeats, and the test is van Elteren's: Wilcoxon's rank sum within each
family, added up, with its exact distribution over all ways to deal out each family's results.
"""

import functools
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

from distopt.arrays import Floats, Ints
from distopt.results.analysis.searches import best_so_far, by_family
from distopt.results.run import Run

LEVEL = 0.05
DIGITS = 9
"""Numbers that agree this far differ only by rounding."""


@dataclass(frozen=True)
class RankTest:
    share: float
    """Of the pairs of searches within a family, those in which the first is lower; ties halve."""
    p: float
    """Two-sided."""


@dataclass(frozen=True)
class OptimizerPair:
    """`first` is the one that is ahead, if either is."""

    first: str
    second: str
    share: float
    p: float
    adjusted: float
    """By Holm's method, for the number of pairs."""


@dataclass(frozen=True)
class Comparison:
    pairs: list[OptimizerPair]
    families: list[str]
    seeds: int

    @property
    def seeds_needed(self) -> int:
        """With fewer, not even a win in every search could reach `LEVEL`."""
        least = 2 * len(self.pairs) / LEVEL
        counts = itertools.count(1)
        return next(n for n in counts if math.comb(2 * n, n) ** len(self.families) >= least)


def compare_optimizers(run: Run, families: Sequence[str]) -> Comparison | None:
    """Over those of `families` that every optimizer searched; None if there is nothing to test."""
    optimizers, trials = list(run.summary["settings"]["optimizer"]), by_family(run)
    finals = {}
    for family in families:
        # A time budget may end some searches sooner, which says nothing of their optimizer.
        lengths = trials[family].groupby(["optimizer", "seed"])["trial"].max()
        last = lengths.min() if run.summary.get("out_of_time") else lengths.max()
        if len(curves := best_so_far(trials[family])) == len(optimizers):
            finals[family] = {name: seeds[:, last] for name, seeds in curves.items()}
    if len(optimizers) < 2 or not finals:
        return None
    named = list(itertools.combinations(optimizers, 2))
    tests = [rank_test([(each[a], each[b]) for each in finals.values()]) for a, b in named]
    pairs = [
        OptimizerPair(a, b, test.share, test.p, p)
        if test.share >= 0.5
        else OptimizerPair(b, a, 1 - test.share, test.p, p)
        for (a, b), test, p in zip(named, tests, holm([test.p for test in tests]), strict=True)
    ]
    return Comparison(pairs, list(finals), run.summary["settings"]["search_seeds"])


def rank_test(blocks: Sequence[tuple[Floats, Floats]]) -> RankTest:
    """For each block, the first optimizer's losses and the second's."""
    total, lowest, pairs, chances = 0, 0, 0, []
    for first, second in blocks:
        # Doubled, the ranks of ties are whole numbers too.
        ranks = (2 * rankdata([*map(_rounded, first), *map(_rounded, second)])).astype(int)
        total += int(ranks[: len(first)].sum())
        lowest += len(first) * (len(first) + 1)
        pairs += len(first) * len(second)
        chances.append(_chances_of_sums(ranks, len(first)))
    of_totals = functools.reduce(np.convolve, chances)
    is_as_far = np.abs(np.arange(len(of_totals)) - lowest - pairs) >= abs(total - lowest - pairs)
    return RankTest(1 - (total - lowest) / (2 * pairs), min(1.0, float(of_totals[is_as_far].sum())))


def holm(p_values: Sequence[float]) -> list[float]:
    order, adjusted = np.argsort(p_values), np.empty(len(p_values))
    scaled = np.sort(p_values) * np.arange(len(p_values), 0, -1)
    adjusted[order] = np.minimum(np.maximum.accumulate(scaled), 1)
    return list(map(_rounded, adjusted))


def _rounded(number: float) -> float:
    return float(f"{number:.{DIGITS}g}")


def _chances_of_sums(ranks: Ints, count: int) -> Floats:
    """Of `count` of the ranks, drawn at random."""
    ways = np.zeros((count + 1, ranks.sum() + 1))
    ways[0, 0] = 1
    for rank in ranks:
        ways[1:, rank:] += ways[:-1, :-rank].copy()
    return ways[count] / ways[count].sum()
