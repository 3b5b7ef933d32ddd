"""What a run of format 1 did not record, worked out from what it did."""

import json
import math
from typing import Any

import pandas as pd

from distopt.evaluation.metrics import METRICS
from distopt.results.analysis import searches
from distopt.results.run import Run
from distopt.results.text.scores import number

# How the release that wrote format 1 searched.
MOST_PRESETS, MOST_BOOSTING_PRESETS = 4, 18
WARM_UP = {"mvo": 12, "jellyfish": 12}
"""Until they had heard of this many trials, these drew candidates at random."""
MOST_LISTED = 8


def whole_summary(run: Run) -> dict[str, Any]:
    """The summary with what the page needs. `starts` is None where the presets are unknown."""
    summary, settings = run.summary, run.summary["settings"]
    if summary["format"] > 1:
        return summary
    evaluation = {
        "group": settings["group"],
        "time": settings["time"],
        "repeats_together": pd.DataFrame(run.table.X).duplicated().mean() <= 0.5,
        "stratified": False,
    }
    return summary | {
        "best": summary["best"] | {"beaten_by": _beaten_by(summary)},
        "evaluation": summary["evaluation"] | evaluation,
        "searches": {
            family: _search(summary, family, trials)
            for family, trials in searches.by_family(run).items()
        },
        "refits": {},
    }


def origins(run: Run, trials: pd.DataFrame) -> pd.Series:
    """Where a family's trials came from. One counts as a move only if it must have been."""
    if "origin" in trials:
        return trials["origin"]
    found = pd.Series("unknown", trials.index)
    presets = MOST_BOOSTING_PRESETS if trials["model"].iloc[0] == "boosting" else MOST_PRESETS
    for (optimizer, _), search in trials.groupby(["optimizer", "seed"]):
        lag = run.summary["settings"]["optimizer"][optimizer].get("lag", 1)
        heard = search["generation"].searchsorted(search["generation"] - lag, side="right")
        informed = (search["generation"] > 0) & (heard >= WARM_UP.get(optimizer, 0))
        known = informed & (search["trial"] >= presets)
        found[search.index[known]] = "sampled" if optimizer == "random" else "move"
    return found


def _beaten_by(summary: dict[str, Any]) -> str | None:
    """The simplest baseline that was as good as the winner, on the folds or on the test rows."""
    scoring, best = summary["settings"]["scoring"], summary["best"]
    sign = -1 if METRICS[scoring].higher_is_better else 1
    rivals = (
        entry["model"]
        for entry in reversed(summary["leaderboard"])
        for kind in ("cv", "test")
        if entry["baseline"]
        and sign * (entry[kind].get(scoring, math.nan) - best[kind].get(scoring, math.nan)) <= 0
    )
    return next(rivals, None)


def _search(summary: dict[str, Any], family: str, trials: pd.DataFrame) -> dict[str, Any]:
    params = [json.loads(text) for text in trials["params"]]
    budgets = summary["header"]["budgets"]
    budget = next(budgets[label] for label in budgets if label.split("/")[0] == family)
    tried = int(trials["trial"].max()) + 1
    return {
        "space": {name: _values_tried([each[name] for each in params]) for name in params[0]},
        "starts": None,
        # Nothing else ended a search before its budget.
        "size": tried if tried < budget else None,
    }


def _values_tried(values: list[Any]) -> str:
    if not all(type(value) in (int, float) for value in values):
        return ", ".join(sorted(set(map(str, values))))
    distinct = [number(value) for value in sorted(set(values))]
    return f"{distinct[0]} to {distinct[-1]}" if distinct[MOST_LISTED:] else ", ".join(distinct)
