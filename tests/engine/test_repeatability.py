"""Invariant 1: the trials depend on data, settings and seed alone."""

import os
import random
import shutil
import time
from collections import Counter
from typing import NamedTuple

import pandas as pd
import pytest

import distopt
from distopt import Integer, Real
from distopt.api.search import one_search
from distopt.cache import Cache
from distopt.engine.pools import growing_pool, placement
from distopt.engine.pools.ray_pool import RayPool
from distopt.engine.schedule import search_run
from distopt.engine.schedule.scoring import Score
from distopt.evaluation.cross_validation import CrossValidation
from distopt.models import CLASSIFIERS, FAMILIES
from distopt.optimizers import OPTIMIZERS
from tests.engine.pools import UnrulyPool
from tests.helpers import assert_same_trials, make_classes, make_table, quick_tune

SPACE = {"x": Real(-5, 5), "k": Integer(1, 9), "kind": ["a", "b"]}

pytestmark = pytest.mark.filterwarnings("ignore:.* trials failed")


def bowl(params):
    if params["k"] == 9:
        raise ValueError("nine")
    return (params["x"] - 1) ** 2 + params["k"] + (params["kind"] == "b")


@pytest.mark.parametrize("name", OPTIMIZERS)
@pytest.mark.parametrize("lag", [1, 3])
def test_order_placement_and_lost_workers_change_nothing(name, lag, monkeypatch):
    settings = {"optimizer": OPTIMIZERS[name](population=9, islands=3, lag=lag), "n_trials": 130}
    expected = distopt.minimize(bowl, SPACE, random_state=5, **settings)
    pool = UnrulyPool(seed=lag)
    monkeypatch.setattr(one_search, "open_pool", lambda *arguments, **options: pool)
    monkeypatch.setattr(search_run, "SPLIT_SECONDS", 0)

    actual = distopt.minimize(bowl, SPACE, random_state=5, **settings)

    assert pool.losses > 0
    assert_same_trials(actual.trials, expected.trials)


def test_ask_and_tell_in_any_order_gives_the_trials_of_minimize():
    settings = {"optimizer": distopt.MVO(lag=2), "n_trials": 60, "random_state": 1}
    space = SPACE | {"k": Integer(1, 8)}
    search, waiting, rng = distopt.Search(space, **settings), [], random.Random(0)
    while not search.finished:
        waiting += search.ask()
        candidate = waiting.pop(rng.randrange(len(waiting)))
        search.tell(candidate, bowl(candidate.params))

    expected = distopt.minimize(bowl, space, **settings)
    assert [trial.loss for trial in search.trials] == expected.trials["loss"].tolist()


class Task(NamedTuple):
    table: pd.DataFrame
    families: list[str]
    actors: int

    def tune(self, **options):
        settings = {"models": self.families, "n_trials": 20, "cv": 2} | options
        small = {"tree": {"n_estimators": 3}, "boosting": {"max_iter": 5}, "mlp": {"epochs": 3}}
        spaces = {name: small[name] for name in settings["models"] if name in small}
        return quick_tune(self.table, spaces=spaces, **settings)


TASKS = {
    "regression": Task(make_table(), list(FAMILIES), actors=2),
    "classification": Task(make_classes(), list(CLASSIFIERS), actors=3),
}


@pytest.fixture(scope="module", params=TASKS)
def task(request):
    return TASKS[request.param]


@pytest.fixture(scope="module")
def in_process(task, tmp_path_factory):
    run = task.tune(out=tmp_path_factory.mktemp("run"))
    assert set(run.trials.query("status == 'ok'")["model"]) == set(task.families)
    return run


def assert_same_run(run, expected):
    assert_same_trials(run.trials, expected.trials)
    assert run.summary["leaderboard"] == expected.summary["leaderboard"]
    assert run.files["predictions.csv"] == expected.files["predictions.csv"]


def test_a_resume_has_no_fold_outputs_and_gives_the_same_run(task, in_process, tmp_path):
    shutil.copytree(f"{in_process.location}/journal", tmp_path / "journal")
    scored = []
    assert_same_run(task.tune(out=tmp_path, callbacks=scored.append), in_process)
    assert scored == []


def test_ray_actors_give_the_same_run(task, in_process, monkeypatch):
    actors = task.actors
    scored, loaded = Counter(), set()
    send, idle, load = RayPool.send, RayPool.idle, RayPool.load

    def counting_send(self, worker, job, tasks):
        scored[worker] += sum(isinstance(task, Score) for task in tasks)
        send(self, worker, job, tasks)

    def noting_load(self, worker, job, payload):
        loaded.add(worker)
        load(self, worker, job, payload)

    def idle_once_all_are_ready(self, demand):
        # The run is so short that the first actor up could otherwise finish it alone.
        free = idle(self, demand)
        return free if len(+scored) == actors or len(free) == actors else []

    monkeypatch.setattr(RayPool, "send", counting_send)
    monkeypatch.setattr(RayPool, "load", noting_load)
    monkeypatch.setattr(RayPool, "idle", idle_once_all_are_ready)

    run = task.tune(n_jobs=actors)

    assert len(+scored) == len(loaded) == actors
    assert_same_run(run, in_process)


def test_threads_give_the_same_run(task, in_process, monkeypatch, capsys):
    monkeypatch.setattr(placement, "_usable_cpus", lambda: 3)
    monkeypatch.setattr(growing_pool, "WINDOW_SECONDS", 999)
    run = task.tune(n_jobs="auto", progress=True)

    assert "Running in this process, on 3 threads" in capsys.readouterr().err
    assert_same_run(run, in_process)


def test_moving_from_threads_to_ray_changes_nothing(monkeypatch):
    settings = {"models": ["linear"], "n_trials": 150, "repeats": 2}
    expected = quick_tune(make_table(), **settings)
    on_ray, send, score = [], RayPool.send, CrossValidation.score

    def slow_until_ray_is_up(self, *arguments):
        time.sleep(0 if on_ray else 0.1)
        return score(self, *arguments)

    monkeypatch.setattr(placement, "_usable_cpus", lambda: 2)
    monkeypatch.setattr(growing_pool, "LONG_SECONDS", 1)
    monkeypatch.setattr(CrossValidation, "score", slow_until_ray_is_up)
    monkeypatch.setattr(RayPool, "send", lambda *call: on_ray.append(call) or send(*call))
    moved = quick_tune(make_table(), **settings, n_jobs="auto")

    assert any(isinstance(task, Score) for *_, tasks in on_ray for task in tasks)
    assert_same_trials(moved.trials, expected.trials)


def test_moving_to_ray_midway_changes_nothing(monkeypatch, capsys):
    def slow_here(params):
        time.sleep(0 if "DISTOPT_WORKER" in os.environ else 0.1)
        return params["x"] ** 2

    monkeypatch.setattr(placement, "_usable_cpus", lambda: 2)
    monkeypatch.setattr(growing_pool, "RAY_SECONDS", 0.5)
    settings = {"space": {"x": Real(-1, 2)}, "n_trials": 600, "optimizer": "mvo-classic"}
    moved = distopt.minimize(slow_here, **settings, random_state=0, n_jobs="auto", progress=True)

    said = capsys.readouterr().err
    assert said.index("Running in this process") < said.index("Running on 2 Ray actors")
    assert moved.trials["seconds"].iloc[0] >= 0.1 > moved.trials["seconds"].iloc[-1]
    expected = distopt.minimize(lambda params: params["x"] ** 2, **settings, random_state=0)
    assert moved.trials["params"].equals(expected.trials["params"])


def test_evicting_caches_at_random_changes_nothing(task, in_process, monkeypatch):
    get, rng = Cache.get, random.Random(0)

    def forgetful_get(self, key, build):
        if self._entries and rng.random() < 0.3:
            self._evict(rng.choice(list(self._entries)))
        return get(self, key, build)

    monkeypatch.setattr(Cache, "get", forgetful_get)
    assert_same_run(task.tune(), in_process)


def test_a_familys_trials_do_not_depend_on_the_other_families(task, in_process):
    alone = task.tune(models=["poly"]).trials
    among = in_process.trials.query("model == 'poly'").reset_index(drop=True)
    assert_same_trials(alone, among)


def test_another_seed_gives_other_trials():
    first, second = (distopt.minimize(bowl, SPACE, n_trials=20, random_state=s) for s in (0, 1))
    assert set(first.trials["params"]).isdisjoint(second.trials["params"])
