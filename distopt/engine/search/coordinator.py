"""The bookkeeping of one search: the budget, repeats, the best so far and the roulette wheel.

Moves are settled in the order (generation, island), whatever order they arrive in, and a
briefing uses only generations that are complete. That is why timing cannot change the trials.
"""

import bisect
import functools
import itertools
import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from distopt.arrays import Floats
from distopt.engine.search.island import Briefing, IslandMoves, first_generation
from distopt.engine.search.novelty import Codes, Novelty
from distopt.engine.search.plan import Plan, Purpose
from distopt.engine.search.pruning import NO_THRESHOLDS, Thresholds
from distopt.engine.search.trial import Candidate, Outcome, Trial
from distopt.fold_output import FoldOutput
from distopt.optimizers import ranking, roulette
from distopt.optimizers.base import Population, Scored


@dataclass
class Proposal:
    """One island's candidates in one generation."""

    candidates: list[Candidate]
    codes: Sequence[Sequence[float]]
    scored: Scored
    """Its losses are filled in as they arrive."""
    thresholds: Thresholds
    """From the trials that the island had been told of."""
    unscored: int


@dataclass(frozen=True)
class Snapshot:
    """The whole search at the end of a generation."""

    population: Population
    leaders: Scored
    """The best trial, or the Pareto front. Trial numbers stand in place of individuals."""
    thresholds: Thresholds = NO_THRESHOLDS
    n_trials: int = 0


class Coordinator:
    def __init__(self, plan: Plan, recorded: int = 0) -> None:
        """Patience cannot end the search within the first `recorded` trials, which are paid for."""
        self.plan, self._recorded = plan, recorded
        self.n_scored = 0
        self.outputs: dict[tuple[int, int], FoldOutput] = {}
        """By trial number and fold, for the last round's best. Some may be missing."""
        self._ranking: list[tuple[float, int, Trial]] = []
        self._trials: list[Trial | None] = []
        self._proposals: list[Proposal] = []
        first = first_generation(plan)
        nobody = Scored(np.empty(0, int), first.points[:0], first.losses[:0])
        self._snapshots = [Snapshot(first, nobody)]
        self._lengths: set[int] = set()
        """The numbers of steps of the trials that finished in complete generations."""
        self._members = plan.members
        self._early_moves: dict[int, IslandMoves] = {}
        self._due = [(0, island) for island in range(plan.optimizer.islands)]
        self._next_generation = [1] * plan.optimizer.islands
        self._novelty = Novelty(plan.space)
        self._starts = deque(plan.starts)
        self._closed = False

    @property
    def trials(self) -> list[Trial]:
        return [trial for trial in self._trials if trial is not None]

    @property
    def finished(self) -> bool:
        return self._closed and self.n_scored == len(self._trials)

    @property
    def best(self) -> Trial | None:
        return self._ranking[0][-1] if self._ranking else None

    @property
    def n_proposed(self) -> int:
        return len(self._trials)

    def best_trials(self, count: int, first: int = 0) -> list[Trial]:
        """Of those from number `first` on that were scored on every fold, the best first."""
        later = (trial for _, number, trial in self._ranking if number >= first)
        return list(itertools.islice(later, count))

    def take_due(self) -> list[tuple[int, int]]:
        """The (generation, island) pairs that have become free to move since the last call."""
        due, self._due = self._due, []
        return [] if self._closed else due

    def quota(self, generation: int, island: int) -> int:
        """How many of the island's members may move. It may be none."""
        return self.plan.quota(generation, island, self._trials_before(generation))

    def brief(self, generation: int, island: int, heard: int) -> Briefing:
        """The briefing for a copy of the island that was last briefed for generation `heard`."""
        optimizer, snapshot = self.plan.optimizer, self._snapshot_for(generation)
        news = [
            scored
            for step in range(heard + 1, generation + 1)
            for scored in self._news(step, island)
        ]
        shape = (len(self._members[island]), optimizer.donor_sets, len(self.plan.space))
        donors = np.empty(shape, np.min_scalar_type(optimizer.population))
        if donors.size:
            rng = self.plan.rng(Purpose.WHEEL, generation, island)
            donors[:] = roulette.spin(ranking.places(snapshot.population.losses), shape, rng)
        progress = self.plan.progress(self._trials_before(generation))
        quota = self.quota(generation, island)
        return Briefing(generation, news, self._leader(generation, island), donors, progress, quota)

    def receive(self, generation: int, island: int, moves: IslandMoves) -> list[Proposal]:
        """Takes an island's moves, and returns the proposals whose turn has now come."""
        self._early_moves[generation * len(self._members) + island] = moves
        settled = []
        while len(self._proposals) in self._early_moves and not self._closed:
            settled.append(self._settle(self._early_moves.pop(len(self._proposals))))
        if not all(proposal.candidates for proposal in settled):
            self._advance()
        return [proposal for proposal in settled if proposal.candidates]

    def record(self, candidate: Candidate, outcome: Outcome) -> Trial:
        number, generation, island = candidate.number, candidate.generation, candidate.island
        trial = self._trials[number] = Trial(
            number, candidate.params, generation, island, self.plan.name, candidate.origin, outcome
        )
        self.n_scored += 1
        losses = self._ranked_losses(outcome)
        if trial.status == "ok":
            bisect.insort(self._ranking, (losses[0], number, trial))
        proposal = self._proposal(generation, island)
        proposal.scored.losses[number - proposal.candidates[0].number] = losses
        proposal.unscored -= 1
        if not proposal.unscored:
            self._advance()
        return trial

    def _ranked_losses(self, outcome: Outcome) -> list[float]:
        if outcome.status == "failed":
            return [math.inf] * (self.plan.n_objectives + 1)
        unit = self.plan.resolution
        return [*(round(v / unit, 0) if unit else v for v in outcome.losses), outcome.excess]

    def _trials_before(self, generation: int) -> int:
        """Those of generations that may still be running count as whole populations."""
        unseen = min(generation, self.plan.optimizer.lag - 1) * self.plan.optimizer.population
        return self._snapshot_for(generation).n_trials + unseen

    def _leader(self, generation: int, island: int) -> Floats | None:
        """The best point that the island may know of. Of a front, the wheel favours the lonely."""
        leaders = self._snapshot_for(generation).leaders
        # It hears of its own moves sooner than of the others', if they lag.
        for recent in range(max(0, generation - self.plan.optimizer.lag + 1), generation):
            leaders = _with_leaders_of(leaders, self._proposal(recent, island).scored)
        if len(leaders.points) < 2:
            return next(iter(leaders.points), None)
        rng = self.plan.rng(Purpose.LEADER, generation, island)
        return leaders.points[roulette.spin(ranking.crowding(leaders.losses), (), rng)]

    def _proposal(self, generation: int, island: int) -> Proposal:
        return self._proposals[generation * len(self._members) + island]

    def _snapshot_for(self, generation: int) -> Snapshot:
        return self._snapshots[max(0, generation - self.plan.optimizer.lag + 1)]

    def _news(self, generation: int, island: int) -> list[Scored]:
        shared = generation - self.plan.optimizer.lag
        others = [other for other in range(len(self._members)) if shared >= 0 and other != island]
        proposals = [
            *(self._proposal(shared, other) for other in others),
            self._proposal(generation - 1, island),
        ]
        return [proposal.scored for proposal in proposals if proposal.candidates]

    def _settle(self, moves: IslandMoves) -> Proposal:
        generation, island = divmod(len(self._proposals), len(self._members))
        snapshot = self._snapshot_for(generation)
        room = 0 if self._out_of_patience(snapshot) else self.plan.n_trials - len(self._trials)
        options = moves.options[:room]
        rng = functools.cache(lambda: self.plan.rng(Purpose.REPLACE, generation, island))

        space, points = self.plan.space, options[:, 0].copy()
        candidates, all_codes = [], []
        for slot, first_choice in enumerate(space.codes(points).tolist()):
            origin = moves.origins[slot]
            if start := self._take_start(points[slot]):
                points[slot], codes, origin = space.point(start), start, "start"
            elif self._novelty.take(tuple(first_choice)):
                codes = first_choice
            elif instead := self._novelty.take_instead(options[slot], rng):
                points[slot], codes, near = instead
                origin = origin if near else "sampled"
            else:
                break
            number, params = len(self._trials), space.params(codes)
            candidates.append(Candidate(number, params, generation, island, self.plan.name, origin))
            all_codes.append(codes)
            self._trials.append(None)

        count = len(candidates)
        self._closed = count < len(moves.options) or len(self._trials) == self.plan.n_trials
        unknown = np.full((count, self.plan.n_objectives + 1), np.inf)
        scored = Scored(moves.individuals[:count], points[:count], unknown)
        self._proposals.append(Proposal(candidates, all_codes, scored, snapshot.thresholds, count))
        return self._proposals[-1]

    def _take_start(self, point: Floats) -> Codes | None:
        while self._starts:
            codes = self.plan.space.completed(self._starts.popleft(), point)
            if self._novelty.take(codes):
                return codes
        return None

    def _out_of_patience(self, snapshot: Snapshot) -> bool:
        patience, numbers = self.plan.patience, snapshot.leaders.individuals
        if patience is None or not len(numbers) or len(self._trials) < self._recorded:
            return False
        return snapshot.n_trials - 1 - numbers.max() >= patience

    def _advance(self) -> None:
        """Closes the generations that are complete, and frees the islands that waited for them."""
        if self._closed:
            return
        islands = len(self._members)
        while all(self._complete(len(self._snapshots) - 1, island) for island in range(islands)):
            self._snapshots.append(self._snapshot_after(len(self._snapshots) - 1))
        for island, generation in enumerate(self._next_generation):
            informed = generation - self.plan.optimizer.lag + 1 < len(self._snapshots)
            if informed and self._complete(generation - 1, island):
                self._due.append((generation, island))
                self._next_generation[island] += 1

    def _complete(self, generation: int, island: int) -> bool:
        settled = generation * len(self._members) + island < len(self._proposals)
        return settled and not self._proposal(generation, island).unscored

    def _snapshot_after(self, generation: int) -> Snapshot:
        before = self._snapshots[generation]
        proposals = [self._proposal(generation, island) for island in range(len(self._members))]
        moves = _joined(*(proposal.scored for proposal in proposals))
        n_trials = before.n_trials + len(moves.losses)
        numbers = np.arange(before.n_trials, n_trials)
        leaders = _with_leaders_of(before.leaders, moves._replace(individuals=numbers))
        new = filter(None, self._trials[before.n_trials : n_trials])
        self._lengths.update(len(trial.outcome.steps) for trial in new if trial.status == "ok")
        population = before.population.after(moves, self.plan.optimizer.greedy)
        return Snapshot(population, leaders, self._thresholds(leaders), n_trials)

    def _thresholds(self, leaders: Scored) -> Thresholds:
        """None with several objectives, where a trial that trails on one may lead on another."""
        best = self._trials[leaders.individuals[0]] if len(leaders.points) else None
        if best is None or best.status != "ok" or self.plan.n_objectives > 1:
            return NO_THRESHOLDS
        return Thresholds.of(best.outcome, self._lengths)


def _joined(*parts: Scored) -> Scored:
    return Scored(*map(np.concatenate, zip(*parts, strict=True)))


def _with_leaders_of(leaders: Scored, moves: Scored) -> Scored:
    both = _joined(leaders, moves)
    kept = ranking.leaders(both.losses, len(leaders.losses))
    return Scored(both.individuals[kept], both.points[kept], both.losses[kept])
