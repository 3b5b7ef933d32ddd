"""A search on a sample of the rows, whose winners are fitted on all."""

import numpy as np
import pandas as pd
import pytest

import distopt
from distopt import InputError
from distopt.cache import CacheScope
from distopt.tables import Encoding
from distopt.tables.encode import indicators
from distopt.tuning.budget import final_bags
from distopt.tuning.settings import Settings
from distopt.tuning.studies import study_of
from tests.helpers import make_classes, make_table, make_visits, quick_tune

OPTIONS = {"models": ["knn", "boosting"], "n_trials": 3, "search_rows": 300, "cv": 3}
OPTIONS["spaces"] = {"boosting": {"max_iter": 60, "number_pairs": False}}


def smooth_field(rows, seed=0):
    """Without noise, so more rows give clearly lower errors."""
    a, b = np.random.default_rng(seed).uniform(0, 3, (2, rows))
    return pd.DataFrame({"a": a, "b": b, "y": np.sin(2 * a) * np.cos(b)})


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return quick_tune(smooth_field(6_000), out=tmp_path_factory.mktemp("run"), **OPTIONS)


def test_the_test_score_and_the_intervals_are_those_of_a_model_of_all_rows(run):
    fresh, best = smooth_field(3_000, seed=1), run.summary["best"]
    predicted = distopt.load(run.location).model.predict_table(fresh, interval=0.9)
    error = np.sqrt(np.mean(np.square(predicted["prediction"] - fresh["y"])))
    assert error == pytest.approx(best["test"]["rmse"], rel=0.25)
    assert error < best["cv"]["rmse"] / 2
    assert 0.87 < fresh["y"].between(predicted["lower"], predicted["upper"]).mean() < 0.96
    assert {len(run.fitted_rows(member)) for member in run.members} == {6_000}


def test_the_run_says_which_rows_it_searched(run):
    counts = run.predictions["split"].value_counts().to_dict()
    assert counts == {"train": 300, "out_of_fold": 300, "test": 1_200}
    evaluation = run.summary["evaluation"]
    assert (evaluation["searched_rows"], evaluation["training_rows"]) == (300, 4_800)
    assert "300 of the 4,800 training rows" in " ".join(run.summary["notes"])
    assert run.optimize(maximize="y")["y"].iloc[0] > 0.9


def test_only_the_sample_sways_the_search_and_all_training_rows_the_test(run):
    table, others = smooth_field(6_000), ~np.isin(np.arange(6_000) + 1, run.predictions["row"])
    table.loc[others, "y"] *= 0.9
    changed = quick_tune(table, **OPTIONS)
    np.testing.assert_allclose(changed.trials["loss"], run.trials["loss"], rtol=1e-12)
    for name in OPTIONS["models"]:
        before, after = (each.leaderboard.set_index("model").loc[name] for each in (run, changed))
        assert after["test_rmse"] > before["test_rmse"]


def test_another_sample_is_another_run(run):
    with pytest.raises(InputError, match="search_rows"):
        quick_tune(smooth_field(6_000), out=run.location, **OPTIONS | {"search_rows": 400})


def test_a_blend_has_only_the_members_that_can_be_fitted_on_all_rows(monkeypatch):
    def members(allowed):
        monkeypatch.setattr(final_bags, "REFITS_OF_A_SAMPLE", allowed)
        return quick_tune(make_classes(1_000), **OPTIONS | {"n_trials": 4}).members

    assert len(members(100)) > 2
    few = members(0)
    assert set(few) == {"knn", "boosting"}
    assert sum(each["share"] for each in few.values()) == pytest.approx(1)


def test_known_groups_are_learnt_from_all_their_rows():
    run = quick_tune(make_visits(range(150)), models="linear", n_trials=1, search_rows=200)
    fresh = make_visits(range(150), seed=1)
    assert np.std(run.model.predict(fresh) - fresh["y"]) < 0.45


def test_a_sample_has_the_columns_of_the_final_fit(monkeypatch):
    monkeypatch.setattr(indicators, "MAX_INDICATOR_CELLS", 10_000)
    table = make_table(1_000).assign(kind=lambda t: t["kind"] + (5 * t["a"]).round().astype(str))
    study = study_of(table, Settings.of({"search_rows": 300}))
    columns = study.fold(0, 0, Encoding(), CacheScope()).fold.X.shape[1]
    assert columns == study.shape(0).columns <= 2 + 1 + 10
