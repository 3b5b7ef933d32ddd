"""What a trial costs when the objective is free."""

import time
from functools import partial

import distopt
from benchmarks.pages import markdown_table
from benchmarks.speed import ray_tune
from benchmarks.speed.peers import CORES
from benchmarks.speed.tuners import PEERS
from distopt.engine.pools.ray_cluster import local_cluster
from distopt.optimizers import Optimizer

SPACE = {name: distopt.Real(-5, 5) for name in "abcde"}


class Free:
    space = SPACE

    def __call__(self, params: dict) -> float:
        return sum((value - 1) ** 2 for value in params.values())


def ours(optimizer: str | Optimizer, trials: int, n_jobs: int = 1) -> float:
    """Timed from the first trial on, so without Ray's start."""
    stamps: list[float] = []
    distopt.minimize(
        lambda params: sum((value - 1) ** 2 for value in params.values()),
        SPACE,
        optimizer=optimizer,
        n_trials=trials,
        random_state=0,
        n_jobs=n_jobs,
        callbacks=lambda trial: stamps.append(time.perf_counter()),
    )
    return (stamps[-1] - stamps[0]) / trials


def serial_peer(name: str, trials: int) -> float:
    PEERS[name](Free(), 20, 0)
    started = time.perf_counter()
    PEERS[name](Free(), trials, 0)
    return (time.perf_counter() - started) / trials


def with_ray_tune(trials: int) -> float:
    """A short run is taken off a long one, which leaves out the start."""
    with local_cluster(CORES):
        short, long = (
            ray_tune.seconds(lambda config: 0.0, [{}] * count) for count in (10, 10 + trials)
        )
    return (long - short) / trials


_CASES = {
    "Optuna TPE, 1,000": partial(serial_peer, "optuna-tpe", 1_000),
    "mealpy MVO, 1,000": partial(serial_peer, "mealpy-mvo", 1_000),
    "Ray Tune, 1,000": partial(with_ray_tune, 1_000),
    **{
        f"{optimizer}{where}, {trials:,}": partial(ours, optimizer, trials, n_jobs)
        for optimizer, where, n_jobs, budgets in [
            ("mvo", "", 1, (1_000, 100_000)),
            ("jellyfish", "", 1, (1_000, 100_000)),
            ("mvo-classic", "", 1, (1_000, 100_000)),
            ("mvo-classic", " on Ray", CORES, (1_000, 100_000)),
            ("jellyfish-classic", " on Ray", CORES, (1_000,)),
        ]
        for trials in budgets
    },
    "mvo-classic on Ray, population 30, 1,000": partial(
        ours, distopt.ClassicMVO(population=30), 1_000, CORES
    ),
}
CASES = list(_CASES)


def measure(case: str) -> dict:
    return {"ms": 1e3 * _CASES[case]()}


def render(results: dict[str, dict]) -> str:
    rows = [[case, f"{each['ms']:.3g}"] for case, each in results.items()]
    return markdown_table(["Tuner, trials", "Per trial, ms"], rows)
