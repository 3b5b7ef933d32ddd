"""What holds islands, data and caches, in a Ray actor or in the calling process."""

import copy
import math
import time
import traceback
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import psutil
from threadpoolctl import threadpool_limits

from distopt.cache import DEFAULT_LIMIT, Cache, CacheScope
from distopt.engine.schedule.job import Call, SearchSpec
from distopt.engine.search import pruning
from distopt.engine.search.island import Briefing, Island
from distopt.fold_output import FoldOutput, Scores
from distopt.spaces.space import Params
from distopt.values import own_copy


class Payload(NamedTuple):
    searches: Sequence[SearchSpec]
    context: Any


@dataclass(frozen=True)
class Propose:
    search: int
    island: int
    briefing: Briefing


@dataclass(frozen=True)
class Score:
    search: int
    candidates: Mapping[int, Sequence[float]]
    """By trial number, its codes. The worker has the space, so options travel only once."""
    folds: Sequence[int]
    rival: Sequence[float] = ()
    """Fold losses to race against, if losing candidates may be dropped."""
    contenders: Container[int] = ()
    """The search's trials that are among its best or may yet be. Their outputs are held."""
    timeout: float | None = None
    """A task that has one travels alone."""
    compiles: bool = False
    seconds_left: float = math.inf
    """After these nobody wants the results, and the work is left at its next step."""


@dataclass(frozen=True)
class Collect:
    """Hands over the outputs held for these trials of a search whose round has ended."""

    search: int
    trials: Container[int]


class FoldResult(NamedTuple):
    number: int
    fold: int
    scores: Scores | str
    """Or the cause of failure."""
    seconds: float


class Raised(NamedTuple):
    error: Exception


Task: TypeAlias = Propose | Score | Collect | Call
Outputs: TypeAlias = dict[tuple[int, int], FoldOutput]
"""By trial number and fold."""


@dataclass
class _LoadedJob:
    payload: Payload
    cache: CacheScope
    islands: dict[tuple[int, int], Island] = field(default_factory=dict)
    outputs: dict[int, Outputs] = field(default_factory=dict)
    """By search. They stay here until its round ends, so that only its best trials' ever travel."""

    def run(self, task: Task) -> Any:
        match task:
            case Propose(search, island, briefing):
                if (search, island) not in self.islands:
                    self.islands[search, island] = Island(
                        self.payload.searches[search].plan, island
                    )
                return self.islands[search, island].propose(briefing)
            case Score(search):
                held = self.outputs[search] = self._outputs_of(search, task.contenders)
                return _score(self.payload.searches[search], task, self.cache, held)
            case Collect(search, trials):
                return self._outputs_of(search, trials)
            case Call():
                if task.needs_room:
                    self.cache.clear()
                return task.function(self.payload.context, self.cache, *task.arguments)

    def _outputs_of(self, search: int, trials: Container[int]) -> Outputs:
        """Takes them out, and drops the search's others."""
        held = self.outputs.pop(search, {})
        return {key: output for key, output in held.items() if key[0] in trials}


def cache_for(workers: int) -> Cache:
    # With a worker on every CPU, the caches together take at most half of the memory.
    share = psutil.virtual_memory().total // (2 * (psutil.cpu_count() or 1))
    return Cache(workers * min(DEFAULT_LIMIT, share))


class Worker:
    def __init__(self, cache: Cache | None = None) -> None:
        self._cache = cache or cache_for(1)
        self._jobs: dict[int, _LoadedJob] = {}

    def load(self, job: int, payload: Payload) -> None:
        self._jobs[job] = _LoadedJob(payload, CacheScope(self._cache, (job,)))
        # Set again here, because unpickling the payload may have loaded another BLAS.
        threadpool_limits(1)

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


def _score(search: SearchSpec, task: Score, cache: CacheScope, held: Outputs) -> list[FoldResult]:
    results: list[FoldResult] = []
    running: dict[int, list[Scores]] = {number: [] for number in task.candidates}
    params = {number: search.plan.space.params(codes) for number, codes in task.candidates.items()}
    deadline = time.perf_counter() + task.seconds_left
    # Folds are the outer loop so that one fold's cached work is used while it is at hand.
    for fold in task.folds:
        for number in list(running):
            started = time.perf_counter()
            output = _score_fold(search, params[number], fold, cache, task.rival, deadline)
            if (ended := time.perf_counter()) > deadline:
                return results
            scores = output if isinstance(output, str) else output.scores
            results.append(FoldResult(number, fold, scores, ended - started))
            folds = running.pop(number)
            if isinstance(output, str):
                continue
            if number in task.contenders:
                # A copy, in case the predictions are a view of a buffer that is large or reused.
                held[number, fold] = output._replace(predictions=copy.copy(output.predictions))
            folds.append(output.scores)
            if pruning.projected_loss(folds, task.rival) is None:
                running[number] = folds
    return results


def _score_fold(
    search: SearchSpec,
    params: Params,
    fold: int,
    cache: CacheScope,
    rival: Sequence[float],
    deadline: float,
) -> FoldOutput | str:
    losses = []
    try:
        result = search.objective.score(own_copy(params), fold, cache)
        for step in result if isinstance(result, Iterator) else [result]:
            output = step if isinstance(step, FoldOutput) else FoldOutput(step)
            losses.append(output.scores["loss"])
            if pruning.is_hopeless(losses, fold, rival) or time.perf_counter() > deadline:
                output = FoldOutput(output.scores | {pruning.STOPPED_AT: len(losses)})
                break
    except Exception as error:
        if search.raises:
            raise
        return f"{type(error).__name__}: {error}"
    return output if math.isfinite(losses[-1]) else f"the loss was {losses[-1]}"
