"""Which of a job's workers does what: each island has a home, and scoring follows the caches."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from distopt.engine.schedule.work import Turn, Work

Queued: TypeAlias = Iterator[tuple[list[Work], Work]]
"""Each with its queue."""
Homes: TypeAlias = Mapping[tuple[int, int], int]
"""By search and island, the worker."""


class Backlog:
    """A job's waiting work. It is counted once, since a scheduler may ask hundreds of jobs."""

    def __init__(
        self,
        turns: Iterable[list[Work]] = (),
        others: Iterable[list[Work]] = (),
        longest_first: bool = False,
    ) -> None:
        self.turns, self.others = list(filter(None, turns)), list(filter(None, others))
        self.longest_first = longest_first
        self.count, self._measured, self._unmeasured = 0, 0.0, 0
        for queue in (*self.turns, *self.others):
            self._tally(queue, 1)

    def seconds(self, unmeasured: float) -> float:
        """With so many for each piece of work that has no measure."""
        return self._measured + self._unmeasured * unmeasured

    def remove(self, queue: list[Work], work: Work) -> None:
        queue.remove(work)
        self._tally([work], -1)

    def _tally(self, works: list[Work], sign: int) -> None:
        measured = [seconds for work in works if (seconds := work.seconds)]
        self.count += sign * len(works)
        self._measured += sign * sum(measured)
        self._unmeasured += sign * (len(works) - len(measured))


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
        self._is_spread = True
        self._claimed: set[Hashable] = set()
        """The cache keys of all workers."""

    def add(self, worker: int) -> None:
        self.workers[worker], self._is_spread = WorkerState(), False

    def remove(self, worker: int) -> None:
        if self.workers.pop(worker, None):
            self._is_spread = False
            self._claimed = set().union(*(state.cache_keys for state in self.workers.values()))

    def take(self, backlog: Backlog, worker: int, seconds: float, steal: bool) -> list[Work]:
        """About `seconds` of work for `worker`."""
        taken: list[tuple[list[Work], Work]] = []
        for queue, work in _others_work(backlog) if steal else self._own_work(backlog, worker):
            cost = work.seconds
            if taken and (cost is None or cost > seconds):
                break
            taken.append((queue, work))
            if cost is None:
                break
            seconds -= cost
        for queue, work in taken:
            backlog.remove(queue, work)
            if work.cache_key is not None:
                self.workers[worker].cache_keys.add(work.cache_key)
                self._claimed.add(work.cache_key)
        return [work for _, work in taken]

    def _own_work(self, backlog: Backlog, worker: int) -> Queued:
        """Its islands' turns, then what it has caches for, or else what nobody has them for."""
        for queue in backlog.turns:
            yield from ((queue, work) for work in queue if self._home(work) == worker)
        own = self.workers[worker].cache_keys
        for queue in backlog.others:
            if any(work.cache_key in own for work in queue):
                yield from ((queue, work) for work in queue if work.cache_key in own)
            else:
                yield from ((queue, work) for work in queue if work.cache_key not in self._claimed)

    def _home(self, work: Work) -> int:
        assert isinstance(work.task, Turn)
        if not self._is_spread:  # Only now, since workers often join many at a time.
            self._homes = spread_islands(self._islands, self.workers, self._homes)
            self._is_spread = True
        return self._homes[work.task.search, work.task.island]


def _others_work(backlog: Backlog) -> Queued:
    """For a worker that would otherwise be idle.

    Turns come first, since they cost no cache: a copy of the island catches up and stands in for
    this one turn. The rest is taken from the far end, so that two workers meet in the middle,
    unless that would leave the longest for last.
    """
    if any(backlog.turns):
        return ((queue, work) for queue in backlog.turns for work in queue)
    if backlog.longest_first:
        return ((queue, work) for queue in backlog.others for work in queue)
    return ((queue, work) for queue in reversed(backlog.others) for work in reversed(queue))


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
