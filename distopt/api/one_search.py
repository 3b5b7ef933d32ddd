"""What `minimize` and `SearchCV` share: one search, from its options to its trials."""

import contextlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from distopt.engine.pools.placement import Jobs, open_pool
from distopt.engine.schedule.job import Job, Objective, Searches, SearchSpec
from distopt.engine.schedule.scheduler import run_jobs
from distopt.engine.search.coordinator import Coordinator
from distopt.engine.search.journal import Journal, stable
from distopt.errors import SearchFailed
from distopt.progress import progress_display
from distopt.spaces.space import Params, Space
from distopt.storage import Folder, Location
from distopt.tuning.search_options import SearchOptions, check_seconds


@dataclass(frozen=True)
class OneSearch(SearchOptions):
    starts: Iterable[Params] | None = None
    drop_early: bool = False
    time_budget: float | None = None
    journal: Location | None = None
    progress: bool = False
    n_jobs: Jobs = None
    address: str | None = None

    def __post_init__(self) -> None:
        # A journal can only be resumed with the seed that began it.
        if self.journal and self.random_state is None:
            vars(self).update(random_state=0)
        super().__post_init__()
        check_seconds("time_budget", self.time_budget)

    def run(
        self,
        space: Space,
        objective: Objective,
        identity: Callable[[], Mapping[str, Any]],
        describe: Callable[[float], str],
        raises: bool = False,
    ) -> Coordinator:
        """`identity` tells this objective from others in a journal; `describe` words a loss."""
        plan = self.plan("search", space, self.starts)
        folder = None if self.journal is None else Folder(self.journal)

        def journal() -> Journal:
            if folder is None:
                return Journal()
            settings = {"optimizer": stable(repr(plan.optimizer)), "seed": int(plan.seed)}
            settings |= {"drop_early": self.drop_early}
            return Journal(folder, Journal.header({**identity(), **settings}, [plan]))

        def watch(coordinator: Coordinator) -> None:
            detail = describe(coordinator.best.loss) if coordinator.best else ""
            display.update("trials", coordinator.n_scored, plan.n_trials, detail)

        def job() -> Job[Coordinator]:
            with folder.claimed() if folder else contextlib.nullcontext():
                search = SearchSpec(plan, objective, self.drop_early, self.trial_timeout, raises)
                found = yield Searches(
                    [search], None, journal(), self.time_budget, self.callbacks, watch
                )
            return found[0]

        with progress_display(self.progress) as display:
            pool = open_pool(self.n_jobs, self.address, display.say, bool(self.trial_timeout))
            coordinator: Coordinator = run_jobs([job()], pool)[0]
        if coordinator.best is None:
            trials = coordinator.trials
            raise SearchFailed(
                f"all {len(trials)} trials failed, the first with {trials[0].outcome.cause}"
            )
        return coordinator
