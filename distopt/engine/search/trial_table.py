"""The one table of trials that every entry point gives."""

import json
from collections.abc import Sequence
from typing import Any

from distopt.engine.search.coordinator import Coordinator
from distopt.engine.search.trial import Trial
from distopt.optimizers import name_of
from distopt.spaces.space import Params
from distopt.values import as_data


def trial_columns(model: str, coordinator: Coordinator) -> dict[str, list[Any]]:
    plan = coordinator.plan
    return columns_of(coordinator.trials, model, name_of(plan.optimizer), plan.seed)


def columns_of(
    trials: Sequence[Trial], model: str, optimizer: str, seed: int
) -> dict[str, list[Any]]:
    return {
        "model": [model] * len(trials),
        "trial": [trial.number for trial in trials],
        "params": [json.dumps(as_plain(trial.params)) for trial in trials],
        "loss": [trial.loss for trial in trials],
        "status": [trial.status for trial in trials],
        "generation": [trial.generation for trial in trials],
        "island": [trial.island for trial in trials],
        "optimizer": [optimizer] * len(trials),
        "seed": [seed] * len(trials),
        "seconds": [round(trial.outcome.seconds, 6) for trial in trials],
        "cause": [trial.outcome.cause for trial in trials],
        "origin": [trial.origin for trial in trials],
    }


def as_plain(params: Params) -> Params:
    """As the table of trials has them."""
    return {str(name): as_data(value) for name, value in params.items()}
