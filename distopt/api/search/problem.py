"""What one search is of: a user's function or estimator."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from distopt.engine.schedule.job import Objective
from distopt.engine.search.goals import Goals
from distopt.spaces.space import Space


@dataclass(frozen=True)
class SearchProblem:
    name: str
    space: Space
    objective: Objective
    goals: Goals
    depends_on: Mapping[str, Any]
    """The user's objects, which a journal watches."""
    settings: Mapping[str, Any]
    """The entry point's own options that a resume must share, unless they are at their defaults."""
    raises: bool = False
