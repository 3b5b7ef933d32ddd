"""What `minimize` and `SearchCV` share: one search, from its options to its trials."""

import contextlib
import functools
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from distopt.api.fingerprint.objective import ObjectiveIdentity
from distopt.api.fingerprint.values import KEY
from distopt.engine.pools.placement import Jobs, open_pool
from distopt.engine.schedule.job import Job, Objective, Searches, SearchSpec
from distopt.engine.schedule.scheduler import run_jobs
from distopt.engine.search.coordinator import Coordinator
from distopt.engine.search.identity import Identity, stable
from distopt.engine.search.journal import Journal
from distopt.engine.search.plan import Plan
from distopt.errors import SearchFailed
from distopt.progress import progress_display
from distopt.spaces.dimensions import Choice
from distopt.spaces.space import Params, Space
from distopt.storage import Folder, Location
from distopt.tuning.search_options import Callback, SearchOptions, check_seconds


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

    @contextlib.contextmanager
    def run(
        self,
        space: Space,
        objective: Objective,
        depends_on: Mapping[str, Any],
        describe: Callable[[float], str],
        raises: bool = False,
    ) -> Iterator[Coordinator]:
        """Gives the finished search. `describe` words a loss.

        A journal watches what the objective `depends_on`. What the block changes in that, as a
        refit may, counts as the search's own doing.
        """
        plan = self.plan("search", space, self.starts)
        search = SearchSpec(plan, objective, self.drop_early, self.trial_timeout, raises)

        def watch(coordinator: Coordinator) -> None:
            detail = describe(coordinator.best.loss) if coordinator.best else ""
            display.update("trials", coordinator.n_scored, plan.n_trials, detail)

        def job() -> Job[Coordinator]:
            journal, callbacks = stack.enter_context(self._opened_journal(plan, depends_on))
            return (yield Searches([search], None, journal, self.time_budget, callbacks, watch))[0]

        with contextlib.ExitStack() as stack:
            with progress_display(self.progress) as display:
                pool = open_pool(self.n_jobs, self.address, display.say, bool(self.trial_timeout))
                coordinator: Coordinator = run_jobs([job()], pool)[0]
            if coordinator.best is None:
                trials = coordinator.trials
                raise SearchFailed(
                    f"all {len(trials)} trials failed, the first with {trials[0].outcome.cause}"
                )
            yield coordinator

    @contextlib.contextmanager
    def _opened_journal(
        self, plan: Plan, depends_on: Mapping[str, Any]
    ) -> Iterator[tuple[Journal, Sequence[Callback]]]:
        """The journal, and the callbacks of a search that keeps it."""
        if self.journal is None:
            yield Journal(), self.callbacks
            return
        folder = Folder(self.journal)
        choices = [each.options for each in plan.space.dimensions if isinstance(each, Choice)]
        with folder.claimed():
            objective = ObjectiveIdentity({**depends_on, "choices": tuple(choices)}, folder)
            options = {"seed": plan.seed} | ({"drop_early": True} if self.drop_early else {})
            format_1 = {"drop_early": self.drop_early, "optimizer": stable(repr(plan.optimizer))}
            identity = Identity(
                objective.values | options, [plan], options | format_1, users_objective=True
            )
            journal = Journal(folder, identity)
            if journal.notice:
                warnings.warn(journal.notice, stacklevel=1)
            if journal.n_recorded and objective.unseen:
                warnings.warn(
                    f"distopt cannot tell whether {', '.join(objective.unseen)} has changed, and "
                    f"is reusing the losses in {folder}. If it has, use another folder. "
                    f"An attribute `{KEY}` on the objective says what to compare instead.",
                    stacklevel=1,
                )
            # Also after the first trial, since a process that is killed never gets to the end.
            early = functools.cache(objective.note_side_effects)
            try:
                yield journal, (lambda trial: early(), *self.callbacks)
            finally:
                objective.note_side_effects()
