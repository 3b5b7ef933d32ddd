"""One search in progress: turns its coordinator's needs into work, and results into trials."""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from distopt.arrays import Floats
from distopt.engine.pools.pool import Lost
from distopt.engine.pools.worker import FoldResult, Score
from distopt.engine.schedule.job import Searches
from distopt.engine.schedule.outputs import OutputCollector
from distopt.engine.schedule.work import CRASHES_ALLOWED, Turn, Work
from distopt.engine.search import pruning
from distopt.engine.search.coordinator import Coordinator, Proposal
from distopt.engine.search.island import IslandMoves
from distopt.engine.search.trial import Candidate, Outcome
from distopt.fold_output import Scores
from distopt.values import own_copy

SPLIT_SECONDS = 0.05
"""Work that takes longer than this is cut up, so that other workers can share it."""


@dataclass
class _Unfinished:
    candidate: Candidate
    codes: Sequence[float]
    point: Floats
    rival: Sequence[float]
    folds: dict[int, Scores | str] = field(default_factory=dict)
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
        self._recent_seconds: deque[float] = deque(maxlen=64)
        self.fold_seconds: float | None = None
        self._stopped = False
        self.outputs = OutputCollector(
            self.coordinator, self.search.keep_outputs, len(request.searches)
        )
        self._collecting = False
        self._advance()

    @property
    def done(self) -> bool:
        return self._ended and not self.outputs.holders

    @property
    def _ended(self) -> bool:
        return self._stopped or self.coordinator.finished

    @property
    def seconds_left(self) -> float:
        trials = 0 if self._ended else self.search.plan.n_trials - self.coordinator.n_scored
        return trials * self.search.objective.n_folds * (self.fold_seconds or 0.0)

    def stop(self) -> None:
        if not self._ended:
            self._stopped = True
            self._unfinished.clear()
            self._queue_collections()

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
        for number, fold, scores, seconds, output_bytes in results:
            self.outputs.measure(output_bytes * self.search.objective.n_folds)
            self._recent_seconds.append(seconds)
            if unfinished := self._unfinished.get(number):
                unfinished.folds[fold] = scores
                unfinished.seconds += seconds
                touched[number] = unfinished
        # The slowest fold is left out: it is usually the one that filled a cache.
        usual = sorted(self._recent_seconds)[:-1] or self._recent_seconds
        self.fold_seconds = sum(usual) / len(usual)
        for unfinished in touched.values():
            if outcome := self._outcome(unfinished):
                self._finish(unfinished, outcome)
        self._advance()

    def lost(self, task: Score, loss: Lost, alone: bool) -> None:
        """Runs each candidate again by itself, so that only the one at fault takes the blame."""
        for unfinished in self._waiting(task):
            unfinished.crashes += alone and len(task.candidates) == 1
            if loss.timed_out and task.timeout:
                self._finish(unfinished, Outcome.timeout(task.timeout))
            elif unfinished.crashes >= CRASHES_ALLOWED:
                cause = f"it killed its worker {CRASHES_ALLOWED} times: {loss.cause}"
                self._finish(unfinished, Outcome.failure(cause))
            else:
                again = replace(task, candidates={unfinished.candidate.number: unfinished.codes})
                self.queue.insert(0, Work(again, self._index))
        self._advance()

    def _waiting(self, task: Score) -> list[_Unfinished]:
        return [
            self._unfinished[number] for number in task.candidates if number in self._unfinished
        ]

    def _queue_collections(self) -> None:
        """Replaces whatever is left to do."""
        self._collecting = True
        self.queue[:] = self.outputs.collections(self._index)

    def _advance(self) -> None:
        """Queues the islands that may move, replaying instead whatever the journal holds."""
        while not self._stopped and (due := self.coordinator.take_due()):
            for generation, island in due:
                turn = Turn(self._index, generation, island)
                if moves := self._request.journal.moves(self._name, generation, island):
                    self._receive(turn, moves)
                else:
                    self.queue.insert(0, Work(turn))
        if self.coordinator.finished and not self._collecting:
            self._queue_collections()
        self._request.watch(self.coordinator)

    def _receive(self, turn: Turn, moves: IslandMoves) -> None:
        if not self._stopped:
            for proposal in self.coordinator.receive(turn.generation, turn.island, moves):
                self._request.journal.add_proposal(self._name, proposal)
                self._begin(proposal)

    def _begin(self, proposal: Proposal) -> None:
        rival = []
        if self.search.drop_early and proposal.rival:
            rival = [fold["loss"] for fold in proposal.rival.outcome.folds]
        fresh = {}
        points = proposal.scored.points
        for candidate, codes, point in zip(
            proposal.candidates, proposal.codes, points, strict=True
        ):
            outcome = self._request.journal.outcome(self._name, candidate.number, point)
            if outcome and outcome.stands_under(self.search.trial_timeout):
                self.coordinator.record(candidate, outcome)
            else:
                self._unfinished[candidate.number] = _Unfinished(candidate, codes, point, rival)
                fresh[candidate.number] = codes
        if fresh:
            self.queue += self._cut(fresh, rival)

    def _cut(self, candidates: dict[int, Sequence[float]], rival: Sequence[float]) -> list[Work]:
        """Cuts along folds first, because each fold has its own cached work."""
        folds = range(self.search.objective.n_folds)
        timeout = self.search.trial_timeout
        seconds = None if timeout else self.fold_seconds

        def small(count: int) -> bool:
            return seconds is not None and seconds * count <= SPLIT_SECONDS

        # A race or a timeout concerns all of a candidate's folds, in order.
        keep_folds = bool(rival or timeout) or small(len(candidates) * len(folds))
        fold_groups: list[Sequence[int]] = [folds] if keep_folds else [[fold] for fold in folds]
        together = small(len(candidates) * len(fold_groups[0]))
        groups = [candidates] if together else [{n: codes} for n, codes in candidates.items()]
        return [
            Work(
                Score(self._index, group, some_folds, rival, (), timeout, self.search.compiles),
                self._index if len(fold_groups) == 1 else (self._index, some_folds[0]),
                None if timeout else lambda: self.fold_seconds,
            )
            for some_folds in fold_groups
            for group in groups
        ]

    def _outcome(self, unfinished: _Unfinished) -> Outcome | None:
        """Reads the folds in order, so that it does not matter in which order they arrived."""
        folds: list[Scores] = []
        while (scores := unfinished.folds.get(len(folds))) is not None:
            if isinstance(scores, str):
                return Outcome.failure(scores, unfinished.seconds)
            folds.append(scores)
        if len(folds) == self.search.objective.n_folds:
            return Outcome.of(folds, unfinished.seconds)
        projected = pruning.projected_loss([fold["loss"] for fold in folds], unfinished.rival)
        if projected is None:
            return None
        cause = f"clearly losing after {len(folds)} folds"
        return Outcome("dropped", projected, folds, cause, unfinished.seconds)

    def _finish(self, unfinished: _Unfinished, outcome: Outcome) -> None:
        number = unfinished.candidate.number
        if self._unfinished.pop(number, None) is None:
            return
        self._request.journal.add_outcome(self._name, number, unfinished.point, outcome)
        trial = self.coordinator.record(unfinished.candidate, outcome)
        if outcome.status == "failed":
            self.queue[:] = [
                work
                for work in self.queue
                if not isinstance(work.task, Score) or self._waiting(work.task)
            ]
        for callback in self._request.callbacks:
            if callback(replace(trial, params=own_copy(trial.params))):
                self.stop()
