"""Does each of a table's folds and calls once for real, and then gives its result and its time.

The time that went into a cached value is kept apart, so that each worker pays for its own.
"""

import hashlib
import pickle
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from benchmarks.workers.pool import SimulatedWorker
from distopt import threads
from distopt.cache import Cache, CacheScope, Key
from distopt.engine.pools.worker import Payload, Task
from distopt.engine.schedule.job import Call, Objective
from distopt.fold_output import FoldOutput
from distopt.spaces.space import Params


class Cost(NamedTuple):
    seconds: float
    cached: list[str]
    """The keys of the values that it used, whose time is not in `seconds`."""


@dataclass
class Recording:
    """Of one table."""

    builds: dict[str, Cost] = field(default_factory=dict)
    folds: dict[str, tuple[list[tuple[Any, Cost]], Any]] = field(default_factory=dict)
    """Each stage's scores, then the last predictions or the error."""
    calls: dict[str, tuple[bytes, Cost]] = field(default_factory=dict)

    def seconds(self, cost: Cost, held: set[str]) -> float:
        """On a worker that has the values `held`, to which this adds."""
        seconds = cost.seconds
        for key in cost.cached:
            if key not in held:
                held.add(key)
                seconds += self.seconds(self.builds[key], held)
        return seconds


class TimingCache(Cache):
    def __init__(self, builds: dict[str, Cost]) -> None:
        super().__init__()
        self._builds, self._used, self._building_seconds = builds, [], 0.0

    def get(self, key: Key, build: Callable[[], Any]) -> Any:
        def timed_build() -> Any:
            value, cost = self.timed(build)
            self._builds.setdefault(name, cost)
            self._building_seconds += cost.seconds
            return value

        self._used.append(name := repr(key))
        return super().get(key, timed_build)

    def timed(self, function: Callable[[], Any]) -> tuple[Any, Cost]:
        outer, self._used = self._used, []
        started = time.thread_time() - self._building_seconds
        try:
            with threads.one_thread():
                value = function()
            seconds = time.thread_time() - self._building_seconds - started
            return value, Cost(seconds, list(dict.fromkeys(self._used)))
        finally:
            self._used = outer


class Recorder:
    def __init__(self, recordings: dict[str, Recording]) -> None:
        self.recordings = recordings
        self._caches: dict[str, TimingCache] = {}

    def of(self, table: str) -> Recording:
        return self.recordings.setdefault(table, Recording())

    def fold(self, table: str, objective: Any, params: Params, fold: int) -> tuple[list, Any]:
        folds, key = self.of(table).folds, repr((objective.outer, objective.family, params, fold))
        if key not in folds:
            cache, stages, last = self._cache(table), [], None
            fit = objective.score(params, fold, CacheScope(cache))
            try:
                while (stage := cache.timed(lambda: next(fit, None)))[0]:
                    stages.append((stage[0].scores, stage[1]))
                    last = stage[0].predictions.copy()
            except Exception as error:
                last = error
            folds[key] = stages, last
        return folds[key]

    def call(self, table: str, context: Any, call: Call) -> tuple[bytes, Cost]:
        calls = self.of(table).calls
        key = repr([call.function.__name__, *map(_identity, call.arguments)])
        if key not in calls:
            cache = self._cache(table)
            result, cost = cache.timed(
                lambda: call.function(context, CacheScope(cache), *call.arguments)
            )
            calls[key] = pickle.dumps([result]), cost
        return calls[key]

    def forget_caches(self) -> None:
        self._caches.clear()

    def _cache(self, table: str) -> TimingCache:
        return self._caches.setdefault(table, TimingCache(self.of(table).builds))


def _identity(argument: Any) -> Any:
    """Only what tells calls apart. The rest may hold timings, which differ from run to run."""
    if isinstance(argument, np.ndarray):
        return hashlib.sha256(argument.tobytes()).hexdigest()
    values = argument.values() if isinstance(argument, dict) else [argument]
    return argument if all(isinstance(v, str | int | float | None) for v in values) else None


@dataclass
class _Replayed:
    objective: Objective
    recorder: Recorder
    table: str
    held: set[str]

    @property
    def n_folds(self) -> int:
        return self.objective.n_folds

    def score(self, params: Params, fold: int, cache: CacheScope) -> Iterator[FoldOutput]:
        stages, last = self.recorder.fold(self.table, self.objective, params, fold)
        for scores, cost in stages:
            SimulatedWorker.spent += self.recorder.of(self.table).seconds(cost, self.held)
            yield FoldOutput(scores, last)
        if isinstance(last, Exception):
            raise last


class ReplayingWorker(SimulatedWorker):
    def __init__(self, recorder: Recorder) -> None:
        super().__init__()
        self.recorder = recorder
        self._tables: dict[int, tuple[str, Any, set[str]]] = {}

    def load(self, job: int, payload: Payload) -> None:
        study, held = payload.context, set()
        table = study.data.digest() if study else ""
        self._tables[job] = table, study, held
        searches = [
            replace(each, objective=_Replayed(each.objective, self.recorder, table, held))
            for each in payload.searches
        ]
        super().load(job, Payload(searches, study))

    def release(self, job: int) -> None:
        super().release(job)
        self._tables.pop(job, None)

    def timed(self, job: int, task: Task) -> tuple[Any, float]:
        """A call's answer comes pickled."""
        if not isinstance(task, Call):
            return super().timed(job, task)
        table, study, held = self._tables[job]
        answer, cost = self.recorder.call(table, study, task)
        return answer, self.recorder.of(table).seconds(cost, held)
