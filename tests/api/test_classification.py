import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.base import is_classifier

import distopt
from distopt import InputError
from tests.helpers import command, make_classes, quick_tune


def quick(table, **options):
    return quick_tune(table, **{"n_trials": 4} | options)


def test_test_scores_equal_scikit_learns_and_beat_the_baselines():
    run = quick(make_classes(600), n_trials=12)
    best, test = run.summary["best"], run.predictions.query("split == 'test'")
    y, labels, p = test["reference"], test[best["model"]], test.filter(like=f"{best['model']}:p_")
    expected = {
        "log_loss": metrics.log_loss(y, p),
        "roc_auc": metrics.roc_auc_score(y, p, multi_class="ovr"),
        "accuracy": metrics.accuracy_score(y, labels),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, labels),
        "f1": metrics.f1_score(y, labels, average="macro"),
        "average_precision": metrics.average_precision_score(y, p),
        "mcc": metrics.matthews_corrcoef(y, labels),
    }
    assert best["test"] == pytest.approx(expected)
    assert run.summary["settings"]["scoring"] == "log_loss"
    fresh = make_classes(3000, seed=1)
    assert is_classifier(run.model)
    assert run.model.score(fresh, fresh["y"]) == pytest.approx(expected["accuracy"], abs=0.08)


@pytest.mark.parametrize("labels", [(False, True), (0, 1), ("007", "=x", "né")])
def test_labels_come_back_as_they_were_written(labels, tmp_path, capsysbinary):
    table = make_classes(labels=labels)
    table.to_csv(tmp_path / "t.csv", index=False)
    run = quick(tmp_path / "t.csv", out=tmp_path / "run")

    assert run.model.classes_.tolist() == list(labels)
    assert set(run.predictions["reference"]) == set(labels)
    assert (run.model.predict(table) == table["y"]).mean() > 0.7
    exported = run.export(include_rows=True)
    assert exported.predict(table).tolist() == run.model.predict(table).tolist()
    assert (
        command("predict", tmp_path / "run", tmp_path / "t.csv", "--out", tmp_path / "p.csv") == 0
    )
    written = distopt.tables.read_own_csv((tmp_path / "p.csv").read_bytes())
    assert list(written) == ["prediction", *(f"p_{label}" for label in labels), "caution"]
    np.testing.assert_allclose(written.filter(like="p_"), run.model.predict_proba(table))


@pytest.mark.parametrize("metric", ["roc_auc", "average_precision", "accuracy", "f1", "mcc"])
def test_any_metric_can_steer_and_only_those_of_labels_tune_the_threshold(metric):
    table = make_classes(labels=("no", "no", "no", "yes"))
    run = quick(table, scoring=metric, models=["logistic"])
    threshold = run.summary["leaderboard"][0]["threshold"]
    assert (threshold is None) == (metric in ("roc_auc", "average_precision"))
    chosen = run.model.predict(table)
    np.testing.assert_array_equal(
        chosen == "yes", run.model.predict_proba(table)[:, 1] > (threshold or 0.5)
    )
    assert run.export().predict(table).tolist() == chosen.tolist()


def test_a_tuned_threshold_finds_a_rare_class_that_one_half_would_miss():
    def make(rows, seed):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=rows)
        return pd.DataFrame({"x": x, "y": x + rng.logistic(size=rows) > 3.5})

    fresh = make(5000, seed=1)
    plain, tuned = (
        quick(make(1500, 0), scoring=metric, models=["logistic"]).model.predict(fresh)
        for metric in ("log_loss", "balanced_accuracy")
    )
    assert metrics.balanced_accuracy_score(fresh["y"], plain) < 0.53
    assert metrics.balanced_accuracy_score(fresh["y"], tuned) > 0.64


def test_a_class_of_one_row_is_named_and_keeps_its_column():
    table = make_classes()
    table.loc[5, "y"] = "odd"
    run = quick(table)
    assert any("'odd' (1 row)" in note for note in run.summary["notes"])
    assert run.model.classes_.tolist() == ["low", "mid", "odd", "top"]
    assert (run.model.predict_proba(table) > 0).all()


def test_classes_that_only_appear_late_in_time_are_scored_as_unforeseen():
    table = make_classes().sort_values("y", ignore_index=True)
    run = quick(table, time_order=True)
    assert run.summary["best"]["cv"]["accuracy"] < 0.5
    assert "roc_auc" not in run.summary["best"]["test"]
    assert not run.summary["evaluation"]["stratified"]


def test_noise_scores_no_better_than_chance():
    scores = []
    for seed in range(3):
        table = make_classes(300, seed, labels=("a", "b"))
        table["y"] = np.random.default_rng(seed).permutation(table["y"])
        scores.append(quick(table, n_trials=12).summary["best"]["test"]["roc_auc"])
    assert np.mean(scores) < 0.6


def test_what_does_not_suit_classes_is_refused():
    table = make_classes()
    with pytest.raises(InputError, match=r"this is classification .* not rmse"):
        quick(table, scoring="rmse")
    with pytest.raises(InputError, match="no interval"):
        quick(table).model.predict_table(table, interval=0.9)
    with pytest.raises(InputError, match="needs more rows with another"):
        quick(table.assign(y=table.index == 0))
