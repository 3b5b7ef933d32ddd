import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from distopt import InputError
from distopt.tuning.settings import Settings
from distopt.tuning.studies import study_of


def outer_splits_of(frame, **options):
    return study_of(frame, Settings.of({"target": "y", "cv": 3} | options)).outer_splits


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


@pytest.mark.parametrize(("kinds", "inputs"), [("abcd", 2), ("abcdefghijklmnopqrst", 1)])
def test_a_table_of_few_inputs_or_of_one_category_is_split_by_row(kinds, inputs):
    frame = pd.DataFrame({f"kind{n}": list(kinds) * (400 // len(kinds)) for n in range(inputs)})
    (outer,) = outer_splits_of(frame.assign(y=np.arange(400.0) % 7))
    assert len(outer.test) == 80
    assert set(frame["kind0"][outer.train]) == set(kinds)


def test_replicates_stay_together_unless_they_are_to_be_split():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.random(12).repeat(30), "y": rng.random(360)})
    for train, valid in every_split(outer_splits_of(frame)):
        assert set(frame["x"][train]).isdisjoint(frame["x"][valid])
    (outer,) = outer_splits_of(frame, split_repeats=True)
    assert set(frame["x"][outer.test]) <= set(frame["x"][outer.train])


def test_groups_measured_at_the_same_settings_are_still_split_by_group():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"site": np.arange(12).repeat(20), "x": np.tile(rng.random(20), 12), "y": rng.random(240)}
    )
    for train, valid in every_split(outer_splits_of(frame, group="site")):
        assert set(frame["site"][train]).isdisjoint(frame["site"][valid])


def test_few_groups_get_fewer_folds():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"site": np.arange(200) % 5, "x": rng.random(200), "y": rng.random(200)})
    (outer,) = outer_splits_of(frame, group="site", cv=10)
    assert [frame["site"][fold.valid].nunique() for fold in outer.folds] == [1] * 4


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("group", [None, "site"])
def test_every_split_takes_its_share_of_each_class(seed, group):
    rng = np.random.default_rng(seed)
    labels = np.repeat(["common", "rare", "rarer"], [260, 30, 10])
    frame = pd.DataFrame({"x": rng.random(300), "site": np.arange(300) // 2, "y": labels})
    outer_splits = outer_splits_of(frame, group=group, random_state=seed)
    for train, valid in every_split(outer_splits):
        expected = frame["y"][np.append(train, valid)].value_counts(normalize=True) * len(valid)
        assert (frame["y"][valid].value_counts() - expected).abs().max(skipna=False) <= 2
        assert not group or set(frame["site"][train]).isdisjoint(frame["site"][valid])


def test_a_handful_of_rare_rows_are_all_tested():
    frame = pd.DataFrame({"x": np.cos(np.arange(400)), "y": np.arange(400) % 100 == 0})
    tested = np.concatenate([outer.test for outer in outer_splits_of(frame)])
    assert frame["y"][tested].sum() == 4


@pytest.mark.parametrize("nested", [False, True])
def test_time_always_runs_forward_and_ties_stay_together(nested):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"day": rng.integers(0, 60, 300), "x": rng.random(300), "y": rng.random(300)}
    )
    for train, valid in every_split(outer_splits_of(frame, nested=nested, time="day")):
        assert not len(valid) or frame["day"][train].max() < frame["day"][valid].min()


def test_folds_are_shuffled_and_even():
    frame = pd.DataFrame({"x": np.cos(np.arange(300)), "y": np.linspace(0, 1, 300)})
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
