"""What the user is told of failed trials, and when a search gives up because of them."""

import logging
import re
import time
from collections import Counter
from collections.abc import Sequence

from distopt.engine.search.trial import Trial
from distopt.errors import SearchFailed

SAME_ERRORS = 16
"""Where half of a space is invalid, one search in 65,000 begins with this many bad draws."""
RAISED = re.compile(r"(\w+): ")
"""How the cause of a trial that raised begins. A NaN or a timeout is no sign of a bug."""
SLOW_SECONDS = 30.0


class SameErrorCheck:
    """A callback that stops a search whose first trials all raise the same type of error.

    First means by number, so the workers have no say. Starting points come on top, because they
    may all lie in one corner. Messages are not compared: they often hold the trial's own values.
    """

    def __init__(self, n_starts: int) -> None:
        self.n_trials = n_starts + SAME_ERRORS
        self._errors: Counter[str] = Counter()

    def __call__(self, trial: Trial) -> bool:
        raised = trial.status == "failed" and RAISED.match(trial.outcome.cause)
        if raised and trial.number < self.n_trials:
            self._errors[raised[1]] += 1
        return self.gave_up

    @property
    def gave_up(self) -> bool:
        return self.n_trials in self._errors.values()

    def raise_if_nothing_worked(self, trials: Sequence[Trial]) -> None:
        if self.gave_up:
            raise SearchFailed(
                f"{failure_report(trials[: self.n_trials])}\nEach raised that type of error, so "
                "the search stopped. If most of the space is meant to fail, give parameters that "
                "work as `starts`."
            )
        if all(trial.status == "failed" for trial in trials):
            raise SearchFailed(failure_report(trials))


class FailureNotice:
    """A callback that logs the first failure of a slow search, whose end may be hours away."""

    def __init__(self) -> None:
        self._slow_from = time.monotonic() + SLOW_SECONDS
        self._first: Trial | None = None
        self._logged = False

    def __call__(self, trial: Trial) -> None:
        if self._first is None and trial.status == "failed":
            self._first = trial
        if self._first and not self._logged and time.monotonic() >= self._slow_from:
            self._logged, cause = True, self._first.outcome.cause
            logging.getLogger("distopt").warning(
                "A trial failed, and the search goes on: %s\n%s", cause, _details(self._first)
            )


def failure_report(trials: Sequence[Trial]) -> str:
    """Empty if none failed."""
    if not (failed := [trial for trial in trials if trial.status == "failed"]):
        return ""
    count = "all" if len(failed) == len(trials) else f"{len(failed)} of"
    headline = f"{count} {len(trials)} trials failed, the first with {failed[0].outcome.cause}"
    shown = next((trial for trial in failed if trial.outcome.traceback), failed[0])
    return f"{headline}\n{_details(shown)}"


def _details(trial: Trial) -> str:
    return f"Trial {trial.number} had {trial.params}\n{trial.outcome.traceback}".strip()
