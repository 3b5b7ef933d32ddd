"""Checks the simulation against real actors that sleep, and measures what their calls cost."""

import time
from pathlib import Path

import ray

import distopt
from benchmarks.pages import markdown_table
from benchmarks.workers.clock import VirtualClock
from benchmarks.workers.limit import FOLDS, Uneven, search
from benchmarks.workers.pool import SimulatedPool, SimulatedWorker
from benchmarks.workers.replay import Recorder
from distopt.engine.pools.pool import Demand
from distopt.engine.pools.ray_cluster import local_cluster
from distopt.engine.pools.ray_pool import RayPool
from distopt.engine.schedule.scheduler import run_jobs

ACTORS = 32
WIDE = distopt.MVO(population=64, islands=8, lag=2, ramp=0)
CASES = {
    "80 trials, default settings": (distopt.MVO(), 80),
    "192 trials, population 64, 8 islands, lag 2, no ramp": (WIDE, 192),
}


class Sleeping(Uneven):
    def take(self, seconds: float) -> None:
        time.sleep(seconds)


class _KeptPool(RayPool):
    """Serves one run after another, and counts its calls."""

    calls = 0

    def _call(self, *arguments: object) -> None:
        self.calls += 1
        super()._call(*arguments)

    def _give_back(self, wanted: int) -> None:
        pass

    def close(self) -> None:
        pass


def _all_idle(pool: RayPool) -> None:
    while len(pool.idle(Demand(ACTORS, 100))) < ACTORS:
        pool.wait(0.1)


def _import_everywhere(pool: RayPool) -> None:
    run_jobs([search(Sleeping(1, 0.1), distopt.MVO(), 6) for _ in range(ACTORS)], pool)


def _pending_seconds(count: int = 1_000, waits: int = 50) -> float:
    """As `RayPool.wait` asks, twice."""
    sleep = ray.remote(num_cpus=0)(lambda *after: time.sleep(60))
    first = sleep.remote()
    calls = [sleep.remote(first) for _ in range(count)]
    started = time.thread_time()
    for _ in range(waits):
        ray.wait(list(calls), timeout=0)
        ray.wait(list(calls), num_returns=count, timeout=0)
    return (time.thread_time() - started) / waits / count


def _seconds_per_byte(size: int = 2**23, times: int = 20) -> float:
    stored = ray.put(bytes(size))
    started = time.thread_time()
    for _ in range(times):
        ray.get(stored)
    return (time.thread_time() - started) / size / times


def _call_seconds(pool: _KeptPool) -> float:
    """With many calls a second, beside which Ray's idle threads count for little."""
    _all_idle(pool)
    pool.calls, started = 0, time.process_time()
    run_jobs([search(Sleeping(FOLDS, 0.04), WIDE, 384)], pool)
    return (time.process_time() - started) / pool.calls


def measure(data: Path, recorder: Recorder) -> dict[str, dict]:
    results = {}
    with local_cluster(ACTORS):
        pool = _KeptPool(ACTORS, print)
        _all_idle(pool)
        _import_everywhere(pool)
        for case, (optimizer, trials) in CASES.items():
            _all_idle(pool)
            started = time.perf_counter()
            run_jobs([search(Sleeping(FOLDS, 1.0), optimizer, trials)], pool)
            results[case] = {"real": time.perf_counter() - started}
        print(f"A call takes the driver {1e3 * _call_seconds(pool):.2f} ms, its scheduler included")
        print(f"Fetching a result takes {1e9 * _seconds_per_byte():.2f} ns a byte")
        print(f"Each wait takes {1e6 * _pending_seconds():.2f} µs for each pending call")
    for case, (optimizer, trials) in CASES.items():
        clock = VirtualClock()
        simulated = SimulatedPool([SimulatedWorker() for _ in range(ACTORS)], clock)
        with clock.installed():
            run_jobs([search(Uneven(FOLDS, 1.0), optimizer, trials)], simulated)
        results[case] |= {"simulated": clock.now(), "work": simulated.busy.total()}
    return results


def render(results: dict[str, dict]) -> str:
    rows = [
        [case, *(f"{each['work'] / ACTORS / each[kind]:.0%}" for kind in ("real", "simulated"))]
        for case, each in results.items()
    ]
    return markdown_table(["Five folds on 32 workers", "Busy, real", "Simulated"], rows)
