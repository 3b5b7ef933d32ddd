"""Summary rows are found by arithmetic, and real rows never are."""

import itertools

import numpy as np
import pandas as pd
import pytest

from distopt.tables import ReadOptions
from distopt.tables.read.sources import read_table


def lots(count=40):
    rng = np.random.default_rng(0)
    numbers = rng.uniform([10, 1, -20], [70, 9, 250], (count, 3)).round(1)
    frame = pd.DataFrame(numbers, columns=["temp", "flow", "output"])
    return frame.set_axis(pd.Index([f"lot {i * 4 // count}" for i in range(count)], name="lot"))


def rows(frame, **labels):
    return frame.agg(list(labels.values())).round(2).set_axis(list(labels))


def with_subtotals(frame):
    parts = [[part, rows(part, Summe="sum")] for _, part in frame.groupby("lot")]
    return [*itertools.chain(*parts), rows(frame, Gesamt="sum")]


SUMMARISED = {
    "total": lambda f: [f, rows(f, 合计="sum")],
    "total first": lambda f: [rows(f, Total="sum"), f],
    "unlabelled": lambda f: [f, rows(f, **{"": "sum"})],
    "labelled like a level": lambda f: [f, rows(f, **{"lot 1": "sum"})],
    "of one column": lambda f: [f, rows(f, Total="sum").assign(temp=np.nan, flow=np.nan)],
    "sums beside a ratio": lambda f: [f, rows(f, Total="sum").assign(temp=33.3)],
    "out of date": lambda f: [f, rows(f[1:], Total="sum")],
    "mean and deviation": lambda f: [f, rows(f, Moyenne="mean", ET="std")],
    "extremes first": lambda f: [f, rows(f, Min="min", Max="max", Mean="mean", SEM="sem")],
    "describe": lambda f: [f, f.describe().round(2)],
    "subtotals": with_subtotals,
}


@pytest.mark.parametrize("kind", SUMMARISED)
def test_summaries_are_left_out(save, kind):
    frame = pd.concat(SUMMARISED[kind](lots())).rename_axis("lot").reset_index()
    for source in (frame, save(frame), save(frame.to_csv(index=False) + "\nSource: log,,,\n")):
        table = read_table(source, ReadOptions())
        assert table["lot"].values.to_pylist() == lots().index.tolist()
        assert "summaries" in table.notes[-1]


def test_a_long_table_is_summed_whole():
    frame = lots(20_000)
    summarised = pd.concat([frame, rows(frame, Total="sum", Mean="mean")]).reset_index()
    assert len(read_table(summarised, ReadOptions())) == 20_000


def ordinary_table(rng):
    count = int(rng.choice([10, 12, 30, 200]))
    makers = [
        lambda: rng.normal(50, 10, count).round(rng.integers(3)),
        lambda: rng.integers(-1, rng.choice([2, 5, 100]), count),
        lambda: rng.pareto(1.0, count).round(2),
        lambda: rng.exponential(900, count).round() * (rng.random(count) < 0.2),
        lambda: rng.normal(size=count).clip(max=0.5),
        lambda: np.where(rng.random(count) < 0.2, np.nan, rng.random(count)),
        lambda: np.arange(count).cumsum(),
        lambda: 2.0 ** np.arange(count).clip(max=40),
        lambda: rng.choice(["2", "4", "more", "no data"], count),
        lambda: rng.choice(["Poor", "Average", "Total"], count, p=[0.85, 0.1, 0.05]),
    ]
    chosen = rng.choice(len(makers), rng.integers(2, 9))
    return pd.DataFrame({f"x{i}": makers[maker]() for i, maker in enumerate(chosen)})


def test_every_row_of_a_generated_table_is_ordinary(save):
    rng = np.random.default_rng(0)
    for _ in range(60):
        frame = ordinary_table(rng).assign(row=1)
        table = read_table(save(frame), ReadOptions())
        assert (len(table), table.names, table.notes) == (len(frame), list(frame), ())


def test_repeated_values_are_not_subtotals():
    assert len(read_table(pd.DataFrame({"x": [1, 0, 1] * 10}), ReadOptions())) == 30


def test_the_centre_point_of_a_design_is_a_real_row():
    corners = list(itertools.product([100.5, 200.5], repeat=6))
    frame = pd.DataFrame([*corners, [150.5] * 6])
    frame = frame.assign(kind=["corner"] * 64 + ["centre"], y=frame @ np.arange(6.0))
    assert len(read_table(frame, ReadOptions())) == 65
