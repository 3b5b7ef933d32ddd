"""Leaving one out, the score to quote, training scores, and the log scale."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import LeaveOneGroupOut, LeaveOneOut, cross_val_predict

import distopt
from distopt import InputError
from distopt.cli.leaderboard import print_run
from distopt.results import figures
from distopt.results.report import report_files
from tests.helpers import make_classes, make_solubilities, make_table, make_visits, quick_tune
from tests.results.pages import Page

SMALL = make_solubilities()[::2].reset_index(drop=True)
LEAST_SQUARES = {"models": ["linear"], "ensemble": "none", "n_trials": 1}
PROCEDURE = "whole procedure"


def rows_of(run, split):
    return run.predictions.query("split == @split")


def drugs(count=8):
    """All are measured at the same settings, and their levels span decades."""
    names = [f"{letter}afenol" for letter in "abcdefghijklmnopqrstuvwxyz"[:count]]
    tables = [make_solubilities(seed).iloc[::3] for seed in range(count)]
    table = pd.concat(tables, keys=names, names=["drug"]).reset_index(0).reset_index(drop=True)
    return table.assign(y=table["y"] * 10.0 ** (table["drug"].map(names.index) % 5))


def test_leaving_one_row_out_equals_scikit_learns():
    run = quick_tune(SMALL, leave_one_out=True, extrapolate=True, **LEAST_SQUARES)
    X, y = SMALL.drop(columns="y"), SMALL["y"]
    expected = cross_val_predict(LinearRegression(), X, y, cv=LeaveOneOut())
    np.testing.assert_allclose(rows_of(run, "test")[PROCEDURE], expected)
    best = run.summary["best"]
    assert best["test"]["r2"] == pytest.approx(metrics.r2_score(y, expected))
    assert best["test"]["rmse"] == pytest.approx(metrics.root_mean_squared_error(y, expected))
    assert best["test_std"] == {}
    assert run.group_scores.empty


def test_replicates_are_left_out_together():
    table = pd.concat([SMALL[:6], SMALL[:6].assign(y=SMALL["y"] * 1.01), SMALL[6:12]])
    run = quick_tune(table, leave_one_out=True, **LEAST_SQUARES)
    assert run.summary["evaluation"]["outer_folds"] == 12


def test_leaving_one_group_out_gives_and_shows_each_groups_errors():
    table = drugs()
    run = quick_tune(table, group="drug", leave_one_out=True, extrapolate=True, **LEAST_SQUARES)
    X, y = table[["t", "p"]], table["y"]
    expected = cross_val_predict(
        LinearRegression(), X, y, groups=table["drug"], cv=LeaveOneGroupOut()
    )
    errors = (y - expected).abs().groupby(table["drug"]).mean()
    assert run.group_scores.set_index("group")["mae"].to_dict() == pytest.approx(errors.to_dict())
    page = Page(report_files(run)["report.html"])
    assert page.text("group-scores").split("log₁₀ ")[1].startswith(errors.idxmax())
    assert "leave-one-group-out cross-validation: in each of 8 outer" in page.text("methods-text")


def test_the_page_names_no_patient():
    run = quick_tune(make_visits(range(10), 3), leave_one_out=True, **LEAST_SQUARES)
    assert "P0003" in set(run.group_scores["group"])
    files = report_files(run)
    assert "that of row 10" in Page(files["report.html"]).text("group-scores")
    assert b"P0003" not in files["report.html"]


def test_classes_are_pooled_where_one_row_has_no_score():
    table = make_classes(16, labels=("no", "yes"))
    run = quick_tune(table, leave_one_out=True, models=["knn"], n_trials=1, scoring="roc_auc")
    test = rows_of(run, "test")
    expected = metrics.roc_auc_score(test["reference"] == "yes", test[f"{PROCEDURE}:p_yes"])
    assert run.summary["best"]["test"]["roc_auc"] == pytest.approx(expected)


def test_folds_of_one_row_are_pooled():
    run = quick_tune(SMALL, cv=99, test_size=0.2, **LEAST_SQUARES)
    rows = rows_of(run, "out_of_fold")
    expected = metrics.root_mean_squared_error(rows["reference"], rows["linear"])
    assert run.summary["best"]["cv"]["rmse"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (make_table(201), {}, "each of the 201 distinct rows.*limit is 200. --nested"),
        (make_visits(range(100), 60), {}, "each of the 100 groups.*limit is 83"),
        (drugs(2), {"group": "drug"}, "needs 3 groups"),
        (SMALL, {"test_size": 0.2}, "no test size"),
        (SMALL, {"nested": False}, "--no-nested"),
        (SMALL, {"time": "p"}, "time order"),
        (SMALL, {"cv": "loo"}, "leave_one_out"),
    ],
)
def test_what_cannot_be_left_out_is_refused(table, options, message):
    with pytest.raises(InputError, match=message):
        quick_tune(table, leave_one_out=True, **options)


@pytest.fixture(scope="module")
def nested():
    """Its outer folds have different winners."""
    return quick_tune(make_table(30), models=["ard", "poly"], n_trials=3, blend=False)


def test_the_nested_score_has_its_row_column_and_panel(nested, capsys):
    test, board = rows_of(nested, "test"), nested.leaderboard.set_index("model")
    r2 = metrics.r2_score(test["reference"], test[PROCEDURE])
    assert board["test_r2"][PROCEDURE] == pytest.approx(r2)
    assert (board["test_r2"].drop(PROCEDURE) - r2).abs().min() > 1e-3
    assert board.index[0] == nested.summary["best"]["model"]

    first = figures.predictions(nested).axes[0]
    assert [text.get_text() for text in first.texts] == [f"Test R² {r2:.4f}"]
    np.testing.assert_array_equal(first.lines[2].get_ydata(), test[PROCEDURE])
    print_run(nested, with_report=False)
    lines = capsys.readouterr().out.strip().splitlines()
    assert lines[2].strip().startswith(PROCEDURE)
    assert f"{r2:.4f}" in lines[2]


def test_training_scores_are_those_of_the_saved_models(nested):
    table, board = make_table(30), nested.leaderboard.set_index("model")
    for name, model in nested.models.items():
        expected = metrics.r2_score(table["y"], model.predict(table))
        assert board["train_r2"][name] == pytest.approx(expected)


def test_the_log_metric_fits_logarithms_and_is_saved_and_exported(tmp_path):
    table = drugs().drop(columns="drug")
    quick_tune(table, scoring="log_rmse", out=tmp_path, split_repeats=True, **LEAST_SQUARES)
    run, X = distopt.load(tmp_path), table[["t", "p"]]
    expected = 10 ** LinearRegression().fit(X, np.log10(table["y"])).predict(X)
    np.testing.assert_allclose(run.model.predict(X), expected)
    np.testing.assert_allclose(run.export().predict(X), expected)
    rows = rows_of(run, "out_of_fold")
    assert rows["linear"].median() == pytest.approx(np.median(expected), rel=0.5)


def test_the_log_metric_is_suggested_and_needs_a_positive_target():
    table = drugs().drop(columns="drug")
    assert any(
        "--metric log_rmse" in n for n in quick_tune(table, **LEAST_SQUARES).summary["notes"]
    )
    with pytest.raises(InputError, match="above zero"):
        quick_tune(table.assign(y=table["y"] - table["y"].min()), scoring="log_rmse")


def test_on_the_log_scale_a_known_group_gets_a_factor():
    table = drugs(15)
    run = quick_tune(table, group="drug", scoring="log_rmse", **LEAST_SQUARES)
    predicted = run.model.predict(table)
    error = metrics.root_mean_squared_error(np.log10(table["y"]), np.log10(predicted))
    assert error < 0.1 < 1 < run.summary["best"]["test"]["log_rmse"]
    reported = run.summary["evaluation"]["known_groups"]["scores"]["log_rmse"]
    assert error < reported < 0.12
    np.testing.assert_allclose(run.export(include_rows=True).predict(table), predicted)
    _, lower, upper = run.model.predict_interval(table)
    assert table["y"].between(lower, upper).mean() > 0.85
    assert (upper < 3 * predicted).all()
