"""The units in which a job's work waits for a worker."""

from collections import deque
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from distopt.engine.schedule.job import Call
from distopt.engine.schedule.scoring import Score

TURN_SECONDS = 0.001
"""About what an island's turn takes."""
CRASHES_ALLOWED = 3


class Turn(NamedTuple):
    """An island's turn to move. Its briefing waits until the worker is known."""

    search: int
    generation: int
    island: int


class Pace:
    """How long a search's folds have taken of late."""

    def __init__(self) -> None:
        self.seconds: float | None = None
        self._recent: deque[float] = deque(maxlen=64)

    def note(self, seconds: Iterable[float]) -> None:
        self._recent += seconds
        # The slowest fold is left out: it is usually the one that filled a cache.
        usual = sorted(self._recent)[:-1] or self._recent
        self.seconds = sum(usual) / len(usual) if usual else None


@dataclass(eq=False)
class Work:
    task: Turn | Score | Call
    cache_key: Hashable = None
    """Work with one key shares cached values, so it is best done by one worker."""
    pace: Pace | None = None
    """Without one the work runs alone."""
    crashes: int = 0

    @property
    def seconds(self) -> float | None:
        """None while there is no measure, or if the work must run alone."""
        if isinstance(self.task, Score):
            each = self.pace.seconds if self.pace else None
            return each * len(self.task.candidates) * len(self.task.folds) if each else None
        return None if isinstance(self.task, Call) else TURN_SECONDS


class Need(Enum):
    """When the result of some scoring is needed."""

    NOW = auto()
    PROBABLY = auto()
    PERHAPS = auto()
    NEVER = auto()


class ScoringQueue:
    """One search's folds that no worker has yet."""

    def __init__(self) -> None:
        self.needed: list[Work] = []
        self.speculative: list[Work] = []
        """For workers that would otherwise be idle."""
        self._set_aside: list[Work] = []

    def add(self, works: Iterable[Work], need_of: Callable[[Score], Need]) -> None:
        for work in works:
            assert isinstance(work.task, Score)
            need = need_of(work.task)
            if need is Need.NOW:
                self.needed.append(work)
            elif need is Need.PROBABLY and not work.crashes:
                self.speculative.append(work)
            elif need is not Need.NEVER:
                self._set_aside.append(work)

    def review(self, need_of: Callable[[Score], Need]) -> None:
        """For when the needs have changed."""
        waiting = [*self.needed, *self.speculative, *self._set_aside]
        self.needed, self.speculative, self._set_aside = [], [], []
        self.add(waiting, need_of)
