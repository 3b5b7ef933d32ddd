"""`resources=`, on a Ray that the caller has started with GPUs that are only declared."""

import os
import time

import pytest
import ray
import threadpoolctl

import distopt
from distopt import InputError, Integer
from distopt.engine.pools import placement, ray_cluster
from distopt.engine.pools.resources import Resources

SPACE = {"k": Integer(1, 99)}


@pytest.mark.parametrize(
    ("resources", "message"),
    [
        (4, "must be a dict"),
        ({"gpu": 1}, 'write "GPU" for "gpu"'),
        ({"num_cpus": 1}, 'write "CPU" for "num_cpus"'),
        ({"CPU": 0}, '"CPU" must be at least'),
        ({"CPU": "4"}, "must be a number, got '4'"),
        ({"GPU": True}, "must be a number"),
        ({"GPU": float("nan")}, "must be a number"),
        ({"GPU": -1}, "must be at least"),
        ({"GPU": 1.5}, "a share of one device, or a whole number"),
        ({"memory": 8}, "a number of bytes"),
        ({1: 1}, "cannot be the name"),
        ({"CPU": 100_000}, "needs CPU=100000, but this machine has CPU="),
    ],
)
def test_bad_resources_are_refused_before_ray_starts(resources, message, monkeypatch):
    monkeypatch.setattr("ray.init", None)
    with pytest.raises(InputError, match=message):
        distopt.minimize(lambda params: 0, SPACE, resources=resources)


@pytest.mark.parametrize(
    ("n_jobs", "cpus", "actors"),
    [(None, 2, 4), ("auto", 3, 2), (-1, 0.5, 16), (1, 2, 1), (3, 2, 3), (9, 4, 2), (-2, 2, 3)],
)
def test_trials_share_this_machines_cpus(n_jobs, cpus, actors, monkeypatch):
    monkeypatch.setattr(placement, "_usable_cpus", lambda: 8)
    pool = placement.open_pool(n_jobs, resources={"CPU": cpus})
    assert (pool._actors, pool._local) == (actors, None)


def test_a_share_of_a_gpu_does_not_span_two():
    assert Resources.of({"GPU": 0.4}).fit_into({"CPU": 99, "GPU": 2}) == 4
    assert Resources.of({"GPU": 0.1}).fit_into({"CPU": 99, "GPU": 1}) == 10


class TestOnRay:
    @pytest.fixture(scope="class", autouse=True)
    @classmethod
    def declared(cls):
        with ray_cluster.local_cluster(8, num_gpus=2, resources={"licence": 3}):
            yield

    def test_each_trial_gets_its_share_and_as_many_run_as_fit(self, tmp_path):
        def train(params):
            (tmp_path / str(os.getpid())).touch()
            deadline = time.monotonic() + 60
            while len(list(tmp_path.iterdir())) < 3 and time.monotonic() < deadline:
                time.sleep(0.01)
            return ray.get_runtime_context().get_assigned_resources() | {
                "value": len(list(tmp_path.iterdir())),
                "device": int(os.environ["CUDA_VISIBLE_DEVICES"]),
                "threads": min(each["num_threads"] for each in threadpoolctl.threadpool_info()),
                "omp": int(os.environ["OMP_NUM_THREADS"]),
            }

        needs = {"CPU": 2, "GPU": 0.5, "licence": 1, "memory": 2**24}
        trials = distopt.minimize(train, SPACE, n_trials=8, resources=needs).trials

        assert set(trials["value"]) == {3}
        assert set(trials["device"]) == {0, 1}
        assert set(trials["threads"]) == set(trials["omp"]) == {2}
        assert trials[list(needs)].drop_duplicates().to_dict("records") == [needs]

    @pytest.mark.parametrize(
        ("needs", "has"), [({"GPU": 3}, "GPU=2"), ({"CPU": 9}, "CPU=8"), ({"TPU": 1}, "TPU=0")]
    )
    def test_what_this_machine_can_never_give_is_refused(self, needs, has):
        with pytest.raises(InputError, match=f"but Ray on this machine has {has}. Ask for less"):
            distopt.minimize(lambda params: 0, SPACE, resources=needs)

    def test_a_cluster_may_grow_so_the_search_says_what_it_waits_for(self, monkeypatch):
        monkeypatch.setattr(ray_cluster, "started_here", lambda: False)
        with pytest.warns(UserWarning, match="needs CPU=1, GPU=3, which no node has. Waiting"):
            assert ray_cluster.room_for(Resources.of({"GPU": 3})) is None

    def test_inside_an_actor_that_holds_every_cpu_a_search_does_not_hang(self):
        @ray.remote(num_cpus=8)
        class Greedy:
            def stays_here(self, **options):
                while ray.available_resources().get("CPU"):
                    time.sleep(0.01)
                found = distopt.minimize(lambda params: os.getpid(), SPACE, n_trials=2, **options)
                return found.best_value == os.getpid()

        greedy = Greedy.remote()
        calls = [greedy.stays_here.remote(n_jobs=-1), greedy.stays_here.remote(trial_timeout=60)]
        assert ray.get(calls, timeout=120) == [True, False]
