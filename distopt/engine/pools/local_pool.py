"""Workers in the calling process. Their numbers are zero and below; Ray actors' are above."""

import contextlib
import threading
import warnings
from collections.abc import Callable, Sequence
from concurrent import futures
from typing import Any

from distopt import threads
from distopt.engine.pools.pool import Demand, Pool, Reply
from distopt.engine.pools.worker import Payload, Task, Worker, cache_for
from distopt.engine.schedule.job import Call


class LocalPool(Pool):
    """One worker runs on the caller's thread; several have a thread each, and share a cache.

    Threads start at once and distopt's kernels release the GIL, but users' code may not be safe
    on them. BLAS and OpenMP run on one thread, unless the work is `users_code`.
    """

    def __init__(self, size: int = 1, users_code: bool = False) -> None:
        self._users_code = users_code
        cache = cache_for(size)
        self.workers = {-number: Worker(cache) for number in range(size)}
        self._threads = {w: futures.ThreadPoolExecutor(1) for w in self.workers if size > 1}
        self._calls: dict[futures.Future[Any], int] = {}
        self._one_at_a_time = threading.Lock()
        self._callers_settings = contextlib.ExitStack()
        self._limit_threads()
        if self._threads:
            # Warning filters are global, so a fit on a thread cannot silence just its own.
            # scikit-learn also empties them for a moment; recording catches what slips through.
            quiet = warnings.catch_warnings(record=True, action="ignore")
            self._callers_settings.enter_context(quiet)

    def idle(self, demand: Demand) -> list[int]:
        return [worker for worker in self.workers if worker not in self._calls.values()]

    def load(self, worker: int, job: int, payload: Payload) -> None:
        # Again, since the job may have loaded another library.
        self._limit_threads()
        if self._threads:
            self._start(worker, threads.limit, 1)  # OpenMP has a setting for each thread.
        self._calls[self._start(worker, self.workers[worker].load, job, payload)] = worker

    def send(self, worker: int, job: int, tasks: Sequence[Task]) -> None:
        self._calls[self._start(worker, self._run, self.workers[worker], job, tasks)] = worker

    def wait(self, seconds: float) -> list[Reply]:
        done = futures.wait(self._calls, seconds, futures.FIRST_COMPLETED).done
        return [Reply(self._calls.pop(call), call.result() or []) for call in done]

    def release(self, job: int) -> None:
        for number, worker in self.workers.items():
            self._start(number, worker.release, job)

    def close(self) -> None:
        for thread in self._threads.values():
            thread.shutdown(wait=False, cancel_futures=True)
        self.workers.clear()
        self._callers_settings.close()

    def _limit_threads(self) -> None:
        if not self._users_code:
            self._callers_settings.enter_context(threads.limit(1))

    def _run(self, worker: Worker, job: int, tasks: Sequence[Task]) -> list[Any]:
        exclusive = any(isinstance(task, Call) and task.exclusive for task in tasks)
        with self._one_at_a_time if exclusive else contextlib.nullcontext():
            return worker.run(job, tasks)

    def _start(
        self, worker: int, function: Callable[..., Any], *arguments: Any
    ) -> futures.Future[Any]:
        if self._threads:
            return self._threads[worker].submit(function, *arguments)
        call: futures.Future[Any] = futures.Future()
        call.set_result(function(*arguments))
        return call
