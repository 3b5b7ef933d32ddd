"""Which rows of a group are held out, so that the score for known groups does not flatter."""

import numpy as np
import pandas as pd
import pytest

from distopt.evaluation.known_groups.splits import splits_within_groups
from distopt.tuning.settings import Settings
from distopt.tuning.studies import study_of
from tests.helpers import make_visits

VISITS = make_visits()
START = pd.Timestamp("2020-01-01")


def folds_of(table, **options):
    """Each fold's training rows and held-out rows."""
    settings = Settings.of({"target": "y"} | options)
    splits = splits_within_groups(study_of(table, settings), settings.split_repeats)
    return splits and [(table.iloc[train], table.iloc[held]) for train, held in splits.folds]


def test_each_row_is_held_out_once_unless_it_is_alone_in_its_group():
    table = pd.concat([VISITS, make_visits(range(100, 120), 1)], ignore_index=True)
    folds = folds_of(table)
    assert sorted(pd.concat([held for _, held in folds]).index) == list(VISITS.index)
    for train, held in folds:
        assert set(held["patient"]) <= set(train["patient"])
        assert train.index.intersection(held.index).empty


def test_a_large_table_costs_one_fold():
    assert len(folds_of(make_visits(range(1000)))) == 1


@pytest.mark.parametrize("column", ["x", "visit_id"])
def test_replicates_and_the_rows_of_one_visit_stay_together(column):
    table = VISITS.assign(**{column: VISITS.index // 2 * 7 % 1000})
    for train, held in folds_of(table):
        assert not set(train[column]) & set(held[column])


def test_replicates_stay_together_where_all_groups_share_their_inputs():
    table = VISITS.drop(columns="age").assign(x=VISITS.index % 3 * 1.5)
    for train, held in folds_of(table):
        assert train.merge(held, on=["patient", "x"]).empty


def test_groups_of_nothing_but_replicates_are_split_only_on_request():
    table = VISITS.drop(columns="x")
    assert folds_of(table) is None
    assert folds_of(table, split_repeats=True)


def test_with_dates_each_groups_latest_rows_are_held_out():
    days = pd.to_timedelta(np.random.default_rng(0).integers(900, size=len(VISITS)), "D")
    born = START - pd.to_timedelta(VISITS["age"] * 365 // 1, "D")
    ((train, held),) = folds_of(VISITS.assign(born=born, day=START + days))
    assert (train.groupby("patient")["day"].max() < held.groupby("patient")["day"].min()).all()


def test_in_time_order_nothing_later_is_trained_on():
    table = make_visits(range(200))
    days = pd.to_timedelta(table.index // 6 + table.index % 6 * 8, "D")
    ((train, held),) = folds_of(table.assign(day=START + days), group="patient", time="day")
    assert train["day"].max() < held["day"].min()
    assert set(held["patient"]) <= set(train["patient"])


def test_a_choice_of_features_leaves_out_a_group_that_was_not_named():
    assert folds_of(VISITS, features=["x"]) is None
    assert folds_of(VISITS, features=["x"], group="patient")
