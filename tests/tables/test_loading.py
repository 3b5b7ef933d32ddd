"""Roles, and the rows and columns that are left out."""

import pickle
from dataclasses import asdict

import numpy as np
import pytest

from distopt.errors import InputError
from distopt.tables import ReadOptions, Roles, load_dataset


def test_the_arrays_hold_the_frames_values(frame):
    dataset = load_dataset(frame)
    day, site, *_ = dataset.schema.features
    assert (day.kind, site.kind) == ("date", "category")
    assert [site.levels[int(code)] for code in dataset.X[:, 1]] == frame["site"].tolist()
    np.testing.assert_array_equal(dataset.X[:, 2:], frame.iloc[:, 2:6].to_numpy(float))
    np.testing.assert_array_equal(dataset.y, frame["price"])
    assert "Target: 'price' (the last column)." in dataset.notes


def test_the_digest_follows_the_content(frame):
    dataset = load_dataset(frame)
    assert pickle.loads(pickle.dumps(dataset)).digest() == dataset.digest()
    frame.loc[5, "count"] += 1
    assert load_dataset(frame).digest() != dataset.digest()


def test_roles(frame):
    frame["years"] = np.linspace(0.1, 1, 40)
    roles = Roles(group="SITE", time="day", weight="count", exposure="years", drop=["wet"])
    dataset = load_dataset(frame, roles)
    assert dataset.schema.target == "price"
    assert [column.name for column in dataset.schema.features] == ["day", "T (°C)", "gap"]
    np.testing.assert_array_equal(dataset.groups, frame["site"].factorize()[0])
    np.testing.assert_array_equal(np.diff(dataset.times), 11)
    np.testing.assert_array_equal(dataset.weights, frame["count"])
    np.testing.assert_array_equal(dataset.exposure, frame["years"])


def test_names_that_differ_only_in_case(frame):
    frame = frame.rename(columns={"count": "t", "price": "T"})
    np.testing.assert_array_equal(load_dataset(frame, Roles(target="t")).y, frame["t"])


def test_rows_without_a_target_or_a_weight_are_counted(frame):
    frame.loc[[0, 7], "price"] = np.nan
    frame.loc[2, "count"] = 0
    dataset = load_dataset(frame, Roles(weight="count"))
    assert dataset.rows.tolist() == [row for row in range(1, 41) if row not in (1, 3, 8)]
    assert "2 rows with no target" in " ".join(dataset.notes)
    assert "1 row with zero weight" in " ".join(dataset.notes)


def test_duplicates_are_found_behind_a_counter(frame):
    repeated = frame.iloc[[*range(40), 3, 3, 5]].reset_index(drop=True).reset_index()
    dataset = load_dataset(repeated, Roles(drop_duplicates=True))
    assert dataset.digest() == load_dataset(frame).digest()
    assert "Left out 3 duplicate rows." in dataset.notes


@pytest.mark.parametrize(
    ("name", "values", "is_feature"),
    [
        ("patient", range(1, 41), False),
        ("Sample No.", range(101, 141), False),
        ("policyID", range(10**9, 0, -25_000_000), False),
        ("label", [f"S-{n}" for n in range(40)], False),
        ("batch", [7] * 40, False),
        ("time", range(40), False),
        ("lfd", range(40, 0, -1), False),
        ("key", [n for n in range(1, 61) if n % 3], False),
        ("番号", np.random.default_rng(0).permutation(40), False),
        ("Temperature", range(20, 60), True),
        ("angle", range(-20, 20), True),
        ("dose", range(0, 200, 5), True),
        ("harvest", range(1981, 2021), True),
        ("ID (mm)", range(1, 41), True),
        ("Reynolds number", range(1000, 41_000, 1000), True),
        ("refractive index", np.linspace(1.3, 1.5, 40), True),
    ],
)
def test_counters_and_identifiers(frame, name, values, is_feature):
    frame.insert(2, name, values)
    dataset = load_dataset(frame)
    assert (name in dataset.schema.inputs) == is_feature
    assert any(repr(name) in note for note in dataset.notes) != is_feature
    assert load_dataset(frame, Roles(features=[name])).schema.inputs == [name]
    assert (name in load_dataset(frame, Roles(keep=[name])).schema.inputs) == (name != "batch")


def test_a_test_table_is_bound_by_name_and_chooses_nothing(frame):
    frame["batch"] = [1] * 30 + [2] * 10
    frame["kind"] = ["a", "b"] * 15 + ["c"] * 10
    roles = Roles(target="price", group="site")
    test = frame[30:].iloc[:, ::-1].rename(columns=str.upper)
    dataset = load_dataset(frame[:30], roles, test=test)
    assert dataset.schema == load_dataset(frame[:30], roles).schema
    assert dataset.test_rows == 10
    np.testing.assert_array_equal(dataset.y, frame["price"])
    np.testing.assert_array_equal(dataset.groups, frame["site"].factorize()[0])


@pytest.mark.parametrize(
    ("roles", "change", "message"),
    [
        (Roles(target="prize"), {}, "no column 'prize'.*Did you mean 'price'"),
        (Roles(target="zzz"), {}, "Its columns are 'day', 'site'"),
        (Roles(drop=["zzz"]), {}, r"no column 'zzz' \(--drop\)"),
        (Roles(target="site", task="regression"), {}, "must be numeric.* but it holds text"),
        (Roles(target="day"), {}, "must be numeric.* but it holds dates"),
        (Roles(), {"price": 3.0}, "is constant"),
        (Roles(), {"price": [*range(9), *[np.nan] * 31]}, "too few rows: 9"),
        (Roles(), {"price": [*range(39), np.inf]}, "row 40, column 'price': 'inf' is infinite"),
        (Roles(drop=["day", "site", "wet", "count", "T (°C)", "gap"]), {}, "no features"),
        (Roles(weight="gap"), {}, "row 4.*an empty cell cannot be a weight"),
        (Roles(weight="T (°C)"), {}, "'-.*cannot be a weight"),
        (Roles(exposure="count"), {"count": 0}, "row 1.*above zero"),
        (Roles(time="gap"), {}, "row 4.*gives no time"),
        (Roles(group="gap"), {}, "row 4.*names no group"),
        (Roles(target="price", features=["price"]), {}, "both --target and --features"),
    ],
)
def test_an_unusable_table_is_explained(frame, roles, change, message):
    with pytest.raises(InputError, match=message):
        load_dataset(frame.assign(**change), roles)


def test_options_take_what_json_gives():
    options = ReadOptions(missing=[-200, "x"])
    assert options.missing == ("-200", "x")
    assert ReadOptions(**asdict(options)) == options
    with pytest.raises(InputError, match="--decimal"):
        ReadOptions(decimal="comma")
