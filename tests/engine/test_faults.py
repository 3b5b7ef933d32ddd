"""Invariant 7 on real Ray: what kills or hangs a worker costs only its own trial."""

import contextlib
import ctypes
import os
import resource
import signal
import socket
import time

import pytest
import ray

import distopt
from distopt import DistoptError, InputError, Integer
from distopt.engine.pools import ray_cluster, ray_pool
from distopt.engine.pools.placement import open_pool
from distopt.engine.pools.pool import Demand, Lost
from distopt.engine.pools.worker import Payload
from distopt.engine.schedule.job import SearchSpec
from distopt.engine.search.plan import Plan
from distopt.spaces.space import Space
from tests.engine.pools import run_search
from tests.helpers import assert_same_trials

pytestmark = [
    pytest.mark.usefixtures("running_ray"),
    pytest.mark.filterwarnings("ignore:.* trials failed"),
]


def by_k(result):
    return result.trials.set_index(result.trials["params"].str.extract(r"(\d+)")[0].astype(int))


def test_a_candidate_that_kills_its_worker_three_times_alone_is_recorded_as_failed(tmp_path, capfd):
    def fatal(params):
        if params["k"] == 3:
            with (tmp_path / "deaths").open("a") as deaths:
                deaths.write("x")
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            ctypes.string_at(0)
        return params["k"]

    trials = by_k(distopt.minimize(fatal, {"k": Integer(1, 12)}, n_jobs=2, random_state=0))

    assert trials.query("status != 'ok'").index.tolist() == [3]
    assert "killed its worker 3 times" in trials["cause"][3]
    assert "Segmentation fault" in trials["traceback"][3]
    assert trials["traceback"][3].endswith(" in fatal\n")
    assert capfd.readouterr().err == ""
    assert len(trials) == 12
    # One more death is allowed for a first run in company, which proves nothing.
    assert len((tmp_path / "deaths").read_text()) in (3, 4)


def test_a_worker_killed_once_changes_nothing(tmp_path):
    def unlucky(params):
        if params["k"] % 5 == 0 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return abs(params["k"] - 40)

    settings = {"space": {"k": Integer(1, 99)}, "n_trials": 50, "random_state": 0}
    shaken = distopt.minimize(unlucky, **settings, n_jobs=2)

    assert (tmp_path / "died").exists()
    assert_same_trials(shaken.trials, distopt.minimize(unlucky, **settings).trials)


def test_idle_actors_that_died_with_a_busy_one_get_no_work():
    with contextlib.closing(ray_pool.RayPool(2, say=print)) as pool:
        while len(workers := pool.idle(Demand(2, 100))) < 2:
            pool.wait(0.1)
        for actor in pool._actors.values():
            ray.kill(actor.handle)
            with contextlib.suppress(ray.exceptions.RayActorError):
                while True:
                    ray.get(actor.handle.answer.remote())
        pool.load(workers[0], 0, Payload((), None))

        assert [reply.worker for reply in pool.wait(60)] == workers[:1]
        assert pool.idle(Demand(1, 100)) == []
        assert pool.wait(60) == [(workers[1], Lost("the process or its node died"))]


def test_a_worker_with_other_libraries_is_refused(monkeypatch):
    monkeypatch.setattr(ray_pool, "installed_libraries", lambda: {"numpy": "1.0"})
    with pytest.raises(InputError, match=r"^the node .* \(numpy 2.*pip install numpy==1.0$"):
        distopt.minimize(lambda params: params["k"], {"k": Integer(1, 5)}, n_jobs=2)


def test_a_ray_that_lacks_a_private_name_is_refused_before_any_trial(monkeypatch):
    monkeypatch.delattr("ray._private.worker.Worker.set_is_connected")
    with pytest.raises(DistoptError, match=rf"no .*set_is_connected.*=={ray_cluster.KNOWN_RAY}"):
        distopt.minimize(lambda params: 1 / 0, {"k": Integer(1, 5)}, n_jobs=2)


def test_a_timeout_ends_the_hung_process_and_is_replayed_on_resume(tmp_path):
    def hangs(params):
        if params["k"] == 2 and not (tmp_path / "patient").exists():
            (tmp_path / "pid").write_text(str(os.getpid()))
            time.sleep(600)
        return params["k"]

    settings = {"space": {"k": Integer(1, 5)}, "journal": tmp_path / "journal"}
    result = distopt.minimize(hangs, **settings, trial_timeout=1)

    assert by_k(result)["cause"].sort_index().tolist() == ["", "timed out after 1 s", "", "", ""]
    with pytest.raises(ProcessLookupError):
        for _ in range(100):
            os.kill(int((tmp_path / "pid").read_text()), 0)
            time.sleep(0.1)
    assert_same_trials(distopt.minimize(hangs, **settings).trials, result.trials)

    (tmp_path / "patient").touch()
    assert distopt.minimize(hangs, **settings, trial_timeout=60).trials["loss"].notna().all()


def test_what_cannot_be_pickled_is_named():
    import threading

    lock = threading.Lock()
    with pytest.raises(DistoptError, match=r"Ray actor: cannot pickle '_thread.lock' object. Cre"):
        distopt.minimize(lambda params: lock.locked(), {"k": Integer(1, 5)}, n_jobs=2)


def test_a_run_with_no_cpu_says_so_and_goes_on_when_one_is_free(monkeypatch):
    hog = ray.remote(num_cpus=3)(type("Hog", (), {"ready": lambda self: True})).remote()
    ray.get(hog.ready.remote())
    said = []

    def listen(self, message):
        said.append(message)
        if message.startswith("Waiting"):
            ray.kill(hog)

    monkeypatch.setattr(ray_pool, "SILENCE_SECONDS", 1)
    monkeypatch.setattr("distopt.progress.Progress.say", listen)
    result = distopt.minimize(lambda params: params["k"], {"k": Integer(1, 5)}, n_jobs=2)

    assert "Waiting for a CPU to start a worker on: the cluster has 3, 0 free" in said
    assert result.best_value == 1


def test_the_callers_ray_is_left_running_with_its_cpus_free():
    distopt.minimize(lambda params: params["k"], {"k": Integer(1, 30)}, n_jobs=-1)
    assert ray.get(ray.remote(num_cpus=3)(lambda: "free").remote(), timeout=60) == "free"


def test_compiling_does_not_count_towards_a_timeout():
    class Compiles:
        n_folds = 1

        def score(self, params, fold, cache):
            from numba.core.compiler_lock import global_compiler_lock

            with global_compiler_lock:
                time.sleep(0.8 * (params["k"] == 1))
            time.sleep(600 * (params["k"] == 2))
            return {"loss": 0.0}

    plan = Plan("search", Space({"k": [1, 2]}), distopt.MVO(), 2, 0, starts=({"k": 1}, {"k": 2}))
    said = []
    pool = open_pool(1, say=said.append, must_be_killable=True)
    found = run_search(SearchSpec(plan, Compiles(), trial_timeout=0.5, compiles=True), pool)

    assert [trial.outcome.cause for trial in found.trials] == ["", "timed out after 0.5 s"]
    assert not any("Lost" in line for line in said)


def test_an_address_must_name_the_ray_that_is_running():
    def search(address):
        return distopt.minimize(lambda params: params["k"], {"k": [1]}, address=address)

    with socket.create_server(("127.0.0.1", 0)) as other, pytest.raises(InputError) as refusal:
        search(f"127.0.0.1:{other.getsockname()[1]}")
    running = ray.get_runtime_context().gcs_address

    assert f"already connected to the Ray at {running}" in str(refusal.value)
    assert search(f"localhost:{running.split(':')[1]}").best_value == 1


def test_rays_client_still_keeps_its_address_where_distopt_looks():
    from ray.util.client.worker import Worker

    assert "_conn_str" in Worker.__init__.__code__.co_names
