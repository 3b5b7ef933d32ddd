"""Optuna on a `Problem`. It is told each result before it picks the next trial."""

import warnings
from collections.abc import Iterator
from typing import Any

import optuna

from benchmarks.trials.problem import Problem
from distopt import Choice, Integer

PRUNERS = {
    "median": optuna.pruners.MedianPruner,
    "halving": lambda: optuna.pruners.SuccessiveHalvingPruner(min_resource=1),
    "hyperband": lambda: optuna.pruners.HyperbandPruner(max_resource=52),
}


def with_optuna(sampler: str, problem: Problem, n_trials: int, seed: int) -> list[Any]:
    """Each trial's loss or losses."""
    with warnings.catch_warnings(action="ignore"):
        study = _study(sampler, problem, seed)
        for _ in range(n_trials):
            trial = study.ask()
            study.tell(trial, problem.function(_suggest(trial, problem)))
    return [trial.values if problem.n_objectives > 1 else trial.value for trial in study.trials]


def pruned_by_optuna(pruner: str, problem: Problem, epochs: int, seed: int) -> list[Any]:
    """For each trial, the epochs spent when it ended, and its loss unless it was pruned."""
    ends, spent, trials = [], 0, pruned_trials(pruner, problem, seed)
    while spent < epochs:
        used, loss = next(trials)
        ends.append([spent := spent + used, loss])
    return ends


def pruned_trials(pruner: str, problem: Problem, seed: int) -> Iterator[tuple[int, float | None]]:
    """TPE's trials, without end: the steps that each took, and its loss unless it was pruned."""
    study = _study("TPESampler", problem, seed, PRUNERS[pruner]())
    while True:
        with warnings.catch_warnings(action="ignore"):
            trial = study.ask()
            used, loss = _train(trial, problem)
            study.tell(trial, loss, optuna.trial.TrialState.PRUNED if loss is None else None)
        yield used, loss


def _train(trial: optuna.Trial, problem: Problem) -> tuple[int, float | None]:
    losses = problem.function(_suggest(trial, problem))
    for step in range(1, problem.n_steps):
        trial.report(next(losses), step)
        if trial.should_prune():
            return step, None
    return problem.n_steps, next(losses)


def _study(sampler: str, problem: Problem, seed: int, pruner: Any = None) -> optuna.Study:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    kind, _, setting = sampler.partition(":")
    settings = {
        "": {},
        "group": {"multivariate": True, "group": True},
        "small": {"population_size": 20},
    }[setting]
    return optuna.create_study(
        study_name=f"seed {seed}",  # Hyperband draws its brackets from the name.
        sampler=getattr(optuna.samplers, kind)(seed=seed, **settings),
        pruner=pruner,
        directions=["minimize"] * problem.n_objectives,
    )


def _suggest(trial: optuna.Trial, problem: Problem) -> dict[str, Any]:
    params: dict[str, Any] = {}
    for name in sorted(problem.dimensions, key=problem.conditions.__contains__):
        dimension, condition = problem.dimensions[name], problem.conditions.get(name)
        if condition and params[condition[0]] not in condition[1]:
            continue
        if isinstance(dimension, Choice):
            params[name] = trial.suggest_categorical(name, dimension.options)
        else:
            suggest = trial.suggest_int if isinstance(dimension, Integer) else trial.suggest_float
            params[name] = suggest(name, dimension.low, dimension.high, log=dimension.log)
    return params
