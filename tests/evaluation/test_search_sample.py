import numpy as np
import pytest

from distopt.evaluation.search_sample import FEWEST_IN_A_FOLD, with_sample
from distopt.evaluation.splits import OuterSplit, Split


def sampled(y, wanted=None, strata=None, cut=None):
    rows = np.arange(len(y))
    halves = np.split(rows, [cut or len(y) // 2])
    outer = OuterSplit(rows, rows[:0], [Split(*halves), Split(*halves[::-1])])
    return with_sample(outer, y, np.zeros(len(y), int) if strata is None else strata, wanted, 0)


@pytest.mark.parametrize(
    ("rows", "searched"), [(199_999, 199_999), (200_000, 100_000), (1_000_000, 125_000)]
)
def test_only_a_long_table_has_a_sample_and_it_grows_with_the_table(rows, searched):
    assert len(sampled(np.arange(rows, dtype=float)).searched) == searched


@pytest.mark.parametrize(("claims", "searched"), [(1_250, 120_000), (900, 300_000)])
def test_a_sample_has_enough_rows_of_a_rare_outcome(claims, searched):
    y = np.zeros(300_000)
    y[:claims] = 1 + np.arange(claims)
    assert len(sampled(y).searched) == searched


def test_classes_keep_their_shares_and_none_is_lost():
    strata = np.repeat([0, 1, 2], [7_998, 2_000, 2])
    outer = sampled(strata.astype(float), 1_000, strata)
    assert np.bincount(strata[outer.searched]).tolist() == [800, 200, 1]


def test_no_row_changes_sides_and_a_small_fold_keeps_enough():
    outer = sampled(np.arange(10_000.0), 200, cut=60)
    train, valid = outer.folds[0]
    assert train.max() < 60 <= valid.min() and len(train) >= FEWEST_IN_A_FOLD
    np.testing.assert_array_equal(np.concatenate([train, valid]), outer.searched)
