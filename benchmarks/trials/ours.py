"""distopt on a `Problem`, through `minimize`, in the form that the peers' runs have."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

import distopt
from benchmarks.trials.problem import Problem
from distopt.arrays import Floats
from distopt.optimizers.base import Optimizer, View
from distopt.spaces.space import Params


@dataclass(frozen=True, kw_only=True)
class WithoutSwarm(distopt.MVO):
    """The same surrogate, which picks among as many uniform draws."""

    def draw(self, view: View, rng: np.random.Generator) -> Floats:
        return rng.random(super().draw(view, rng).shape)


def with_distopt(optimizer: str | Optimizer, problem: Problem, n_trials: int, seed: int) -> list:
    names = [f"loss {number}" for number in range(problem.n_objectives)]
    results: list[Any] = []

    def function(params: Params) -> dict[str, float]:
        results.append(problem.function(params))
        return dict(zip(names, np.atleast_1d(results[-1]), strict=True))

    options = {"optimizer": optimizer, "n_trials": n_trials, "random_state": seed}
    distopt.minimize(function, problem.space, objectives=dict.fromkeys(names, "min"), **options)
    return results


def pruned_by_distopt(optimizer: str | Optimizer, problem: Problem, epochs: int, seed: int) -> list:
    ends, spent = [], 0

    def function(params: Params) -> Iterator[float]:
        nonlocal spent
        for loss in problem.function(params):
            spent += 1
            yield loss

    def note(trial: Any) -> bool:
        ends.append([spent, trial.loss if trial.status == "ok" else None])
        return spent >= epochs

    options = {"optimizer": optimizer, "n_trials": epochs, "random_state": seed}
    distopt.minimize(function, problem.space, callbacks=note, **options)
    return ends
