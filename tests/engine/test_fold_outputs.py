"""The best trials' predictions reach the coordinator, and no others travel."""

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

    def __init__(self):
        self.buffer = np.empty(ROWS)

    def score(self, params, fold, cache):
        if params["x"] > 0.9 and fold == 1:
            raise ValueError("too large")
        self.buffer[:] = params["x"] + fold
        return FoldOutput({"loss": abs(params["x"] - 0.3)}, self.buffer)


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
def test_only_the_best_trials_outputs_travel(split_seconds, monkeypatch):
    monkeypatch.setattr(search_run, "SPLIT_SECONDS", split_seconds)
    pool = UnrulyPool(seed=0, loss_rate=0)
    found = search(pool)

    assert [trial.number for trial in found.best_trials(3)] == best_numbers(found, 3)
    assert found.outputs.keys() == every_fold(best_numbers(found, 3))
    assert_outputs_are_right(found)
    assert 3 * TRIAL_BYTES < pool.bytes_returned < 3.3 * TRIAL_BYTES


def test_a_worker_holds_only_the_best_and_a_generation():
    pool, held = LocalPool(), []

    def count(trial):
        held.append(len(pool.workers[0]._jobs[0].outputs[0]) / FOLDS)

    search(pool, callbacks=[count])
    assert 3 < max(held) <= 3 + MVO().population


def test_a_stopped_search_has_its_outputs_too():
    found = search(LocalPool(), callbacks=[lambda trial: trial.number == 20])
    assert len(found.trials) < 30
    assert found.outputs.keys() == every_fold(best_numbers(found, 3))


def test_lost_workers_cost_outputs_and_nothing_else():
    expected, missing = search(LocalPool()), 0
    for seed in range(8):
        found = search(UnrulyPool(seed, loss_rate=0.1))
        assert [t.params for t in found.trials] == [t.params for t in expected.trials]
        assert found.outputs.keys() <= expected.outputs.keys()
        assert_outputs_are_right(found)
        missing += len(expected.outputs) - len(found.outputs)
    assert missing
