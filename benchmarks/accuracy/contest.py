"""Runs distopt and its peers on one table."""

import time
import warnings
from dataclasses import dataclass
from typing import Any
from unittest import mock

import numpy as np

import distopt
from benchmarks.accuracy import optuna_peer
from benchmarks.accuracy.tables import TABLES, Split, outer_splits
from distopt.arrays import Floats
from distopt.engine.pools.placement import Jobs

PEERS = ("optuna", "flaml")
LEVEL = 0.9
LEAST_FLAML_SECONDS = 10.0


@dataclass(frozen=True)
class Rules:
    peers: tuple[str, ...]
    jobs: Jobs
    cpu_time: bool
    """Everyone gets one core, and is timed in CPU seconds."""

    def now(self) -> float:
        return time.process_time() if self.cpu_time else time.perf_counter()


def warm_up() -> None:
    """Imports and the first compilation belong to no table."""
    distopt.tune(outer_splits("Auto")[0].train, n_trials=4, n_jobs=1, report=False)


def contest(table: str, rules: Rules) -> dict[str, Any]:
    """Errors and coverage pool the test rows of all the outer splits."""
    splits = outer_splits(table)
    predicted: dict[str, list[Floats]] = {name: [] for name in ("distopt", *rules.peers)}
    seconds, covered, winners = [], [], []
    for number, split in enumerate(splits):
        start = rules.now()
        run = distopt.tune(split.train, n_jobs=rules.jobs, report=False)
        seconds.append(rules.now() - start)
        prediction, lower, upper = run.model.predict_interval(split.test, LEVEL)
        predicted["distopt"].append(prediction)
        covered.append((lower <= split.truth) & (split.truth <= upper))
        winners.append({key: run.summary["best"][key] for key in ("model", "params")})
        if "optuna" in rules.peers:
            predicted["optuna"].append(optuna_peer.predict(table, number))
        if "flaml" in rules.peers:
            predicted["flaml"].append(_flaml(split, max(seconds[-1], LEAST_FLAML_SECONDS), rules))
    truth = np.concatenate([split.truth for split in splits])
    return {
        "table": table,
        "held_out": TABLES[table].held_out,
        "rows": len(splits[0].train) + len(splits[0].test),
        "splits": len(splits),
        "seconds": float(np.mean(seconds)),
        "rmse": {
            name: float(np.sqrt(np.mean((np.concatenate(parts) - truth) ** 2)))
            for name, parts in predicted.items()
        },
        "coverage": float(np.concatenate(covered).mean()),
        "winners": winners,
    }


def _flaml(split: Split, seconds: float, rules: Rules) -> Floats:
    from flaml import AutoML

    # FLAML knows text columns only by the types that pandas had before version 3.
    text = dict.fromkeys(split.test.select_dtypes("str").columns, object)
    X, y = split.train.iloc[:, :-1].astype(text), split.train.iloc[:, -1]
    automl = AutoML(task="regression", metric="rmse", seed=0, verbose=0)
    clock = time.process_time if rules.cpu_time else time.time
    with mock.patch("time.time", clock), warnings.catch_warnings(action="ignore"):
        automl.fit(X, y, time_budget=seconds, n_jobs=1 if rules.cpu_time else -1)
        return np.asarray(automl.predict(split.test.astype(text)), float)
