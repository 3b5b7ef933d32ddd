"""How many workers one driver keeps busy, if the search itself has work for all of them."""

import random
from dataclasses import dataclass
from pathlib import Path

import distopt
from benchmarks.pages import markdown_table
from benchmarks.workers.clock import VirtualClock
from benchmarks.workers.pool import SimulatedPool, SimulatedWorker
from benchmarks.workers.replay import Recorder
from distopt.engine.pools.pool import Reply
from distopt.engine.schedule.job import Job, Searches, SearchSpec
from distopt.engine.schedule.scheduler import run_jobs
from distopt.engine.search.plan import Plan
from distopt.optimizers import Optimizer
from distopt.spaces.space import Space

SPACE = Space({name: distopt.Real(-5, 5) for name in "abc"})
FOLDS, ISLANDS, GENERATIONS = 5, 8, 4
CASES = {0.2: [128, 256, 512], 1.0: [512, 1024, 2048]}
"""By a fold's mean time, the numbers of workers."""


@dataclass(frozen=True)
class Uneven:
    """A fold takes from 0.2 to 1.8 times the `mean`."""

    n_folds: int
    mean: float

    def seconds(self, params: dict, fold: int) -> float:
        return self.mean * random.Random(f"{params}{fold}").uniform(0.2, 1.8)

    def take(self, seconds: float) -> None:
        SimulatedWorker.spent += seconds

    def score(self, params: dict, fold: int, cache: object) -> dict[str, float]:
        self.take(self.seconds(params, fold))
        return {"loss": sum(value**2 for value in params.values())}


def search(objective: Uneven, optimizer: Optimizer, trials: int, seed: int = 0) -> Job[None]:
    yield Searches([SearchSpec(Plan("search", SPACE, optimizer, trials, seed), objective)])


class _Watched(SimulatedPool):
    """Notes the clock and the work that is handed out, after each wait."""

    def __init__(self, workers: int, clock: VirtualClock) -> None:
        super().__init__([SimulatedWorker() for _ in range(workers)], clock)
        self.history: list[tuple[float, float, float, int]] = []

    def wait(self, seconds: float) -> list[Reply]:
        self.history.append((self._clock.now(), self._clock.waited, self.busy[0], self.calls))
        return super().wait(seconds)


def simulate(workers: int, mean: float) -> dict[str, float]:
    """Over the middle half of the work, which leaves out the start and the last folds."""
    population = workers // 2
    optimizer = distopt.ClassicMVO(population=population, islands=ISLANDS, lag=2)
    clock = VirtualClock()
    pool = _Watched(workers, clock)
    with clock.installed():
        run_jobs([search(Uneven(FOLDS, mean), optimizer, GENERATIONS * population)], pool)
    first, last = (
        next(each for each in pool.history if each[2] >= share * pool.busy[0])
        for share in (0.25, 0.75)
    )
    seconds, waited, work, calls = (
        after - before for before, after in zip(first, last, strict=True)
    )
    return {
        "busy": work / workers / seconds,
        "driver": 1 - waited / seconds,
        "calls": calls / seconds,
    }


def measure(data: Path, recorder: Recorder) -> dict[str, dict]:
    return {
        f"{mean:g} s, {workers:,}": simulate(workers, mean)
        for mean, counts in CASES.items()
        for workers in counts
    }


def render(results: dict[str, dict]) -> str:
    rows = [
        [case, f"{each['calls']:,.0f}", f"{each['driver']:.0%}", f"{min(each['busy'], 1):.0%}"]
        for case, each in results.items()
    ]
    header = ["A fold's time, workers", "Calls a second", "Driver is busy", "Workers are busy"]
    return markdown_table(header, rows)
