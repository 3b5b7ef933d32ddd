"""Runs a table's searches in rounds, and between them decides which get more trials."""

import math
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

import numpy as np

from distopt.engine.journal.journal import Journal
from distopt.engine.journal.records import RoundRecord
from distopt.engine.schedule.job import Call, Job, Round, Searches
from distopt.engine.search.coordinator import Coordinator
from distopt.evaluation.selection.blend import current_shares
from distopt.evaluation.study import Study
from distopt.models.catalogue import is_usual
from distopt.progress import Progress
from distopt.tuning.budget.allocation import (
    FEW_ROWS,
    USUAL_BY,
    SearchState,
    allocate,
    rounds_wanted,
    work_after,
)
from distopt.tuning.budget.bars import family_bars
from distopt.tuning.budget.clock import Clock
from distopt.tuning.budget.final_bags import affordable, final_bags, refit_work
from distopt.tuning.budget.library import KeptTrial, Library, work_of
from distopt.tuning.searches import SearchSet

T = TypeVar("T")


class Rounds:
    """Each round's decisions are in the journal, so a resumed run needs no earlier predictions."""

    def __init__(self, study: Study, search_set: SearchSet, journal: Journal, clock: Clock) -> None:
        self._study, self._search_set, self._journal = study, search_set, journal
        self._clock, self._settings, self._entries = clock, search_set.settings, search_set.entries
        self._names = [entry.search.plan.name for entry in self._entries]
        self.library = Library(study, search_set)
        self.coordinators: list[Coordinator] = []
        self.allowances = [0] * len(self._entries)
        self.completed = 0
        self.out_of_time = False
        self._before = self.allowances.copy()
        """The allowances before the last round."""
        self._kept: list[list[int]] = [[] for _ in self._entries]
        self._shares: dict[KeptTrial, float] = {}
        self._deadline = math.inf

    @property
    def work(self) -> float:
        """That of the first outer split's trials."""
        own = zip(self._entries, self.coordinators, strict=True)
        return sum(work_of(t) for entry, each in own if not entry.outer for t in each.trials)

    @property
    def cut_short(self) -> bool:
        """Whether a callback or the clock ended a search."""
        searches = enumerate(self.coordinators)
        return any(self._is_short(at) and not each.finished for at, each in searches)

    def run(self, progress: Progress) -> Job[None]:
        self.coordinators = yield Searches(
            [entry.search for entry in self._entries],
            self._study,
            self._journal,
            callbacks=self._settings.callbacks,
            watch=family_bars(self._study, self._search_set, self.allowances, progress),
            in_rounds=True,
        )
        if self._settings.allocates:
            yield from self._allocated_rounds()
        else:
            # One trial of each gives the rest a rival, and the clock a measure.
            yield from self._round([1] * len(self._entries))
            if self._clock.is_limited:
                yield from self._weigh()
            yield from self._round([entry.search.plan.n_trials for entry in self._entries])
        self._journal.compact()
        yield from self.library.hold(self._candidates(), self.coordinators)

    def _allocated_rounds(self) -> Job[None]:
        wanted = rounds_wanted(self._settings.effort, self._settings.time_budget)
        while not self.out_of_time:
            if record := self._journal.round(self.completed):
                self._kept = [record.kept.get(name, []) for name in self._names]
                allowances = [record.allowances.get(name, 0) for name in self._names]
                if self._clock.is_limited and not self._journal.round(self.completed + 1):
                    self._before = self.allowances.copy()
                    yield from self._weigh()
                yield from self._round(allowances, self._kept, replayed=True)
            elif self.completed < wanted and any(map(self._has_room, range(len(self._names)))):
                yield from self._weigh()
                if self.completed and time.monotonic() > self._deadline:
                    self.out_of_time = True
                    return
                allowances, kept = self._allocator(self.completed + 1)(), self._worth_keeping()
                record = RoundRecord(self._by_name(allowances), self._by_name(kept))
                self._journal.add_round(self.completed, record)
                # Work that is done ahead would not stop at a deadline that is yet to be set.
                looks_ahead = self.completed + 1 < wanted and not self._clock.is_limited
                expected = self._allocator(int(wanted)) if looks_ahead else tuple
                yield from self._round(allowances, kept, expected=expected)
            else:
                break
            self.completed += not self.out_of_time
        # The journal may hold more, from a run with a number of trials. None is given up.
        reach = list(map(max, self.allowances, map(self._journal.reach, self._names)))
        if reach != self.allowances and not self.out_of_time:
            yield from self._round(reach)

    def _round(
        self,
        allowances: list[int],
        kept: list[list[int]] | None = None,
        replayed: bool = False,
        expected: Callable[[], Sequence[int]] = tuple,
    ) -> Job[None]:
        """`kept` is the earlier trials that stay in the running; by default, all that are."""
        self._kept = self._candidates() if kept is None else kept
        if kept is None:
            yield from self.library.hold(self._kept, self.coordinators)
        self._before, self.allowances[:] = self.allowances.copy(), allowances
        started, worked = time.monotonic(), self._seconds()
        # Without its first round a run would have no model.
        deadline = self._deadline if any(self._before) else math.inf
        yield Round(allowances, deadline, self._longest_first(), expected)
        if not replayed:
            self._clock.note_round(time.monotonic() - started, self._seconds() - worked)
        self.out_of_time = self.cut_short and time.monotonic() > deadline

    def _by_name(self, values: list[T]) -> dict[str, T]:
        return dict(zip(self._names, values, strict=True))

    def _seconds(self) -> float:
        return sum(trial.outcome.seconds for each in self.coordinators for trial in each.trials)

    def _is_short(self, at: int) -> bool:
        return self.coordinators[at].n_scored < self.allowances[at]

    def _has_room(self, at: int) -> bool:
        return not self._is_short(at) and self.allowances[at] < self.coordinators[at].plan.n_trials

    def _candidates(self) -> list[list[int]]:
        """Of each search, its best trial, those that were kept and the last round's best."""
        found = []
        for at, each in enumerate(self.coordinators):
            latest = each.best_trials(self._entries[at].search.keep_outputs, self._before[at])
            numbers = {trial.number for trial in each.best_trials(1) + latest}
            found.append(sorted(numbers.union(self._kept[at])))
        return found

    def _worth_keeping(self) -> list[list[int]]:
        """Each search's best trial, and those in the blend."""
        kept = [{trial.number for trial in each.best_trials(1)} for each in self.coordinators]
        for candidate, share in self._shares.items():
            if share:
                kept[candidate.search].add(candidate.trial.number)
        return list(map(sorted, kept))

    def _weigh(self) -> Job[None]:
        """Blends what there is so far."""
        yield from self.library.hold(self._candidates(), self.coordinators)
        pools = map(self.library.of_outer, range(len(self._study.outer_splits)))
        filled = {outer: pool for outer, pool in enumerate(pools) if pool}
        found = yield [
            Call(current_shares, (outer, np.array([each.out_of_fold for each in pool])), outer)
            for outer, pool in filled.items()
        ]
        self._shares = {
            candidate: float(share)
            for pool, shares in zip(filled.values(), found, strict=True)
            for candidate, share in zip(pool, shares, strict=True)
        }
        if self._clock.is_limited:
            self._set_deadline()

    def _set_deadline(self) -> None:
        """Leaves time to fit the blend and each family's best, as they are now."""
        everything = sum(work_of(trial) for each in self.coordinators for trial in each.trials)
        shares = {
            each: self._shares[each]
            for each in self.library.of_outer(0)
            if self._shares[each] or each.trial is self.coordinators[each.search].best
        }
        bags = final_bags(self._study, affordable(self._study, shares, self.work), self.work)
        pace = self._seconds() / everything if everything else 0.0
        extra = self._clock.fits_within_groups
        fits = [
            (size + extra * bool(shares[each]), pace * refit_work(self._study, each))
            for each, size in bags.items()
        ]
        self._deadline = self._clock.deadline(self._study, fits)

    def _longest_first(self) -> list[int]:
        """Only for short rounds, each of which waits for its last fold."""
        searches = range(len(self._entries) * self._settings.allocates)
        return sorted(searches, key=lambda at: -self._search_set.estimates(at)[1])

    def _allocator(self, rounds: int) -> Callable[[], list[int]]:
        """Gives the allowances after so many rounds, by what is known now."""
        states = [self._state(at, rounds) for at in range(len(self._entries))]
        return partial(self._allocate, rounds, states, self.allowances.copy())

    def _allocate(self, rounds: int, states: list[SearchState], least: list[int]) -> list[int]:
        study, allowances = self._study, least.copy()
        rows, columns = study.searched_rows, study.data.X.shape[1]
        total = work_after(rounds, rows, columns, study.nested)
        for outer in range(len(study.outer_splits)):
            own = [at for at, entry in enumerate(self._entries) if entry.outer == outer]
            counts = allocate([states[at] for at in own], total)
            for at, count in zip(own, counts, strict=True):
                allowances[at] = max(allowances[at], count)
        return allowances

    def _state(self, at: int, rounds: int) -> SearchState:
        entry, coordinator = self._entries[at], self.coordinators[at]
        plan, shape = coordinator.plan, self._search_set.shapes[entry.outer]
        estimates, typical = self._search_set.estimates(at)
        # A failed trial counts no work, but must not make its family look cheap.
        spent = [work_of(trial) or typical for trial in coordinator.trials]
        shares = {c.trial.number: share for c, share in self._shares.items() if c.search == at}
        family = self._study.family(entry.family)
        # To be tested by outer folds, a family has to be in all of them.
        named = bool(self._settings.models)
        is_due = rounds >= USUAL_BY or len(self._study.data.y) < FEW_ROWS
        return SearchState(
            family.promise,
            family.tunability,
            estimates,
            typical,
            spent,
            plan.n_trials if self._has_room(at) else len(spent),
            named or self._study.nested or (is_usual(entry.family, shape) and is_due),
            sum(shares.values()),
            sum(share for number, share in shares.items() if number >= self._before[at]),
        )
