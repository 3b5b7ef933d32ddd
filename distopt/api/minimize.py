"""`minimize`: the engine on any function."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import pandas as pd

from distopt.api.one_search import OneSearch
from distopt.cache import CacheScope
from distopt.engine.pools.placement import Jobs
from distopt.engine.search.trial_table import trial_columns
from distopt.errors import InputError
from distopt.optimizers.base import Optimizer
from distopt.spaces.space import Params, Space, SpaceLike
from distopt.storage import Location
from distopt.tuning.search_options import Callbacks, RandomState


@dataclass(frozen=True)
class Result:
    """What `minimize` returns.

    best_params, best_value: The parameters with the least loss, and that loss.
    trials: A row for each trial, with its parameters as JSON, its loss, status and cause.
    """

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

    function: Takes a dict of parameters and returns a loss. A call that raises, returns NaN, times
        out or kills its worker is a failed trial, and ranks last.
    space: A dict from names to `Real`, `Integer`, `Choice`, a list or a SciPy distribution; or a
        list of such dicts, to search them at once.
    optimizer: "mvo", "jellyfish", "mvo-classic", "jellyfish-classic", "random" or an instance.
    n_trials: How many distinct candidates to score.
    random_state: The same seed gives the same trials on any number of workers. None draws one
        from the system, or is 0 with a journal.
    starts: Full sets of parameters to try first.
    time_budget: Seconds after which the search stops, once it has one good trial.
    patience: Stop after this many trials without improvement.
    trial_timeout: Seconds after which a trial fails. Trials then run on Ray actors.
    callbacks: Functions called with each finished trial (`number`, `params`, `loss`, `status`).
        A true result stops the search.
    progress: Show a bar.
    journal: A folder from which the same call resumes; a larger `n_trials` extends the search.
        It is refused if the function, or anything that it refers to, has changed.
    n_jobs: None for this process, N Ray actors, -1 for every CPU, or "auto": Ray when it pays.
    address: A Ray cluster to join, as "HOST:PORT" or "auto".

    Bad arguments raise `InputError`, and `SearchFailed` means that every trial failed.
    """
    if not callable(function):
        raise InputError(f"the first argument must be a function of a dict, got {function!r}")
    search = OneSearch.of(locals())
    name = getattr(function, "__name__", type(function).__name__)
    objective, describe = _Function(function), "best {:.6g}".format
    with search.run(Space(space), objective, {"function": function}, describe) as found:
        assert found.best
        return Result(found.best.params, found.best.loss, pd.DataFrame(trial_columns(name, found)))


@dataclass(frozen=True)
class _Function:
    function: Callable[[Params], float]
    n_folds = 1

    def score(self, params: Params, fold: int, cache: CacheScope) -> dict[str, float]:
        return {"loss": float(self.function(params))}
