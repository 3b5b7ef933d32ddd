"""What `minimize` and `SearchCV` share: one search, from its options to its trials."""

import contextlib
import functools
import math
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from distopt.cache import CacheScope
from distopt.engine.pools.placement import Jobs, open_pool
from distopt.engine.schedule.job import Job, Objective, Searches, SearchSpec
from distopt.engine.schedule.scheduler import run_jobs
from distopt.engine.search.coordinator import Coordinator
from distopt.engine.search.identity import DifferentRun, Identity, stable
from distopt.engine.search.journal import Journal
from distopt.errors import SearchFailed
from distopt.progress import progress_display
from distopt.spaces.dimensions import Choice
from distopt.spaces.space import Params, Space
from distopt.storage import Folder, Location
from distopt.tuning.fingerprint.objective import ObjectiveIdentity
from distopt.tuning.fingerprint.values import KEY
from distopt.tuning.search_options import Callback, SearchOptions, check_seconds
from distopt.values import own_copy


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
            journal, callbacks = stack.enter_context(self._opened_journal(search, depends_on))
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
        self, search: SearchSpec, depends_on: Mapping[str, Any]
    ) -> Iterator[tuple[Journal, Sequence[Callback]]]:
        """The journal, and the callbacks of a search that keeps it."""
        if self.journal is None:
            yield Journal(), self.callbacks
            return
        folder, plan = Folder(self.journal), search.plan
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
            if objective.unseen:
                _check_by_scoring(search, journal, folder, ", ".join(objective.unseen))
            # Also after the first trial, since a process that is killed never gets to the end.
            early = functools.cache(objective.note_side_effects)
            try:
                yield journal, (lambda trial: early(), *self.callbacks)
            finally:
                objective.note_side_effects()


def _check_by_scoring(search: SearchSpec, journal: Journal, folder: Folder, unseen: str) -> None:
    """Where part of an objective cannot be compared, its best trial has to score the same again."""
    if not (best := journal.best(search.plan.name)):
        return
    space, (point, outcome) = search.plan.space, best
    params = space.params(space.codes(np.array([point]))[0])
    scored: Any = search.objective.score(own_copy(params), 0, CacheScope())
    before, now = outcome.folds[0]["loss"], scored["loss"]
    if not math.isclose(before, now, rel_tol=1e-9):
        raise DifferentRun(
            f"{folder} holds a different run: its best trial scored {before:g}, and now scores "
            f"{now:g}, so {unseen} may have changed. Use another folder. A noisy objective needs "
            f"an attribute `{KEY}` that says what to compare."
        )
