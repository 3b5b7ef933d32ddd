import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern

from distopt.design.experiments.gaussian_process import GaussianPosterior
from distopt.models.kernels.marginal_likelihood import warp
from distopt.tables import load_dataset, table_bytes
from tests.design.tables import fit
from tests.helpers import make_classes, make_visits


def test_the_variances_are_those_of_scikit_learn_also_after_planning():
    rng = np.random.default_rng(0)
    rows, planned, new = np.split(rng.normal(size=(30, 2)), [20, 22])
    process = GaussianPosterior(rows, np.sin(2 * rows[:, 0]) + rng.normal(0, 0.1, 20), None)
    for row in planned:
        process.plan(row[None])
    found = process.kernel
    kernel = ConstantKernel(found.signal) * Matern(found.lengths, nu=2.5)
    for known, ours in zip((rows, np.vstack([rows, planned])), process.at(new)[1:], strict=True):
        theirs = GaussianProcessRegressor(kernel, alpha=found.noise, optimizer=None)
        theirs.fit(warp(known, found.powers), np.zeros(len(known)))
        assert ours == pytest.approx(theirs.predict(warp(new, found.powers), True)[1] ** 2, 1e-5)


def test_without_a_goal_it_goes_where_no_rows_are():
    x = np.r_[np.linspace(0, 0.35, 15), np.linspace(0.65, 1, 15)]
    run = fit(pd.DataFrame({"x": x, "y": np.sin(25 * x)}), "gpr")
    sheet = run.suggest(count=2, extrapolate=True)
    assert sheet["x"].between(0.37, 0.63).all() and np.ptp(sheet["x"]) > 0.099


def test_two_batches_find_a_narrow_peak():
    def measure(settings):
        return settings.assign(y=-(np.hypot(settings["a"] - 0.31, settings["b"] - 0.77) ** 1.5))

    table = measure(pd.DataFrame(np.random.default_rng(0).random((12, 2)), columns=["a", "b"]))
    before = table["y"].max()
    for _ in range(2):
        sheet = fit(table, "linear").suggest(maximize="y", range={"a": (0, 1), "b": (0, 1)})
        assert pdist(sheet[["a", "b"]]).min() >= 0.05 - 1e-9
        table = pd.concat([table, measure(sheet)])
    assert table["y"].max() > -(0.03**1.5) > before


def test_a_small_design_is_completed_before_any_row_is_repeated():
    grid = pd.DataFrame(itertools.product([1, 2, 3, 4], "wxyz"), columns=["dose", "kind"])
    table = grid.drop([0, 6, 9]).assign(y=lambda t: t["dose"] + np.sin(np.arange(13)))
    sheet = fit(table, "linear").suggest(maximize="y", count=20)
    settings = list(zip(sheet["dose"], sheet["kind"], strict=True))
    assert set(settings[:3]) == {(1, "w"), (2, "y"), (3, "x")} and len(set(settings)) == 16
    assert sheet.attrs["notes"] == ["There is room for only 16 distinct settings."]


def test_several_goals_draw_experiments_along_the_front(both):
    sheet = both[1].suggest(maximize="yield", minimize="cost", count=4)
    assert sheet[["yield", "cost"]].isna().all(axis=None)
    assert sheet["heat"].max() < 73 and np.ptp(sheet["predicted_cost"]) > 5


def test_experiments_towards_a_wanted_value_are_expected_to_give_it(run):
    sheet = run.suggest(reach={"yield": 80}, count=3)
    assert sheet["predicted_yield"].to_numpy() == pytest.approx(80, abs=0.5)


def appended(table, sheet, path):
    filled = sheet.assign(y=sheet["predicted_y"])
    pd.concat([table, filled]).to_csv(path, index=False)
    return load_dataset(path)


def test_every_kind_of_column_comes_back_as_it_went(tmp_path):
    rng = np.random.default_rng(0)
    a, b, c, d = rng.random((4, 40))
    table = pd.DataFrame(
        {
            "made": pd.date_range("2024-01-13", periods=40).strftime("%d/%m/%Y"),
            "share": [f"{100 * each:.1f}%" for each in a],
            "mass": [f"{5 * each:.2f} kg" for each in b],
            "start": [f"{8 + int(9 * each)}:{int(540 * each) % 60:02}" for each in c],
            "dose": 10 ** (-6 + 4 * d),
            "stirred": rng.random(40) < 0.5,
            "kind": rng.choice(["x", "y, z"], 40),
            "y": a + b + c + d,
        }
    )
    run = fit(table, "linear")
    sheet = run.suggest(count=2, fix=["share=45%", "mass=2"], range="start=9:00:10:30")
    data = appended(table, sheet, tmp_path / "more.csv")
    assert data.schema.target == "y" and data.schema.inputs == run.table.schema.inputs
    assert data.X[40:] == pytest.approx(run.table.schema.encode(sheet)[0])
    assert data.X[40:, :3] == pytest.approx(np.tile([run.table.X[-1, 0], 0.45, 2], (2, 1)))
    assert all(9 <= hours <= 10.5 for hours in data.X[40:, 3])
    assert any("predictions that suggest wrote" in note for note in data.notes)


def test_a_level_that_could_start_a_formula_comes_back_as_itself(table, table_file):
    table = table.assign(kind=table["kind"].map({"red": "+", "green": "-", "blue": "=B"}))
    table.to_csv(table_file, index=False)
    sheet = fit(table, "linear").suggest(count=1, fix={"kind": "+"}).assign(y=5.0)
    row = table_bytes(sheet[list(table)], "next.csv").splitlines()[1]
    assert b"'+" in row
    table_file.write_bytes(table_file.read_bytes() + row)
    data = load_dataset(table_file)
    assert data.schema.features[2].levels == ("+", "-", "=B") and data.X[-1, 2] == 0


def test_probabilities_on_a_sheet_do_not_become_inputs(tmp_path):
    table = make_classes(80)
    sheet = fit(table, "logistic").suggest(count=2)
    assert sheet.filter(like="_p_").max(axis=None) < 0.95  # where the classes meet
    data = appended(table, sheet, tmp_path / "more.csv")
    assert (data.schema.target, data.schema.inputs) == ("y", ["a", "b", "kind"])


def test_a_users_own_prediction_stays_an_input(table):
    own = table.assign(predicted_y=table["a"] ** 2)[["predicted_y", "b", "y"]]
    assert load_dataset(own).schema.inputs == ["predicted_y", "b"]


def test_groups_and_weights_are_left_to_fill_in_and_an_exposure_is_held():
    table = make_visits(range(12), 4)
    table = table.assign(trust=1 + table.index % 2, years=1.0 + table.index % 3)
    run = fit(table, "linear", target="y", weight="trust", exposure="years")
    sheet = run.suggest(maximize="y", count=2)
    assert [name for name in sheet if sheet[name].isna().all()] == ["patient", "trust", "y"]
    assert set(sheet["years"]) == {2}
