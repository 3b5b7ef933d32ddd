"""How busy 32 actors are kept by an objective that sleeps for uneven times."""

import os
import random
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import distopt
from benchmarks.pages import markdown_table
from benchmarks.speed import ray_tune
from benchmarks.speed.process import scratch
from distopt.engine.pools.placement import open_pool
from distopt.engine.pools.ray_cluster import local_cluster
from distopt.engine.schedule.job import Job, Searches, SearchSpec
from distopt.engine.schedule.scheduler import run_jobs
from distopt.engine.search.plan import Plan
from distopt.spaces.space import Space

ACTORS = 32
SPACE = {name: distopt.Real(-5, 5) for name in "abc"}
CASES = {
    "Batch: 128 searches of 24 trials, default settings": (128, 24, 1, distopt.MVO()),
    "One search of 400 trials × 5 folds, default settings": (1, 400, 5, distopt.MVO()),
    "One search of 2,000 trials, population 64, 8 islands, lag 2": (
        (1, 2_000, 1, distopt.MVO(population=64, islands=8, lag=2))
    ),
    "Ray Tune: one random search of 2,000 trials": (1, 2_000, 1, None),
}


@dataclass(frozen=True)
class Sleeper:
    log: Path
    n_folds: int

    def score(self, params: dict, fold: int, cache: object) -> dict[str, float]:
        started = time.time()
        time.sleep(random.Random(f"{params}{fold}").uniform(0.1, 0.9))
        with self.log.open("a") as log:
            log.write(f"{started} {time.time()} {os.getpid()}\n")
        return {"loss": sum(value**2 for value in params.values())}

    def once_all_have_joined(self, config: dict) -> float:
        """Ray Tune cancels actors that are still starting whenever one falls free."""
        (self.log.parent / f"{os.getpid()}.joined").touch()
        while len(list(self.log.parent.glob("*.joined"))) < ACTORS:
            time.sleep(1)
        return self.score(config, 0, None)["loss"]


def measure(case: str) -> dict:
    searches, trials, folds, optimizer = CASES[case]
    with scratch() as folder, local_cluster(ACTORS):
        sleeper = Sleeper(folder / "log", folds)

        def job(seed: int) -> Job[None]:
            yield Searches(
                [SearchSpec(Plan("search", Space(SPACE), optimizer, trials, seed), sleeper)]
            )

        if optimizer:
            run_jobs([job(seed) for seed in range(searches)], open_pool(ACTORS))
        else:
            configs = [{"x": number} for number in range(trials)]
            ray_tune.seconds(sleeper.once_all_have_joined, configs)
        starts, ends, workers = np.loadtxt(sleeper.log).T
    # Two cores take a while to start 32 processes, so the clock starts when the last has joined.
    began = max(starts[workers == worker].min() for worker in set(workers))
    busy = (ends - np.maximum(starts, began)).clip(0).sum()
    return {
        "used": busy / ACTORS / (ends.max() - began),
        "seconds": ends.max() - began,
        "actors": len(set(workers)),
    }


def render(results: dict[str, dict]) -> str:
    rows = [
        [case, each["actors"], f"{each['seconds']:.0f}", f"{each['used']:.0%}"]
        for case, each in results.items()
    ]
    return markdown_table(["Work", "Actors used", "Measured over, s", "Worker time in use"], rows)
