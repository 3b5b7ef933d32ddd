"""Efforts, time budgets and the allocator."""

import importlib
import itertools
import json
import time

import numpy as np
import pandas as pd
import pytest

import distopt
from distopt import InputError
from distopt.evaluation import fold_predictions
from distopt.threads import one_thread
from distopt.tuning.budget import allocation
from distopt.tuning.budget.allocation import SearchState, allocate
from tests.api.test_invariants import interrupt_after
from tests.engine.pools import UnrulyPool
from tests.helpers import FIVE, assert_same_trials, command, contents, make_table

TABLE = make_table(330)
TABLE["y"] += 2 * (TABLE["a"] > 2) * (TABLE["b"] > 2)  # a step, for the trees


def tune(**options):
    return distopt.tune(TABLE, **{"n_jobs": 1, "report": False} | options)


@pytest.fixture(scope="module", autouse=True)
def little_work():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(allocation, "FIRST_ROUND", allocation.FIRST_ROUND / 2.5)
        yield


@pytest.fixture(scope="module")
def default():
    return tune()


def assert_same_run(run, expected):
    assert_same_trials(run.trials, expected.trials)
    pd.testing.assert_frame_equal(run.predictions, expected.predictions, check_exact=True)


def assert_begins(shorter, longer):
    keys = ["model", "trial"]
    assert len(shorter.trials) < len(longer.trials)
    assert_same_trials(shorter.trials, shorter.trials[keys].merge(longer.trials, on=keys))


def test_more_effort_goes_on_to_the_run_that_it_gives_alone(default, tmp_path):
    assert_begins(tune(effort="quick", out=tmp_path), default)
    assert_same_run(tune(out=tmp_path), default)
    before = contents(tmp_path)
    assert_same_run(tune(effort="quick", out=tmp_path), default)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("n_jobs", ["auto", 3])
def test_threads_and_ray_actors_give_the_same_run(default, n_jobs):
    assert_same_run(tune(n_jobs=n_jobs), default)


def test_scoring_ahead_on_many_workers_gives_the_same_run(default, monkeypatch):
    pool = UnrulyPool(seed=0, size=32, loss_rate=0)
    monkeypatch.setattr(importlib.import_module("distopt.api.tune"), "pool_for", lambda *_: pool)
    with one_thread():
        assert_same_run(tune(), default)


def test_a_run_that_is_interrupted_twice_ends_the_same(default, tmp_path):
    for count in 3, len(default.trials) // 2:
        with pytest.raises(KeyboardInterrupt):
            tune(out=tmp_path, callbacks=interrupt_after(count))
    assert_same_run(tune(out=tmp_path), default)


def test_searches_that_a_callback_ended_go_on_without_it(tmp_path, monkeypatch):
    monkeypatch.setattr(fold_predictions, "MOST_ROWS", 0)  # So that CV scores are trials' losses.
    stopped = tune(out=tmp_path, callbacks=lambda trial: trial.search in ("boosting", "mlp"))
    assert stopped.summary["stopped"]
    resumed = tune(out=tmp_path)
    assert_begins(stopped, resumed)
    least = resumed.trials.query("status == 'ok'").groupby("model")["loss"].min()
    cv = resumed.leaderboard.set_index("model")["cv_rmse"]
    np.testing.assert_allclose(cv[least.index], least, rtol=1e-8)


def test_the_clock_only_stops(default, tmp_path, monkeypatch):
    """An hour passes in the middle of a round."""
    now, seen = time.monotonic, []
    with monkeypatch.context() as patch:
        patch.setattr(
            time, "monotonic", lambda: now() + 3600 * (len(seen) > len(default.trials) / 2)
        )
        stopped = tune(time_budget=1800, out=tmp_path, callbacks=seen.append)
    assert stopped.summary["out_of_time"] == 1800 and not stopped.summary["stopped"]
    assert_begins(stopped, default)
    assert stopped.model.score(TABLE, TABLE["y"]) > 0.9
    assert_same_trials(tune(time_budget=1800, out=tmp_path).trials, stopped.trials)
    assert_same_run(tune(time_budget=7200, effort="default", out=tmp_path), default)


def test_a_budget_too_short_for_anything_still_gives_a_model_and_says_so(tmp_path, capsys):
    TABLE.to_csv(tmp_path / "table.csv", index=False)
    options = "--time-budget", 0.001, "--no-report", "--jobs", 1, "--out", tmp_path / "run"
    assert command("tune", tmp_path / "table.csv", *options) == 0
    assert "longer than its time budget" in capsys.readouterr().err
    assert distopt.load(tmp_path / "run").summary["rounds"] == 1


def test_the_blend_draws_on_several_candidates_of_a_family(default):
    members = pd.DataFrame(default.members).T.query("share > 0")
    assert default.summary["best"]["model"] == "blend"
    assert members["model"].duplicated().any()
    by_family = members.groupby("model")["share"].sum().to_dict()
    assert default.summary["best"]["params"] == pytest.approx(by_family)
    assert set(default.model.shares) == set(members.index)


def test_a_default_run_has_every_usual_family(default):
    assert set(default.models) == {*FIVE, "gpr", "tree", "boosting", "mlp", "blend"}


@pytest.mark.parametrize(("rows", "has_all"), [(20, True), (500, False)])
def test_a_quick_run_on_few_rows_has_every_family(default, rows, has_all):
    run = distopt.tune(make_table(rows), effort="quick", nested=False, n_jobs=1, report=False)
    assert (set(run.trials["model"]) == set(default.trials["model"])) == has_all


def test_a_fit_that_stopped_early_is_saved_with_its_rounds(default):
    trials = default.trials.query("model == 'boosting'")
    most = json.loads(trials["params"].iloc[0])["max_iter"]
    assert 10 < default.models["boosting"].estimators_["boosting"].max_iter < most


def test_thousands_of_levels_are_learnt():
    rng = np.random.default_rng(0)
    effects, shops = rng.normal(size=600), rng.integers(600, size=4000)
    table = pd.DataFrame({"kind": [f"k{n}" for n in shops], "x": rng.normal(size=4000)})
    table["y"] = effects[shops] + 0.3 * table["x"] + rng.normal(0, 0.3, 4000)
    run = distopt.tune(table, effort="quick", categories="kind", n_jobs=1, report=False)
    assert run.summary["best"]["test"]["r2"] > 0.8


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"effort": "most"}, "effort must be one of quick, default, best"),
        ({"effort": "quick", "n_trials": 5}, "does not go with a number of trials"),
        ({"time_budget": 0}, "time_budget must be a positive number"),
    ],
)
def test_bad_budgets_name_their_cause(options, cause):
    with pytest.raises(InputError, match=cause):
        tune(**options)


def prospect(promise=0.1, cost=1.0, trials=0, **shares):
    return SearchState(promise, 1.0, [cost], cost, [cost] * trials, 200, **shares)


def test_work_follows_the_share_of_the_blend_and_not_the_price_of_a_trial():
    cheap, dear, idle = (
        prospect(trials=1, share=0.5),
        prospect(0.1, 5.0, 1, share=0.5),
        prospect(trials=1),
    )
    counts = allocate([cheap, dear, idle], 100)
    assert counts[0] == pytest.approx(5 * counts[1], abs=5) and counts[2] < 5
    assert counts[0] + 5 * counts[1] + counts[2] == pytest.approx(100, abs=3)


def test_a_family_that_has_just_improved_the_blend_gets_more():
    rising, settled = prospect(trials=3, share=0.5, new_share=0.4), prospect(trials=3, share=0.5)
    assert np.subtract(*allocate([rising, settled], 40)) > 5


def test_too_costly_a_family_waits_unless_it_is_the_best_hope_or_was_asked_for():
    for cost, expected in itertools.product([1.0, 500.0], [False, True]):
        counts = allocate([prospect(0.5, cost), prospect(0.1, 900.0, expected=expected)], 10)
        assert counts[0] >= 1 and counts[1] == expected
