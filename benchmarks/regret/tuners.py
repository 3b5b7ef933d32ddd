"""Ours and the peers behind one signature: a problem and a seed in, losses in trial order out."""

import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
import optuna

from benchmarks.regret.problems import Problem
from distopt.api.ask_tell import Search
from distopt.optimizers import OPTIMIZERS, Optimizer
from distopt.spaces.dimensions import Choice, Integer, Real
from distopt.spaces.space import Space

Tuner = Callable[[Problem, int, int], list[float]]


def ours(optimizer: str | Optimizer, problem: Problem, n_trials: int, seed: int) -> list[float]:
    search = Search(problem.space, optimizer=optimizer, n_trials=n_trials, random_state=seed)
    while candidates := search.ask():
        for candidate in candidates:
            search.tell(candidate, problem(candidate.params))
    return [trial.loss for trial in search.trials]


def optuna_sampler(sampler: str, problem: Problem, n_trials: int, seed: int) -> list[float]:
    """With its default settings, and told of every trial before it picks the next."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    space = {name: _distribution(dimension) for name, dimension in problem.space.items()}
    with warnings.catch_warnings(action="ignore"):
        study = optuna.create_study(sampler=getattr(optuna.samplers, sampler)(seed=seed))
        for _ in range(n_trials):
            trial = study.ask(space)
            study.tell(trial, problem(trial.params))
    return [trial.values[0] for trial in study.trials]


def mealpy_mvo(problem: Problem, n_trials: int, seed: int, population: int = 10) -> list[float]:
    from mealpy import MVO, FloatVar

    space, losses = Space(problem.space), []

    def objective(point: np.ndarray) -> float:
        # Centred on zero, since the wormhole's step depends on where the box lies.
        losses.append(problem(space.params(space.codes((point[None] + 1) / 2)[0].tolist())))
        return losses[-1]

    box = FloatVar(lb=[-1.0] * len(space), ub=[1.0] * len(space))
    task = {"obj_func": objective, "bounds": box, "minmax": "min", "log_to": None}
    MVO.OriginalMVO(epoch=n_trials // population - 1, pop_size=population).solve(task, seed=seed)
    return losses[-n_trials:]


def _distribution(dimension: Real | Integer | Choice) -> optuna.distributions.BaseDistribution:
    kinds = optuna.distributions
    if isinstance(dimension, Choice):
        return kinds.CategoricalDistribution(dimension.options)
    if isinstance(dimension, Integer):
        return kinds.IntDistribution(dimension.low, dimension.high, log=dimension.log)
    return kinds.FloatDistribution(dimension.low, dimension.high, log=dimension.log)


OURS: dict[str, Tuner] = {name: partial(ours, name) for name in OPTIMIZERS}
PEERS: dict[str, Tuner] = {
    "optuna-tpe": partial(optuna_sampler, "TPESampler"),
    "optuna-cmaes": partial(optuna_sampler, "CmaEsSampler"),
    "optuna-gp": partial(optuna_sampler, "GPSampler"),
    "mealpy-mvo": mealpy_mvo,
}
TUNERS = OURS | PEERS
