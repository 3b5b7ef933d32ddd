"""Columns that give the target away."""

import numpy as np
import pandas as pd
import pytest

from distopt.errors import InputError
from distopt.tables import Roles, load_dataset


def table(rows, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame({"x": rng.normal(size=rows), "y": rng.uniform(5, 95, rows).round(1)})


@pytest.mark.parametrize("rows", [40, 5000])
@pytest.mark.parametrize(
    "convert",
    [
        lambda y: y * 1e-170,
        lambda y: 100 - y,
        lambda y: (1.8 * y + 32).round(),
        lambda y: np.log10(y).round(4),
        lambda y: np.log1p(y),
        lambda y: 235.2 / y,
        lambda y: (y * 2.2).mask(y.index % 5 == 0),
    ],
)
def test_the_target_in_other_units_stops_the_run(rows, convert):
    frame = table(rows)
    frame.insert(0, "twin", convert(frame["y"]))
    with pytest.raises(InputError, match=r"'twin' gives the target 'y' away.*--drop twin.*--keep"):
        load_dataset(frame)
    assert load_dataset(frame, Roles(keep=["twin"])).schema.inputs == ["twin", "x"]
    assert load_dataset(frame, Roles(drop=["twin"])).schema.inputs == ["x"]


def test_any_scale_that_keeps_the_order_shows_in_many_rows():
    frame = table(300)
    with pytest.raises(InputError, match="'score' gives"):
        load_dataset(frame.assign(score=np.tanh(frame["y"] / 50 - 1)), Roles(target="y"))


@pytest.mark.parametrize("labels", [[2, 0, 1], ["b", "c", "a"]])
def test_the_classes_under_other_labels_stop_the_run(labels):
    frame = table(60).assign(y=["low", "mid", "high"] * 20)
    frame.insert(0, "code", labels * 20)
    with pytest.raises(InputError, match=r"'code' gives.*other labels"):
        load_dataset(frame)


def test_a_strong_input_is_no_copy():
    rng = np.random.default_rng(0)
    for rows in [12, 30, 100, 400] * 5:
        x, other = rng.uniform(1, 100, rows), rng.normal(size=rows)
        steps, whole = np.linspace(1, 9, rows), rng.integers(20, 60, rows)
        for columns in (
            {"x": x, "other": other, "y": 2 * x + rng.normal(0, 1, rows)},
            {"x": whole, "other": other, "y": 3 * whole + rng.normal(0, 0.3, rows)},
            {"x": x, "y": np.log(x)},
            {"x": steps, "other": other, "y": np.exp(-steps)},
            {"x": x, "other": other, "y": x > np.median(x)},
        ):
            assert "x" in load_dataset(pd.DataFrame(columns)).schema.inputs
