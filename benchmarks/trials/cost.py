"""What a tuner itself costs for each trial of a short search, whose objective is free."""

import time
from collections.abc import Callable
from functools import partial

from benchmarks.pages import markdown_table
from benchmarks.trials.ours import with_distopt
from benchmarks.trials.peers import with_optuna
from benchmarks.trials.placement import bowl

TRIALS, SEEDS = 100, 10
SIZES = (2, 5, 10, 20)
TUNERS = {
    "`mvo`": partial(with_distopt, "mvo"),
    "`jellyfish`": partial(with_distopt, "jellyfish"),
    "Optuna TPE": partial(with_optuna, "TPESampler"),
}


def milliseconds(tuner: Callable, parameters: int) -> float:
    problem = bowl([0.3] * parameters)
    tuner(problem, TRIALS, SEEDS)
    started = time.perf_counter()
    for seed in range(SEEDS):
        tuner(problem, TRIALS, seed)
    return 1e3 * (time.perf_counter() - started) / (SEEDS * TRIALS)


def table() -> str:
    rows = [
        [name, *(f"{milliseconds(tuner, size):.2f}" for size in SIZES)]
        for name, tuner in TUNERS.items()
    ]
    return markdown_table(["Per trial, ms", *(f"{size} parameters" for size in SIZES)], rows)
