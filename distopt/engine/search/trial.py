"""The record of one candidate."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from distopt.fold_output import BROKEN, EXCESS, OTHER_LOSSES, OUTPUTS, Scores
from distopt.spaces.space import Params
from distopt.values import own_copy

Origin: TypeAlias = Literal["start", "sampled", "move", "replayed"]
"""A given starting point, a random draw, the optimizer's own move, or one of any of these that a
journal of format 1 held."""


@dataclass(frozen=True, slots=True)
class Outcome:
    status: Literal["ok", "infeasible", "dropped", "failed"]
    loss: float
    """The mean over the folds; an estimate if dropped early; NaN if failed."""
    folds: Sequence[Scores] = ()
    cause: str = ""
    seconds: float = 0.0
    traceback: str = ""
    steps: Sequence[float] = ()
    """The loss after each step, if the objective has one fold."""

    @property
    def losses(self) -> tuple[float, ...]:
        """One for each objective, once the trial has finished."""
        others = zip(*(scores.get(OTHER_LOSSES, ()) for scores in self.folds), strict=True)
        return self.loss, *(sum(each) / len(each) for each in others)

    @property
    def excess(self) -> float:
        """NaN if there are no constraints, or if the trial did not get as far as them."""
        return max((scores.get(EXCESS, math.nan) for scores in self.folds), default=math.nan)

    @classmethod
    def failure(cls, cause: str, seconds: float = 0.0, traceback: str = "") -> "Outcome":
        return cls("failed", math.nan, cause=cause, seconds=seconds, traceback=traceback)

    @classmethod
    def timeout(cls, limit: float) -> "Outcome":
        return cls.failure(f"timed out after {limit:g} s", limit)

    def stands_under(self, timeout: float | None) -> bool:
        """A trial that timed out gets another go under a longer limit, but not under none."""
        return not timeout or timeout <= self.seconds or not self.cause.startswith("timed out")

    @classmethod
    def of(
        cls, folds: Sequence[Scores], seconds: float = 0.0, steps: Sequence[float] = ()
    ) -> "Outcome":
        loss = sum(scores["loss"] for scores in folds) / len(folds)
        for each in (loss, *(other for scores in folds for other in scores.get(OTHER_LOSSES, ()))):
            if not math.isfinite(each):
                # The other outputs may say what went wrong.
                kept = [scores for scores in folds if OUTPUTS in scores]
                return cls("failed", math.nan, kept or (), f"the loss was {each}", seconds)
        infeasible = any(scores.get(EXCESS, 0) > 0 for scores in folds)
        cause = next((scores[BROKEN] for scores in folds if BROKEN in scores), "")
        return cls("infeasible" if infeasible else "ok", loss, folds, cause, seconds, steps=steps)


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

    @property
    def outputs(self) -> dict[str, Any]:
        """The dict that the function gave, if it gave one."""
        return own_copy(self.outcome.folds[0].get(OUTPUTS, {})) if self.outcome.folds else {}
