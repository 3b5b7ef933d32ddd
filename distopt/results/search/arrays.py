"""A search's trials in the form that importances and figures need."""

import json

import numpy as np

from distopt.arrays import Floats
from distopt.errors import InputError
from distopt.results.search.result import Result
from distopt.spaces.space import Params

EARLY_TRIALS = 20
"""These lie all over the space. Later ones crowd around the best."""


def losses_of(result: Result, objective: str) -> Floats:
    """For each trial, less being better; NaN if it has none.

    A trial that was stopped early has the loss that it was heading for. That is known for the
    first objective only.
    """
    if objective not in result.objectives:
        raise InputError(f"the objectives are {', '.join(result.objectives)}, not {objective!r}")
    place = list(result.objectives).index(objective)
    known = ("ok", "infeasible") if place else ("ok", "infeasible", "dropped")
    losses = [t.outcome.losses[place] if t.status in known else np.nan for t in result.records]
    return np.where(np.isfinite(losses), losses, np.nan)


def valued(result: Result) -> list[str]:
    """The objectives of which some trial has a value."""
    return [name for name in result.objectives if not np.isnan(losses_of(result, name)).all()]


def curves_of(result: Result) -> dict[int, Floats]:
    """By number, the loss after each step of the trials that have steps and did not fail."""
    trials = (trial for trial in result.records if trial.status != "failed")
    return {
        t.number: np.array(t.outcome.steps) for t in trials if np.isfinite(t.outcome.steps).any()
    }


def ordinary_loss(losses: Floats) -> float:
    """One that three in four trials reach, and three in four of the early ones too."""
    known = losses[~np.isnan(losses)]
    groups = known, known[:EARLY_TRIALS]
    return max(float(np.quantile(each, 0.75, method="lower")) for each in groups)


def params_of(result: Result) -> list[Params]:
    """As JSON keeps them, so that a result and its journal give the same."""
    return [json.loads(text) for text in result.trials["params"]]
