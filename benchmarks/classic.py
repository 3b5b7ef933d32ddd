"""Median results of the published algorithms on five test functions, centred and shifted.

python -m benchmarks.classic
"""

import argparse
import itertools
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.pages import RESULTS
from distopt import ClassicJellyfish, Real, Search
from distopt.arrays import Floats
from distopt.optimizers import OPTIMIZERS
from distopt.optimizers.base import Population, Scored, View
from distopt.spaces.space import Space

POPULATION, GENERATIONS, DIMENSIONS = 30, 500, 30

Function = Callable[[Floats], float]


def sphere(x: Floats) -> float:
    return float(x @ x)


def rosenbrock(x: Floats) -> float:
    return np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (x[:-1] - 1) ** 2)


def rastrigin(x: Floats) -> float:
    return np.sum(x**2 - 10 * np.cos(2 * np.pi * x) + 10)


def ackley(x: Floats) -> float:
    funnel, ripples = np.sqrt(x @ x / len(x)), np.cos(2 * np.pi * x).mean()
    return 20 - 20 * np.exp(-0.2 * funnel) + np.e - np.exp(ripples)


def griewank(x: Floats) -> float:
    return float(x @ x / 4000 - np.prod(np.cos(x / np.sqrt(np.arange(1, len(x) + 1)))) + 1)


HALF_WIDTHS: dict[Function, float] = {
    sphere: 100,
    rosenbrock: 30,
    rastrigin: 5.12,
    ackley: 32,
    griewank: 600,
}


def box_of(function: Function) -> dict[str, Real]:
    side = Real(-HALF_WIDTHS[function], HALF_WIDTHS[function])
    return {f"x{i}": side for i in range(DIMENSIONS)}


def best_value(name: str, shifted: bool, function: Function, seed: int) -> float:
    """When `shifted`, the optimum moves by up to a quarter of the box along each coordinate."""
    half_width = HALF_WIDTHS[function]
    shift = shifted * half_width * np.random.default_rng(seed).uniform(-0.5, 0.5, DIMENSIONS)
    search = Search(
        box_of(function),
        optimizer=OPTIMIZERS[name](population=POPULATION),
        n_trials=POPULATION * GENERATIONS,
        random_state=seed,
    )
    while candidates := search.ask():
        for candidate in candidates:
            search.tell(candidate, function(np.fromiter(candidate.params.values(), float) - shift))
    return search.best.loss


def best_value_in_turn(function: Function, seed: int) -> float:
    """Our jellyfish moves, centred, but with each scored before the next jellyfish moves."""
    optimizer, rng = ClassicJellyfish(population=POPULATION), np.random.default_rng(seed)
    space, no_donors = Space(box_of(function)), np.empty((1, 0, DIMENSIONS), int)

    def loss_at(point: Floats) -> float:
        return function((2 * point - 1) * HALF_WIDTHS[function])

    points = optimizer.start(DIMENSIONS, rng)
    losses = np.array([loss_at(point) for point in points])
    swarm, history = Population(points, losses), Scored(np.arange(POPULATION), points, losses)
    for generation, i in itertools.product(range(1, GENERATIONS), range(POPULATION)):
        best, progress = points[losses.argmin()], generation / GENERATIONS
        view = View(space, np.array([i]), swarm, best, no_donors, progress, history)
        moved = optimizer.move(view, rng).options[0, 0]
        if (loss := loss_at(moved)) < losses[i]:
            points[i], losses[i] = moved, loss
    return losses.min()


def medians(search: Callable[..., float], seeds: int) -> dict[str, float]:
    return {
        function.__name__: np.median([search(function, seed) for seed in range(seeds)])
        for function in HALF_WIDTHS
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=9)
    seeds = parser.parse_args().seeds
    searches = {
        (name, shifted): partial(best_value, name, shifted)
        for name in ("mvo-classic", "jellyfish-classic")
        for shifted in (False, True)
    } | {("jellyfish-classic in turn", False): best_value_in_turn}
    rows = [
        {"optimizer": name, "shifted": shifted} | medians(search, seeds)
        for (name, shifted), search in searches.items()
    ]
    table = pd.DataFrame(rows)
    table.to_csv(RESULTS / "classic.csv", index=False, float_format="%.3g")
    print(table.to_string(index=False, float_format="%.3g"))


if __name__ == "__main__":
    main()
