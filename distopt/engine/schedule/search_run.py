"""One search in progress: turns its coordinator's needs into work, and results into trials."""

import itertools
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from distopt.arrays import Floats
from distopt.engine.pools.pool import Lost
from distopt.engine.schedule.job import Searches
from distopt.engine.schedule.outputs import OutputCollector
from distopt.engine.schedule.scoring import FoldResult, Score
from distopt.engine.schedule.work import CRASHES_ALLOWED, Turn, Work
from distopt.engine.search import pruning
from distopt.engine.search.coordinator import Coordinator, Proposal
from distopt.engine.search.island import IslandMoves
from distopt.engine.search.pruning import NO_THRESHOLDS, Thresholds
from distopt.engine.search.trial import Candidate, Outcome, Trial
from distopt.fold_output import Scores
from distopt.values import own_copy

SPLIT_SECONDS = 0.005
"""Work that takes longer than this is cut up, so that other workers can share it."""


@dataclass
class _Unfinished:
    candidate: Candidate
    codes: Sequence[float]
    point: Floats
    proposal: Proposal
    thresholds: Thresholds = NO_THRESHOLDS
    withheld: Sequence[int] = ()
    """The folds that wait until the others have shown the candidate to have a chance."""
    folds: dict[int, Scores | Outcome] = field(default_factory=dict)
    steps: Sequence[float] = ()
    seconds: float = 0.0
    crashes: int = 0


class SearchRun:
    def __init__(self, request: Searches, index: int) -> None:
        self.search = request.searches[index]
        self._name = self.search.plan.name
        self.coordinator = Coordinator(self.search.plan, request.journal.reach(self._name))
        self.queue: list[Work] = []
        self._request, self._index = request, index
        self._unfinished: dict[int, _Unfinished] = {}
        self._proposed: deque[_Unfinished] = deque()
        """Those that the allowance has yet to reach."""
        self._allowance = 0 if request.in_rounds else self.search.plan.n_trials
        self._best_before_round: Trial | None = None
        self._recent_seconds: deque[float] = deque(maxlen=64)
        self.fold_seconds: float | None = None
        self._alone = bool(self.search.trial_timeout) or self.search.one_by_one
        self._stopped = False
        self.outputs = OutputCollector(self.coordinator, self.search.keep_outputs)
        self._collecting = False
        self._advance()

    @property
    def done(self) -> bool:
        return self._at_rest and not self.outputs.holders

    @property
    def _at_rest(self) -> bool:
        coordinator = self.coordinator
        return self._stopped or coordinator.finished or coordinator.n_scored >= self._allowance

    @property
    def seconds_left(self) -> float:
        trials = 0 if self._at_rest else self._allowance - self.coordinator.n_scored
        return trials * self.search.objective.n_folds * (self.fold_seconds or 0.0)

    def allow(self, trials: int) -> None:
        """Begins a round."""
        self.outputs.begin_round(self._allowance)
        self._allowance, self._best_before_round = trials, self.coordinator.best
        self._collecting = False
        self._advance()

    def stop(self) -> None:
        self._stopped = True
        self._unfinished.clear()
        self._advance()

    def score_task(self, worker: int, task: Score) -> Score:
        return self.outputs.with_contenders(worker, task, self._unfinished)

    def forget(self, worker: int) -> None:
        self.outputs.holders.discard(worker)
        self.queue[:] = [work for work in self.queue if work.worker != worker]

    def moved(self, turn: Turn, moves: IslandMoves) -> None:
        self._receive(turn, moves)
        self._advance()

    def scored(self, results: Iterable[FoldResult]) -> None:
        touched = {}
        for number, fold, scores, seconds, steps in results:
            self._recent_seconds.append(seconds)
            if unfinished := self._unfinished.get(number):
                unfinished.folds[fold], unfinished.steps = scores, steps
                unfinished.seconds += seconds
                touched[number] = unfinished
        # The slowest fold is left out: it is usually the one that filled a cache.
        usual = sorted(self._recent_seconds)[:-1] or self._recent_seconds
        self.fold_seconds = sum(usual) / len(usual) if usual else None
        for unfinished in touched.values():
            if outcome := self._outcome(unfinished):
                self._finish(unfinished, outcome)
            elif unfinished.withheld and len(unfinished.folds) == unfinished.withheld[0]:
                later, unfinished.withheld = unfinished.withheld, ()
                self.queue += self._works([[unfinished]], [[fold] for fold in later])
        self._advance()

    def lost(self, task: Score, loss: Lost, alone: bool) -> None:
        """Runs each candidate again by itself, so that only the one at fault takes the blame."""
        for unfinished in self._waiting(task):
            unfinished.crashes += alone and len(task.candidates) == 1
            if loss.timed_out and task.timeout:
                self._finish(unfinished, Outcome.timeout(task.timeout))
            elif unfinished.crashes >= CRASHES_ALLOWED:
                cause = f"it killed its worker {CRASHES_ALLOWED} times: {loss.cause}"
                self._finish(unfinished, Outcome.failure(cause, traceback=loss.traceback))
            else:
                again = replace(task, candidates=_codes_of([unfinished]))
                self.queue.insert(0, Work(again, self._index))
        self._advance()

    def _waiting(self, task: Score) -> list[_Unfinished]:
        return [
            self._unfinished[number] for number in task.candidates if number in self._unfinished
        ]

    def _advance(self) -> None:
        """Begins what is allowed, and queues the islands that may move for more.

        Whatever the journal holds is replayed instead.
        """
        while not self._stopped:
            self._begin_allowed()
            wanted = self.coordinator.n_proposed < self._allowance
            if not (due := self.coordinator.take_due() if wanted else []):
                break
            for generation, island in due:
                turn = Turn(self._index, generation, island)
                if moves := self._request.journal.moves(self._name, generation, island):
                    self._receive(turn, moves)
                elif self.coordinator.quota(generation, island):
                    self.queue.insert(0, Work(turn))
                else:
                    self._receive(turn, IslandMoves.none(self.search.plan))
        if self._at_rest and not self._collecting:
            self._collecting = True
            over = self._stopped or self.coordinator.finished
            turns = [work for work in self.queue if isinstance(work.task, Turn) and not over]
            self.queue[:] = turns + self.outputs.collections(self._index)
        self._request.watch(self.coordinator)

    def _receive(self, turn: Turn, moves: IslandMoves) -> None:
        if not self._stopped:
            for proposal in self.coordinator.receive(turn.generation, turn.island, moves):
                self._request.journal.add_proposal(self._name, proposal)
                own = zip(proposal.candidates, proposal.codes, proposal.scored.points, strict=True)
                self._proposed += (_Unfinished(*each, proposal) for each in own)

    def _begin_allowed(self) -> None:
        fresh = []
        while self._proposed and self._proposed[0].candidate.number < self._allowance:
            each = self._proposed.popleft()
            outcome = self._request.journal.outcome(self._name, each.candidate.number, each.point)
            if outcome and outcome.stands_under(self.search.trial_timeout):
                self.coordinator.record(each.candidate, outcome)
            else:
                each.thresholds = self._thresholds(each)
                self._unfinished[each.candidate.number] = each
                fresh.append(each)
        for _, alike in itertools.groupby(fresh, lambda each: (id(each.proposal), each.thresholds)):
            self.queue += self._cut(list(alike))

    def _thresholds(self, unfinished: _Unfinished) -> Thresholds:
        """A starting point has none: it was asked for."""
        if not self.search.drop_early or unfinished.candidate.origin == "start":
            return NO_THRESHOLDS
        own, best = unfinished.proposal.thresholds, self._best_before_round
        if best and (not own.folds or best.loss < sum(own.folds) / len(own.folds)):
            return Thresholds([fold["loss"] for fold in best.outcome.folds])
        return own

    def _cut(self, alike: list[_Unfinished]) -> list[Work]:
        """Cuts along folds first, because each fold has its own cached work."""
        folds = range(self.search.objective.n_folds)
        timeout, racing = self.search.trial_timeout, len(alike[0].thresholds.folds) > 1
        seconds = None if self._alone else self.fold_seconds

        def small(count: int) -> bool:
            return seconds is not None and seconds * count <= SPLIT_SECONDS

        fold_groups: list[Sequence[int]] = [[fold] for fold in folds]
        # A timeout concerns all of a candidate's folds.
        if timeout or small(len(folds) * (1 if racing else len(alike))):
            fold_groups = [folds]
        elif racing:
            del fold_groups[pruning.FEWEST_FOLDS :]
            for each in alike:
                each.withheld = folds[pruning.FEWEST_FOLDS :]
        together = small(len(alike) * len(fold_groups[0]))
        return self._works([alike] if together else [[each] for each in alike], fold_groups)

    def _works(self, groups: list[list[_Unfinished]], folds: list[Sequence[int]]) -> list[Work]:
        timeout, limits = self.search.trial_timeout, groups[0][0].thresholds
        return [
            Work(
                Score(
                    self._index, _codes_of(group), some, limits, (), timeout, self.search.compiles
                ),
                self._index
                if len(some) == self.search.objective.n_folds
                else (self._index, some[0]),
                None if self._alone else lambda: self.fold_seconds,
            )
            for some in folds
            for group in groups
        ]

    def _outcome(self, unfinished: _Unfinished) -> Outcome | None:
        """Reads the folds in order, so that it does not matter in which order they arrived."""
        folds: list[Scores] = []
        seconds, steps = unfinished.seconds, unfinished.steps
        n_folds = self.search.objective.n_folds
        while (scores := unfinished.folds.get(len(folds))) is not None:
            if isinstance(scores, Outcome):
                return replace(scores, seconds=seconds)
            folds.append(scores)
            if (projected := unfinished.thresholds.projected_loss(folds)) is not None:
                cause = f"clearly losing after {len(folds)} folds"
                if step := scores.get(pruning.STOPPED_AT):
                    where = f" of fold {len(folds)}" if n_folds > 1 else ""
                    cause = f"clearly losing after {step} steps{where}"
                return Outcome("dropped", projected, folds, cause, seconds, steps=steps)
        return Outcome.of(folds, seconds, steps) if len(folds) == n_folds else None

    def _finish(self, unfinished: _Unfinished, outcome: Outcome) -> None:
        number = unfinished.candidate.number
        if self._unfinished.pop(number, None) is None:
            return
        self._request.journal.add_outcome(self._name, number, unfinished.point, outcome)
        trial = self.coordinator.record(unfinished.candidate, outcome)
        if outcome.status != "ok":
            self.queue[:] = [
                work
                for work in self.queue
                if not isinstance(work.task, Score) or self._waiting(work.task)
            ]
        for callback in self._request.callbacks:
            # Not any true value: a logging call may return a count or a handle.
            answer = callback(replace(trial, params=own_copy(trial.params)))
            if answer is True or answer is np.True_:
                self.stop()


def _codes_of(group: list[_Unfinished]) -> dict[int, Sequence[float]]:
    return {each.candidate.number: each.codes for each in group}
