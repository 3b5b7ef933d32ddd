"""A user's own search in the user's terms, which can be read without their code."""

from dataclasses import dataclass
from typing import Any, Self

from distopt.engine.search.goals import Goals
from distopt.engine.search.plan import ENDLESS, Plan
from distopt.optimizers import name_of

SEARCH = "search"
"""The name of the one search that `minimize`, `SearchCV` and `Search` run."""


@dataclass(frozen=True)
class About:
    """Plain data, kept in the journal's header."""

    name: str
    """Of the function or the estimator."""
    optimizer: str
    seed: int
    n_trials: int | None
    """None if only the clock ends the search."""
    parameters: list[dict[str, Any]]
    goals: Goals

    @classmethod
    def of(cls, name: str, plan: Plan, goals: Goals) -> Self:
        budget = None if plan.n_trials == ENDLESS else plan.n_trials
        return cls(name, name_of(plan.optimizer), plan.seed, budget, plan.space.described(), goals)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        fields: dict[str, Any] = stored | {"goals": Goals.of(**stored["goals"])}
        return cls(**fields)
