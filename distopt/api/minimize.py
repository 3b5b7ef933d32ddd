"""`minimize`: the engine on any function."""

import hashlib
import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import pandas as pd

from distopt.api.one_search import OneSearch
from distopt.cache import CacheScope
from distopt.engine.pools.placement import Jobs
from distopt.engine.search.journal import stable
from distopt.engine.search.trial_table import trial_columns
from distopt.errors import InputError
from distopt.optimizers.base import Optimizer
from distopt.spaces.space import Params, Space, SpaceLike
from distopt.storage import Location
from distopt.tuning.search_options import Callbacks, RandomState


@dataclass(frozen=True)
class Result:
    best_params: Params
    best_value: float
    trials: pd.DataFrame = field(repr=False)


def minimize(
    function: Callable[[Params], float],
    space: SpaceLike,
    *,
    optimizer: str | Optimizer = "mvo",
    n_trials: int = 100,
    random_state: RandomState = None,
    starts: Iterable[Params] | None = None,
    time_budget: float | None = None,
    patience: int | None = None,
    trial_timeout: float | None = None,
    callbacks: Callbacks = None,
    progress: bool = False,
    journal: Location | None = None,
    n_jobs: Jobs = None,
    address: str | None = None,
) -> Result:
    """Finds the parameters for which `function` is least.

    >>> result = minimize(lambda p: (p["x"] - 1) ** 2, {"x": Real(-5, 5)}, random_state=0)

    A call that raises, returns NaN, times out or kills its worker is a failed trial and ranks
    last. The other arguments are described in docs/python.md.
    """
    if not callable(function):
        raise InputError(f"the first argument must be a function of a dict, got {function!r}")
    search = OneSearch.of(locals())
    found = search.run(
        Space(space),
        _Function(function),
        identity=lambda: {"function": _fingerprint(function)},
        describe="best {:.6g}".format,
    )
    assert found.best
    name = getattr(function, "__name__", type(function).__name__)
    return Result(found.best.params, found.best.loss, pd.DataFrame(trial_columns(name, found)))


@dataclass(frozen=True)
class _Function:
    function: Callable[[Params], float]
    n_folds = 1

    def score(self, params: Params, fold: int, cache: CacheScope) -> dict[str, float]:
        return {"loss": float(self.function(params))}


def _fingerprint(function: Callable[[Params], float]) -> str:
    """Of its source text where there is one; the data that it reads is out of sight."""
    try:
        text = inspect.getsource(function)
    except (OSError, TypeError):
        text = stable(repr(function))
    return hashlib.sha256(text.encode()).hexdigest()
