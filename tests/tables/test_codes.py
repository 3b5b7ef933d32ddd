"""Codes and marks for a missing value."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest

from distopt.errors import InputError
from distopt.steps import run
from distopt.tables import ReadOptions, Roles, load_dataset
from distopt.tables.columns.values.codes import find_codes
from distopt.tables.encode.export import input_steps

ORDINARY = {
    "normal": lambda rng, n: rng.normal(50, 20, n).round(),
    "zero-inflated": lambda rng, n: rng.normal(5000, 10, n) * (rng.random(n) < 0.4),
    "capped": lambda rng, n: np.minimum(rng.lognormal(4, 1, n), 250).round(1),
    "capped at 99": lambda rng, n: np.minimum(rng.normal(80, 20, n), 99).round(),
    "floored": lambda rng, n: np.maximum(rng.normal(0, 150, n), -200).round(),
    "-1 among counts": lambda rng, n: np.where(rng.random(n) < 0.2, -1, rng.poisson(40, n)),
    "heavy-tailed counts": lambda rng, n: rng.zipf(2.2, n),
    "replicates": lambda rng, n: np.repeat(rng.lognormal(0, 1.5, n // 3 + 1), 3)[:n],
    "tenfold doses": lambda rng, n: 10.0 ** np.resize(np.arange(-6, 5), n),
    "two modes": lambda rng, n: rng.normal(1000 * rng.integers(2, size=n), 2).round(),
    "ratings": lambda rng, n: rng.choice([0, 1, 2, 9], n),
}


def table(**columns):
    rng = np.random.default_rng(0)
    base = {"x": rng.uniform(0, 360, 60).round(), "z": rng.random(60), "y": rng.gamma(4, 0.5, 60)}
    return pd.DataFrame(base | columns)


@pytest.mark.parametrize("kind", ORDINARY)
def test_an_ordinary_column_has_no_codes(kind):
    rng = np.random.default_rng(0)
    for rows in [30, 60, 200, 1000, 20_000] * 8:
        assert find_codes(ORDINARY[kind](rng, rows).astype(float)) == []


@pytest.mark.parametrize("rows", [40, 50_000])
@pytest.mark.parametrize(
    ("low", "high", "codes"),
    [
        (0, 5, [99]),
        (0, 360, [999]),
        (950, 1040, [9999.9]),
        (-20, 40, [-999]),
        (-20, 40, [-7999, 7999]),
        (-20, 40, [-9999, -999]),
        (-20, 40, [-32768]),
        (0, 12, [-200]),
        (2, 1400, [-200]),
        (1, 5, [97, 98, 99]),
        (0, 1, [1e20]),
    ],
)
def test_codes_are_found(rows, low, high, codes):
    values = np.random.default_rng(0).uniform(low, high, rows).round(2)
    values[1 : 1 + 3 * len(codes)] = codes * 3
    assert find_codes(values) == codes


def test_a_code_in_an_input_is_missing_there_and_in_new_rows():
    frame = table()
    frame.loc[::9, "z"] = -200
    dataset = load_dataset(frame)
    assert dataset.digest() == load_dataset(frame.replace(-200, np.nan)).digest()
    assert "In 'z', -200" in " ".join(dataset.notes)
    new = pd.DataFrame({"x": [-200], "z": [-200]})
    for X in (dataset.schema.encode(new)[0], run(input_steps(dataset.schema), new)):
        np.testing.assert_array_equal(X, [[-200, np.nan]])
    assert load_dataset(frame, Roles(keep=["z"])).X[0, 1] == -200


def test_a_code_in_the_target_stops_until_it_is_settled():
    frame = table()
    frame.loc[:39, "y"], frame.loc[50, "x"] = 99, 99
    with pytest.raises(InputError, match=r"\(99\).*--keep y.*--missing y=99"):
        load_dataset(frame)
    with pytest.raises(InputError, match="--missing y=99"):
        load_dataset(table(), test=frame)
    assert len(load_dataset(frame, Roles(keep=["y"])).y) == 60
    dataset = load_dataset(frame, options=ReadOptions(missing=["Y=99.00"]))
    assert (len(dataset.y), dataset.X[10, 0]) == (20, 99)


def test_a_mark_for_one_column_is_remembered_and_a_misspelt_column_refused():
    frame = table(x=["a", "b", "skip"] * 20, z=["skip", "c"] * 30)
    schema = load_dataset(frame, options=ReadOptions(missing=["x=skip", "<=1"])).schema
    np.testing.assert_array_equal(schema.encode(frame[2:3])[0], [[np.nan, 1]])
    with pytest.raises(InputError, match="no column 'xx'"):
        load_dataset(frame, options=ReadOptions(missing=["xx=skip"]))


def test_one_stop_names_every_mark_with_advice_that_works():
    frame = table().astype(object)
    frame.loc[[3, 9, 12], "x"] = ["n.d.", "lost, wet", "<5"]
    frame.loc[[4, 5], "z"] = ["MM", "n.d."]
    frame.loc[[20, 21], "y"] = -999
    with pytest.raises(InputError, match="3 columns are in doubt") as stop:
        load_dataset(frame)
    (advice,) = re.findall("--missing.*", str(stop.value))
    assert shlex.split(advice) == ["--missing", 'y=-999,n.d.,"lost, wet",MM']
    options = ReadOptions(missing=["y=-999", "n.d.", "lost, wet", "MM"])
    dataset = load_dataset(frame, options=options)
    assert (len(dataset.y), np.isnan(dataset.X).sum(), dataset.X[12, 0]) == (58, 4, 2.5)
