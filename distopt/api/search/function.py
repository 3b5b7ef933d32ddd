"""A user's function as an objective. It may return its result, yield it or report it."""

import contextlib
import functools
from collections.abc import Callable, Generator
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from distopt.cache import CacheScope
from distopt.engine.schedule.job import Reporting
from distopt.engine.search.goals import Goals, stored
from distopt.fold_output import Scores
from distopt.spaces.space import Params

_listener: ContextVar[Callable[[Any], None]] = ContextVar("distopt.report")


def report(value: Any) -> None:
    """Tells the search how the running trial is doing, as from a framework's callback.

    `value` is a number or a dict, like the function's result. If the trial is clearly losing, this
    raises an exception that ends it. Outside a trial of `minimize` it does nothing.
    """
    if listener := _listener.get(None):
        listener(value)


@dataclass(frozen=True)
class FunctionObjective:
    function: Callable[[Params], Any]
    goals: Goals
    n_folds = 1

    def score(self, params: Params, fold: int, cache: CacheScope) -> Reporting:
        return functools.partial(self._run, params)

    def _run(self, params: Params, step: Callable[[Scores], None]) -> Scores:
        """The result is what the function returns, or else the last that it gave on the way."""
        latest = None

        def listen(value: Any) -> None:
            nonlocal latest
            step(stored(self.goals.step_scores(latest := value)))

        token = _listener.set(listen)
        try:
            result = self.function(params)
            if isinstance(result, Generator):
                result = _exhaust(result, listen)
        finally:
            _listener.reset(token)
        return stored(self.goals.scores(latest if result is None else result))


def _exhaust(steps: Generator[Any, None, Any], listen: Callable[[Any], None]) -> Any:
    with contextlib.closing(steps):
        while True:
            try:
                value = next(steps)
            except StopIteration as end:
                return end.value
            listen(value)
