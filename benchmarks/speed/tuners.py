"""The serial peers. A problem is a function of parameters that also has their `space`."""

import time
from itertools import islice
from typing import Any

import numpy as np

from benchmarks.speed.peers import FOLDS
from benchmarks.trials.peers import pruned_trials, with_optuna
from benchmarks.trials.problem import Problem
from distopt.spaces.space import Space


def optuna_tpe(problem: Any, n_trials: int, seed: int) -> list[float]:
    return with_optuna("TPESampler", Problem("", problem.space, problem), n_trials, seed)


def optuna_pruned(problem: Any, n_trials: int, seed: int) -> list[float]:
    """The losses of the trials that the median pruner let finish their folds."""
    by_fold = Problem("", problem.space, problem.running_losses, n_steps=FOLDS)
    trials = islice(pruned_trials("median", by_fold, seed), n_trials)
    return [loss for _, loss in trials if loss is not None]


def mealpy_mvo(problem: Any, n_trials: int, seed: int, population: int = 10) -> list[float]:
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


PEERS = {"optuna-tpe": optuna_tpe, "optuna-pruned": optuna_pruned, "mealpy-mvo": mealpy_mvo}


def timed_search(tuner: str, problem: Any, n_trials: int) -> dict[str, float]:
    problem.warm_up()
    started = time.process_time()
    losses = PEERS[tuner](problem, n_trials, 0)
    return {"cpu_seconds": time.process_time() - started, "loss": min(losses)}
