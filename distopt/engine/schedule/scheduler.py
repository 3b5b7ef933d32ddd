"""Keeps a pool busy with the work of many jobs. It decides where work runs, never what it is."""

import contextlib
import time
from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from typing import Any, NamedTuple

from distopt.engine.pools.pool import Demand, Lost, Pool, Reply
from distopt.engine.pools.worker import Payload, Raised
from distopt.engine.schedule.job import Job
from distopt.engine.schedule.job_run import JobRun
from distopt.engine.schedule.work import Work
from distopt.errors import DistoptError

POLL_SECONDS = 0.1
FUTURE_POLL_SECONDS = 0.005
"""While a job waits for a future, whose end does not wake the pool."""
MOST_WAITING = 24
"""With so many jobs waiting for a disk, further results stay with the workers."""
LONGEST_CALL = 0.2
SHORTEST_CALL = 0.005
"""Less work than this is not worth a second worker's round trip."""
SPECULATES_FROM = 12
"""Fewer workers are seldom idle, and lose as much by wrong guesses as they gain."""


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
    """Each step of `_dispatch` takes the idle workers, and returns those that it has no use for."""

    def __init__(self, jobs: Sequence[Job[Any]], pool: Pool) -> None:
        self._pool = pool
        self._unopened = deque(enumerate(jobs))
        self._open: list[JobRun] = []
        self._pending: dict[int, _PendingCall] = {}
        self._held: defaultdict[int, list[JobRun]] = defaultdict(list)
        """By worker, the jobs that it has loaded."""
        self._payloads: dict[JobRun, Payload] = {}
        """As the workers have them."""
        self._results: list[Any] = [None] * len(jobs)
        self._started = time.monotonic()

    def run(self) -> list[Any]:
        while self._open or self._unopened:
            # Opening comes first so that bad input is refused before any worker starts.
            if self._open or self._open_next():
                self._dispatch()
                for reply in self._wait():
                    self._receive(reply)
                for job in list(self._open):
                    self._advance(job)
        return self._results

    def close(self) -> None:
        with contextlib.ExitStack() as stack:
            for job in self._open:
                stack.callback(job.close)

    @property
    def _n_waiting(self) -> int:
        return sum(bool(job.future) for job in self._open)

    def _wait(self) -> list[Reply]:
        if not (waiting := self._n_waiting):
            return self._pool.wait(POLL_SECONDS)
        if waiting >= MOST_WAITING or not self._pending:
            time.sleep(FUTURE_POLL_SECONDS)
            return []
        return self._pool.wait(FUTURE_POLL_SECONDS)

    def _open_next(self) -> JobRun | None:
        while self._unopened:
            job = JobRun(*self._unopened.popleft())
            self._open.append(job)
            self._advance(job)
            if not job.finished:
                return job
        return None

    def _advance(self, job: JobRun) -> None:
        job.advance()
        if job.finished or self._payloads.get(job, job.payload) is not job.payload:
            self._payloads.pop(job, None)
            for jobs in self._held.values():
                if job in jobs:
                    jobs.remove(job)
            self._pool.release(job.number)
        if job.finished:
            self._results[job.number] = job.result
            self._open.remove(job)

    def _dispatch(self) -> None:
        if not (idle := self._pool.idle(self._demand())):
            return
        # Busy workers count too: one of them may be free long before a large call would end.
        workers, seconds = len(idle) + len(self._pending), LONGEST_CALL
        if workers > 1:
            fair_share = sum(job.needed.seconds(LONGEST_CALL) for job in self._open) / workers
            seconds = min(LONGEST_CALL, max(SHORTEST_CALL, fair_share))

        idle = self._give_work(idle, seconds, steal=False)
        # A table of its own is better for a worker than a share in another's.
        idle = self._give_jobs(idle, workers)
        idle = self._join_busiest(self._give_work(idle, seconds, steal=True))
        if workers >= SPECULATES_FROM and not self._unopened:
            for job in self._open:
                job.speculate()
            # Short calls, since needed work may come at any moment.
            for steal in (False, True):
                idle = self._give_work(idle, SHORTEST_CALL, steal, speculative=True)
            self._join_busiest(idle, speculative=True)

    def _demand(self) -> Demand:
        left = sum(job.seconds_left for job in self._open)
        opened = len(self._results) - len(self._unopened)
        per_job = (time.monotonic() - self._started + left) / opened
        queued = sum(job.needed.count + job.speculative.count for job in self._open)
        workers = queued + len(self._pending) + len(self._unopened)
        return Demand(workers, left + per_job * len(self._unopened))

    def _give_work(
        self, idle: list[int], seconds: float, steal: bool, speculative: bool = False
    ) -> list[int]:
        unused = []
        for worker in idle:
            for job in self._held[worker]:
                if works := job.take(worker, seconds, steal, speculative):
                    self._pending[worker] = _PendingCall(job, works, job.n_losses)
                    tasks = [job.task_for(worker, work) for work in works]
                    self._pool.send(worker, job.number, tasks)
                    break
            else:
                unused.append(worker)
        return unused

    def _give_jobs(self, idle: list[int], workers: int) -> list[int]:
        if not idle:
            return []
        unserved = deque(job for job in self._open if not job.workers)
        # One that waits for a disk leaves its worker free, but still takes memory.
        room = workers + min(MOST_WAITING, self._n_waiting)
        for at, worker in enumerate(idle):
            if unserved:
                self._load(worker, unserved.popleft())
            elif len(self._open) <= room and (job := self._open_next()):
                self._load(worker, job)
            else:
                return idle[at:]
        return []

    def _join_busiest(self, idle: list[int], speculative: bool = False) -> list[int]:
        if not idle:
            return []
        wanted = Counter({job: job.workers_wanted(speculative) for job in self._open})
        wanted -= Counter(call.job for call in self._pending.values() if not call.works)
        unused = []
        for worker in idle:
            if wanting := [job for job in wanted if worker not in job.workers]:
                job = max(wanting, key=lambda job: job.seconds_left / len(job.workers))
                self._load(worker, job)
                wanted -= Counter([job])
            else:
                unused.append(worker)
        return unused

    def _load(self, worker: int, job: JobRun) -> None:
        job.assignment.add(worker)
        self._held[worker].append(job)
        self._payloads[job] = job.payload
        self._pending[worker] = _PendingCall(job, (), job.n_losses)
        self._pool.load(worker, job.number, job.payload)

    def _receive(self, reply: Reply) -> None:
        call = self._pending.pop(reply.worker, None)
        if isinstance(reply.results, Lost):
            for job in self._held.pop(reply.worker, []):
                job.assignment.remove(reply.worker)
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
                        job.answered(work, result)
