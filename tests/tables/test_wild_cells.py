import numpy as np
import pandas as pd
import pytest

from distopt.tables import load_dataset
from distopt.tables.encode.wild import wild_rows, without_wild_cells

ORDINARY = {
    "normal": lambda rng, rows: rng.normal(size=rows),
    "uniform": lambda rng, rows: rng.uniform(300, 400, rows),
    "lognormal": lambda rng, rows: rng.lognormal(size=rows),
    "counts": lambda rng, rows: rng.poisson(0.3, rows).astype(float),
    "mostly zero": lambda rng, rows: rng.exponential(size=rows) * (rng.random(rows) < 0.2),
    "decades": lambda rng, rows: np.geomspace(1e-4, 1e4, rows),
}


@pytest.mark.parametrize("kind", ORDINARY)
@pytest.mark.parametrize("rows", [30, 300, 3000])
def test_ordinary_columns_seldom_have_a_wild_cell(kind, rows):
    rng = np.random.default_rng(0)
    assert sum(len(wild_rows(ORDINARY[kind](rng, rows))) for _ in range(100)) <= 6


@pytest.mark.parametrize("typo", [350.0, 0.35, -9999.0, 1e300])
@pytest.mark.parametrize("unit", [1e-9, 1, -1e6])
def test_typos_are_found_in_any_units_and_beside_gaps(typo, unit):
    values = np.random.default_rng(0).uniform(30, 40, 50)
    values[[3, 7, 20]] = np.nan, typo, 1.1 * typo
    assert wild_rows(values * unit).tolist() == [7, 20]


def test_a_wild_cell_is_named_and_missing_unless_it_is_kept_or_its_target_is_extreme_too():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.random(40), "b": rng.random(40), "y": rng.random(40)})
    frame.loc[4, ["a", "y"]], frame.loc[9, ["b", "y"]] = (350, 0.5), (80, 75)
    data = load_dataset(frame)

    cleaned = without_wild_cells(data, keep=())

    assert np.argwhere(np.isnan(cleaned.X)).tolist() == [[4, 0]]
    assert "350 in 'a' (row 5)" in cleaned.notes[-1]
    assert not np.isnan(without_wild_cells(data, keep=("a",)).X).any()
