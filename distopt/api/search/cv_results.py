"""Trials in the form of scikit-learn's `cv_results_`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.stats import rankdata

from distopt.arrays import Floats
from distopt.engine.search.trial import Trial


def metrics_of(trials: Sequence[Trial]) -> list[str]:
    scores = next(trial for trial in trials if trial.status == "ok").outcome.folds[0]
    return [name.removeprefix("test_") for name in scores if name.startswith("test_")]


def cv_results(trials: Sequence[Trial], n_splits: int, error_score: float) -> dict[str, Any]:
    """A dropped trial's unscored folds are NaN; a failed trial has `error_score` throughout."""
    finished = np.array([trial.status == "ok" for trial in trials])
    results: dict[str, Any] = _parameter_columns(trials)
    scored = np.arange(n_splits) < np.array([[len(t.outcome.folds) or n_splits] for t in trials])
    for name in [
        name for name in trials[int(finished.argmax())].outcome.folds[0] if name != "loss"
    ]:
        timing = name in ("fit_time", "score_time")
        table = _by_split(trials, name, n_splits, 0.0 if timing else error_score)
        results[f"mean_{name}"] = mean = table.mean(axis=1, where=scored)
        results[f"std_{name}"] = table.std(axis=1, where=scored)
        if not timing:
            results |= {f"split{split}_{name}": table[:, split] for split in range(n_splits)}
        if name.startswith("test_"):
            badness = np.where(finished & ~np.isnan(mean), -mean, np.inf)
            results[f"rank_{name}"] = rankdata(badness, method="min").astype(np.int32)
    results["status"] = np.array([trial.status for trial in trials], dtype=object)
    results["cause"] = np.array([trial.outcome.cause for trial in trials], dtype=object)
    return results


def _by_split(trials: Sequence[Trial], name: str, n_splits: int, on_failure: float) -> Floats:
    table = np.full((len(trials), n_splits), np.nan)
    for row, trial in zip(table, trials, strict=True):
        if trial.status == "failed":
            row[:] = on_failure
        else:
            row[: len(trial.outcome.folds)] = [scores[name] for scores in trial.outcome.folds]
    return table


def _parameter_columns(trials: Sequence[Trial]) -> dict[str, Any]:
    columns: dict[str, Any] = {}
    for name in dict.fromkeys(name for trial in trials for name in trial.params):
        present = {
            row: trial.params[name] for row, trial in enumerate(trials) if name in trial.params
        }
        kinds = {type(value) for value in present.values()}
        dtype = kinds.pop() if kinds in ({int}, {float}, {bool}) else object
        values, absent = np.zeros(len(trials), dtype), np.ones(len(trials), bool)
        for row, value in present.items():
            values[row], absent[row] = value, False
        columns[f"param_{name}"] = np.ma.masked_array(values, absent)
    return columns | {"params": [trial.params for trial in trials]}
