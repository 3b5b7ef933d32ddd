"""The coordinator keeps the best trials' predictions, and no others."""

import numpy as np
import pytest

from distopt import MVO, Real
from distopt.engine.pools.local_pool import LocalPool
from distopt.engine.schedule import search_run
from distopt.engine.schedule.job import SearchSpec
from distopt.engine.search.plan import Plan
from distopt.fold_output import FoldOutput
from distopt.spaces.space import Space
from tests.engine.pools import UnrulyPool, run_search

ROWS, FOLDS = 10_000, 3
TRIAL_BYTES = 8 * ROWS * FOLDS


class Predictor:
    n_folds = FOLDS

    def score(self, params, fold, cache):
        if params["x"] > 0.9 and fold == 1:
            raise ValueError("too large")
        return FoldOutput({"loss": abs(params["x"] - 0.3)}, np.full(ROWS, params["x"] + fold))


def search(pool, keep=3, **request):
    plan = Plan("search", Space({"x": Real(0, 1)}), MVO(), n_trials=60, seed=0)
    return run_search(SearchSpec(plan, Predictor(), keep_outputs=keep), pool, **request)


def best_numbers(found, count):
    scored = [trial for trial in found.trials if trial.status == "ok"]
    return [trial.number for trial in sorted(scored, key=lambda trial: trial.loss)[:count]]


def assert_outputs_are_right(found):
    params = {trial.number: trial.params for trial in found.trials}
    for (number, fold), output in found.outputs.items():
        assert (output.predictions == params[number]["x"] + fold).all()


def every_fold(numbers):
    return {(number, fold) for number in numbers for fold in range(FOLDS)}


@pytest.mark.parametrize("split_seconds", [0, 1])
def test_only_the_best_trials_outputs_are_kept(split_seconds, monkeypatch):
    monkeypatch.setattr(search_run, "SPLIT_SECONDS", split_seconds)
    found = search(UnrulyPool(seed=0, loss_rate=0))

    assert [trial.number for trial in found.best_trials(3)] == best_numbers(found, 3)
    assert found.outputs.keys() == every_fold(best_numbers(found, 3))
    assert_outputs_are_right(found)


def test_no_outputs_travel_if_none_are_kept():
    pool = UnrulyPool(seed=0, loss_rate=0)
    assert not search(pool, keep=0).outputs
    assert pool.bytes_returned < TRIAL_BYTES


def test_a_stopped_search_has_its_outputs_too():
    found = search(LocalPool(), callbacks=[lambda trial: trial.number == 20])
    assert len(found.trials) < 30
    assert found.outputs.keys() == every_fold(best_numbers(found, 3))


def test_lost_workers_cost_no_outputs():
    expected = search(LocalPool())
    for seed in range(3):
        found = search(pool := UnrulyPool(seed, loss_rate=0.1))
        assert pool.losses and found.outputs.keys() == expected.outputs.keys()
        assert_outputs_are_right(found)
