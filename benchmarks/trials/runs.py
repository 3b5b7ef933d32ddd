"""Keeps the peers' runs on disk, since they take far longer than ours."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks.trials.problem import Problem

CACHE = Path(__file__).parents[1] / ".cache" / "trials"
Tuner = Callable[[str, Problem, int, int], list[Any]]
"""From a setting, a problem, a budget and a seed to what each trial gave."""


def stored_runs(tuner: Tuner, setting: str, problem: Problem, budget: int, seeds: int) -> list[Any]:
    path = CACHE / f"{setting.replace(':', '-')}-{budget}" / f"{problem.name}.json"
    runs = json.loads(path.read_text()) if path.exists() else []
    for seed in range(len(runs), seeds):
        runs.append(tuner(setting, problem, budget, seed))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(runs))
    return runs[:seeds]
