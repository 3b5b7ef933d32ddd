"""The one table of trials that every entry point gives."""

import json
from typing import Any

import numpy as np

from distopt.engine.search.coordinator import Coordinator
from distopt.optimizers import name_of
from distopt.spaces.space import Params


def trial_columns(model: str, coordinator: Coordinator) -> dict[str, list[Any]]:
    trials, plan = coordinator.trials, coordinator.plan
    return {
        "model": [model] * len(trials),
        "trial": [trial.number for trial in trials],
        "params": [_as_json(trial.params) for trial in trials],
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


def as_plain(params: Params) -> Params:
    """As the table of trials has them."""
    return json.loads(_as_json(params))


def _written_out(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else repr(value)


_encode = json.JSONEncoder(default=_written_out).encode


def _as_json(params: Params) -> str:
    """Options may be any objects. What JSON cannot hold is written as its repr."""
    try:
        return _encode(params)
    except TypeError:  # A dict among them has other keys than numbers and text.
        return _encode({str(name): _or_repr(value) for name, value in params.items()})


def _or_repr(value: Any) -> Any:
    try:
        _encode(value)
    except TypeError:
        return repr(value)
    return value
