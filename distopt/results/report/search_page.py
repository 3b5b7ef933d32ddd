"""Gathers what the page of `minimize` or `SearchCV` shows."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from distopt.results.figures.searches.trials import MOST_TRIALS
from distopt.results.report.images import Image
from distopt.results.report.pages import render
from distopt.results.search.importances import FEWEST_TRIALS
from distopt.results.search.result import Result

MOST_BEST, MOST_OF_FRONT, MOST_CAUSES = 10, 50, 10


@dataclass(frozen=True)
class FailureKind:
    """The trials that failed at one place in the user's code, or else for one cause."""

    numbers: list[int]
    cause: str
    traceback: str
    params: dict[str, Any]


def search_page(result: Result, images: dict[str, Image], linked: bool) -> bytes:
    """With `linked`, the figures are also saved beside the page."""
    several = len(result.objectives) > 1
    leading = result.front if several else result.ranked
    goals = list(result.objectives | result.constraints)
    by_number = result.trials.set_index("trial")
    return render(
        "result.html",
        result=result,
        images=images,
        linked=linked,
        several=several,
        statuses=Counter(trial.status for trial in result.records),
        seconds=sum(trial.outcome.seconds for trial in result.records),
        leading=leading[: MOST_OF_FRONT if several else MOST_BEST],
        goals=by_number[goals].to_dict(),
        exact=by_number["params"].get(result.best_trial),
        failures=_failures(result),
        MOST_CAUSES=MOST_CAUSES,
        MOST_TRIALS=MOST_TRIALS,
        FEWEST_TRIALS=FEWEST_TRIALS,
    )


def _failures(result: Result) -> list[FailureKind]:
    """The commonest first, each with the details of its first trial."""
    kinds: dict[Any, FailureKind] = {}
    for trial in (trial for trial in result.records if trial.status == "failed"):
        cause, traceback = trial.outcome.cause, trial.outcome.traceback
        # A message often holds the trial's own values.
        frames = tuple(line for line in traceback.splitlines() if line.startswith("  File "))
        key = (frames, cause.partition(":")[0]) if frames else cause
        kind = kinds.setdefault(key, FailureKind([], cause, traceback, trial.params))
        kind.numbers.append(trial.number)
    return sorted(kinds.values(), key=lambda kind: -len(kind.numbers))
