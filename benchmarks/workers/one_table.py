"""A default `tune` of one table, on ever more simulated workers."""

from collections.abc import Sequence
from pathlib import Path

from benchmarks.pages import markdown_table
from benchmarks.speed.process import scratch
from benchmarks.workers.clock import VirtualClock
from benchmarks.workers.pool import SimulatedPool
from benchmarks.workers.replay import Recorder, ReplayingWorker
from distopt.engine.pools.worker import Task
from distopt.engine.schedule.job import Call
from distopt.engine.schedule.scheduler import run_jobs
from distopt.evaluation.selection.blend import blend_of
from distopt.progress import Progress
from distopt.storage import Folder
from distopt.tuning.job import tune_job
from distopt.tuning.settings import Settings

TABLES = ["chem_yield.csv", "concrete.csv", "california_housing.csv"]
WORKERS = [1, 2, 8, 32, 256]


class _Watched(SimulatedPool):
    """Notes when the search begins and ends."""

    began = ended = work = None

    def send(self, worker: int, job: int, tasks: Sequence[Task]) -> None:
        self.began = self.began or self._clock.now()
        if not self.ended and isinstance(tasks[0], Call) and tasks[0].function is blend_of:
            self.ended, self.work = self._clock.now(), self.busy.total()
        super().send(worker, job, tasks)


def simulate(table: Path, workers: int, recorder: Recorder) -> dict[str, float]:
    with scratch() as out:
        clock = VirtualClock()
        pool = _Watched([ReplayingWorker(recorder) for _ in range(workers)], clock)
        with clock.installed():
            started = clock.now()
            run_jobs([tune_job(table, Settings(), Folder(out), False, Progress())], pool)
            return {
                "seconds": clock.now() - started,
                "work": pool.busy.total(),
                "search_seconds": pool.ended - pool.began,
                "search_work": pool.work,
            }


def measure(data: Path, recorder: Recorder) -> dict[str, dict]:
    results = {}
    for name in TABLES:
        results[name] = {str(count): simulate(data / name, count, recorder) for count in WORKERS}
        recorder.forget_caches()
    return results


def render(results: dict[str, dict]) -> str:
    rows = []
    for name, runs in results.items():
        for span, prefix in [("search", "search_"), ("whole run", "")]:
            seconds = [runs[str(count)][prefix + "seconds"] for count in WORKERS]
            # What one worker does, so neither wrong guesses nor copies of a cache count.
            used = runs["1"][prefix + "work"] / 32 / runs["32"][prefix + "seconds"]
            label = f"{Path(name).stem}: {span}"
            rows.append([label, *(f"{each:.1f}" for each in seconds), f"{used:.0%}"])
    counts = [f"{WORKERS[0]} worker, s", *map(str, WORKERS[1:])]
    return markdown_table(["Table and span", *counts, "32 are busy"], rows)
