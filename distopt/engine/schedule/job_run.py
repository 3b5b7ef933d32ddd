"""One job in progress: steps its generator, and gives its work to the best placed workers."""

import math
import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from distopt.engine.pools.pool import Lost
from distopt.engine.pools.worker import Collect, Payload, Propose, Raised, Score, Task
from distopt.engine.schedule.homes import Homes, spread_islands
from distopt.engine.schedule.job import Call, Job, Searches
from distopt.engine.schedule.search_run import CRASHES_ALLOWED, SearchRun, Turn, Work
from distopt.errors import DistoptError


@dataclass
class WorkerState:
    """What one worker holds of a job."""

    places: set[Hashable] = field(default_factory=set)
    heard: dict[tuple[int, int], int] = field(default_factory=dict)
    """For each (search, island), the last generation that its copy there was briefed for."""


class JobRun:
    def __init__(self, number: int, job: Job[Any]) -> None:
        self.number = number
        self.finished = False
        self.result: Any = None
        self.worker_states: dict[int, WorkerState] = {}
        self.payload = Payload((), None)
        self._job = job
        self._request = Searches(())
        self._runs: list[SearchRun] = []
        self._homes: Homes = {}
        self._searching = False
        self._calls: list[Work] = []
        self._call_results: dict[Work, Any] = {}
        self._unanswered = 0
        self._failed_loads = 0
        self._deadline = math.inf
        self._step(lambda: next(job))

    @property
    def queued(self) -> list[Work]:
        return [work for queue in self._queues() for work in queue]

    @property
    def seconds_left(self) -> float:
        left = sum(run.seconds_left for run in self._runs)
        return min(left, self._deadline - time.monotonic())

    @property
    def workers_wanted(self) -> int:
        """How many more it could use: for its queued work, or to give each island its own."""
        islands = [run.search.plan.optimizer.islands for run in self._runs if not run.done]
        return max(len(self.queued), max(islands, default=0) - len(self.worker_states))

    def add_worker(self, worker: int) -> None:
        self.worker_states[worker] = WorkerState()
        self._spread_islands()

    def forget(self, worker: int) -> None:
        if self.worker_states.pop(worker, None):
            self._spread_islands()
            for run in self._runs:
                run.forget(worker)

    def take(self, worker: int, seconds: float, steal: bool) -> list[Work]:
        """About `seconds` of work for `worker`."""
        taken: list[Work] = []
        for queue, work in self._others_work() if steal else self._own_work(worker):
            cost = work.seconds
            if taken and (cost is None or cost > seconds):
                break
            queue.remove(work)
            taken.append(work)
            if isinstance(work.task, Score | Call):
                self.worker_states[worker].places.add(work.place)
            if cost is None:
                break
            seconds -= cost
        return taken

    def _own_work(self, worker: int) -> Iterator[tuple[list[Work], Work]]:
        """Its islands' turns, then what it has caches for, or else what nobody has them for."""
        queues, own = self._queues(), self.worker_states[worker].places
        claimed = set().union(*(state.places for state in self.worker_states.values()))
        yield from [(q, work) for q in queues for work in q if self._owner(work) == worker]
        for queue in queues:
            free = [work for work in queue if isinstance(work.task, Score | Call)]
            cached = [work for work in free if work.place in own]
            for work in cached or [work for work in free if work.place not in claimed]:
                yield queue, work

    def _others_work(self) -> Iterator[tuple[list[Work], Work]]:
        """From the far end, so that two workers meet in the middle and few caches are built twice.

        An island whose worker is busy stays there: a copy catches up and takes this one turn.
        """
        for queue in reversed(self._queues()):
            yield from [(queue, work) for work in reversed(queue) if work.worker is None]

    def _owner(self, work: Work) -> int | None:
        task = work.task
        return self._homes[task.search, task.island] if isinstance(task, Turn) else work.worker

    def task_for(self, worker: int, work: Work) -> Task:
        if isinstance(work.task, Score):
            return self._runs[work.task.search].score_task(worker, work.task)
        if not isinstance(work.task, Turn):
            return work.task
        search, generation, island = work.task
        heard = self.worker_states[worker].heard
        briefing = self._runs[search].coordinator.brief(
            generation, island, heard.get((search, island), 0)
        )
        heard[search, island] = generation
        return Propose(search, island, briefing)

    def answered(self, worker: int, work: Work, result: Any) -> None:
        if isinstance(result, Raised):
            self.fail(result.error)
        elif isinstance(work.task, Turn):
            self._runs[work.task.search].moved(work.task, result)
        elif isinstance(work.task, Score):
            self._runs[work.task.search].scored(result)
        elif isinstance(work.task, Collect):
            self._runs[work.task.search].collected(worker, result)
        else:
            self._call_results[work] = result
            self._unanswered -= 1

    def lost(self, works: Sequence[Work], loss: Lost) -> None:
        """Queues again what a lost worker was doing; no works means that it was loading the job."""
        self._failed_loads += not works
        for work in works:
            if isinstance(work.task, Score):
                self._runs[work.task.search].lost(work.task, loss, alone=len(works) == 1)
            elif not isinstance(work.task, Collect):
                work.crashes += len(works) == 1
                turn = work.task if isinstance(work.task, Turn) else None
                (self._runs[turn.search].queue if turn else self._calls).insert(0, work)
        if max([work.crashes for work in works] or [self._failed_loads]) >= CRASHES_ALLOWED:
            self.fail(
                DistoptError(f"{CRASHES_ALLOWED} workers died at the same step: {loss.cause}")
            )

    def loaded(self) -> None:
        self._failed_loads = 0

    def advance(self) -> None:
        """Commits the journal when due, and starts the job's next stage if this one is over."""
        if self._searching:
            try:
                self._advance_searches()
            except DistoptError as error:
                self.fail(error)
        if not self.finished and not self._searching and not self._unanswered:
            results = (
                list(self._call_results.values()) if self._call_results else self._coordinators()
            )
            self._step(lambda: self._job.send(results))

    def fail(self, error: Exception) -> None:
        self._step(lambda: self._job.throw(error))

    def close(self) -> None:
        """Keeps what an interrupted job has done."""
        try:
            if not self.finished:
                self._request.journal.commit()
        finally:
            self._job.close()

    def _spread_islands(self) -> None:
        islands = [run.search.plan.optimizer.islands for run in self._runs]
        self._homes = spread_islands(islands, self.worker_states, self._homes)

    def _advance_searches(self) -> None:
        if time.monotonic() > self._deadline:
            for run in self._runs:
                if run.coordinator.best:
                    run.stop()
        if all(run.done for run in self._runs):
            self._request.journal.compact()
            self._searching = False
        else:
            self._request.journal.commit_if_due()

    def _coordinators(self) -> list[Any]:
        return [run.coordinator for run in self._runs]

    def _queues(self) -> list[list[Work]]:
        if not self._searching:
            return [self._calls]
        # One search at a time keeps few caches alive, but each first needs a measure of its cost.
        runs = sorted(self._runs, key=lambda run: run.coordinator.n_scored > 0)
        return [run.queue for run in runs]

    def _step(self, resume: Callable[[], Searches | Sequence[Call]]) -> None:
        try:
            request = resume()
        except StopIteration as stop:
            self.finished, self.result, self._searching = True, stop.value, False
            self._calls = []
            return
        if isinstance(request, Searches):
            self._request, self._searching = request, True
            self.payload = Payload(request.searches, request.context)
            self._runs = [SearchRun(request, index) for index in range(len(request.searches))]
            self._deadline = time.monotonic() + (request.time_budget or math.inf)
        else:
            self._calls = [Work(call, call.near) for call in request]
            self._call_results = dict.fromkeys(self._calls)
            self._unanswered = len(self._calls)
