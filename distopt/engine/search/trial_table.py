"""The one table of trials that every entry point gives."""

import json
from typing import Any

import numpy as np

from distopt.engine.search.coordinator import Coordinator
from distopt.optimizers import name_of


def trial_columns(model: str, coordinator: Coordinator) -> dict[str, list[Any]]:
    trials, plan = coordinator.trials, coordinator.plan
    return {
        "model": [model] * len(trials),
        "trial": [trial.number for trial in trials],
        "params": [json.dumps(_jsonable(trial.params)) for trial in trials],
        "loss": [trial.loss for trial in trials],
        "status": [trial.status for trial in trials],
        "generation": [trial.generation for trial in trials],
        "island": [trial.island for trial in trials],
        "optimizer": [name_of(plan.optimizer)] * len(trials),
        "seed": [plan.seed] * len(trials),
        "seconds": [round(trial.outcome.seconds, 6) for trial in trials],
        "cause": [trial.outcome.cause for trial in trials],
        "origin": [trial.origin for trial in trials],
    }


def _jsonable(value: Any) -> Any:
    """Options may be any objects. What JSON cannot hold, as a value or a key, is its repr."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, dict):
        return {
            key if _jsonable(key) is key else repr(key): _jsonable(item)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [_jsonable(item) for item in value]
    return _jsonable(value.tolist()) if isinstance(value, np.generic | np.ndarray) else repr(value)
