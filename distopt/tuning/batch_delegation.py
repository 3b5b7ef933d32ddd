"""Has one actor tune a whole table of a batch, where the driver could not coordinate them all.

The actor may not see the driver's disk, so the table goes to it and the run's files come back.
"""

import os
import tempfile
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

from distopt import storage
from distopt.cache import CacheScope
from distopt.engine.journal.identity import Identity
from distopt.engine.pools.local_pool import LocalPool
from distopt.engine.pools.pool import Pool
from distopt.engine.schedule.job import Call, Job
from distopt.engine.schedule.scheduler import run_jobs
from distopt.errors import DistoptError
from distopt.evaluation.study import Study
from distopt.progress import Progress
from distopt.results import layout, written
from distopt.results.run import Run
from distopt.results.stored.publish import Files
from distopt.storage import Folder
from distopt.tables import FileCopy, Source
from distopt.tuning.budget.allocation import rounds_wanted, work_after
from distopt.tuning.budget.clock import REPORT_SECONDS, Clock
from distopt.tuning.job import study_job
from distopt.tuning.run_folder import RunFolder, check_usable, holds_run
from distopt.tuning.searches import SearchSet
from distopt.tuning.settings import Settings
from distopt.tuning.studies import study_of

T = TypeVar("T")

DRIVER_SECONDS = 1.0
"""About twice what it costs the driver to coordinate a table, whatever its size."""
MOST_SECONDS = 60.0
"""Of a delegated table. Its journal comes back only at its end, so a crash loses that much."""
MOST_BYTES = 4 * 2**20
SECONDS_PER_WORK = 1e-9
FILE_THREADS = 16
"""They mostly wait for a disk or a bucket."""


class Tuned(NamedTuple):
    files: Files
    said: list[str]


class Delegator:
    def __init__(self, pool: Pool, tables: int, file_threads: Executor) -> None:
        self._pool, self._tables_left, self._file_threads = pool, tables, file_threads

    def tune(
        self,
        source: Source,
        settings: Settings,
        folder: Folder | None,
        overwrite: bool,
        progress: Progress,
    ) -> Job[Run | None]:
        """None if the table is left to the driver."""
        self._tables_left -= 1
        # One actor is the faster way if the driver has as much as that to do for the other tables.
        seconds = DRIVER_SECONDS * min(self._pool.n_actors, self._tables_left)
        seconds = min(seconds, MOST_SECONDS) - REPORT_SECONDS * bool(folder and settings.report)
        needs_driver = settings.callbacks or settings.trial_timeout or settings.own_models
        if seconds <= 0 or needs_driver:
            return None
        try:
            sent = yield from self._on_a_thread(_to_send, source, settings, folder, overwrite)
            if sent is None:
                return None
            (tuned,) = yield [Call(tune_whole, (*sent, bool(folder), seconds))]
        except DistoptError:
            # The driver names the cause, and outlives a trial that kills its worker.
            return None
        if tuned is None:
            return None
        if folder and not (yield from self._on_a_thread(_publish, tuned.files, folder, overwrite)):
            return None
        for line in tuned.said:
            progress.say(line)
        return Run(tuned.files, folder.location if folder else None)

    def _on_a_thread(self, function: Callable[..., T], *arguments: Any) -> Job[T]:
        yield (future := self._file_threads.submit(function, *arguments))
        return future.result()


def tune_whole(
    context: None,
    cache: CacheScope,
    source: Source,
    settings: Settings,
    has_folder: bool,
    most_seconds: float,
) -> Tuned | None:
    """None if the search would take longer."""
    clock, notes = Clock(settings.time_budget), _Notes()
    study = study_of(source, settings)
    search_set = SearchSet(study, settings)
    if search_seconds(study, search_set) > most_seconds:
        return None
    with tempfile.TemporaryDirectory(prefix="distopt-") as scratch:
        folder = Folder(scratch) if has_folder else None
        job = study_job(study, search_set, folder, False, notes, clock)
        (run,) = run_jobs([job], LocalPool())
        if folder is None:
            return Tuned(run.files, notes.lines)
        # The summary marks a run as finished, so it is written last.
        names = sorted(written.ours(folder), key=layout.SUMMARY.__eq__)
        return Tuned({name: folder.read(name) for name in names}, notes.lines)


def search_seconds(study: Study, search_set: SearchSet) -> float:
    """An estimate for one worker. A sampled table counts in full, as its final fits do."""
    settings, (rows, columns) = search_set.settings, study.data.X.shape
    if not settings.allocates:
        trials = [entry.search.plan.n_trials for entry in search_set.entries]
        work = sum(count * search_set.estimates(at)[1] for at, count in enumerate(trials))
    else:
        rounds: Any = rounds_wanted(settings.effort, settings.time_budget)
        work = work_after(rounds, rows, columns, study.nested) * len(study.outer_splits)
    return min(SECONDS_PER_WORK * work, settings.time_budget or float("inf"))


class _Notes(Progress):
    def __init__(self) -> None:
        self.lines: list[str] = []

    def say(self, message: str) -> None:
        self.lines.append(message)


def _to_send(
    source: Source, settings: Settings, folder: Folder | None, overwrite: bool
) -> tuple[Source, Settings] | None:
    test = settings.test_data
    if not _is_free(folder, overwrite) or _bytes_in(source) + _bytes_in(test) > MOST_BYTES:
        return None
    return _copy(source), replace(settings, test_data=_copy(test))


def _publish(files: Files, folder: Folder, overwrite: bool) -> bool:
    with folder.claimed():
        if is_free := _is_free(folder, overwrite):
            RunFolder(folder, Identity({}, []), overwrite=True).publish(files)
    return is_free


def _is_free(folder: Folder | None, overwrite: bool) -> bool:
    """A run that is there already is the driver's to check and resume."""
    if folder is None:
        return True
    check_usable(folder)
    return overwrite or not holds_run(folder)


def _bytes_in(source: Any) -> int:
    if isinstance(source, str | os.PathLike):
        return storage.file_size(source)
    return 8 * getattr(source, "size", 0)


def _copy(source: Any) -> Any:
    if isinstance(source, str | os.PathLike):
        return FileCopy(os.fspath(source), storage.read_bytes(source))
    return source
