"""Scores candidates on a worker, fold by fold and step by step."""

import copy
import math
import time
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from distopt.cache import CacheScope
from distopt.engine.schedule.job import SearchSpec
from distopt.engine.search import pruning
from distopt.fold_output import FoldOutput, Scores
from distopt.spaces.space import Params
from distopt.values import own_copy

Outputs: TypeAlias = dict[tuple[int, int], FoldOutput]
"""By trial number and fold."""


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


class FoldResult(NamedTuple):
    number: int
    fold: int
    scores: Scores | str
    """Or the cause of failure."""
    seconds: float


def score(search: SearchSpec, task: Score, cache: CacheScope, held: Outputs) -> list[FoldResult]:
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
