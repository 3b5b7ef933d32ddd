"""Suspect rows are named, and with `drop_outliers` are scored but never trained on."""

import numpy as np
import pytest
from sklearn.metrics import r2_score, root_mean_squared_error

import distopt
from distopt.results.report import report_files
from tests.helpers import (
    assert_same_trials,
    command,
    make_classes,
    make_solubilities,
    make_visits,
    quick_tune,
)
from tests.results.pages import Page

CLEAN, ROW = make_solubilities(), 20


def mistyped(table=CLEAN, row=ROW, factor=10):
    return table.assign(y=table["y"] * np.where(table.index == row, factor, 1))


def tune(table, **options):
    return quick_tune(table, **{"n_trials": 4, "drop_outliers": True} | options)


@pytest.fixture(scope="module")
def run():
    return tune(mistyped())


def test_a_suspect_is_named_by_its_line_in_the_file(tmp_path, capsys):
    lines = mistyped().to_csv(index=False).splitlines()
    lines.insert(3, "308,125,")
    (tmp_path / "t.csv").write_text("\n".join(["# measured in May", *lines]))
    options = "--models", "linear", "--trials", 1, "--jobs", 1, "--no-report"
    assert command("tune", tmp_path / "t.csv", "--out", tmp_path / "run", *options) == 0
    out, err = capsys.readouterr()
    assert f"line 24 has {10 * CLEAN['y'][ROW]:.6g}, not about" in err
    assert "The test scores include 1 suspect row" in out
    run = distopt.load(tmp_path / "run")
    assert run.suspects[["row", "place"]].to_numpy().tolist() == [[22, "line 24"]]
    assert len(run.fitted_rows("linear")) == len(CLEAN)


def test_the_model_recovers_while_every_row_is_scored(run):
    assert r2_score(CLEAN["y"], run.model.predict(CLEAN)) > 0.99
    assert r2_score(CLEAN["y"], tune(mistyped(), drop_outliers=False).model.predict(CLEAN)) < 0.9
    for _, rows in run.predictions.groupby("split"):
        np.testing.assert_array_equal(rows["reference"], mistyped()["y"])
    test = run.predictions.query("split == 'test'")[["reference", "whole procedure"]].to_numpy()
    assert run.summary["best"]["test"]["r2"] == pytest.approx(r2_score(*test.T))
    others = run.summary["evaluation"]["suspects"]["test_without"]["r2"]
    assert others == pytest.approx(r2_score(*np.delete(test, ROW, axis=0).T))
    assert others > 0.97
    assert run.summary["best"]["beats_baselines"]


def test_a_dropped_value_influences_nothing(run):
    other = tune(mistyped(factor=30))
    assert other.trials["params"].tolist() == run.trials["params"].tolist()
    np.testing.assert_allclose(other.trials["loss"], run.trials["loss"])
    np.testing.assert_allclose(*(each.model.predict_interval(CLEAN) for each in (run, other)))


def test_test_rows_do_not_decide_what_is_dropped():
    """Repeats among the test rows would show that the training row is no typo."""
    train = mistyped()
    runs = [tune(train, test_data=test) for test in (CLEAN[::8], train.loc[[ROW] * 8])]
    assert [len(each.suspects) for each in runs] == [1, 0]
    assert [each.summary["evaluation"]["suspects"]["dropped"] for each in runs] == [[1], [1]]
    assert_same_trials(runs[0].trials, runs[1].trials)


def test_a_suspect_in_a_test_table_is_named_there_and_scored():
    test = mistyped(make_solubilities(seed=1), 9)[::3]
    run = tune(CLEAN, test_data=test)
    assert run.suspects["place"].tolist() == ["row 4 of the test table"]
    assert run.summary["best"]["test"]["max_error"] > 8 * CLEAN["y"][9]
    assert r2_score(CLEAN["y"], run.model.predict(CLEAN)) > 0.99


def test_an_outlier_does_not_move_its_group():
    run = tune(mistyped(make_visits(), 3), models=["linear"], n_trials=1)
    later = make_visits(range(1), 30, seed=1)
    assert root_mean_squared_error(later["y"], run.model.predict(later)) < 0.5


def test_the_page_names_the_row_and_states_the_rule(run):
    page = Page(report_files(run)["report.html"])
    assert "row 21" in page.text("suspects")
    methods = page.text("methods-text")
    assert "at least 2.5 times the largest" in methods
    assert "0 to 1 row from the training rows of each outer fold, and 1 row from the" in methods
    assert "no row was removed from any score" in methods


def test_a_batch_drops_outliers_and_leaves_classes_alone():
    tables = {"numbers": mistyped(), "classes": make_classes()}
    options = {"models": "knn", "n_trials": 1, "n_jobs": 1}
    runs = distopt.batch(tables, drop_outliers=True, **options).runs
    assert ROW not in runs["numbers"].fitted_rows("knn")
    assert runs["classes"].suspects.empty
    assert "--drop-outliers leaves classes as they are." in runs["classes"].summary["notes"]
