import json
import re
import shutil

import numpy as np
import pytest

from distopt.results.report import format_1, write_report
from distopt.results.report.run_page import run_page
from tests.helpers import ROOT, make_table, quick_tune
from tests.results.pages import Page


def page_of(table=None, **options):
    run = quick_tune(make_table() if table is None else table, **{"cv": 2} | options)
    return run, Page(run_page(run, {}))


@pytest.fixture(scope="module")
def mixed():
    """knn has room to move in, and linear has just twenty candidates."""
    few = {"n_estimators": [2, 3, 4, 5, 6], "max_samples": [0.5, 1.0], "max_features": 1.0}
    return page_of(models="knn,linear", spaces={"linear": few}, n_trials=24)


def test_the_optimizer_is_credited_only_where_it_moved(mixed):
    methods = mixed[1].text("methods-text")
    assert "Those of knn were searched by the Multi-Verse Optimizer" in methods
    assert "For linear, every candidate within the ranges was tried" in methods
    assert "knn: 4 presets and 20 moves" in methods


@pytest.mark.parametrize("n_trials", [2, 4])
def test_presets_and_a_random_start_are_no_optimizers_work(n_trials):
    _, page = page_of(models="knn", n_trials=n_trials)
    assert "For knn, no optimizer took part" in page.text("methods-text")
    assert not re.search("Multi-Verse|Mirjalili", page.text())


def test_the_ranges_and_the_presets_that_were_tried_are_given(mixed):
    run, page = mixed
    search = run.summary["searches"]["knn"]
    for name, text in search["space"].items():
        assert f"{name} {text}" in page.text("ranges-knn")
    first = run.trials.loc[run.trials["model"] == "knn", "params"][: len(search["starts"])]
    neighbours = " ".join(str(json.loads(text)["n_neighbors"]) for text in first)
    assert re.search(rf"n_neighbors .* {neighbours} weights", page.text("ranges-knn"))


def test_the_stated_cross_validated_r2_is_the_one_reported(mixed):
    run, page = mixed
    assert "over the variance of the target in all training rows" in page.text("methods-text")
    knn = next(row for row in run.summary["leaderboard"] if row["model"] == "knn")
    # Of two folds, the mean and the spread give back each one's error.
    errors = knn["cv"]["rmse"] + np.array([-1, 1]) * knn["cv_std"]["rmse"] / np.sqrt(2)
    variance = run.table.y[run.table.train].var()
    assert knn["cv"]["r2"] == pytest.approx(1 - np.mean(errors**2) / variance)


def test_the_text_follows_the_splits_and_the_limits(mixed):
    usual = mixed[1].text("methods-text")
    table = make_table().assign(site=np.arange(240) // 8)
    options = {"group": "site", "time_order": True, "extrapolate": True}
    other = page_of(table, target="y", models="linear", n_trials=1, **options)[1]
    for phrase in ("clipped", "held within", "never negative"):
        assert phrase in usual
        assert phrase not in other.text("methods-text")
    for phrase in ("the same site", "the order of the rows", "the latest 48 rows"):
        assert phrase not in usual
        assert phrase in other.text("methods-text")


def test_the_folds_are_counted_as_they_were_made():
    table = make_table().assign(site=np.arange(240) % 5)
    run, page = page_of(table, target="y", group="site", models="linear", n_trials=1, cv=10)
    folds = run.summary["evaluation"]["folds"]
    assert folds < 10
    assert f"in {folds}-fold cross-validation" in page.text("methods-text")


def test_a_format_1_run_claims_nothing_that_came_later(tmp_path):
    folder = shutil.copytree(ROOT / "tests/fixtures/format-1/run", tmp_path / "run")
    write_report(folder)
    page = Page((folder / "report.html").read_bytes())
    methods = page.text("methods-text")
    assert not re.search("Multi-Verse|wild|clipped|indicator|held within|distance", methods)
    assert "knn: 3 presets or random draws" in methods
    assert "n_neighbors 2, 5" in page.text("ranges-knn")
    assert page.text("outcome").startswith("Best by")
    assert len(page.values("src")) == 9


def test_moves_are_told_from_the_generations_where_no_origin_was_recorded(mixed):
    run = mixed[0]
    trials = run.trials[run.trials["model"] == "knn"].drop(columns="origin")
    found = format_1.origins(run, trials.assign(generation=trials["trial"] // 8))
    assert found.tolist() == ["unknown"] * 16 + ["move"] * 8
