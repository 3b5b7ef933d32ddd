"""Whether it matters where in the box the optimum lies: the distance from it after 150 trials."""

import math
import statistics
from collections.abc import Sequence

from benchmarks.pages import markdown_table
from benchmarks.trials.ours import with_distopt
from benchmarks.trials.problem import Problem
from distopt import Real

TRIALS, SEEDS = 150, 20
OPTIMA = {
    "All 0.5": [0.5] * 6,
    "All 0.15": [0.15] * 6,
    "All 0.85": [0.85] * 6,
    "0.15 and 0.85 in turn": [0.15, 0.85] * 3,
}


def bowl(optimum: Sequence[float]) -> Problem:
    space = {f"x{at}": Real(0, 1) for at in range(len(optimum))}
    return Problem("bowl", space, lambda params: math.dist(params.values(), optimum))


def median_distance(optimizer: str, optimum: Sequence[float]) -> float:
    runs = (with_distopt(optimizer, bowl(optimum), TRIALS, seed) for seed in range(SEEDS))
    return statistics.median(map(min, runs))


def table() -> str:
    rows = [
        [f"`{name}`", *(f"{median_distance(name, at):.2g}" for at in OPTIMA.values())]
        for name in ("mvo", "jellyfish", "random")
    ]
    return markdown_table(["Optimum", *OPTIMA], rows)
