"""Makes a swarm frugal: it draws many moves, and a surrogate picks the few to score."""

import math
from dataclasses import dataclass

import numpy as np

from distopt.arrays import Bools, Floats, Ints
from distopt.optimizers.base import Moves, View
from distopt.optimizers.screening import surrogate
from distopt.optimizers.screening.acquisition import Acquisition
from distopt.optimizers.screening.restarts import since_restart
from distopt.optimizers.swarm import Movers, Swarm

DRAWS_PER_ISLAND, LEAST_DRAWS_PER_MEMBER = 384, 16
EARLY_SKEW, LATE_SKEW = 3.0, 0.25
"""A draw's t/T is a uniform number raised to a power, which goes from one of these to the other."""
HALFWAY = 20
"""Trials for each coordinate, after which that power is halfway."""
MUTATIONS = (0, 1, 2, 5)
"""How many of a draw's coordinates are drawn anew, on average. Each draw takes one of these."""
FIRST_SHARE, LEAST_SHARE = 0.5, 0.25
"""Of the population: how many move in the first generation, and in the next ones."""
RECALL = 200
"""Repeats of this many past trials are never picked. The coordinator catches the others."""
SPARES = 4
"""Second choices, for when another island has just picked the same candidate."""


@dataclass(frozen=True, kw_only=True)
class Screened(Swarm):
    """List it before a swarm among a class's bases, and that swarm's moves are screened."""

    population: int = 8
    ramp: int = 64

    greedy = True
    reads_history = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_within("ramp", 0, math.inf)

    def generation_size(self, trials: int) -> int:
        """Early on each result teaches much, so few candidates are picked before the next."""
        if trials >= self.ramp:
            return self.population
        share = max(trials / self.ramp, LEAST_SHARE) if trials else FIRST_SHARE
        return max(2, int(share * self.population))

    def start(self, coordinates: int, rng: np.random.Generator) -> Floats:
        """A Latin hypercube."""
        order, offsets = rng.random((2, self.population, coordinates))
        return (order.argsort(axis=0) + offsets) / self.population

    def move(self, view: View, rng: np.random.Generator) -> Moves:
        # The worst members take the new points, whichever member's move led there.
        movers = view.members[(-view.population.losses[view.members]).argsort(kind="stable")]
        movers = np.sort(movers[: view.quota])
        recent = since_restart(view, in_flight=self.population * self.lag)
        losses = recent.history.losses[surrogate.remembered(recent, len(recent.history.losses))]
        if len(losses) < surrogate.WARM_UP or np.isinf(losses[:, 0]).all():
            return Moves(movers, rng.random((len(movers), 1, len(view.space))), at_random=True)
        drawn = self.draw(recent, rng)
        return Moves(movers, drawn[_most_promising(recent, drawn, len(movers), rng)])

    def draw(self, view: View, rng: np.random.Generator) -> Floats:
        """Moves from every stage of the swarm's schedule, so that bold and careful ones compete."""
        copies = max(DRAWS_PER_ISLAND // len(view.members), LEAST_DRAWS_PER_MEMBER)
        movers, trials = Movers.of(view, copies), len(view.history.losses)
        lateness = trials / (trials + HALFWAY * len(view.space))
        stages = rng.random(movers.progress.shape) ** (
            EARLY_SKEW + (LATE_SKEW - EARLY_SKEW) * lateness
        )
        drawn = self.step(movers._replace(progress=stages), view, rng)
        # A swarm that has closed in would otherwise never look elsewhere.
        mutated = rng.random(drawn.shape) * drawn.shape[1] < np.resize(MUTATIONS, (len(drawn), 1))
        drawn[mutated] = rng.random(np.count_nonzero(mutated))
        return drawn


def _most_promising(view: View, drawn: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Picks one at a time, each as if the earlier ones had been scored. A row also has spares."""
    snapped = view.space.snap(np.concatenate([drawn, view.history.points[-RECALL:]]))
    fingerprints = _fingerprints(snapped)
    distinct, rows = np.unique(fingerprints[: len(drawn)], return_index=True)
    rows = rows[~_is_among(distinct, fingerprints[len(drawn) :])]
    if len(rows) < count + SPARES:
        return np.resize(np.append(rows, np.arange(count)), (count, 1))
    acquisition = Acquisition(view, snapped[rows], rng)
    picks: list[int] = []
    for _ in range(count):
        if picks:
            acquisition.assume_scored(picks[-1])
        values = acquisition.values()
        values[picks] = -1
        picks.append(int(values.argmax()))
    values[picks] = -1
    spares = (-values).argsort(kind="stable")[:SPARES]
    return rows[np.c_[picks, np.tile(spares, (count, 1))]]


def _fingerprints(points: Floats) -> Floats:
    """One number for each point; no sum of whole multiples of these sines cancels."""
    return (points * np.sin(np.arange(1, points.shape[1] + 1))).sum(axis=1)


def _is_among(values: Floats, others: Floats) -> Bools:
    """np.isin, which is several times slower on arrays this short."""
    ordered = np.sort(others)
    return ordered.take(ordered.searchsorted(values), mode="clip") == values
