"""Scores candidates on a worker, fold by fold and step by step."""

import math
import time
import traceback
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from distopt.cache import CacheScope
from distopt.engine.schedule.job import Reporting, SearchSpec, Steps
from distopt.engine.search.pruning import NO_THRESHOLDS, STOPPED_AT, Thresholds
from distopt.engine.search.trial import Outcome
from distopt.fold_output import FoldOutput, Scores
from distopt.spaces.space import Params
from distopt.values import own_copy


@dataclass(frozen=True)
class Score:
    search: int
    candidates: Mapping[int, Sequence[float]]
    """By trial number, its codes. The worker has the space, so options travel only once."""
    folds: Sequence[int]
    thresholds: Thresholds = NO_THRESHOLDS
    timeout: float | None = None
    """A task that has one travels alone."""
    compiles: bool = False
    seconds_left: float = math.inf
    """After these nobody wants the results, and the work is left at its next step."""


class FoldResult(NamedTuple):
    number: int
    fold: int
    output: FoldOutput | Outcome
    """Or the failure. It has predictions only if the search keeps some."""
    seconds: float
    steps: Sequence[float]


def score(search: SearchSpec, task: Score, cache: CacheScope) -> list[FoldResult]:
    results: list[FoldResult] = []
    running: dict[int, list[Scores]] = {number: [] for number in task.candidates}
    params = {number: search.plan.space.params(codes) for number, codes in task.candidates.items()}
    deadline = time.perf_counter() + task.seconds_left
    # Folds are the outer loop so that one fold's cached work is used while it is at hand.
    for fold in task.folds:
        for number in list(running):
            started, fit = time.perf_counter(), Fit(fold, task.thresholds, deadline)
            output = fit.run(search, params[number], cache)
            if (ended := time.perf_counter()) > deadline:
                return results
            if isinstance(output, FoldOutput) and not search.keep_outputs:
                output = FoldOutput(output.scores)
            steps = tuple(fit.steps) if search.objective.n_folds == 1 else ()
            results.append(FoldResult(number, fold, output, ended - started, steps))
            folds = running.pop(number)
            if isinstance(output, Outcome):
                continue
            folds.append(output.scores)
            if task.thresholds.projected_loss(folds) is None:
                running[number] = folds
    return results


class TrialDropped(BaseException):
    """Ends a fit from inside. Like Ctrl-C, it passes through `except Exception`."""


class Fit:
    """One candidate on one fold."""

    def __init__(
        self, fold: int = 0, thresholds: Thresholds = NO_THRESHOLDS, deadline: float = math.inf
    ) -> None:
        self.steps: list[float] = []
        self._fold, self._thresholds, self._deadline = fold, thresholds, deadline
        self._given_up: FoldOutput | None = None

    def run(self, search: SearchSpec, params: Params, cache: CacheScope) -> FoldOutput | Outcome:
        """Its output, or its failure."""
        try:
            result = self._finish(search.objective.score(own_copy(params), self._fold, cache))
        except (Exception, TrialDropped) as error:
            # A framework may have wrapped the exception that ended the fit in one of its own.
            if self._given_up is None:
                if search.raises:
                    raise
                return Outcome.failure(f"{type(error).__name__}: {error}", 0, _traceback(error))
        output = self._given_up or (
            result if isinstance(result, FoldOutput) else FoldOutput(result)
        )
        return output if math.isfinite(output.scores["loss"]) else Outcome.of([output.scores])

    def _finish(self, started: Steps | Reporting | Scores | FoldOutput) -> Scores | FoldOutput:
        if callable(started):
            return started(self._step)
        if not isinstance(started, Iterator):
            return started
        for output in started:
            self._step(output.scores)
        return output

    def _step(self, scores: Scores) -> None:
        if self._given_up is None:
            self.steps.append(scores["loss"])
            late = time.perf_counter() > self._deadline
            if late or self._thresholds.is_hopeless(self.steps, self._fold):
                self._given_up = FoldOutput(scores | {STOPPED_AT: len(self.steps)})
        if self._given_up:
            raise TrialDropped


def _traceback(error: BaseException) -> str:
    """From the first frame that is not distopt's."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__name__", "").startswith("distopt."):
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames)) if frames else ""
