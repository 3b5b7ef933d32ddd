"""`minimize`: the engine on any function."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from distopt.api.search.failures import failure_report
from distopt.api.search.function import FunctionObjective
from distopt.api.search.one_search import OneSearch
from distopt.api.search.problem import SearchProblem
from distopt.api.search.starts import Starts
from distopt.engine.pools.placement import Jobs
from distopt.engine.search.goals import Bounds, Direction, Goals
from distopt.errors import InputError
from distopt.optimizers.base import Optimizer
from distopt.results.search.result import Result
from distopt.spaces.space import Params, Space, SpaceLike
from distopt.storage import Location
from distopt.tuning.search_options import Callbacks, RandomState


def minimize(
    function: Callable[[Params], Any],
    space: SpaceLike,
    *,
    direction: Direction = "min",
    objectives: Mapping[str, Direction] | None = None,
    constraints: Mapping[str, Bounds] | None = None,
    optimizer: str | Optimizer = "mvo",
    n_trials: int | None = None,
    random_state: RandomState = None,
    starts: Starts = None,
    drop_early: bool = True,
    time_budget: float | None = None,
    patience: int | None = None,
    trial_timeout: float | None = None,
    callbacks: Callbacks = None,
    progress: bool = False,
    journal: Location | None = None,
    retry_failed: bool = False,
    n_jobs: Jobs = None,
    resources: Mapping[str, float] | None = None,
    address: str | None = None,
) -> Result:
    """Finds the parameters for which `function` is least, or best by other goals.

    >>> result = minimize(lambda p: (p["x"] - 1) ** 2, {"x": Real(-5, 5)}, random_state=0)

    function: Takes a dict of parameters and returns a number, or a dict whose keys become columns
        of the trials. It may also yield one after each step, or pass it to `report`. A call that
        raises, returns NaN, times out or kills its worker is a failed trial, and ranks last.
    space: A dict from names to `Real`, `Integer`, `Choice`, a list, a SciPy distribution or a
        constant; or a list of such dicts, to search them at once.
    direction: "min" or "max", for a function that returns a number.
    objectives: The keys of a dict to optimise, as in {"accuracy": "max", "latency": "min"}.
    constraints: Bounds on keys of a dict, as in {"memory": (None, 8)}. A trial outside them is
        infeasible: it guides the search, but cannot be the best.
    optimizer: "mvo", "jellyfish", "mvo-classic", "jellyfish-classic", "random" or an instance.
    n_trials: How many distinct candidates to score: by default 100, or as many as fit in
        `time_budget`.
    random_state: The same seed gives the same trials on any number of workers. None draws one
        from the system, or is 0 with a journal.
    starts: Sets of parameters to try first, full or partial; or an earlier `Result` or journal,
        for its best points.
    drop_early: Stop a trial whose steps show that it is clearly losing.
    time_budget: Seconds after which the search stops.
    patience: Stop after this many trials without improvement.
    trial_timeout: Seconds after which a trial fails. Trials then run on Ray actors.
    callbacks: Functions called with each finished trial (`number`, `params`, `loss`, `status`,
        `outputs`). Returning True stops the search.
    progress: Show a bar.
    journal: A folder from which the same call resumes; a larger `n_trials` extends the search.
        It is refused if the function, or anything that it refers to, has changed.
    retry_failed: Score the journal's failed trials again.
    n_jobs: None for this process, N Ray actors, -1 for every CPU, or "auto": Ray when it pays.
    resources: What each trial needs, as in {"CPU": 4, "GPU": 0.5}.
    address: A Ray cluster to join, as "HOST:PORT" or "auto".

    Bad arguments raise `InputError`, and `SearchFailed` means that every trial failed. Whatever
    ends the search early, such as Ctrl-C, has the finished trials as its attribute `result`.
    """
    if not callable(function):
        raise InputError(f"the first argument must be a function of a dict, got {function!r}")
    search, goals = OneSearch.of(locals()), Goals.of(direction, objectives, constraints)
    problem = SearchProblem(
        name=getattr(function, "__name__", type(function).__name__),
        space=Space(space),
        objective=FunctionObjective(function, goals),
        goals=goals,
        depends_on={"function": function},
        settings=goals.settings() | ({} if drop_early else {"drop_early": False}),
    )
    with search.run(problem) as result:
        for caution in filter(None, _cautions(result)):
            warnings.warn(caution, stacklevel=2)
        return result


def _cautions(result: Result) -> Iterator[str]:
    yield failure_report(result.records)
    if not result.ranked:
        yield f"there is no best trial: {result.why_no_best}"
    for key, column in result.output_columns.items():
        if key != column:
            yield f"the trials have a column {key!r} of their own, so your {key!r} is in {column!r}"
