"""One job in progress: steps its generator, and turns its work into tasks and back."""

import math
import time
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from typing import Any

from distopt.engine.pools.pool import Lost
from distopt.engine.pools.worker import Payload, Propose, Raised, Task
from distopt.engine.schedule.assignment import Assignment, Backlog, WorkerState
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
        self.future: Future[Any] | None = None
        """The one that it waits for."""
        self.needed, self.speculative = Backlog(), Backlog()
        self._job = job
        self._request = Searches(())
        self._round = Round(())
        self._runs: list[SearchRun] = []
        self._searching = False
        self._speculates = False
        self._changed = True
        """Since the backlogs were made."""
        self._calls: list[Work] = []
        self._call_results: dict[Work, Any] | None = None
        self._unanswered = 0
        self._failed_loads = 0
        self._blamed_at: dict[Hashable, int] = {}
        self._deadline = math.inf
        self._scoring_seconds, self._most_islands = 0.0, 0
        self._step(lambda: next(job))

    @property
    def workers(self) -> dict[int, WorkerState]:
        return self.assignment.workers

    @property
    def seconds_left(self) -> float:
        return min(self._scoring_seconds, self._deadline - time.monotonic())

    def workers_wanted(self, speculative: bool) -> int:
        """How many more it could use: for its queued work, or to give each island its own."""
        queued = self.needed.count + speculative * self.speculative.count
        return max(queued, self._most_islands - len(self.workers))

    def speculate(self) -> None:
        """Offers work that is likely to be needed, until the next round begins."""
        if not self._speculates:
            self._speculates = True
            for run, trials in zip(self._runs, self._round.expected(), strict=False):
                run.expect(trials)
            self._take_stock()

    def take(self, worker: int, seconds: float, steal: bool, speculative: bool) -> list[Work]:
        backlog = self.speculative if speculative else self.needed
        return self.assignment.take(backlog, worker, seconds, steal) if backlog.count else []

    def task_for(self, worker: int, work: Work) -> Task:
        if isinstance(work.task, Score) and self._request.in_rounds:
            return replace(work.task, seconds_left=self._deadline - time.monotonic())
        if not isinstance(work.task, Turn):
            return work.task
        search, generation, island = work.task
        heard = self.workers[worker].heard
        briefing = self._runs[search].coordinator.brief(
            generation, island, heard.get((search, island), 0)
        )
        heard[search, island] = generation
        return Propose(search, island, briefing)

    def answered(self, work: Work, result: Any) -> None:
        self._changed = True
        if isinstance(result, Raised):
            self.fail(result.error)
        elif isinstance(work.task, Turn):
            self._runs[work.task.search].moved(work.task, result)
        elif isinstance(work.task, Score):
            try:
                self._runs[work.task.search].scored(work.task, result)
            except DistoptError as error:  # from a callback
                self.fail(error)
        elif self._call_results:
            self._call_results[work] = result
            self._unanswered -= 1

    def lost(self, works: Sequence[Work], loss: Lost, losses_before: int) -> None:
        """Queues again what a lost worker was doing; no works means that it was loading the job."""
        self._changed = True
        self.n_losses += 1
        self._failed_loads += not works and self._blame("loading", losses_before)
        for work in works:
            if isinstance(work.task, Score):
                trials = work.task.search, *work.task.candidates
                alone = len(works) == 1 and self._blame(trials, losses_before)
                self._runs[work.task.search].lost(work.task, loss, alone)
            else:
                work.crashes += len(works) == 1
                turn = work.task if isinstance(work.task, Turn) else None
                (self._runs[turn.search].turns if turn else self._calls).insert(0, work)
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
            waits = self._searching or self._unanswered or (self.future and not self.future.done())
            if self.finished or waits:
                break
            self._step(partial(self._job.send, self._answer()))
        if self._changed:
            self._take_stock()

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
            self._changed = True
            for run in self._runs:
                endless = run.search.plan.n_trials == ENDLESS and run.coordinator.n_scored
                if run.coordinator.best or endless or self._request.in_rounds:
                    run.stop()
        if self._changed:
            self._searching = not all(run.done for run in self._runs)
        if self._searching or self._request.in_rounds:
            self._request.journal.commit_if_due()
        else:
            self._request.journal.compact()

    def _answer(self) -> list[Any]:
        if self._call_results is None:
            return [run.coordinator for run in self._runs]
        return list(self._call_results.values())

    def _take_stock(self) -> None:
        self._changed = False
        if is_ordered := bool(self._round.longest_first):
            runs = [self._runs[at] for at in self._round.longest_first]
        else:
            # One search at a time keeps few caches alive, but each must first be measured.
            runs = sorted(self._runs, key=lambda run: run.coordinator.n_scored > 0)
        going = [run for run in runs if not run.done]
        self._scoring_seconds = sum(run.seconds_left for run in going)
        self._most_islands = max((run.search.plan.optimizer.islands for run in going), default=0)
        self.needed = Backlog(
            (run.turns for run in going if run.needs_moves),
            [self._calls, *(run.scoring.needed for run in going)],
            is_ordered or not going,
        )
        self.speculative = Backlog()
        if self._speculates:
            turns = (run.turns for run in runs if run.expects_moves and not run.needs_moves)
            self.speculative = Backlog(turns, (run.scoring.speculative for run in runs), True)

    def _step(self, resume: Callable[[], Request]) -> None:
        self._changed, self._searching, self.future = True, False, None
        self._calls, self._call_results, self._unanswered = [], None, 0
        try:
            request = resume()
        except StopIteration as stop:
            self.finished, self.result = True, stop.value
            return
        if isinstance(request, Searches):
            self._request, self._searching = request, True
            self.payload = Payload(request.searches, request.context)
            self._runs = [SearchRun(request, index) for index in range(len(request.searches))]
            self.assignment = Assignment([each.plan.optimizer.islands for each in request.searches])
            self._deadline = time.monotonic() + (request.time_budget or math.inf)
        elif isinstance(request, Round):
            self._begin_round(request)
        elif isinstance(request, Future):
            self.future = request
        else:
            self._calls = [Work(call, call.near) for call in request]
            self._call_results = dict.fromkeys(self._calls)
            self._unanswered = len(self._calls)

    def _begin_round(self, request: Round) -> None:
        self._round, self._deadline = request, request.deadline
        self._searching, self._speculates = True, False
        try:
            for run, allowance in zip(self._runs, request.allowances, strict=True):
                run.allow(allowance)
        except DistoptError as error:  # from a callback, for a trial that was scored ahead
            self.fail(error)
