"""Simulated actors behind the real scheduler."""

import heapq
import pickle
import time
from collections import Counter
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any
from unittest import mock

from ray import cloudpickle

from benchmarks.workers.clock import VirtualClock
from distopt.engine.pools.actors.actor import pickled
from distopt.engine.pools.pool import REPLY_BYTES, Demand, Pool, Reply
from distopt.engine.pools.worker import Payload, Task, Worker
from distopt.engine.schedule import scoring

# `python -m benchmarks.workers ray` prints the costs behind these.
CALL_SECONDS = 0.0007
"""The driver's CPU time for one call to an actor, beside its pickling."""
PENDING_SECONDS = 1e-6
"""And in each wait, for each call that is under way."""
TRIP_SECONDS = 0.0006
"""What the way there and back adds."""
SECONDS_PER_BYTE = 1e-9
"""Between a copy into memory that is in use, and one into fresh pages."""


class SimulatedWorker(Worker):
    """Its islands really move. Its objectives add their time to `spent`, and do not take it."""

    spent = 0.0

    def timed(self, job: int, task: Task) -> tuple[Any, float]:
        if not isinstance(task, scoring.Score):
            started = time.thread_time()
            return self.run(job, [task])[0], time.thread_time() - started
        SimulatedWorker.spent = 0.0
        with mock.patch.object(scoring, "time", _WORKERS_TIME):
            return self.run(job, [task])[0], SimulatedWorker.spent


_WORKERS_TIME = SimpleNamespace(perf_counter=lambda: SimulatedWorker.spent)


class SimulatedPool(Pool):
    """All its actors are up from the start, with their libraries loaded."""

    def __init__(self, workers: Sequence[SimulatedWorker], clock: VirtualClock) -> None:
        self._workers, self._clock = dict(enumerate(workers, 1)), clock
        self._idle = dict.fromkeys(self._workers)
        self._ends: list[tuple[float, int, bytes]] = []
        self._loaded: dict[int, list[int]] = {}
        self.busy = Counter[int]()
        """By job, the workers' seconds."""
        self.calls = 0

    @property
    def n_actors(self) -> int:
        return len(self._workers)

    def idle(self, demand: Demand) -> list[int]:
        return sorted(self._idle)

    def load(self, worker: int, job: int, payload: Payload) -> None:
        if job not in self._loaded:
            self._clock.spend(CALL_SECONDS + SECONDS_PER_BYTE * len(cloudpickle.dumps(payload)))
        self._loaded.setdefault(job, []).append(worker)
        with self._clock.paused():
            self._workers[worker].load(job, payload)
        self._call(worker, 0.0, b"")

    def send(self, worker: int, job: int, tasks: Sequence[Task]) -> None:
        pickled((job, tasks), tasks)
        with self._clock.paused():
            results, seconds = zip(
                *(self._workers[worker].timed(job, task) for task in tasks), strict=True
            )
            answer = results[0] if isinstance(results[0], bytes) else pickle.dumps(list(results))
        self.busy[job] += sum(seconds)
        self._call(worker, sum(seconds), answer)

    def wait(self, seconds: float) -> list[Reply]:
        clock, ends, replies = self._clock, self._ends, []
        clock.spend(PENDING_SECONDS * len(ends))
        if ends:
            clock.sleep(min(seconds, ends[0][0] - clock.now()))
        now, fetched = clock.now(), 0
        while ends and ends[0][0] <= now and fetched < REPLY_BYTES:
            _, worker, answer = heapq.heappop(ends)
            fetched += len(answer)
            clock.spend(CALL_SECONDS / 2 + SECONDS_PER_BYTE * len(answer))
            self._idle[worker] = None
            replies.append(Reply(worker, pickle.loads(answer) if answer else []))
        return replies

    def release(self, job: int) -> None:
        for worker in self._loaded.pop(job, []):
            self._clock.spend(CALL_SECONDS / 2)
            with self._clock.paused():
                self._workers[worker].release(job)

    def close(self) -> None:
        pass

    def _call(self, worker: int, seconds: float, answer: bytes) -> None:
        del self._idle[worker]
        self.calls += 1
        self._clock.spend(CALL_SECONDS / 2)
        seconds += TRIP_SECONDS + SECONDS_PER_BYTE * len(answer)
        heapq.heappush(self._ends, (self._clock.now() + seconds, worker, answer))
