"""The settings that, with the objective, decide every trial of one search."""

import itertools
import zlib
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from numbers import Integral

import numpy as np

from distopt.errors import InputError
from distopt.optimizers.base import Optimizer
from distopt.spaces.space import Params, Space

ENDLESS = 10**12
"""As `n_trials`: only the clock or a callback ends the search."""
HALFWAY = 100
"""The trial at which an endless search counts as half done."""


class Purpose(IntEnum):
    START = 0
    MOVE = 1
    WHEEL = 2
    REPLACE = 3
    LEADER = 4


@dataclass(frozen=True)
class Plan:
    name: str
    space: Space
    optimizer: Optimizer
    n_trials: int
    seed: int
    starts: tuple[Params, ...] = ()
    """What one leaves out is taken from the optimizer's own candidate."""
    patience: int | None = None
    """Stop once this many trials in a row bring no improvement."""
    resolution: float = 0.0
    """Losses rank as multiples of this, so that rounding noise cannot steer the search."""
    n_objectives: int = 1

    def __post_init__(self) -> None:
        check_count("n_trials", self.n_trials)
        check_count("the seed", self.seed, least=0)
        if self.patience is not None:
            check_count("patience", self.patience)
        for start in self.starts:
            self.space.completed(start, np.full(len(self.space), 0.5))
        for name in ("n_trials", "seed"):
            object.__setattr__(self, name, int(getattr(self, name)))

    def progress(self, trials: int) -> float:
        """The share of the budget that is spent after this many."""
        return min(1.0, trials / (trials + HALFWAY if self.n_trials == ENDLESS else self.n_trials))

    @cached_property
    def members(self) -> list[np.ndarray]:
        """The individuals of each island."""
        population, islands = self.optimizer.population, self.optimizer.islands
        edges = [population * island // islands for island in range(islands + 1)]
        return [np.arange(low, high) for low, high in itertools.pairwise(edges)]

    def quota(self, generation: int, island: int, trials: int) -> int:
        """How many of the island's members may move, after this many trials."""
        sizes = [len(members) for members in self.members]
        # The starting points do not depend on any result, so they need not wait for one.
        size = max(self.optimizer.generation_size(trials), len(self.starts) - trials)
        ahead = (island - generation) % len(sizes)
        taken = sum(sizes[island - 1 - step] for step in range(ahead))
        return min(max(size - taken, 0), sizes[island])

    def rng(self, purpose: Purpose, generation: int = 0, island: int = 0) -> np.random.Generator:
        """Random numbers that depend on nothing but where in the search they are drawn."""
        search = zlib.crc32(self.name.encode())
        return np.random.default_rng([search, purpose, generation, island, self.seed])


def check_count(name: str, value: object, least: int = 1) -> None:
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, got {value!r}")
