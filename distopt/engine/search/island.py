"""A sub-population. It lives on a worker, hears news from the coordinator and proposes moves."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from distopt.arrays import Floats, Ints
from distopt.cache import Cache, CacheScope
from distopt.engine.search.plan import Plan, Purpose
from distopt.engine.search.trial import Origin
from distopt.optimizers.base import Population, Scored, View

CACHE_LIMIT = 16 * 2**20


class Briefing(NamedTuple):
    """What the coordinator tells an island before it moves."""

    generation: int
    news: list[Scored]
    """The scored moves that this copy of the island has yet to hear of, oldest first."""
    best: Floats | None
    donors: Ints
    progress: float
    quota: int


class IslandMoves(NamedTuple):
    """An optimizer's `Moves`, with where each came from."""

    individuals: Ints
    options: Floats
    origins: Sequence[Origin]

    @classmethod
    def none(cls, plan: Plan) -> "IslandMoves":
        return cls(np.empty(0, int), np.empty((0, 1, len(plan.space))), ())


class Island:
    """A function of the news it has heard, so a fresh one can catch up and take over."""

    def __init__(self, plan: Plan, index: int) -> None:
        self._plan, self._index = plan, index
        self._members = plan.members[index]
        self._population = first_generation(plan)
        """Every island's individuals, as far as this one has heard."""
        self._history = _History(len(plan.space), plan.n_objectives)
        self._cache = CacheScope(Cache(CACHE_LIMIT))

    def propose(self, briefing: Briefing) -> IslandMoves:
        for scored in briefing.news:
            self._hear(scored)
        if not briefing.quota:
            return IslandMoves.none(self._plan)
        if briefing.generation == 0:
            members = self._members[: briefing.quota]
            options = self._population.points[members, None]
            return IslandMoves(members, options, ["sampled"] * len(options))
        optimizer, view = self._plan.optimizer, self._view(briefing)
        moves = optimizer.move(view, self._plan.rng(Purpose.MOVE, briefing.generation, self._index))
        origin: Origin = "sampled" if moves.at_random else "move"
        return IslandMoves(moves.individuals, moves.options, [origin] * len(moves.individuals))

    def _hear(self, scored: Scored) -> None:
        optimizer = self._plan.optimizer
        self._population = self._population.after(scored, optimizer.greedy)
        own = self._members[0] <= scored.individuals[0] <= self._members[-1]
        if own or optimizer.reads_history:
            self._history.extend(scored)

    def _view(self, briefing: Briefing) -> View:
        return View(
            space=self._plan.space,
            members=self._members,
            population=self._population.ranked(),
            best=self._population.points[self._members[0]]
            if briefing.best is None
            else briefing.best,
            donors=briefing.donors.astype(int),
            progress=briefing.progress,
            history=self._history.scored(),
            cache=self._cache,
            quota=briefing.quota,
        )


def first_generation(plan: Plan) -> Population:
    points = plan.optimizer.start(len(plan.space), plan.rng(Purpose.START))
    return Population(points, np.full((len(points), plan.n_objectives + 1), np.inf))


class _History:
    """Grows by doubling, which keeps the cost per trial flat."""

    def __init__(self, coordinates: int, objectives: int) -> None:
        self._columns = [
            np.empty(0, int),
            np.empty((0, coordinates)),
            np.empty((0, objectives + 1)),
        ]
        self._length = 0

    def extend(self, scored: Scored) -> None:
        start, self._length = self._length, self._length + len(scored.losses)
        if self._length > len(self._columns[0]):
            self._columns = [np.resize(c, (2 * self._length, *c.shape[1:])) for c in self._columns]
        for column, added in zip(self._columns, scored, strict=True):
            column[start : self._length] = added

    def scored(self) -> Scored:
        return Scored(*(column[: self._length] for column in self._columns))
