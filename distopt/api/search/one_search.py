"""What `minimize` and `SearchCV` share: one search, from its options to its result."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from distopt.api.search.failures import FailureNotice, SameErrorCheck
from distopt.api.search.problem import SearchProblem
from distopt.api.search.search_journal import leave_trials, opened_journal
from distopt.api.search.starts import Starts, starting_points
from distopt.engine.journal.about import SEARCH, About
from distopt.engine.journal.journal import Journal
from distopt.engine.pools.placement import Jobs, open_pool
from distopt.engine.schedule.job import Job, Searches, SearchSpec
from distopt.engine.schedule.scheduler import run_jobs
from distopt.engine.search.coordinator import Coordinator
from distopt.engine.search.goals import VALUE, Goals
from distopt.engine.search.plan import ENDLESS
from distopt.errors import InputError
from distopt.progress import progress_display
from distopt.results.search.result import Result
from distopt.storage import Location
from distopt.tuning.search_options import DEFAULT_TRIALS, Callback, SearchOptions, check_seconds


@dataclass(frozen=True)
class OneSearch(SearchOptions):
    starts: Starts = None
    drop_early: bool = False
    time_budget: float | None = None
    journal: Location | None = None
    retry_failed: bool = False
    progress: bool = False
    n_jobs: Jobs = None
    resources: Mapping[str, float] | None = None
    address: str | None = None

    def __post_init__(self) -> None:
        # A journal can only be resumed with the seed that began it.
        if self.journal and self.random_state is None:
            vars(self).update(random_state=0)
        super().__post_init__()
        check_seconds("time_budget", self.time_budget)
        if self.retry_failed and not self.journal:
            raise InputError(
                "retry_failed tries the failed trials of a journal again; give journal="
            )

    @contextlib.contextmanager
    def run(self, problem: SearchProblem) -> Iterator[Result]:
        """Gives the finished search. An error, also one from the block, leaves the trials behind.

        What the block changes in the user's objects, as a refit may, counts as the search's doing.
        """
        plan = self.plan(
            SEARCH,
            problem.space,
            starting_points(self.starts, problem.space),
            default_trials=ENDLESS if self.time_budget else DEFAULT_TRIALS,
            n_objectives=len(problem.goals.objectives),
        )
        # In this process it costs no round trip to take each trial's result as it ends.
        one_by_one = (
            problem.objective.n_folds == 1 and self.n_jobs in (None, 1) and not self.address
        )
        search = SearchSpec(
            plan,
            problem.objective,
            self.drop_early,
            self.trial_timeout,
            problem.raises,
            one_by_one=one_by_one,
        )
        about = About.of(problem.name, plan, problem.goals)
        same_error, found = SameErrorCheck(len(plan.starts)), Coordinator(plan)

        def watch(coordinator: Coordinator) -> None:
            nonlocal found
            found = coordinator
            display.update("trials", found.n_scored, about.n_trials, _best(found, problem.goals))

        def job() -> Job[None]:
            journal = Journal()
            callbacks: list[Callback] = [*self.callbacks, FailureNotice(), same_error]
            if self.journal:
                opened = opened_journal(self.journal, problem, search, about, self.retry_failed)
                journal, first_callback = stack.enter_context(opened)
                callbacks.insert(0, first_callback)
            yield Searches([search], None, journal, self.time_budget, callbacks, watch)

        try:
            with contextlib.ExitStack() as stack:
                with progress_display(self.progress) as display:
                    pool = open_pool(
                        self.n_jobs,
                        self.address,
                        display.say,
                        must_be_killable=bool(self.trial_timeout),
                        resources=self.resources,
                        users_code=True,
                    )
                    run_jobs([job()], pool)
                same_error.raise_if_nothing_worked(found.trials)
                yield Result(about, found.trials)
        except BaseException as error:
            leave_trials(error, Result(about, found.trials), self.journal)
            raise


def _best(coordinator: Coordinator, goals: Goals) -> str:
    if coordinator.best is None:
        return ""
    label = "best" if goals.first[0] == VALUE else f"best {goals.first[0]}"
    return f"{label} {goals.value_of(coordinator.best.loss):.6g}"
