"""One search in progress: turns its coordinator's needs into work, and results into trials.

Folds may be scored before they are needed: those of candidates past the round's allowance, and the
later ones of a candidate that may yet be dropped. They are read only when their turn comes.
"""

import itertools
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from distopt.arrays import Floats
from distopt.engine.pools.pool import Lost
from distopt.engine.schedule.job import Searches
from distopt.engine.schedule.scoring import FoldResult, Score
from distopt.engine.schedule.work import CRASHES_ALLOWED, Need, Pace, ScoringQueue, Turn, Work
from distopt.engine.search import pruning
from distopt.engine.search.coordinator import Coordinator, Proposal
from distopt.engine.search.island import IslandMoves
from distopt.engine.search.pruning import NO_THRESHOLDS, Thresholds
from distopt.engine.search.trial import Candidate, Outcome, Trial
from distopt.fold_output import FoldOutput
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
    """The folds that are not needed until the others have shown the candidate to have a chance."""
    folds: dict[int, FoldOutput | Outcome] = field(default_factory=dict)
    steps: Sequence[float] = ()
    seconds: float = 0.0
    crashes: int = 0


class SearchRun:
    def __init__(self, request: Searches, index: int) -> None:
        self.search = request.searches[index]
        self._name = self.search.plan.name
        self._recorded = request.journal.reach(self._name)
        self.coordinator = Coordinator(self.search.plan, self._recorded)
        self.turns: list[Work] = []
        self.scoring = ScoringQueue()
        self._request, self._index = request, index
        self._unfinished: dict[int, _Unfinished] = {}
        self._proposed: deque[_Unfinished] = deque()
        """Those that the allowance has yet to reach."""
        self._allowance = 0 if request.in_rounds else self.search.plan.n_trials
        self._first_of_round = self._expected = 0
        self._best_before_round: Trial | None = None
        self._pace = Pace()
        self._alone = bool(self.search.trial_timeout) or self.search.one_by_one
        self._stopped = False
        self._advance()

    @property
    def done(self) -> bool:
        coordinator = self.coordinator
        return self._stopped or coordinator.finished or coordinator.n_scored >= self._allowance

    @property
    def needs_moves(self) -> bool:
        return self.coordinator.n_proposed < self._allowance

    @property
    def expects_moves(self) -> bool:
        return self.coordinator.n_proposed < self._expected

    @property
    def seconds_left(self) -> float:
        trials = 0 if self.done else self._allowance - self.coordinator.n_scored
        return trials * self.search.objective.n_folds * (self._pace.seconds or 0.0)

    def allow(self, trials: int) -> None:
        """Begins a round."""
        self._first_of_round, self._allowance, self._expected = self._allowance, trials, 0
        self._best_before_round, self.coordinator.outputs = self.coordinator.best, {}
        self._advance()
        self.scoring.review(self._need)

    def expect(self, trials: int) -> None:
        """Later rounds will probably bring the search to so many."""
        if not self._alone and trials > self._allowance:
            self._expected = trials
            self.scoring.review(self._need)
            self._advance()

    def stop(self) -> None:
        self._stopped = True
        self._unfinished.clear()
        self.turns.clear()
        self.scoring.review(self._need)
        self._advance()

    def moved(self, turn: Turn, moves: IslandMoves) -> None:
        self._receive(turn, moves)
        self._advance()

    def scored(self, task: Score, results: Sequence[FoldResult]) -> None:
        waiting = {each.candidate.number: each for each in self._waiting(task)}
        for number, fold, output, seconds, steps in results:
            if unfinished := waiting.get(number):
                unfinished.folds[fold], unfinished.steps = output, steps
                unfinished.seconds += seconds
        self._pace.note(result.seconds for result in results)
        for number, unfinished in waiting.items():
            if number < self._allowance:
                self._read_folds(unfinished)
        self._advance()

    def lost(self, task: Score, loss: Lost, alone: bool) -> None:
        """Runs each candidate again by itself, so that only the one at fault takes the blame."""
        for unfinished in self._waiting(task):
            again = replace(task, candidates=_codes_of([unfinished]))
            if self._need(again) is not Need.NOW:
                # On fewer workers it might never have run, so it must not fail the trial.
                self.scoring.add([Work(again, self._index, crashes=1)], self._need)
                continue
            unfinished.crashes += alone and len(task.candidates) == 1
            if loss.timed_out and task.timeout:
                self._finish(unfinished, Outcome.timeout(task.timeout))
            elif unfinished.crashes >= CRASHES_ALLOWED:
                cause = f"it killed its worker {CRASHES_ALLOWED} times: {loss.cause}"
                self._finish(unfinished, Outcome.failure(cause, traceback=loss.traceback))
            else:
                self.scoring.needed.insert(0, Work(again, self._index))
        self._advance()

    def _waiting(self, task: Score) -> list[_Unfinished]:
        """A task that was sent ahead is void if the thresholds have turned out otherwise."""
        own = filter(None, map(self._unfinished.get, task.candidates))
        return [each for each in own if each.thresholds == task.thresholds]

    def _need(self, task: Score) -> Need:
        if not (waiting := self._waiting(task)):
            return Need.NEVER
        if (number := waiting[0].candidate.number) >= self._allowance:
            return Need.PROBABLY if number < self._expected else Need.PERHAPS
        if task.folds[0] in waiting[0].withheld:
            # An error there must not end a job that would never have come to it.
            return Need.PERHAPS if self.search.raises else Need.PROBABLY
        return Need.NOW

    def _advance(self) -> None:
        """Begins what is allowed or expected, and queues the islands that may move for more.

        Whatever the journal holds is replayed instead.
        """
        while not self._stopped:
            self._begin_allowed()
            self._begin_expected()
            wanted = (self.needs_moves or self.expects_moves) and not self._stopped
            if not (due := self.coordinator.take_due() if wanted else []):
                break
            for generation, island in due:
                turn = Turn(self._index, generation, island)
                if moves := self._request.journal.moves(self._name, generation, island):
                    self._receive(turn, moves)
                elif self.coordinator.quota(generation, island):
                    self.turns.insert(0, Work(turn))
                else:
                    self._receive(turn, IslandMoves.none(self.search.plan))
        self._request.watch(self.coordinator)

    def _receive(self, turn: Turn, moves: IslandMoves) -> None:
        if not self._stopped:
            for proposal in self.coordinator.receive(turn.generation, turn.island, moves):
                self._request.journal.add_proposal(self._name, proposal)
                own = zip(proposal.candidates, proposal.codes, proposal.scored.points, strict=True)
                self._proposed += (_Unfinished(*each, proposal) for each in own)

    def _begin_allowed(self) -> None:
        fresh, ahead = [], []
        while self._proposed and self._proposed[0].candidate.number < self._allowance:
            each = self._proposed.popleft()
            number, thresholds = each.candidate.number, self._thresholds(each)
            outcome = self._request.journal.outcome(self._name, number, each.point)
            if outcome and outcome.stands_under(self.search.trial_timeout):
                self.coordinator.record(each.candidate, outcome)
            elif number in self._unfinished and self._unfinished[number].thresholds == thresholds:
                ahead.append(self._unfinished[number])
            else:
                fresh.append(self._begun(each, thresholds))
        for _, alike in itertools.groupby(fresh, lambda each: (id(each.proposal), each.thresholds)):
            self.scoring.add(self._cut(list(alike)), self._need)
        for each in ahead:
            self._read_folds(each)

    def _begin_expected(self) -> None:
        """One by one, since a round may end between any two."""
        for each in self._proposed:
            if (number := each.candidate.number) >= self._expected or self._stopped:
                break
            if number >= self._recorded and number not in self._unfinished:
                self.scoring.add(self._cut([self._begun(each, self._thresholds(each))]), self._need)

    def _begun(self, proposed: _Unfinished, thresholds: Thresholds) -> _Unfinished:
        begun = replace(proposed, thresholds=thresholds, folds={})
        self._unfinished[begun.candidate.number] = begun
        return begun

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
        seconds = None if self._alone else self._pace.seconds

        def small(count: int) -> bool:
            return seconds is not None and seconds * count <= SPLIT_SECONDS

        first: list[Sequence[int]] = [[fold] for fold in folds]
        later: list[Sequence[int]] = []
        # A timeout concerns all of a candidate's folds.
        if timeout or small(len(folds) * (1 if racing else len(alike))):
            first = [folds]
        elif racing:
            first, later = first[: pruning.FEWEST_FOLDS], first[pruning.FEWEST_FOLDS :]
            for each in alike:
                each.withheld = folds[pruning.FEWEST_FOLDS :]
        apart = [[each] for each in alike]
        groups = [alike] if small(len(alike) * len(first[0])) else apart
        return self._works(groups, first) + self._works(apart, later)

    def _works(self, groups: list[list[_Unfinished]], folds: list[Sequence[int]]) -> list[Work]:
        timeout, limits = self.search.trial_timeout, groups[0][0].thresholds
        return [
            Work(
                Score(self._index, _codes_of(group), some, limits, timeout, self.search.compiles),
                self._index
                if len(some) == self.search.objective.n_folds
                else (self._index, some[0]),
                None if self._alone else self._pace,
            )
            for some in folds
            for group in groups
        ]

    def _read_folds(self, unfinished: _Unfinished) -> None:
        if outcome := self._outcome(unfinished):
            self._finish(unfinished, outcome)
        elif unfinished.withheld and unfinished.folds.keys() >= {*range(unfinished.withheld[0])}:
            unfinished.withheld = ()
            self.scoring.review(self._need)

    def _outcome(self, unfinished: _Unfinished) -> Outcome | None:
        """Reads the folds in order, so that it does not matter in which order they arrived."""
        folds = []
        seconds, steps = unfinished.seconds, unfinished.steps
        n_folds = self.search.objective.n_folds
        for fold in range(n_folds):
            if (output := unfinished.folds.get(fold)) is None:
                return None
            if isinstance(output, Outcome):
                return replace(output, seconds=seconds)
            folds.append(output.scores)
            if (projected := unfinished.thresholds.projected_loss(folds)) is not None:
                cause = f"clearly losing after {len(folds)} folds"
                if step := output.scores.get(pruning.STOPPED_AT):
                    where = f" of fold {len(folds)}" if n_folds > 1 else ""
                    cause = f"clearly losing after {step} steps{where}"
                return Outcome("dropped", projected, folds, cause, seconds, steps=steps)
        return Outcome.of(folds, seconds, steps)

    def _finish(self, unfinished: _Unfinished, outcome: Outcome) -> None:
        number = unfinished.candidate.number
        if self._unfinished.pop(number, None) is None:
            return
        self._request.journal.add_outcome(self._name, number, unfinished.point, outcome)
        trial = self.coordinator.record(unfinished.candidate, outcome)
        if outcome.status != "ok":
            self.scoring.review(self._need)
        elif self.search.keep_outputs:
            self._keep_outputs(unfinished)
        for callback in self._request.callbacks:
            # Not any true value: a logging call may return a count or a handle.
            answer = callback(replace(trial, params=own_copy(trial.params)))
            if answer is True or answer is np.True_:
                self.stop()

    def _keep_outputs(self, scored: _Unfinished) -> None:
        """If it is among the round's best, in place of the one that no longer is."""
        trials = self.coordinator.best_trials(self.search.keep_outputs, self._first_of_round)
        best, number = {trial.number for trial in trials}, scored.candidate.number
        if number in best:
            kept = {key: each for key, each in self.coordinator.outputs.items() if key[0] in best}
            own = {(number, f): o for f, o in scored.folds.items() if isinstance(o, FoldOutput)}
            self.coordinator.outputs = kept | own


def _codes_of(group: list[_Unfinished]) -> dict[int, Sequence[float]]:
    return {each.candidate.number: each.codes for each in group}
