"""What the scheduler needs of a set of workers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

from distopt.engine.pools.worker import Payload, Raised, Task

REPLY_BYTES = 32 * 2**20
"""A wait that has fetched so much leaves the other results to the next."""


class Lost(NamedTuple):
    """A worker is gone, with everything that it held."""

    cause: str
    timed_out: bool = False
    traceback: str = ""


class Reply(NamedTuple):
    worker: int
    results: list[Any] | Raised | Lost


class Demand(NamedTuple):
    workers: int
    """How many could be kept busy right now."""
    seconds: float
    """An estimate of all the work that is left."""


class Pool(ABC):
    """Each worker takes one call at a time, and `wait` answers every call with one reply."""

    @property
    def n_actors(self) -> int:
        """How many workers it has now that are processes of their own."""
        return 0

    @abstractmethod
    def idle(self, demand: Demand) -> list[int]:
        """The workers that are free, once the pool has adjusted to `demand`."""

    @abstractmethod
    def load(self, worker: int, job: int, payload: Payload) -> None: ...

    @abstractmethod
    def send(self, worker: int, job: int, tasks: Sequence[Task]) -> None: ...

    @abstractmethod
    def wait(self, seconds: float) -> list[Reply]: ...

    @abstractmethod
    def release(self, job: int) -> None: ...

    @abstractmethod
    def close(self) -> None: ...


def last_line(error: Exception) -> str:
    """Ray's errors open with a traceback from another process."""
    return (str(error).strip() or type(error).__name__).splitlines()[-1]
