"""What the engine is asked to do.

A job is a generator. It yields `Searches` once and gets their coordinators back; after that it
may yield a `Round` and gets the coordinators again. At any time it may yield a list of `Call`s and
gets their results, or a `Future` and goes on once that is done. Errors are thrown into it.
"""

import math
from collections.abc import Callable, Generator, Hashable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeAlias, TypeVar

from distopt.cache import CacheScope
from distopt.engine.journal.journal import Journal
from distopt.engine.search.coordinator import Coordinator
from distopt.engine.search.plan import Plan
from distopt.engine.search.trial import Trial
from distopt.fold_output import FoldOutput, Scores
from distopt.spaces.space import Params

T = TypeVar("T")
Steps: TypeAlias = Iterator[FoldOutput]
"""After each step of a fit, its result if it were to end there. The last one counts."""
Reporting: TypeAlias = Callable[[Callable[[Scores], None]], Scores]
"""A fit that cannot yield. It calls its argument after each step, which raises to end it."""


class Objective(Protocol):
    @property
    def n_folds(self) -> int: ...

    def score(
        self, params: Params, fold: int, cache: CacheScope
    ) -> Steps | Reporting | Scores | FoldOutput:
        """A pure function of `params` and `fold`. All searches of a job share the cache."""


@dataclass(frozen=True)
class SearchSpec:
    plan: Plan
    objective: Objective
    drop_early: bool = False
    trial_timeout: float | None = None
    raises: bool = False
    """Whether the objective's exceptions end the job, instead of failing a trial."""
    compiles: bool = False
    """Whether the objective compiles kernels, which must not count towards `trial_timeout`."""
    keep_outputs: int = 0
    """For how many of a round's best trials the `FoldOutput`s come to the coordinator."""
    one_by_one: bool = False
    """Whether each call to a worker scores one trial, so that Ctrl-C loses no finished one."""


@dataclass(frozen=True)
class Searches:
    searches: Sequence[SearchSpec]
    context: Any = None
    """Sent to each worker once, together with the objectives, and handed to every `Call`."""
    journal: Journal = field(default_factory=Journal)
    time_budget: float | None = None
    callbacks: Sequence[Callable[[Trial], object]] = ()
    """Called with each new trial; True stops its search."""
    watch: Callable[[Coordinator], None] = lambda coordinator: None
    """Called whenever a search has got further."""
    in_rounds: bool = False
    """Whether the searches score nothing but what a `Round` allows."""


@dataclass(frozen=True)
class Round:
    allowances: Sequence[int]
    """How many trials each search is to have when the round ends."""
    deadline: float = math.inf
    """By `time.monotonic`. It stops the searches for good."""
    longest_first: Sequence[int] = ()
    """All the searches, by what a trial is likely to take."""
    expected: Callable[[], Sequence[int]] = lambda: ()
    """A guess at the last round's allowances, for idle workers. Not for use with a deadline."""


@dataclass(frozen=True)
class Call:
    """`function(context, cache, *arguments)`, on some worker."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...] = ()
    near: Hashable = None
    """The search, or the search and fold, whose cached work it can use."""
    needs_room: bool = False
    """Whether to drop the job's cached work first."""
    exclusive: bool = False
    """Whether it touches global state, so that no two such calls may share a process."""


Request: TypeAlias = Searches | Round | Sequence[Call] | Future[Any]
Job: TypeAlias = Generator[Request, list[Any], T]
