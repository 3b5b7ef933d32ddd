"""The groups and the time order that a table gets by default."""

import numpy as np
import pandas as pd
import pytest

from distopt.errors import InputError
from distopt.tables import Roles, load_dataset

WHO = np.repeat(np.arange(30), 4)
DAYS = pd.date_range("2021-03-01", periods=120)
SHUFFLE = np.random.default_rng(1).permutation(120)


def table(**columns):
    rows = len(next(iter(columns.values())))
    rng = np.random.default_rng(0)
    return pd.DataFrame({**columns, "x": rng.normal(size=rows), "y": rng.normal(size=rows)})


def panel(series, days):
    return table(unit_id=np.repeat(np.arange(series), days), day=np.tile(DAYS[:days], series))


def same_partition(one, other):
    return pd.factorize(np.asarray(one))[0].tolist() == pd.factorize(np.asarray(other))[0].tolist()


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("patient_id", WHO * 37 + 1000),
        ("customerID", [f"c{n}" for n in WHO[SHUFFLE]]),
        ("Subject", WHO[SHUFFLE]),
        ("Parzelle", [f"F-{n:02}" for n in WHO]),
        ("key", [f"{n * 7919:08x}" + "ab12" * 6 for n in WHO[SHUFFLE]]),
    ],
)
def test_a_repeated_identifier_is_the_group_and_no_feature(name, values):
    frame = table(**{name: values})
    dataset = load_dataset(frame)
    assert (dataset.schema.inputs, dataset.roles.group) == (["x"], name)
    assert same_partition(dataset.groups, values)
    assert f"--categories {name}" in " ".join(dataset.notes)
    assert same_partition(load_dataset(frame, Roles(drop=[name])).groups, values)

    used = load_dataset(frame, Roles(categories=[name]))
    assert used.groups is None
    assert (used.schema.features[0].kind, used.schema.features[0].private) == ("category", True)


def test_numbered_blocks_are_individuals_if_each_has_a_trait_of_its_own():
    height = np.random.default_rng(2).normal(170, 9, 30)[WHO]
    assert load_dataset(table(Proband=WHO + 1, height=height)).roles.group == "Proband"
    assert load_dataset(table(Stufe=WHO + 1, load=WHO * 2.5)).groups is None


@pytest.mark.parametrize("diets", [[1, 2, 3], ["control", "soy", "corn"]])
def test_numbered_blocks_of_one_size_are_individuals_if_they_share_treatments(diets):
    assert (
        load_dataset(table(chick=WHO + 1, diet=np.array(diets)[WHO // 10])).roles.group == "chick"
    )
    ages = np.repeat(np.arange(30), np.arange(30) % 5 + 2)
    assert load_dataset(table(age=ages, band=np.array(diets)[ages // 10])).groups is None


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("drug", [f"{chr(97 + n % 26) * (1 + n // 26)}ine" for n in WHO]),
        ("store", [f"s{n}" for n in WHO[SHUFFLE]]),
        ("age band", [f"{n}0-{n}9" for n in WHO]),
        ("subject", ["maths", "art", "music", "law", "sport", "latin"] * 20),
        ("Id", WHO / 8),
        ("year", WHO + 1990),
    ],
)
def test_other_repeated_values_are_features(name, values):
    dataset = load_dataset(table(**{name: values}))
    assert dataset.groups is None
    assert (dataset.schema.inputs[0], dataset.schema.features[0].private) == (name, False)


def test_too_few_identifiers_to_split_make_a_private_category():
    dataset = load_dataset(table(site_id=WHO % 3))
    assert dataset.groups is None
    assert (dataset.schema.features[0].kind, dataset.schema.features[0].private) == ("category", 1)
    assert "too few values" in " ".join(dataset.notes)


def test_the_group_is_the_identifier_that_holds_the_others():
    frame = table(visit_id=np.arange(120) // 2, patient_id=WHO, drug_id=np.arange(120) % 6)
    dataset = load_dataset(frame)
    assert (dataset.roles.group, dataset.schema.inputs) == ("patient_id", ["drug_id", "x"])


def test_a_row_without_an_identifier_stands_alone():
    dataset = load_dataset(table(patient_id=np.where(WHO < 2, np.nan, WHO)))
    assert same_partition(dataset.groups, [*range(100, 108), *WHO[8:]])


@pytest.mark.parametrize(
    "days",
    [DAYS, DAYS[::-1], DAYS[WHO], np.tile(DAYS[:20], 6), DAYS[[1, 0, *range(2, 120)]]],
    ids=["ascending", "descending", "repeated", "panel", "nearly"],
)
def test_a_table_in_date_order_is_tested_on_its_latest_rows(days):
    frame = table(day=days)
    dataset = load_dataset(frame)
    np.testing.assert_array_equal(dataset.times, frame["day"].to_numpy("datetime64[D]").astype(int))
    assert dataset.roles.time == "day"
    assert "--no-time-order" in " ".join(dataset.notes)
    assert load_dataset(frame, Roles(drop=["day"])).times is not None
    assert load_dataset(frame, Roles(time_order=False)).times is None


def test_shuffled_dates_give_no_time_order():
    rng = np.random.default_rng(0)
    for rows in rng.integers(20, 120, 30):
        assert load_dataset(table(day=rng.permutation(DAYS[:rows]))).times is None


def test_row_order_can_be_declared_as_time():
    frame = table(z=SHUFFLE / 7)
    assert load_dataset(frame, Roles(time_order=True)).times.tolist() == list(range(1, 121))
    with pytest.raises(InputError, match="contradict"):
        load_dataset(frame, Roles(time="z", time_order=False))


def test_a_clock_refines_the_dates_and_a_gap_takes_the_time_above():
    stamps = pd.date_range("2021-03-01", periods=40, freq="3h")
    frame = table(day=stamps.strftime("%F"), clock=stamps.strftime("%H:%M"))
    frame.loc[5, "day"] = None
    steps = np.diff(load_dataset(frame).times) * 24
    np.testing.assert_allclose(steps, [3] * 4 + [0, 6] + [3] * 33, atol=1e-6)


def test_an_unnamed_index_of_dates_is_a_feature(save):
    frame = table(date=DAYS)
    path = save(frame.rename(columns={"date": ""}))
    dataset = load_dataset(path)
    assert dataset.digest() == load_dataset(frame).digest()
    # pandas 2 parses the last digit inexactly.
    np.testing.assert_allclose(dataset.schema.encode(pd.read_csv(path))[0], dataset.X, rtol=1e-12)


@pytest.mark.parametrize(
    ("frame", "roles", "group", "time"),
    [
        (panel(6, 50), Roles(), None, "day"),
        (panel(50, 12), Roles(), "unit_id", None),
        (panel(6, 50), Roles(group="unit_id"), "unit_id", None),
        (panel(50, 12), Roles(time="day"), None, "day"),
        (table(unit_id=WHO, day=DAYS), Roles(), "unit_id", "day"),
        (table(day=DAYS[WHO // 5]), Roles(), "day", None),
        (table(day=DAYS[WHO // 10]), Roles(), None, None),
    ],
)
def test_groups_and_times_that_clash_are_settled(frame, roles, group, time):
    dataset = load_dataset(frame, roles)
    assert (dataset.roles.group, dataset.roles.time) == (group, time)


def test_a_test_table_needs_no_column_that_was_chosen_by_default():
    frame = table(unit_id=WHO, day=DAYS)
    dataset = load_dataset(frame[:100], Roles(drop=["day"]), test=frame[100:][["x", "y"]])
    assert dataset.times[100:].min() > dataset.times[:100].max()
    assert set(dataset.groups[100:]).isdisjoint(dataset.groups[:100])
