"""Keeps a pool busy with the work of many jobs. It decides where work runs, never what it is."""

import contextlib
import time
from collections import deque
from collections.abc import Sequence
from typing import Any, NamedTuple

from distopt.engine.pools.pool import Demand, Lost, Pool, Reply
from distopt.engine.pools.worker import Raised
from distopt.engine.schedule.job import Job
from distopt.engine.schedule.job_run import JobRun
from distopt.engine.schedule.work import Work
from distopt.errors import DistoptError

POLL_SECONDS = 0.1
LONGEST_CALL = 0.2
SHORTEST_CALL = 0.005
"""Less work than this is not worth a second worker's round trip."""


class _PendingCall(NamedTuple):
    job: JobRun
    works: Sequence[Work]
    """Empty while the worker loads the job."""
    losses_before: int
    """How many calls the job had lost when this one was sent."""


def run_jobs(jobs: Sequence[Job[Any]], pool: Pool) -> list[Any]:
    """Runs the jobs to their ends, closes the pool, and returns what each job returned."""
    with contextlib.closing(pool), contextlib.closing(_Scheduler(jobs, pool)) as scheduler:
        return scheduler.run()


class _Scheduler:
    def __init__(self, jobs: Sequence[Job[Any]], pool: Pool) -> None:
        self._pool = pool
        self._unopened = deque(enumerate(jobs))
        self._open: list[JobRun] = []
        self._pending: dict[int, _PendingCall] = {}
        self._results: list[Any] = [None] * len(jobs)
        self._started = time.monotonic()

    def run(self) -> list[Any]:
        while self._open or self._unopened:
            # Opening comes first so that bad input is refused before any worker starts.
            if self._open or self._open_next():
                self._dispatch()
                for reply in self._pool.wait(POLL_SECONDS):
                    self._receive(reply)
                self._advance()
        return self._results

    def close(self) -> None:
        with contextlib.ExitStack() as stack:
            for job in self._open:
                stack.callback(job.close)

    def _open_next(self) -> JobRun | None:
        while self._unopened:
            job = JobRun(*self._unopened.popleft())
            self._open.append(job)
            self._advance()
            if not job.finished:
                return job
        return None

    def _advance(self) -> None:
        for job in list(self._open):
            job.advance()
            if job.finished:
                self._results[job.number] = job.result
                self._open.remove(job)
                self._pool.release(job.number)

    def _dispatch(self) -> None:
        queued = [work for job in self._open for work in job.queued]
        idle = self._pool.idle(self._demand(len(queued)))
        seconds = LONGEST_CALL
        # Busy workers count too: one of them may be free long before a large call would end.
        if (workers := len(idle) + len(self._pending)) > 1:
            fair_share = sum(work.seconds or LONGEST_CALL for work in queued) / workers
            seconds = min(LONGEST_CALL, max(SHORTEST_CALL, fair_share))

        idle = [worker for worker in idle if not self._give_work(worker, seconds, steal=False)]
        for worker in idle:
            # A table of its own is better for a worker than a share in another's.
            room = len(self._open) < len(self._pending) + len(idle) + 1
            if job := self._without_workers() or (room and self._open_next()):
                self._load(worker, job)
            elif not self._give_work(worker, seconds, steal=True):
                self._join_busiest(worker)

    def _demand(self, queued: int) -> Demand:
        left = sum(job.seconds_left for job in self._open)
        opened = len(self._results) - len(self._unopened)
        per_job = (time.monotonic() - self._started + left) / opened
        workers = queued + len(self._pending) + len(self._unopened)
        return Demand(workers, left + per_job * len(self._unopened))

    def _give_work(self, worker: int, seconds: float, steal: bool) -> bool:
        for job in self._open:
            if worker in job.workers and (works := job.take(worker, seconds, steal)):
                self._pending[worker] = _PendingCall(job, works, job.n_losses)
                self._pool.send(worker, job.number, [job.task_for(worker, work) for work in works])
                return True
        return False

    def _without_workers(self) -> JobRun | None:
        return next((job for job in self._open if not job.workers), None)

    def _join_busiest(self, worker: int) -> None:
        def unserved(job: JobRun) -> int:
            loading = sum(call.job is job and not call.works for call in self._pending.values())
            return job.workers_wanted - loading

        wanting = [job for job in self._open if worker not in job.workers and unserved(job) > 0]
        if wanting:
            self._load(worker, max(wanting, key=lambda job: job.seconds_left / len(job.workers)))

    def _load(self, worker: int, job: JobRun) -> None:
        job.assignment.add(worker)
        self._pending[worker] = _PendingCall(job, (), job.n_losses)
        self._pool.load(worker, job.number, job.payload)

    def _receive(self, reply: Reply) -> None:
        call = self._pending.pop(reply.worker, None)
        if isinstance(reply.results, Lost):
            for job in self._open:
                job.forget(reply.worker)
        if call is None or call.job.finished:
            return
        job, works, losses_before = call
        match reply.results:
            case Lost() as loss:
                job.lost(works, loss, losses_before)
            case Raised(error):
                job.fail(DistoptError(f"the work cannot be sent to a Ray actor: {error}"))
            case results:
                job.loaded()
                for work, result in zip(works, results, strict=True):
                    if not job.finished:
                        job.answered(reply.worker, work, result)
