"""The record of one candidate."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from distopt.fold_output import Scores
from distopt.spaces.space import Params

Origin: TypeAlias = Literal["start", "sampled", "move", "replayed"]
"""A given starting point, a random draw, the optimizer's own move, or one of any of these that a
journal of format 1 held."""


@dataclass(frozen=True, slots=True)
class Outcome:
    status: Literal["ok", "dropped", "failed"]
    loss: float
    """The mean over the folds; an estimate if dropped early; NaN if failed."""
    folds: Sequence[Scores] = ()
    cause: str = ""
    seconds: float = 0.0

    @classmethod
    def failure(cls, cause: str, seconds: float = 0.0) -> "Outcome":
        return cls("failed", math.nan, cause=cause, seconds=seconds)

    @classmethod
    def timeout(cls, limit: float) -> "Outcome":
        return cls.failure(f"timed out after {limit:g} s", limit)

    def stands_under(self, timeout: float | None) -> bool:
        """A trial that timed out gets another go under a longer limit, but not under none."""
        return not timeout or timeout <= self.seconds or not self.cause.startswith("timed out")

    @classmethod
    def of(cls, folds: Sequence[Scores], seconds: float = 0.0) -> "Outcome":
        loss = sum(scores["loss"] for scores in folds) / len(folds)
        if not math.isfinite(loss):
            return cls.failure(f"the loss was {loss}", seconds)
        return cls("ok", loss, folds, seconds=seconds)


@dataclass(frozen=True, slots=True)
class Candidate:
    number: int
    params: Params
    generation: int
    island: int
    search: str
    origin: Origin


@dataclass(frozen=True, slots=True)
class Trial(Candidate):
    """A candidate that has been scored."""

    outcome: Outcome

    @property
    def loss(self) -> float:
        return self.outcome.loss

    @property
    def status(self) -> str:
        return self.outcome.status
