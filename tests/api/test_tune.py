import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.linear_model import LinearRegression

import distopt
from distopt import Choice, InputError, Integer, SearchFailed
from distopt.cli.leaderboard import print_run
from tests.helpers import FIVE, make_table, quick_tune


@pytest.fixture(scope="module")
def run():
    return quick_tune(make_table(), models=FIVE, n_trials=24)


def rows_of(run, split):
    return run.predictions.query("split == @split")


def test_the_leader_has_the_best_cross_validated_score_and_the_winner_beats_the_baselines(run):
    board = run.leaderboard.set_index("model")
    assert set(board.index) == {*FIVE, "blend", "least squares", "mean"}
    assert run.summary["best"]["leader"] == board["cv_rmse"].idxmin()
    assert run.summary["best"]["beats_baselines"]
    assert run.summary["best"]["test"]["rmse"] < 0.8 * board["test_rmse"]["least squares"]
    best_losses = run.trials.groupby("model")["loss"].min()
    np.testing.assert_allclose(board["cv_rmse"][best_losses.index], best_losses, rtol=1e-8)


def test_test_scores_equal_scikit_learns_metrics(run):
    test = rows_of(run, "test")
    y, predicted = test["reference"], test["knn"]
    expected = {
        "r2": metrics.r2_score(y, predicted),
        "rmse": metrics.root_mean_squared_error(y, predicted),
        "mae": metrics.mean_absolute_error(y, predicted),
        "mape": 100 * metrics.mean_absolute_percentage_error(y, predicted),
        "max_error": metrics.max_error(y, predicted),
        "tweedie_deviance": metrics.mean_tweedie_deviance(y, predicted, power=1.5),
        "log_rmse": metrics.root_mean_squared_error(np.log10(y), np.log10(predicted)),
    }
    entry = next(row for row in run.summary["leaderboard"] if row["model"] == "knn")
    assert entry["test"] == pytest.approx(expected)


def test_the_least_squares_baseline_is_weighted_least_squares(table):
    table = table.dropna().drop(columns="kind").assign(w=lambda t: 1 + t.index % 4)
    run = quick_tune(table, target="y", weight="w", models=["linear"], n_trials=2)
    train, test = (table.iloc[rows_of(run, split)["row"] - 1] for split in ("train", "test"))
    oracle = LinearRegression().fit(train[["a", "b"]], train["y"], train["w"])
    expected = oracle.score(test[["a", "b"]], test["y"], test["w"])
    assert run.leaderboard.set_index("model")["test_r2"]["least squares"] == pytest.approx(expected)


@pytest.mark.parametrize(("rows", "copies"), [(40, 1), (250, 1), (150, 2)])
def test_a_shuffled_target_scores_about_zero(rows, copies):
    scores = []
    for seed in range(3):
        table = make_table(rows, seed)
        table["y"] = np.random.default_rng(seed).permutation(table["y"])
        scores.append(quick_tune(pd.concat([table] * copies)).summary["best"]["test"]["r2"])
    assert np.mean(scores) < 0.03


@pytest.mark.parametrize(("column", "factor"), [("y", 1e-7), ("y", 1e7), ("r", 1e-7), ("z", 1e7)])
def test_units_do_not_matter_even_on_a_regular_grid(column, factor):
    """Invariant 5."""
    r, z = (axis.ravel() for axis in np.meshgrid(np.linspace(0, 1, 16), np.linspace(0.1, 3, 16)))
    grid = pd.DataFrame(
        {"r": r, "z": z, "y": np.exp(-z) * (1.2 - r**2) + 0.1 * np.sin(9 * r * z) + 0.1}
    )
    plain, scaled = (
        quick_tune(table, models=FIVE, n_trials=20).leaderboard.set_index("model")[
            ["cv_r2", "test_r2"]
        ]
        for table in (grid, grid.assign(**{column: grid[column] * factor}))
    )
    pd.testing.assert_frame_equal(scaled, plain, atol=1e-6, rtol=0)


def test_a_small_table_is_tested_by_nested_folds_unless_a_split_is_asked_for():
    table = make_table(45)
    nested = quick_tune(table)
    assert sorted(rows_of(nested, "test")["row"]) == list(range(1, 46))
    assert nested.summary["best"]["test_std"]["rmse"] > 0
    assert len(nested.trials) == 2 * 16
    assert len(rows_of(quick_tune(table, test_size=0.2), "test")) == 9


def test_a_separate_test_file_is_the_test_set(table):
    other = make_table(50, seed=1)
    run = quick_tune(table, test_data=other[["y", "kind", "b", "a"]])
    assert rows_of(run, "test")["reference"].tolist() == other["y"].tolist()
    assert len(rows_of(run, "train")) == len(table)


def test_exposure_fits_the_rate_and_multiplies_back(table):
    table["years"] = np.random.default_rng(0).uniform(0.1, 1, len(table))
    table["y"] *= table["years"]
    run = quick_tune(table, target="y", exposure="years")
    assert "years" not in run.summary["features"]
    assert run.summary["best"]["test"]["r2"] > 0.95
    doubled = run.model.predict(table.assign(years=2 * table["years"]))
    np.testing.assert_allclose(doubled, 2 * run.model.predict(table))


@pytest.mark.parametrize("metric", ["r2", "mae", "mape", "max_error", "tweedie_deviance"])
def test_any_metric_can_steer(table, metric):
    run = quick_tune(table, models=["knn"], scoring=metric, repeats=2, n_trials=6)
    score = run.summary["best"]["cv"][metric]
    assert run.trials["loss"].min() == pytest.approx(1 - score if metric == "r2" else score)
    assert len(rows_of(run, "out_of_fold")) == 2 * len(rows_of(run, "train"))


def test_several_targets_never_see_one_another(table):
    result = quick_tune(table.assign(twice=2 * table["y"]), target=["y", "twice"], n_trials=4)
    assert [run.summary["features"] for run in result.runs.values()] == [["a", "b", "kind"]] * 2
    assert result.leaderboard["target"].tolist() == ["y", "twice"]


def test_optimizers_and_seeds_can_be_compared(table):
    run = quick_tune(table, models=["knn"], optimizer="mvo,random", search_seeds=2, n_trials=5)
    sizes = run.trials.groupby(["optimizer", "seed"]).size().to_dict()
    assert sizes == {("mvo", 0): 5, ("mvo", 1): 5, ("random", 0): 5, ("random", 1): 5}
    assert run.summary["best"]["cv"]["rmse"] == pytest.approx(run.trials["loss"].min())


def test_a_space_can_be_overridden(table):
    spaces = {"knn": {"n_neighbors": Integer(2, 3), "n_estimators": 7}}
    tried = pd.DataFrame(
        map(json.loads, quick_tune(table, models=["knn"], spaces=spaces).trials["params"])
    )
    assert (set(tried["n_neighbors"]), set(tried["n_estimators"])) == ({2, 3}, {7})


def tried(run):
    return [json.loads(params) for params in run.trials["params"]]


def test_pinning_a_parameter_keeps_the_starting_points(table):
    starts = quick_tune(table, models=["knn"], n_trials=1).summary["searches"]["knn"]["starts"]
    spaces = {"knn": {"n_estimators": 7, "n_neighbors": Integer(40, 50)}}
    pinned = quick_tune(table, models=["knn"], spaces=spaces, n_trials=1)
    assert tried(pinned) == [starts[0] | {"n_estimators": 7, "n_neighbors": 40}]


def test_compared_optimizers_share_no_starting_points(table):
    run = quick_tune(table, models=["knn"], optimizer="mvo,random", n_trials=4)
    assert len(set(run.trials["params"])) == 8
    assert run.summary["searches"]["knn"]["starts"] == []


def test_a_winner_that_learnt_nothing_is_not_announced_as_the_best(capsys):
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(250, 4)), columns=list("abcy"))
    print_run(quick_tune(noise), with_report=False)
    said = capsys.readouterr().out
    assert "No model clearly beats the baseline 'mean'" in said
    assert "Best" not in said


def test_a_cell_of_1e300_and_a_target_near_1e_170_are_ordinary(table):
    table.loc[3, "a"] = 1e300
    plain, tiny = (quick_tune(table.assign(y=table["y"] * u), n_trials=4) for u in (1, 1e-170))
    assert plain.summary["best"]["test"]["r2"] > 0.85
    assert tiny.summary["best"]["test"]["r2"] == pytest.approx(plain.summary["best"]["test"]["r2"])


@pytest.mark.parametrize(("column", "rows"), [("a", 8), ("y", 1)])
def test_a_fit_that_test_rows_wreck_is_not_the_one_saved(column, rows):
    """Eight far inputs are too many to count as wild cells."""
    table, fresh = make_table(), make_table(500, seed=1)
    held_out = rows_of(quick_tune(table, n_trials=1), "test")["row"] - 1
    table.loc[held_out[:rows], column] *= 1000

    run = quick_tune(table, n_trials=8)

    assert run.model.score(fresh, fresh["y"]) > 0.85
    assert run.summary["refits"]
    assert "fitted on 192 of them" in run.summary["evaluation"]["note"]


def test_a_family_whose_trials_all_fail_is_left_out_with_the_cause(table):
    broken = {"knn": {"n_neighbors": -1}}
    run = quick_tune(table, spaces=broken, n_trials=4)
    assert list(run.models) == ["poly"]
    assert "n_neighbors" in run.summary["skipped"]["knn"]
    with pytest.raises(SearchFailed, match="n_neighbors"):
        quick_tune(table, models=["knn"], spaces=broken, n_trials=4)


def test_a_family_that_cannot_apply_is_skipped_with_the_reason():
    table = make_table(32_000)
    run = quick_tune(table, models=["svr", "linear"], n_trials=1)
    assert list(run.models) == ["linear"]
    assert "rows" in run.summary["skipped"]["svr"]


def test_intervals_cover_unseen_rows():
    run, unseen = quick_tune(make_table(600)), make_table(3000, seed=1).dropna()
    _, lower, upper = run.model.predict_interval(unseen, 0.9)
    assert 0.86 < unseen["y"].between(lower, upper).mean() < 0.97


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_trails": 5}, "no option 'n_trails'; did you mean 'n_trials'"),
        ({"models": ["knm"]}, "no model 'knm'"),
        ({"cv": 1}, "cv must be a whole number of at least 2"),
        ({"test_size": 20}, "between 0 and 1"),
        ({"test_size": 0.2, "nested": True}, "only one of"),
        ({"scoring": "acuracy"}, "metric must be one of"),
        ({"scoring": "accuracy"}, "this is regression"),
        ({"models": ["logistic"]}, "no model for regression"),
        ({"spaces": {"knn": {"k": [1]}}}, "knn has no parameter k"),
        ({"spaces": {"knn": {"weights": Choice({"uniform": {"p": [1]}})}}}, "nested Choice"),
        ({"spaces": {"ard": {"degree": [1]}}}, "not among the models"),
        ({"group": "kind", "test_size": 0.7}, "cannot cut 1 groups into 2 parts"),
        ({"population": 3}, "population must be at least twice islands"),
    ],
)
def test_bad_options_are_named(table, options, message):
    with pytest.raises(InputError, match=message):
        quick_tune(table, **options)


def test_a_metric_that_the_target_rules_out_is_refused(table):
    with pytest.raises(distopt.InputError, match="mape needs a target with no zeros"):
        quick_tune(table.assign(y=np.where(table["a"] > 2, table["y"], 0)), scoring="mape")
