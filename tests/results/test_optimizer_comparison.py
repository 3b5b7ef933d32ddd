import itertools

import numpy as np
import pytest
from scipy import stats

from distopt.results.analysis.comparison import Comparison, holm, rank_test


@pytest.mark.parametrize("seeds", [2, 4, 9])
def test_one_family_gets_the_exact_mann_whitney_test(seeds):
    first, second = np.random.default_rng(seeds).normal([[0], [1]], size=(2, seeds))
    expected, found = (
        stats.mannwhitneyu(second, first, method="exact"),
        rank_test([(first, second)]),
    )
    assert (found.share, found.p) == pytest.approx((expected.statistic / seeds**2, expected.pvalue))


def test_one_seed_gets_the_sign_test_over_families():
    blocks = [(np.array([loss]), np.array([0.5])) for loss in [0, 0, 0, 0, 0, 0, 1]]
    assert rank_test(blocks).p == pytest.approx(stats.binomtest(6, 7).pvalue)


def test_ties_and_failed_searches_get_the_p_of_dealing_out_each_familys_results():
    blocks = np.array([[1, 1, 2, 2, 3, np.inf], [50, 60, 70, 70, 70, 90], [4, 4, 4, 4, 4, 4]])
    ranks = stats.rankdata(blocks, axis=1)
    sums = [[sum(deal) for deal in itertools.combinations(row, 3)] for row in ranks]
    totals = np.array([sum(each) for each in itertools.product(*sums)])
    expected = np.mean(np.abs(totals - totals.mean()) >= abs(ranks[:, :3].sum() - totals.mean()))
    assert rank_test([(row[:3], row[3:]) for row in blocks]).p == pytest.approx(expected)


def test_rounding_noise_is_a_tie():
    assert rank_test([(np.full(6, 0.3), np.full(6, 0.1 + 0.2))]).p == pytest.approx(1)


def test_holms_adjustment():
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])


@pytest.mark.parametrize(("pairs", "families"), [(1, 1), (3, 1), (1, 3), (1, 6), (10, 2)])
def test_the_seeds_needed_are_the_fewest_at_which_winning_always_is_significant(pairs, families):
    def adjusted(seeds):
        test = rank_test([(np.arange(seeds), seeds + np.arange(seeds))] * families)
        return holm([test.p] * pairs)[0]

    needed = Comparison([None] * pairs, ["knn"] * families, 1).seeds_needed
    assert adjusted(needed) <= 0.05
    assert needed == 1 or adjusted(needed - 1) > 0.05
