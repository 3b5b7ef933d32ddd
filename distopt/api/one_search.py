"""What `minimize` and `SearchCV` share: one search, from its controls to its trials."""

import contextlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

from distopt.engine.pools.placement import Jobs, open_pool
from distopt.engine.schedule.job import Job, Objective, Searches, SearchSpec
from distopt.engine.schedule.scheduler import run_jobs
from distopt.engine.search.coordinator import Coordinator
from distopt.engine.search.journal import Journal, stable
from distopt.engine.search.plan import Plan
from distopt.engine.search.trial import Trial
from distopt.errors import InputError, SearchFailed
from distopt.optimizers import as_optimizer
from distopt.optimizers.base import Optimizer
from distopt.progress import progress_display
from distopt.spaces.space import Params, Space
from distopt.storage import Folder, Location
from distopt.tuning.seeds import RandomState, seed_from

Callback = Callable[[Trial], object]


@dataclass(frozen=True)
class Controls:
    optimizer: str | Optimizer
    n_trials: int
    random_state: RandomState
    starts: Iterable[Params] | None
    time_budget: float | None
    patience: int | None
    trial_timeout: float | None
    callbacks: Iterable[Callback] | Callback | None
    progress: bool
    journal: Location | None
    n_jobs: Jobs
    address: str | None

    def __post_init__(self) -> None:
        for name in ("time_budget", "trial_timeout"):
            seconds = getattr(self, name)
            if seconds is not None and not (isinstance(seconds, Real) and float(seconds) > 0):
                raise InputError(f"{name} must be a positive number of seconds, got {seconds!r}")

    def plan(self, space: Space) -> Plan:
        # A journal can only be resumed with the seed that began it.
        seed = seed_from(0 if self.journal and self.random_state is None else self.random_state)
        starts = (self.starts,) if isinstance(self.starts, dict) else tuple(self.starts or ())
        optimizer = as_optimizer(self.optimizer)
        return Plan("search", space, optimizer, self.n_trials, seed, starts, self.patience)


def run_search(
    plan: Plan,
    objective: Objective,
    controls: Controls,
    identity: Callable[[], Mapping[str, Any]],
    describe: Callable[[float], str],
    *,
    drop_early: bool = False,
    raises: bool = False,
) -> Coordinator:
    """`identity` tells this objective from others in a journal; `describe` words the best loss."""
    folder = None if controls.journal is None else Folder(controls.journal)
    callbacks = (
        [controls.callbacks] if callable(controls.callbacks) else [*(controls.callbacks or ())]
    )

    def journal() -> Journal:
        if folder is None:
            return Journal()
        settings = {"optimizer": stable(repr(plan.optimizer)), "seed": int(plan.seed)}
        return Journal(
            folder, Journal.header({**identity(), **settings, "drop_early": drop_early}, [plan])
        )

    def watch(coordinator: Coordinator) -> None:
        detail = describe(coordinator.best.loss) if coordinator.best else ""
        display.update("trials", coordinator.n_scored, plan.n_trials, detail)

    def job() -> Job[Coordinator]:
        with folder.claimed() if folder else contextlib.nullcontext():
            search = SearchSpec(plan, objective, drop_early, controls.trial_timeout, raises)
            found = yield Searches(
                [search], None, journal(), controls.time_budget, callbacks, watch
            )
        return found[0]

    with progress_display(controls.progress) as display:
        pool = open_pool(
            controls.n_jobs, controls.address, display.say, bool(controls.trial_timeout)
        )
        coordinator: Coordinator = run_jobs([job()], pool)[0]
    if coordinator.best is None:
        trials = coordinator.trials
        raise SearchFailed(
            f"all {len(trials)} trials failed, the first with {trials[0].outcome.cause}"
        )
    return coordinator
