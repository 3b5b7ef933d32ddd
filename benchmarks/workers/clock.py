"""A virtual clock for the driver: its own CPU time, and whatever it waits for."""

import contextlib
import heapq
import os
import resource
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from typing import Any
from unittest import mock

from distopt.results import written

FSYNC_SECONDS = 0.001


class VirtualClock:
    def __init__(self) -> None:
        self.waited = 0.0
        self._uncounted = time.thread_time()
        self._paused_at: float | None = None

    def now(self) -> float:
        return self._paused_at or time.thread_time() - self._uncounted + self.waited

    def spend(self, seconds: float) -> None:
        """As CPU time."""
        self._uncounted -= seconds

    def sleep(self, seconds: float) -> None:
        self.waited += 0 if self._paused_at else max(seconds, 0)

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """For what a worker or the simulation does."""
        self._paused_at, started = self.now(), time.thread_time()
        try:
            yield
        finally:
            self._paused_at = None
            self._uncounted += time.thread_time() - started

    @contextlib.contextmanager
    def installed(self) -> Iterator[None]:
        with (
            mock.patch.object(time, "monotonic", self.now),
            mock.patch.object(time, "sleep", self.sleep),
            mock.patch.object(os, "fsync", lambda file: self.sleep(FSYNC_SECONDS)),
        ):
            yield


class VirtualThreads(Executor):
    """Their Python is the driver's CPU time. Their system calls and hashing let go of the GIL, so
    those run on another core."""

    def __init__(self, clock: VirtualClock, count: int) -> None:
        self._clock, self._free_at = clock, [0.0] * count

    def submit(self, function: Callable[..., Any], /, *arguments: Any) -> Future:
        clock, future, waited = self._clock, Future(), self._clock.waited
        hashing, digest = [], written.digest

        def timed_digest(content: bytes) -> str:
            started, value = time.thread_time(), digest(content)
            hashing.append(time.thread_time() - started)
            return value

        started, system = time.thread_time(), _system_seconds()
        written.digest = timed_digest
        try:
            future.set_result(function(*arguments))
        except Exception as error:
            future.set_exception(error)
        finally:
            written.digest = digest
        apart = min(_system_seconds() - system + sum(hashing), time.thread_time() - started)
        clock.spend(-apart)
        waits, clock.waited = clock.waited - waited, waited
        end = max(clock.now(), self._free_at[0]) + waits + apart
        heapq.heapreplace(self._free_at, end)
        future.done = lambda: clock.now() >= end
        return future


def _system_seconds() -> float:
    return resource.getrusage(resource.RUSAGE_THREAD).ru_stime
