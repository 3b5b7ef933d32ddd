"""One job in progress: steps its generator, and turns its work into tasks and back."""

import math
import time
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any

from distopt.engine.pools.pool import Lost
from distopt.engine.pools.worker import Collect, Payload, Propose, Raised, Task
from distopt.engine.schedule.assignment import Assignment, WorkerState
from distopt.engine.schedule.job import Job, Request, Round, Searches
from distopt.engine.schedule.scoring import Score
from distopt.engine.schedule.search_run import SearchRun
from distopt.engine.schedule.work import CRASHES_ALLOWED, Turn, Work
from distopt.engine.search.plan import ENDLESS
from distopt.errors import DistoptError


class JobRun:
    def __init__(self, number: int, job: Job[Any]) -> None:
        self.number = number
        self.finished = False
        self.result: Any = None
        self.n_losses = 0
        self.assignment = Assignment([])
        self.payload = Payload((), None)
        self._job = job
        self._request = Searches(())
        self._runs: list[SearchRun] = []
        self._searching = False
        self._calls: list[Work] = []
        self._call_results: dict[Work, Any] | None = None
        self._unanswered = 0
        self._failed_loads = 0
        self._blamed_at: dict[Hashable, int] = {}
        self._deadline = math.inf
        self._step(lambda: next(job))

    @property
    def workers(self) -> dict[int, WorkerState]:
        return self.assignment.workers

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
        return max(len(self.queued), max(islands, default=0) - len(self.workers))

    def forget(self, worker: int) -> None:
        self.assignment.remove(worker)
        for run in self._runs:
            run.forget(worker)

    def take(self, worker: int, seconds: float, steal: bool) -> list[Work]:
        return self.assignment.take(self._queues(), worker, seconds, steal)

    def task_for(self, worker: int, work: Work) -> Task:
        if isinstance(work.task, Score):
            task = self._runs[work.task.search].score_task(worker, work.task)
            left = self._deadline - time.monotonic()
            return replace(task, seconds_left=left) if self._request.in_rounds else task
        if not isinstance(work.task, Turn):
            return work.task
        search, generation, island = work.task
        heard = self.workers[worker].heard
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
            try:
                self._runs[work.task.search].scored(result)
            except DistoptError as error:  # from a callback
                self.fail(error)
        elif isinstance(work.task, Collect):
            self._runs[work.task.search].outputs.receive(worker, result)
        elif self._call_results:
            self._call_results[work] = result
            self._unanswered -= 1

    def lost(self, works: Sequence[Work], loss: Lost, losses_before: int) -> None:
        """Queues again what a lost worker was doing; no works means that it was loading the job."""
        self.n_losses += 1
        self._failed_loads += not works and self._blame("loading", losses_before)
        for work in works:
            if isinstance(work.task, Score):
                trials = work.task.search, *work.task.candidates
                alone = len(works) == 1 and self._blame(trials, losses_before)
                self._runs[work.task.search].lost(work.task, loss, alone)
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
        while not self.finished:
            if self._searching:
                try:
                    self._advance_searches()
                except DistoptError as error:
                    self.fail(error)
            if self.finished or self._searching or self._unanswered:
                return
            self._step(lambda: self._job.send(self._answer()))

    def fail(self, error: Exception) -> None:
        self._step(lambda: self._job.throw(error))

    def close(self) -> None:
        """Keeps what an interrupted job has done."""
        try:
            if not self.finished:
                self._request.journal.commit()
        finally:
            self._job.close()

    def _blame(self, step: Hashable, losses_before: int) -> bool:
        """A node's workers die together, so the calls that were in flight at once count as one."""
        if is_a_new_try := losses_before >= self._blamed_at.get(step, 0):
            self._blamed_at[step] = self.n_losses
        return is_a_new_try

    def _advance_searches(self) -> None:
        if time.monotonic() > self._deadline:
            for run in self._runs:
                endless = run.search.plan.n_trials == ENDLESS and run.coordinator.n_scored
                if run.coordinator.best or endless or self._request.in_rounds:
                    run.stop()
        self._searching = not all(run.done for run in self._runs)
        if self._searching or self._request.in_rounds:
            self._request.journal.commit_if_due()
        else:
            self._request.journal.compact()

    def _answer(self) -> list[Any]:
        if self._call_results is None:
            return [run.coordinator for run in self._runs]
        return list(self._call_results.values())

    def _queues(self) -> list[list[Work]]:
        if not self._searching:
            return [self._calls]
        # One search at a time keeps few caches alive, but each first needs a measure of its cost.
        runs = sorted(self._runs, key=lambda run: run.coordinator.n_scored > 0)
        return [run.queue for run in runs]

    def _step(self, resume: Callable[[], Request]) -> None:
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
            self.assignment = Assignment([each.plan.optimizer.islands for each in request.searches])
            self._deadline = time.monotonic() + (request.time_budget or math.inf)
        elif isinstance(request, Round):
            self._searching, self._call_results, self._deadline = True, None, request.deadline
            for run, allowance in zip(self._runs, request.allowances, strict=True):
                run.allow(allowance)
        else:
            self._calls = [Work(call, call.near) for call in request]
            self._call_results = dict.fromkeys(self._calls)
            self._unanswered = len(self._calls)
