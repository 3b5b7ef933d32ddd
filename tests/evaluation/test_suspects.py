"""A mistyped target is named, and its neighbours and the rows of sound tables are not."""

import numpy as np
import pandas as pd
import pytest

from distopt.evaluation.outliers.suspects import find_suspects
from distopt.evaluation.training import Rows
from distopt.tables import Roles, load_dataset
from distopt.threads import one_thread
from tests.helpers import CONCRETE, make_solubilities


def suspects(table, **roles):
    data = load_dataset(table, Roles(**roles))
    with one_thread():
        return find_suspects(Rows.of(data))


def mistyped(table, rows, factor=10.0):
    table = table.copy()
    table.iloc[rows, -1] *= factor
    return table


def random_inputs(rows, seed):
    rng = np.random.default_rng(seed)
    return rng, pd.DataFrame(rng.uniform(0, 2, (rows, 3)), columns=list("abc"))


@pytest.mark.parametrize("factor", [10, 0.1, 1e12])
def test_each_row_of_a_small_grid_is_named_alone_with_its_true_value(factor):
    table = make_solubilities()
    for row in range(len(table)):
        found = suspects(mistyped(table, row, factor))
        assert found.rows.tolist() == [row]
        assert found.expected[0] == pytest.approx(table["y"][row], rel=0.3)


def test_neighbouring_typos_do_not_hide_each_other():
    assert suspects(mistyped(make_solubilities(), [12, 13])).rows.tolist() == [12, 13]


@pytest.mark.parametrize("unit", [1e-170, 1e170])
def test_units_do_not_matter(unit):
    table = mistyped(make_solubilities(), 5)
    assert suspects(table.assign(y=-unit * table["y"] - unit)).rows.tolist() == [5]


def test_typos_are_found_in_a_table_larger_than_the_rows_that_are_fitted():
    table = pd.read_csv(CONCRETE)
    assert not len(suspects(table).rows)
    rows = list(range(0, 1000, 100))
    assert suspects(mistyped(table, rows, 100)).rows.tolist() == rows


NOISES = {
    "none": lambda rng, y: y,
    "normal": lambda rng, y: rng.normal(y, 0.3),
    "decades": lambda rng, y: rng.lognormal(3 * y, 0.5),
    "claims": lambda rng, y: rng.lognormal(y, 1.2) * (rng.random(len(y)) < 0.03),
    "fires": lambda rng, y: rng.pareto(1.2, len(y)) * (rng.random(len(y)) < 0.5),
}


@pytest.mark.parametrize("noise", NOISES)
def test_sound_tables_seldom_have_a_suspect(noise):
    named = 0
    for seed in range(10):
        rng, table = random_inputs(200, seed)
        table["y"] = NOISES[noise](rng, (table["a"] * table["b"] + np.sin(table["c"])).to_numpy())
        named += len(suspects(table).rows)
    assert named <= (3 if noise == "fires" else 0)


def test_a_rare_kind_of_row_is_not_suspect():
    rng, table = random_inputs(6000, 0)
    table["kind"] = np.where(table.index % 600 == 7, "rare", rng.choice(["p", "q"], len(table)))
    table["y"] = table["a"] + 30 * (table["kind"] == "rare") + rng.normal(0, 0.1, len(table))
    assert not len(suspects(table).rows)


def test_an_amount_is_judged_by_its_rate():
    rng, table = random_inputs(100, 0)
    years = np.where(table.index == 3, 100.0, rng.uniform(1, 2, 100))
    table = table.assign(years=years, y=years * rng.normal(5 + table["a"], 0.1))
    found = suspects(mistyped(table, 8), exposure="years")
    assert found.rows.tolist() == [8]
    assert found.expected[0] == pytest.approx(table["y"][8], rel=0.1)
