"""The Ray that distopt starts for itself, watched from outside."""

import ipaddress
import json
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

import distopt
from benchmarks.crash_drill import family_of, start_tune, survivors, wait_for_trials
from distopt import DistoptError, Real
from distopt.engine.pools import growing_pool, placement
from distopt.engine.pools.ray_session import RaySession
from distopt.progress import Progress
from tests.helpers import CONCRETE

OPTIONS = [
    "--models",
    "linear",
    "--trials",
    "2000",
    "--repeats",
    "40",
    "--jobs",
    "2",
    "--no-report",
]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_it_keeps_to_itself_and_leaves_nothing_behind(tmp_path, ending):
    home, scratch = tmp_path / "home", tmp_path / "run"
    home.mkdir()
    driver = start_tune(CONCRETE, scratch, OPTIONS, HOME=str(home), RAY_AUTH_MODE="disabled")
    try:
        wait_for_trials(scratch, driver)
        family = family_of(driver)
        commands = " ".join(" ".join(process.cmdline()) for process in family)
        sockets = [each for process in family for each in process.net_connections()]
        gcs = next(process for process in family if process.name() == "gcs_server").environ()
    finally:
        # A terminal sends Ctrl-C to the whole process group.
        (os.killpg if ending == signal.SIGINT else os.kill)(driver.pid, ending)
        said = driver.communicate(timeout=120)[1]

    ends = [end.ip for each in sockets for end in (each.laddr, each.raddr) if end]
    assert ends
    assert all(ipaddress.ip_address(ip.removeprefix("::ffff:")).is_loopback for ip in ends)
    assert "dashboard.py" not in commands
    assert gcs["RAY_AUTH_MODE"] == "token"
    assert gcs["RAY_AUTH_TOKEN"] not in commands + said
    assert list(home.iterdir()) == []
    assert survivors(family) == []
    assert driver.returncode == 128 + ending
    assert said.splitlines()[-1].endswith("to resume.")
    expected = (
        "Read",
        "Target",
        "Features",
        "Running on 2 Ray actors",
        "  linear",
        "distopt: stop",
    )
    assert [line for line in said.splitlines() if line and not line.startswith(expected)] == []


def test_a_ray_that_has_changed_is_never_started(monkeypatch):
    RaySession.end_if_unused()
    monkeypatch.delattr("ray._private.node.Node.start_api_server")
    monkeypatch.setattr("ray.init", lambda *arguments, **options: pytest.fail("Ray was started"))
    with pytest.raises(DistoptError, match=r"cannot use Ray .*start_api_server.* --jobs 1"):
        distopt.minimize(lambda params: params["x"], {"x": Real(0, 1)}, n_jobs=2)


SCRIPT = """
import json, os, random, signal, sys
import numpy as np, ray
from sklearn.base import BaseEstimator, RegressorMixin
import distopt
from distopt.engine.pools.ray_cluster import local_cluster

class Constant(RegressorMixin, BaseEstimator):
    def __init__(self, level=0): self.level = level
    def fit(self, X, y): return self
    def predict(self, X): return np.full(len(X), self.level)

def scorer(model, X, y):
    assert "DISTOPT_WORKER" in os.environ
    return -abs(model.level - 3)

def state():
    handler = signal.getsignal(signal.SIGTERM)
    return repr([random.getstate(), np.random.get_state(), handler, sorted(os.environ.items())])

os.sched_setaffinity(0, list(os.sched_getaffinity(0))[:1])
before = state()
search = distopt.SearchCV(Constant(), {"level": range(6)}, scoring=scorer, n_jobs=-1, progress=True)
search.fit(np.zeros((10, 1)), np.zeros(10))
again = distopt.minimize(lambda params: params["k"], {"k": [1, 2]}, trial_timeout=60)
seen = [search.best_params_, again.best_value, state() == before, ray.is_initialized()]
if not (fork := os.fork()):
    sys.exit(3)
seen.append(os.waitstatus_to_exitcode(os.waitpid(fork, 0)[1]))
with local_cluster(5):
    seen.append(ray.cluster_resources()["CPU"])
print(json.dumps(seen))
"""


@pytest.mark.skipif(not hasattr(psutil.Process, "cpu_affinity"), reason="needs CPU affinity")
def test_a_script_can_use_it_twice_and_is_left_as_it_was(tmp_path):
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT], capture_output=True, text=True, cwd=tmp_path, timeout=240
    )
    assert "Running on 1 Ray actor on this machine" in done.stderr, done.stderr
    assert json.loads(done.stdout) == [{"level": 3}, 1, True, False, 3, 5]


@pytest.fixture
def broken_ray(monkeypatch):
    def fail(*arguments, **options):
        raise Exception("Traceback (most recent call last):\n  ...\nthe raylet died")

    RaySession.end_if_unused()
    monkeypatch.setattr("ray.init", fail)


def slow_square(params):
    time.sleep(0.005)
    return params["x"] ** 2


def test_a_ray_that_cannot_start_is_one_line_with_a_way_on(broken_ray):
    with pytest.raises(DistoptError, match=r"^Ray could not start: the raylet died. .*--jobs 1"):
        distopt.minimize(slow_square, {"x": Real(0, 1)}, n_jobs=2)


def test_under_auto_the_run_goes_on_without_it(broken_ray, monkeypatch):
    said = []
    monkeypatch.setattr(placement, "_usable_cpus", lambda: 2)
    monkeypatch.setattr(growing_pool, "WINDOW_SECONDS", 0.01)
    monkeypatch.setattr(growing_pool, "LONG_SECONDS", 0)
    monkeypatch.setattr(Progress, "say", lambda self, line: said.append(line))
    after = []

    def enough(trial):
        after.extend([trial] * (len(said) > 1))
        return len(after) == 20

    settings = {"n_trials": 5000, "n_jobs": "auto", "callbacks": enough}
    trials = distopt.minimize(slow_square, {"x": Real(0, 1)}, **settings).trials

    assert said[1:] == ["Staying in this process. Ray could not start: the raylet died"]
    assert len(after) == 20
    assert (trials["status"] == "ok").all()
