import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from distopt import InputError
from distopt.evaluation.splits import plan_splits
from distopt.tables import ReadOptions, Roles, load_dataset


def outer_splits_of(frame, nested=None, test_size=None, **roles):
    data = load_dataset(frame, Roles(target="y", **roles), ReadOptions())
    return plan_splits(data, folds=3, repeats=1, test_size=test_size, nested=nested, seed=0)


def every_split(outer_splits):
    for outer in outer_splits:
        yield outer.train, outer.test
        for fold in outer.folds:
            assert {*fold.train, *fold.valid} <= set(outer.train)
            assert len(fold.valid) > 0
            yield fold


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(0, 999), st.booleans())
def test_groups_and_twins_stay_on_one_side_however_uneven(seed, nested):
    rng = np.random.default_rng(seed)
    sizes = np.append(rng.integers(3, 6, 14), rng.integers(1, 200))
    frame = pd.DataFrame({"site": np.repeat(np.arange(15), sizes)})
    frame["x"], frame["y"] = rng.random((2, len(frame)))
    frame.loc[[0, 7], "x"] = 0.5
    outer_splits = outer_splits_of(frame, nested=nested, group="site")

    for train, valid in every_split(outer_splits):
        for column in ("site", "x"):
            assert set(frame[column][train]).isdisjoint(frame[column][valid])
    assert sorted(np.concatenate([fold.valid for fold in outer_splits[0].folds])) == list(
        outer_splits[0].train
    )


def test_a_table_of_categories_is_split_by_row():
    frame = pd.DataFrame({"kind": list("abcd") * 100, "y": np.arange(400.0) % 7})
    (outer,) = outer_splits_of(frame)
    assert len(outer.test) == 80
    assert set(frame["kind"][outer.test]) == set(frame["kind"][outer.train]) == set("abcd")


@pytest.mark.parametrize("nested", [False, True])
def test_time_always_runs_forward_and_ties_stay_together(nested):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"day": rng.integers(0, 60, 300), "x": rng.random(300), "y": rng.random(300)}
    )
    for train, valid in every_split(outer_splits_of(frame, nested=nested, time="day")):
        assert not len(valid) or frame["day"][train].max() < frame["day"][valid].min()


def test_folds_are_shuffled_and_even():
    frame = pd.DataFrame({"x": np.linspace(0, 1, 300) ** 2, "y": np.linspace(0, 1, 300)})
    (outer,) = outer_splits_of(frame, test_size=0.1)
    assert [len(outer.test), *(len(fold.valid) for fold in outer.folds)] == [30, 90, 90, 90]
    assert all(np.ptp(fold.valid) > 250 for fold in outer.folds)


def test_groups_that_span_all_times_cannot_be_split_by_both():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "day": np.arange(90) // 3,
            "site": list("abc") * 30,
            "x": rng.random(90),
            "y": rng.random(90),
        }
    )
    with pytest.raises(InputError, match="use --group or --time alone"):
        outer_splits_of(frame, time="day", group="site")
