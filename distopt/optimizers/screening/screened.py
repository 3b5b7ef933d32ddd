"""Makes a swarm frugal: it draws many moves, and a surrogate picks the few to score."""

from dataclasses import dataclass

import numpy as np

from distopt.arrays import Bools, Floats, Ints
from distopt.optimizers.base import Moves, View
from distopt.optimizers.screening import surrogate
from distopt.optimizers.swarm import Movers, Swarm

DRAWS_PER_ISLAND, LEAST_DRAWS_PER_MEMBER = 384, 16
EARLY_SKEW, LATE_SKEW = 3.0, 0.3
"""A draw's t/T is a uniform number raised to a power, which goes from one of these to the other."""
MUTATIONS_PER_DRAW = 0.3
RECALL = 200
"""Repeats of this many past trials are never picked. The coordinator catches the others."""


@dataclass(frozen=True, kw_only=True)
class Screened(Swarm):
    """List it before a swarm among a class's bases, and that swarm's moves are screened."""

    population: int = 8

    greedy = True
    reads_history = True
    warm_up = surrogate.WARM_UP

    def start(self, coordinates: int, rng: np.random.Generator) -> Floats:
        """A Latin hypercube."""
        order, offsets = rng.random((2, self.population, coordinates))
        return (order.argsort(axis=0) + offsets) / self.population

    def move(self, view: View, rng: np.random.Generator) -> Moves:
        count = len(view.members)
        if len(view.history.losses) < self.warm_up:
            return Moves(view.members, rng.random((count, 1, len(view.space))))
        drawn = self._draw(view, rng)
        return Moves(view.members, drawn[_most_promising(view, drawn, count), None])

    def _draw(self, view: View, rng: np.random.Generator) -> Floats:
        """Moves from every stage of the swarm's schedule, so that bold and careful ones compete."""
        copies = max(DRAWS_PER_ISLAND // len(view.members), LEAST_DRAWS_PER_MEMBER)
        movers = Movers.of(view, copies)
        skew = EARLY_SKEW + (LATE_SKEW - EARLY_SKEW) * view.progress
        stages = rng.random(movers.progress.shape) ** skew
        drawn = self.step(movers._replace(progress=stages), view, rng)
        # A swarm that has closed in would otherwise never try another option of a choice.
        mutated = rng.random(drawn.shape) < MUTATIONS_PER_DRAW / drawn.shape[1]
        drawn[mutated] = rng.random(np.count_nonzero(mutated))
        return drawn


def _most_promising(view: View, drawn: Floats, count: int) -> Ints:
    """Picks one at a time, each as if the earlier ones had been scored."""
    snapped = view.space.snap(np.concatenate([drawn, view.history.points[-RECALL:]]))
    posterior = surrogate.posterior(view, snapped[: len(drawn)])
    fingerprints = _fingerprints(snapped)
    new, past = fingerprints[: len(drawn)], fingerprints[len(drawn) :]
    tried = _is_among(new, past)
    picks = np.empty(count, int)
    for turn in range(count):
        if turn:
            posterior.assume_scored(picks[turn - 1])
            tried |= new == new[picks[turn - 1]]
        picks[turn] = np.where(tried, -1, posterior.expected_improvements()).argmax()
    return picks


def _fingerprints(points: Floats) -> Floats:
    """One number for each point; no sum of whole multiples of these sines cancels."""
    return (points * np.sin(np.arange(1, points.shape[1] + 1))).sum(axis=1)


def _is_among(values: Floats, others: Floats) -> Bools:
    """np.isin, which is several times slower on arrays this short."""
    ordered = np.sort(others)
    return ordered.take(ordered.searchsorted(values), mode="clip") == values
