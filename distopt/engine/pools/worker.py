"""What holds islands, data and caches, in a Ray actor or in the calling process."""

import traceback
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from distopt.cache import DEFAULT_LIMIT, Cache, CacheScope
from distopt.engine.schedule.job import Call, SearchSpec
from distopt.engine.schedule.scoring import Score, score
from distopt.engine.search.island import Briefing, Island
from distopt.memory import memory_share
from distopt.threads import one_thread


class Payload(NamedTuple):
    searches: Sequence[SearchSpec]
    context: Any


@dataclass(frozen=True)
class Propose:
    search: int
    island: int
    briefing: Briefing


class Raised(NamedTuple):
    error: Exception


Task: TypeAlias = Propose | Score | Call


@dataclass
class _LoadedJob:
    payload: Payload
    cache: CacheScope
    islands: dict[tuple[int, int], Island] = field(default_factory=dict)

    def run(self, task: Task) -> Any:
        match task:
            case Propose(search, island, briefing):
                if (search, island) not in self.islands:
                    self.islands[search, island] = Island(
                        self.payload.searches[search].plan, island
                    )
                with one_thread():
                    return self.islands[search, island].propose(briefing)
            case Score(search):
                return score(self.payload.searches[search], task, self.cache)
            case Call():
                if task.needs_room:
                    self.cache.clear()
                return task.function(self.payload.context, self.cache, *task.arguments)


def cache_for(workers: int) -> Cache:
    return Cache(workers * min(DEFAULT_LIMIT, memory_share()))


class Worker:
    def __init__(self, cache: Cache | None = None) -> None:
        self._cache = cache or cache_for(1)
        self._jobs: dict[int, _LoadedJob] = {}

    def load(self, job: int, payload: Payload) -> None:
        self._jobs[job] = _LoadedJob(payload, CacheScope(self._cache, (job,)))

    def release(self, job: int) -> None:
        if loaded := self._jobs.pop(job, None):
            loaded.cache.clear()

    def run(self, job: int, tasks: Sequence[Task]) -> list[Any]:
        return [self._attempt(job, task) for task in tasks]

    def _attempt(self, job: int, task: Task) -> Any:
        try:
            return self._jobs[job].run(task)
        except Exception as error:
            # A traceback does not survive the trip from an actor; a note does.
            error.add_note("".join(traceback.format_tb(error.__traceback__)))
            return Raised(error)
