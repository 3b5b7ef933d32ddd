"""The journal of `minimize` and `SearchCV`, and what a search that is cut short leaves behind."""

import contextlib
import functools
import math
import tempfile
import warnings
from collections.abc import Iterator

import numpy as np

from distopt.api.search.problem import SearchProblem
from distopt.cache import CacheScope
from distopt.engine.journal.about import About
from distopt.engine.journal.files import segment_content, segment_name
from distopt.engine.journal.format_1 import optimizer_text
from distopt.engine.journal.identity import DifferentRun, Identity
from distopt.engine.journal.journal import Journal, all_failed_segments
from distopt.engine.journal.records import named_trial_line
from distopt.engine.schedule.job import SearchSpec
from distopt.engine.schedule.scoring import Fit
from distopt.engine.search.trial import Outcome
from distopt.errors import DistoptError
from distopt.results.search.result import Result
from distopt.storage import Folder, Location
from distopt.tuning.fingerprint.objective import ObjectiveIdentity
from distopt.tuning.fingerprint.values import KEY
from distopt.tuning.search_options import Callback


@contextlib.contextmanager
def opened_journal(
    location: Location, problem: SearchProblem, search: SearchSpec, about: About, retry_failed: bool
) -> Iterator[tuple[Journal, Callback]]:
    """The journal, and a callback that its search must have."""
    folder, plan = Folder(location), search.plan
    with folder.claimed():
        replaced = all_failed_segments(folder)
        roots = {**problem.depends_on, "choices": plan.space.options}
        objective = ObjectiveIdentity(roots, folder, replaced)
        options = {"seed": plan.seed, **problem.settings}
        format_1 = {"drop_early": False, "optimizer": optimizer_text(plan.optimizer)} | options
        identity = Identity(objective.values | options, [plan], format_1, about)
        journal = Journal(folder, identity, retry_failed, replaced)
        if journal.notice:
            warnings.warn(journal.notice, stacklevel=1)
        if objective.unseen:
            _check_by_scoring(search, journal, folder, ", ".join(objective.unseen))
        # Also after the first trial, since a process that is killed never gets to the end.
        early = functools.cache(objective.note_side_effects)
        try:
            yield journal, lambda trial: early()
        finally:
            objective.note_side_effects()


def leave_trials(error: BaseException, result: Result, journal: Location | None) -> None:
    """Puts the finished trials within reach, whether or not anything catches the error."""
    if isinstance(getattr(error, "result", result), Result):  # Its own attribute would stay.
        vars(error)["result"] = result
    if all(trial.status == "failed" for trial in result.records):
        return
    with contextlib.suppress(DistoptError, OSError):  # It must not hide the error itself.
        folder = Folder(journal) if journal else _saved(result)
        error.add_note(
            f"distopt kept the {len(result.records):,} finished trials: "
            f"distopt.load({folder.location!r}) opens them, and "
            + ("the same call goes on." if journal else "starts= takes that folder.")
        )


def _saved(result: Result) -> Folder:
    """It can be opened but not resumed, since nothing was noted of the objective beforehand."""
    folder = Folder(tempfile.mkdtemp(prefix="distopt-"))
    header = Identity({}, [], about=result.about).header
    folder.write({segment_name(1): segment_content(header, map(named_trial_line, result.records))})
    return folder


def _check_by_scoring(search: SearchSpec, journal: Journal, folder: Folder, unseen: str) -> None:
    """Where part of an objective cannot be compared, its best trial has to score the same again."""
    if not (best := journal.best(search.plan.name)):
        return
    space, (point, outcome) = search.plan.space, best
    scored = Fit().run(search, space.params(space.codes(np.array([point]))[0]), CacheScope())
    before = outcome.folds[0]["loss"]
    if isinstance(scored, Outcome):
        now = f"fails with {scored.cause}"
    elif math.isclose(before, scored.scores["loss"], rel_tol=1e-9):
        return
    else:
        now = f"scores {scored.scores['loss']:g}"
    raise DifferentRun(
        f"{folder} holds a different run: its best trial scored {before:g}, and now {now}, so "
        f"{unseen} may have changed. Use another folder. A noisy objective needs an attribute "
        f"`{KEY}` that says what to compare."
    )
