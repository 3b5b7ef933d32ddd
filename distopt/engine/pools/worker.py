"""What holds islands, data and caches, in a Ray actor or in the calling process."""

import math
import time
import traceback
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import psutil
from threadpoolctl import threadpool_limits

from distopt.cache import DEFAULT_LIMIT, Cache, CacheScope
from distopt.engine.schedule.job import Call, SearchSpec
from distopt.engine.search import pruning
from distopt.engine.search.island import Briefing, Island
from distopt.engine.search.trial import Candidate, Scores
from distopt.optimizers.base import Moves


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
    candidates: Sequence[Candidate]
    folds: Sequence[int]
    rival: Sequence[float] = ()
    """Fold losses to race against, if losing candidates may be dropped."""


class FoldResult(NamedTuple):
    number: int
    fold: int
    scores: Scores | str
    """Or the cause of failure."""
    seconds: float


class Raised(NamedTuple):
    error: Exception


Task: TypeAlias = Propose | Score | Call


class Worker:
    def __init__(self) -> None:
        # With a worker on every CPU, the caches together take at most half of the memory.
        share = psutil.virtual_memory().total // (2 * (psutil.cpu_count() or 1))
        self._cache = Cache(min(DEFAULT_LIMIT, share))
        self._payloads: dict[int, Payload] = {}
        self._islands: dict[int, dict[tuple[int, int], Island]] = {}

    def load(self, job: int, payload: Payload) -> None:
        self._payloads[job], self._islands[job] = payload, {}
        # Set again here, because unpickling the payload may have loaded another BLAS.
        threadpool_limits(1)

    def release(self, job: int) -> None:
        self._payloads.pop(job, None)
        self._islands.pop(job, None)
        self._cache.forget((job,))

    def run(self, job: int, tasks: Sequence[Task]) -> list[Any]:
        return [self._attempt(job, task) for task in tasks]

    def _attempt(self, job: int, task: Task) -> Any:
        cache = CacheScope(self._cache, (job,))
        try:
            match task:
                case Propose():
                    return self._propose(job, task)
                case Score():
                    return _score(self._payloads[job].searches[task.search], task, cache)
                case Call():
                    if task.needs_room:
                        self._cache.forget((job,))
                    return task.function(self._payloads[job].context, cache, *task.arguments)
        except Exception as error:
            # A traceback does not survive the trip from an actor; a note does.
            error.add_note("".join(traceback.format_tb(error.__traceback__)))
            return Raised(error)

    def _propose(self, job: int, task: Propose) -> Moves:
        islands, key = self._islands[job], (task.search, task.island)
        if key not in islands:
            islands[key] = Island(self._payloads[job].searches[task.search].plan, task.island)
        return islands[key].propose(task.briefing)


def _score(search: SearchSpec, task: Score, cache: CacheScope) -> list[FoldResult]:
    results = []
    running: dict[int, list[float]] = {candidate.number: [] for candidate in task.candidates}
    # Folds are the outer loop so that one fold's cached work is used while it is at hand.
    for fold in task.folds:
        for candidate in [each for each in task.candidates if each.number in running]:
            started = time.perf_counter()
            scores = _score_fold(search, candidate, fold, cache)
            results.append(
                FoldResult(candidate.number, fold, scores, time.perf_counter() - started)
            )
            losses = running.pop(candidate.number)
            if not isinstance(scores, str):
                losses.append(scores["loss"])
                if pruning.projected_loss(losses, task.rival) is None:
                    running[candidate.number] = losses
    return results


def _score_fold(
    search: SearchSpec, candidate: Candidate, fold: int, cache: CacheScope
) -> Scores | str:
    try:
        scores = search.objective.score(dict(candidate.params), fold, cache)
    except Exception as error:
        if search.raises:
            raise
        return f"{type(error).__name__}: {error}"
    return scores if math.isfinite(scores["loss"]) else f"the loss was {scores['loss']}"
