"""A default `batch` of small tables on 256 simulated workers."""

import gc
import hashlib
import importlib
import multiprocessing
import pickle
import shutil
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import psutil

from benchmarks.pages import markdown_table
from benchmarks.speed.process import scratch
from benchmarks.workers.clock import VirtualClock, VirtualThreads
from benchmarks.workers.pool import SimulatedPool
from benchmarks.workers.replay import Recorder, Recording, ReplayingWorker
from distopt.engine.pools.pool import Reply
from distopt.engine.pools.worker import Payload, Task
from distopt.engine.schedule.job import Call
from distopt.tables import FileCopy
from distopt.tuning.batch_delegation import search_seconds, tune_whole
from distopt.tuning.searches import SearchSet
from distopt.tuning.settings import Settings
from distopt.tuning.studies import study_of

batch = importlib.import_module("distopt.api.batch")

TABLES = [
    *("scco2_lovastatin.csv", "chem_yield.csv", "yacht.csv"),
    *("auto_mpg.csv", "forest_fires.csv", "concrete.csv"),
]
WORKERS = 256
SIZES = [100, 500, 1_000]


class _Tables:
    """Each table's whole run on one worker."""

    def __init__(self, paths: list[Path], recorder: Recorder) -> None:
        self.estimates, self.answers, self.seconds = {}, {}, {}
        for path in paths:
            file, settings = FileCopy(path.name, path.read_bytes()), Settings()
            study, table = study_of(file, settings), hashlib.sha256(file.content).hexdigest()
            self.estimates[file.content] = search_seconds(study, SearchSet(study, settings))
            whole = Call(tune_whole, (file, settings, True, float("inf")))
            self.answers[file.content], cost = recorder.call(table, None, whole)
            self.seconds[file.content] = cost.seconds


class _Worker(ReplayingWorker):
    READING_SECONDS = 0.1

    def __init__(self, recorder: Recorder, tables: _Tables) -> None:
        super().__init__(recorder)
        self._whole = tables

    def timed(self, job: int, task: Task) -> tuple[Any, float]:
        if not (isinstance(task, Call) and task.function is tune_whole):
            return super().timed(job, task)
        (_, content), *_, most_seconds = task.arguments
        if self._whole.estimates[content] > most_seconds:
            return pickle.dumps([None]), self.READING_SECONDS
        return self._whole.answers[content], self._whole.seconds[content]


class _Watched(SimulatedPool):
    """Notes the most memory that the process has had, and when the last table began."""

    most_bytes, _looked_at, _newest = 0, 0.0, -1

    def load(self, worker: int, job: int, payload: Payload) -> None:
        if job > self._newest:
            now = self._clock.now()
            ahead = sum(max(end - now, 0) for end, *_ in self._ends)
            self._newest, self.last_began, self.work_until_then = (
                job,
                now,
                self.busy.total() - ahead,
            )
        super().load(worker, job, payload)

    def wait(self, seconds: float) -> list[Reply]:
        with self._clock.paused():
            if self._clock.now() > self._looked_at + 0.1:
                self._looked_at = self._clock.now()
                self.most_bytes = max(self.most_bytes, psutil.Process().memory_info().rss)
        return super().wait(seconds)


def simulate(paths: list[Path], count: int, recordings: dict[str, Recording]) -> dict[str, float]:
    recorder = Recorder(recordings)
    tables = _Tables(paths, recorder)
    with scratch() as folder:
        (folder / "data").mkdir()
        sources = [paths[number % len(paths)] for number in range(count)]
        for number, path in enumerate(sources):
            shutil.copy(path, folder / f"data/{number:05}.csv")
        gc.collect()
        gc.freeze()  # The recordings are no part of a driver.
        bytes_before, clock = psutil.Process().memory_info().rss, VirtualClock()
        pool = _Watched([_Worker(recorder, tables) for _ in range(WORKERS)], clock)
        with (
            mock.patch.object(batch, "pool_for", lambda *_: pool),
            mock.patch.object(batch, "ThreadPoolExecutor", partial(VirtualThreads, clock)),
            clock.installed(),
        ):
            started = clock.now()
            result = batch.batch(folder / "data", out=folder / "out")
            seconds = clock.now() - started
        gc.unfreeze()
    assert len(result.runs) == count, result.failures
    # No table counts for more than it takes on one worker.
    alone = [tables.seconds[path.read_bytes()] for path in sources]
    work = sum(min(pool.busy[job], each) for job, each in enumerate(alone))
    return {
        "seconds": seconds,
        "work": work,
        "driver_seconds": seconds - clock.waited,
        "driver_mb": (pool.most_bytes - bytes_before) / 1e6,
        "busy_at_first": pool.work_until_then / WORKERS / (pool.last_began - started),
    }


def measure(data: Path, recorder: Recorder) -> dict[str, dict]:
    paths = [data / name for name in TABLES]
    simulate(paths, 2 * len(paths), recorder.recordings)  # Records what the others replay.
    # A process for each, to measure its memory.
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as fresh:
        return {
            str(count): fresh.submit(simulate, paths, count, recorder.recordings).result()
            for count in SIZES
        }


def render(results: dict[str, dict]) -> str:
    rows = [
        [
            f"{int(count):,}",
            f"{each['seconds']:.0f}",
            f"{each['busy_at_first']:.0%}" if int(count) > WORKERS else "",
            f"{each['work'] / WORKERS / each['seconds']:.0%}",
            f"{each['driver_seconds']:.0f}",
            f"{each['driver_mb']:.0f}",
        ]
        for count, each in results.items()
    ]
    busy = ["Busy until the last table begins", "Busy in all"]
    header = ["Tables", "Seconds", *busy, "Driver's CPU, s", "Its added memory, MB"]
    return markdown_table(header, rows)
