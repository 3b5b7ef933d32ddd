"""The units in which a job's work waits for a worker."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import NamedTuple

from distopt.engine.pools.worker import Collect
from distopt.engine.schedule.job import Call
from distopt.engine.schedule.scoring import Score

BRIEF_SECONDS = 0.001
"""About what an island's turn or a collection takes."""
CRASHES_ALLOWED = 3


class Turn(NamedTuple):
    """An island's turn to move. Its briefing waits until the worker is known."""

    search: int
    generation: int
    island: int


@dataclass(eq=False)
class Work:
    task: Turn | Score | Collect | Call
    cache_key: Hashable = None
    """Work with one key shares cached values, so it is best done by one worker."""
    fold_seconds: Callable[[], float | None] | None = None
    """The latest measure of one fold. Without it the work runs alone."""
    worker: int | None = None
    """The only one that can do it."""
    crashes: int = 0

    @property
    def seconds(self) -> float | None:
        """None while there is no measure, or if the work must run alone."""
        if isinstance(self.task, Score):
            each = self.fold_seconds and self.fold_seconds()
            return each * len(self.task.candidates) * len(self.task.folds) if each else None
        return None if isinstance(self.task, Call) else BRIEF_SECONDS
