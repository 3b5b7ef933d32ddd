"""The Multi-Verse Optimizer.

Mirjalili, Mirjalili and Hatamlou (2016), doi:10.1007/s00521-015-1870-7.
"""

from dataclasses import dataclass

import numpy as np

from distopt.arrays import Floats
from distopt.optimizers.base import Moves, View
from distopt.optimizers.screening.screened import Screened
from distopt.optimizers.swarm import Movers, Swarm


@dataclass(frozen=True, kw_only=True)
class ClassicMVO(Swarm):
    """Worse universes copy coordinates from better ones, and wormholes lead close to the best.

    The wormhole existence probability (WEP) grows from `wep_min` to `wep_max`. The higher
    `accuracy` (the paper's p), the sooner the travelling distance rate (TDR) shrinks.

    A generation has `population` candidates, cut into `islands` that each live on one worker.
    An island hears the others' results `lag` generations after they were proposed.
    """

    wep_min: float = 0.2
    wep_max: float = 1.0
    accuracy: float = 6.0

    donor_sets = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_within("wep_min", 0, 1)
        self._check_within("wep_max", self.wep_min, 1)
        self._check_within("accuracy", 0.01, 1000)

    def move(self, view: View, rng: np.random.Generator) -> Moves:
        individuals, options, _ = super().move(view, rng)
        leaves = individuals != view.population.losses.argmin()
        return Moves(individuals[leaves], options[leaves])

    def step(self, movers: Movers, view: View, rng: np.random.Generator) -> Floats:
        points, losses = view.population
        exchange, wormhole, distance = rng.random((3, *movers.points.shape))

        # Eq. 3.1. Ranks stand in for the losses in NI = f / ||f||, which fails if f is negative.
        ranks = np.sort(losses).searchsorted(losses) + 1
        inflation = ranks[movers.individuals, None] / np.linalg.norm(ranks)
        white_holes = points[movers.donors, np.arange(points.shape[1])]
        moved = np.where(exchange < inflation, white_holes, movers.points)

        # Eqs. 3.3 and 3.4, then 3.2: +/- TDR ((u - l) U + l), for a box centred on zero.
        wep = self.wep_min + (self.wep_max - self.wep_min) * movers.progress
        tdr = 1 - movers.progress ** (1 / self.accuracy)
        return np.where(wormhole < wep, view.best + tdr * (distance - 0.5), moved).clip(0, 1)


@dataclass(frozen=True, kw_only=True)
class MVO(Screened, ClassicMVO):
    """The Multi-Verse Optimizer, with its moves screened by a surrogate. The default.

    `wep_min`, `wep_max` and `accuracy` shape the moves, and `population`, `islands` and `lag`
    share them out among workers, all as in `ClassicMVO`. Generations start small, and reach
    `population` after `ramp` trials.
    """

    donor_sets = 16
