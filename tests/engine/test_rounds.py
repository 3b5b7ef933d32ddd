"""Searches that go on in rounds, and candidates that are given up between steps."""

import numpy as np
import pytest

from distopt import MVO, Real
from distopt.engine.pools.local_pool import LocalPool
from distopt.engine.schedule import search_run
from distopt.engine.schedule.job import Round, Searches, SearchSpec
from distopt.engine.schedule.scheduler import run_jobs
from distopt.engine.search.plan import Plan
from distopt.fold_output import FoldOutput
from distopt.spaces.space import Space
from tests.engine.pools import UnrulyPool, run_search

STEPS = 30


class Learner:
    """Its loss falls towards a floor that depends on x, from far above it."""

    n_folds = 4

    def score(self, params, fold, cache):
        floor = abs(params["x"] - 0.3) + 0.02 * fold
        for step in range(1, STEPS + 1):
            loss = floor + params["slow"] * (1 / step - 1 / STEPS)
            yield FoldOutput({"loss": loss, "steps": step}, np.full(2, params["x"]))


def spec(**options):
    space = Space({"x": Real(0, 1), "slow": Real(1, 2)})
    starts = [{"x": x, "slow": 1.0} for x in (0.35, 0.99, 0.98)]
    return SearchSpec(Plan("search", space, MVO(), 40, 0, starts), Learner(), **options)


def in_rounds(search, allowances, pool):
    """The coordinator, and after each round its count of trials and those with outputs."""

    def job():
        (found,), seen = (yield Searches([search], in_rounds=True)), []
        for allowance in allowances:
            yield Round([allowance])
            seen.append((found.n_scored, {number for number, _ in found.outputs}))
        return found, seen

    return run_jobs([job()], pool)[0]


def outcomes(found):
    return [(t.params, t.status, t.loss, t.outcome.folds) for t in found.trials]


def test_rounds_only_pause_a_search():
    found, seen = in_rounds(spec(keep_outputs=2), [0, 1, 1, 6, 19, 40], LocalPool())
    assert outcomes(found) == outcomes(run_search(spec(), LocalPool()))
    assert [count for count, _ in seen] == [0, 1, 1, 6, 19, 40]
    best_of_its_round = sorted(found.trials[6:19], key=lambda trial: trial.loss)[:2]
    assert seen[4][1] == {trial.number for trial in best_of_its_round} and not seen[2][1]


def test_hopeless_fits_end_early_but_slow_starters_and_given_points_do_not():
    found, _ = in_rounds(spec(drop_early=True), [1, 8, 40], LocalPool())
    assert [trial.status for trial in found.trials[:3]] == ["ok"] * 3
    stopped = [trial for trial in found.trials if "steps of fold" in trial.outcome.cause]
    assert len(stopped) > 3 and any(trial.number < 8 for trial in stopped)
    assert min(trial.outcome.folds[-1]["steps"] for trial in stopped) < STEPS / 3
    assert all(
        abs(trial.params["x"] - 0.3) > abs(found.best.params["x"] - 0.3) for trial in stopped
    )
    assert found.best.number > 8


@pytest.mark.parametrize("split_seconds", [0, 1])
def test_the_same_candidates_are_dropped_however_the_work_is_cut(split_seconds, monkeypatch):
    expected, _ = in_rounds(spec(drop_early=True), [1, 5, 22, 40], LocalPool())
    monkeypatch.setattr(search_run, "SPLIT_SECONDS", split_seconds)
    for seed in range(4):
        found, _ = in_rounds(spec(drop_early=True), [1, 5, 22, 40], UnrulyPool(seed))
        assert outcomes(found) == outcomes(expected)
