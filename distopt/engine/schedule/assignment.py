"""Which of a job's workers does what: each island has a home, and scoring follows the caches."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from distopt.engine.schedule.job import Call
from distopt.engine.schedule.scoring import Score
from distopt.engine.schedule.work import Turn, Work

Queues: TypeAlias = Sequence[list[Work]]
Homes: TypeAlias = Mapping[tuple[int, int], int]
"""By search and island, the worker."""


@dataclass
class WorkerState:
    """What one worker holds of a job."""

    cache_keys: set[Hashable] = field(default_factory=set)
    heard: dict[tuple[int, int], int] = field(default_factory=dict)
    """For each (search, island), the last generation that its copy there was briefed for."""


class Assignment:
    def __init__(self, islands: Sequence[int]) -> None:
        """`islands` says how many each search has."""
        self.workers: dict[int, WorkerState] = {}
        self._islands = islands
        self._homes: Homes = {}

    def add(self, worker: int) -> None:
        self.workers[worker] = WorkerState()
        self._homes = spread_islands(self._islands, self.workers, self._homes)

    def remove(self, worker: int) -> None:
        if self.workers.pop(worker, None):
            self._homes = spread_islands(self._islands, self.workers, self._homes)

    def take(self, queues: Queues, worker: int, seconds: float, steal: bool) -> list[Work]:
        """About `seconds` of work for `worker`."""
        taken: list[Work] = []
        for queue, work in _others_work(queues) if steal else self._own_work(queues, worker):
            cost = work.seconds
            if taken and (cost is None or cost > seconds):
                break
            queue.remove(work)
            taken.append(work)
            if isinstance(work.task, Score | Call):
                self.workers[worker].cache_keys.add(work.cache_key)
            if cost is None:
                break
            seconds -= cost
        return taken

    def _own_work(self, queues: Queues, worker: int) -> Iterator[tuple[list[Work], Work]]:
        """Its islands' turns, then what it has caches for, or else what nobody has them for."""
        own = self.workers[worker].cache_keys
        claimed = set().union(*(state.cache_keys for state in self.workers.values()))
        yield from [(q, work) for q in queues for work in q if self._owner(work) == worker]
        for queue in queues:
            free = [work for work in queue if isinstance(work.task, Score | Call)]
            cached = [work for work in free if work.cache_key in own]
            for work in cached or [work for work in free if work.cache_key not in claimed]:
                yield queue, work

    def _owner(self, work: Work) -> int | None:
        task = work.task
        return self._homes[task.search, task.island] if isinstance(task, Turn) else work.worker


def _others_work(queues: Queues) -> list[tuple[list[Work], Work]]:
    """For a worker that would otherwise be idle.

    Turns come first, since they cost no cache: a copy of the island catches up and stands in for
    this one turn. The rest is taken from the far end, so that two workers meet in the middle.
    """
    waiting = [(queue, work) for queue in queues for work in queue if work.worker is None]
    return [each for each in waiting if isinstance(each[1].task, Turn)] or waiting[::-1]


def spread_islands(islands: Sequence[int], workers: Collection[int], before: Homes) -> Homes:
    """Spreads each search's islands evenly, then all of them; a tie leaves one where it is."""
    homes: dict[tuple[int, int], int] = {}
    overall = Counter[int]()
    for search, count in enumerate(islands if workers else ()):
        here = Counter[int]()
        previous = {island: before.get((search, island)) for island in range(count)}
        # Those that can stay choose first.
        for island, home in sorted(previous.items(), key=lambda item: item[1] not in workers):
            *_, worker = min((here[each], overall[each], each != home, each) for each in workers)
            homes[search, island] = worker
            here[worker] += 1
            overall[worker] += 1
    return homes
