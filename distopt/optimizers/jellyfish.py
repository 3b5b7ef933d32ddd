"""Jellyfish Search.

Chou and Truong (2021), doi:10.1016/j.amc.2020.125535.
"""

from dataclasses import dataclass

import numpy as np

from distopt.arrays import Floats
from distopt.optimizers.base import View
from distopt.optimizers.screening.screened import Screened
from distopt.optimizers.swarm import Movers, Swarm


@dataclass(frozen=True, kw_only=True)
class ClassicJellyfish(Swarm):
    """Jellyfish follow the ocean current at first, and later move within the swarm.

    `distribution` is the paper's beta, `motion` its gamma, and `threshold` the value of the time
    control from which a jellyfish follows the current.

    A generation has `population` candidates, cut into `islands` that each live on one worker.
    An island hears the others' results `lag` generations after they were proposed.
    """

    distribution: float = 3.0
    motion: float = 0.1
    threshold: float = 0.5

    greedy = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_within("distribution", 0, 1000)
        self._check_within("motion", 0, 1)
        self._check_within("threshold", 0, 1)

    def start(self, coordinates: int, rng: np.random.Generator) -> Floats:
        """Eq. 18: the logistic map."""
        points = rng.random((self.population, coordinates))
        for row in range(1, self.population):
            points[row] = 4 * points[row - 1] * (1 - points[row - 1])
        return points

    def step(self, movers: Movers, view: View, rng: np.random.Generator) -> Floats:
        clock, mood = rng.random((2, *movers.progress.shape))
        time_control = np.abs((1 - movers.progress) * (2 * clock - 1))  # Eq. 17
        current = self._current(movers, view, rng)
        passive, active = self._passive(movers, rng), self._active(movers, view, rng)
        in_swarm = np.where(mood > 1 - time_control, passive, active)
        shift = np.where(time_control >= self.threshold, current, in_swarm)
        return self._confine(movers.points + shift)

    def _current(self, movers: Movers, view: View, rng: np.random.Generator) -> Floats:
        """Eq. 11: R (b - beta U m), with the origin at the centre of the box."""
        best, mean = view.best - 0.5, view.population.points.mean(axis=0) - 0.5
        trend = best - self.distribution * rng.random(movers.progress.shape) * mean
        return rng.random(movers.points.shape) * trend

    def _passive(self, movers: Movers, rng: np.random.Generator) -> Floats:
        """Eq. 12: gamma U (u - l)."""
        return self.motion * rng.random(movers.progress.shape)

    def _active(self, movers: Movers, view: View, rng: np.random.Generator) -> Floats:
        """Eqs. 15 and 16: towards another jellyfish if it is better, otherwise away from it."""
        points, losses = view.population
        offsets = rng.integers(1, len(points), len(movers.individuals))
        others = (movers.individuals + offsets) % len(points)
        direction = np.where(losses[others] < losses[movers.individuals], 1, -1)[:, None]
        return rng.random(movers.points.shape) * direction * (points[others] - movers.points)

    def _confine(self, points: Floats) -> Floats:
        """Eq. 19: out at one side, in at the other."""
        return points % 1


@dataclass(frozen=True, kw_only=True)
class Jellyfish(Screened, ClassicJellyfish):
    """Jellyfish Search, screened by a surrogate, and with no favoured spot or direction.

    `distribution`, `motion` and `threshold` shape the moves, and `population`, `islands` and `lag`
    share them out among workers, all as in `ClassicJellyfish`. Generations start small, and reach
    `population` after `ramp` trials.
    """

    def _current(self, movers: Movers, view: View, rng: np.random.Generator) -> Floats:
        """R (b - beta U m), with the origin at the jellyfish itself."""
        best, mean = view.best - movers.points, view.population.points.mean(axis=0) - movers.points
        trend = best - self.distribution * rng.random(movers.progress.shape) * mean
        return rng.random(movers.points.shape) * trend

    def _passive(self, movers: Movers, rng: np.random.Generator) -> Floats:
        return self.motion * rng.uniform(-1, 1, movers.points.shape)

    def _confine(self, points: Floats) -> Floats:
        return points.clip(0, 1)
