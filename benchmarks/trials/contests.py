"""What is measured on which problems, and against whom."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.trials.grids import Grid
from benchmarks.trials.hypervolume import Hypervolume
from benchmarks.trials.ours import WithoutSwarm, pruned_by_distopt, with_distopt
from benchmarks.trials.peers import pruned_by_optuna, with_optuna
from benchmarks.trials.problem import Problem
from benchmarks.trials.runs import stored_runs
from benchmarks.trials.yahpo import Scenario
from distopt import MVO
from distopt.arrays import Floats

LCBENCH = ("167168", "189873", "189906")
RBV2 = ("12", "16", "1501", "40499")
EPOCHS = 52
OUR_SEEDS = 40

Runs = Callable[[Problem, int], list[Any]]
"""From a problem and a budget to a run for each seed."""


@dataclass(frozen=True)
class Contest:
    title: str
    unit: str
    marks: Sequence[int]
    """The budgets at which it is read. The last is that of the runs."""
    problems: Sequence[tuple[Problem, Callable[[Any], Floats]]]
    """Each with what turns a run into its score after each unit of the budget."""
    entrants: Mapping[str, Runs]
    form: str
    geometric: bool = False

    def scores(self, entrant: str) -> Floats:
        """Shaped (problems, seeds, budget)."""
        runs = partial(self.entrants[entrant], budget=self.marks[-1])
        return np.array([list(map(curve, runs(problem))) for problem, curve in self.problems])


def grids(data: Path) -> Contest:
    found = [Grid(path) for path in sorted((data / "grids").glob("*.npz"))]
    entrants = {
        **_ours(with_distopt),
        "Optuna GP": _peer(with_optuna, "GPSampler", 20),
        "Optuna TPE": _peer(with_optuna, "TPESampler", 20),
        "`mvo` without the swarm": _our(with_distopt, WithoutSwarm()),
        "`mvo` with `ramp=0`": _our(with_distopt, MVO(ramp=0)),
        "`mvo-classic`": _our(with_distopt, "mvo-classic"),
        "`random`": _our(with_distopt, "random"),
    }
    problems = [(grid.problem, grid.places) for grid in found]
    return Contest(
        "Place among all cells", "trials", (25, 50, 100), problems, entrants, ".1f", True
    )


def pruning(data: Path) -> Contest:
    marks = [count * EPOCHS for count in (5, 10, 20, 40)]
    entrants = {
        **_ours(pruned_by_distopt),
        "TPE, Hyperband": _peer(pruned_by_optuna, "hyperband", 20),
        "TPE, successive halving": _peer(pruned_by_optuna, "halving", 20),
        "TPE, median": _peer(pruned_by_optuna, "median", 20),
    }
    curve = partial(_accuracy_by_epoch, marks[-1])
    problems = [(scenario.by_epoch, curve) for scenario in _lcbench(data)]
    return Contest("Accuracy on LCBench, %", "epochs", marks, problems, entrants, ".2f")


def nested(data: Path) -> Contest:
    entrants = {
        **_ours(with_distopt),
        "Optuna TPE": _peer(with_optuna, "TPESampler", 10),
        "Optuna TPE, `group=True`": _peer(with_optuna, "TPESampler:group", 10),
    }
    problems = [(scenario.whole, _accuracy) for scenario in _rbv2(data)]
    marks = (25, 50, 100, 200)
    return Contest("Accuracy on rbv2_xgboost, %", "trials", marks, problems, entrants, ".2f")


def fronts(data: Path) -> Contest:
    entrants = {
        **_ours(with_distopt, seeds=10),
        "Optuna TPE": _peer(with_optuna, "TPESampler", 5),
        "Optuna NSGA-II": _peer(with_optuna, "NSGAIISampler", 5),
        "Optuna NSGA-II, population 20": _peer(with_optuna, "NSGAIISampler:small", 5),
    }
    both = [scenario.with_time for scenario in _lcbench(data) + _rbv2(data)]
    problems = [(problem, Hypervolume(problem).curve) for problem in both]
    return Contest("Hypervolume", "trials", (25, 50, 100, 200), problems, entrants, ".3f")


CONTESTS = {make.__name__: make for make in (grids, pruning, nested, fronts)}


def _lcbench(data: Path) -> list[Scenario]:
    return [Scenario(data / "yahpo" / "lcbench", instance) for instance in LCBENCH]


def _rbv2(data: Path) -> list[Scenario]:
    return [Scenario(data / "yahpo" / "rbv2_xgboost", instance) for instance in RBV2]


def _ours(tuner: Callable, seeds: int = OUR_SEEDS) -> dict[str, Runs]:
    return {f"`{name}`": _our(tuner, name, seeds) for name in ("mvo", "jellyfish")}


def _our(tuner: Callable, optimizer: Any, seeds: int = OUR_SEEDS) -> Runs:
    return lambda problem, budget: [tuner(optimizer, problem, budget, s) for s in range(seeds)]


def _peer(tuner: Callable, setting: str, seeds: int) -> Runs:
    return partial(stored_runs, tuner, setting, seeds=seeds)


def _accuracy(errors: Any) -> Floats:
    return 100 * (1 - np.minimum.accumulate(errors))


def _accuracy_by_epoch(budget: int, ends: list) -> Floats:
    """Only a trial that has run to its end counts."""
    errors = np.ones(budget)
    for spent, error in ends:
        if error is not None and spent <= budget:
            errors[spent - 1] = error
    return _accuracy(errors)
