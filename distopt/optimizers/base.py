"""What an optimizer is given and what it returns. Points lie in the unit box; lower is better."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any, ClassVar, NamedTuple

import numpy as np

from distopt.arrays import Floats, Ints
from distopt.cache import CacheScope
from distopt.errors import InputError
from distopt.optimizers import ranking
from distopt.spaces.space import Space
from distopt.values import non_defaults, plain


class Scored(NamedTuple):
    """Moves and their losses, a row for each, as `ranking` lays them out."""

    individuals: Ints
    points: Floats
    losses: Floats


class Population(NamedTuple):
    """Where each individual stands. One that was never scored has an infinite loss."""

    points: Floats
    losses: Floats

    def ranked(self) -> "Population":
        """A copy with one number for each individual, in place of its row of losses."""
        return Population(self.points.copy(), ranking.places(self.losses))

    def after(self, moves: Scored, greedy: bool) -> "Population":
        standing = self.losses[moves.individuals]
        kept = ~ranking.covers(standing, moves.losses) if greedy else slice(None)
        points, losses = self.points.copy(), self.losses.copy()
        points[moves.individuals[kept]] = moves.points[kept]
        losses[moves.individuals[kept]] = moves.losses[kept]
        return Population(points, losses)


class Moves(NamedTuple):
    """For each individual that moves, the points it would go to, in order of preference.

    The coordinator takes the first that is not a repeat of an earlier trial.
    """

    individuals: Ints
    options: Floats
    """Shaped (individuals, options, coordinates)."""
    at_random: bool = False
    """Whether they owe nothing to earlier trials."""


@dataclass(frozen=True)
class View:
    """All that one island knows when it moves."""

    space: Space
    members: Ints
    """The island's individuals, as rows of `population`."""
    population: Population
    """Every individual, `ranked`: the members as they are now, the others `lag` generations ago."""
    best: Floats
    """With several objectives, a point of the Pareto front that the wheel has picked."""
    donors: Ints
    """Rows of `population` picked by the roulette wheel: (members, donor sets, coordinates)."""
    progress: float
    """The share of the budget spent, t/T."""
    history: Scored
    """The trials heard of, oldest first: the island's own, and others' if `reads_history`."""
    cache: CacheScope = field(default_factory=CacheScope)
    """For values that depend on a prefix of `history` alone."""
    quota: int | None = None
    """How many members may move, if `generation_size` leaves room for fewer than all."""

    @property
    def n_objectives(self) -> int:
        return self.history.losses.shape[1] - 1


@dataclass(frozen=True, kw_only=True)
class Optimizer(ABC):
    """An optimizer's settings and rules. It holds no state, so any actor can take an island over.

    The `population` is cut into `islands`. Generation g sees the other islands' results through
    generation g - `lag`: a lag above 1 lets islands run ahead of one another.
    """

    population: int = 10
    islands: int = 2
    lag: int = 1

    greedy: ClassVar[bool] = False
    """Whether an individual keeps a move only if it is better on some objective."""
    reads_history: ClassVar[bool] = False
    donor_sets: ClassVar[int] = 0
    """How many donors the wheel picks for each coordinate of each individual."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            object.__setattr__(self, name, plain(value))
        for name in ("population", "islands", "lag"):
            value = getattr(self, name)
            if not isinstance(value, Integral) or value < 1:
                raise InputError(f"{name} must be a positive whole number, got {value!r}")
        if self.population < 2 * self.islands:
            raise InputError(
                f"population must be at least twice islands ({self.islands}), got {self.population}"
            )

    def settings(self) -> dict[str, Any]:
        """Those that are not at their defaults."""
        return non_defaults(self)

    def generation_size(self, trials: int) -> int:
        """How many individuals may move after this many trials. The islands take turns."""
        return self.population

    def start(self, coordinates: int, rng: np.random.Generator) -> Floats:
        """The whole first generation."""
        return rng.random((self.population, coordinates))

    @abstractmethod
    def move(self, view: View, rng: np.random.Generator) -> Moves:
        """The island's next generation."""
