"""Published test functions, all to be minimised, as processes that are measured with noise.

The formulas and boxes are those of Surjanovic and Bingham's Virtual Library of Simulation
Experiments.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Process:
    formula: Callable
    box: list[tuple[float, float]]
    least: float

    @property
    def ranges(self):
        return {f"x{at + 1}": ends for at, ends in enumerate(self.box)}

    @cached_property
    def spread(self):
        """The standard deviation of the response over the box."""
        return self.truth(self.at_random(20_000, np.random.default_rng(0))).std()

    def at_random(self, rows, rng):
        return pd.DataFrame(
            rng.uniform(*np.transpose(self.box), (rows, len(self.box))), columns=list(self.ranges)
        )

    def truth(self, settings):
        return self.formula(settings[list(self.ranges)].to_numpy(float).T)

    def measured(self, settings, noise, rng):
        """`noise` is a share of `spread`."""
        errors = rng.normal(0, noise * self.spread, len(settings))
        return settings.assign(y=self.truth(settings) + errors)

    def regret(self, settings):
        """How far each setting's true response is above the least, in units of `spread`."""
        return (self.truth(settings) - self.least) / self.spread


def branin(x):
    valley = x[1] - 5.1 / (4 * np.pi**2) * x[0] ** 2 + 5 / np.pi * x[0] - 6
    return valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(x[0]) + 10


def hartmann(widths, centres, x):
    squares = (np.array(widths) * (x.T[:, None] - 1e-4 * np.array(centres)) ** 2).sum(axis=2)
    return -np.exp(-squares) @ [1.0, 1.2, 3.0, 3.2]


hartmann_3 = partial(
    hartmann,
    [[3, 10, 30], [0.1, 10, 35], [3, 10, 30], [0.1, 10, 35]],
    [[3689, 1170, 2673], [4699, 4387, 7470], [1091, 8732, 5547], [381, 5743, 8828]],
)
hartmann_6 = partial(
    hartmann,
    [
        [10, 3, 17, 3.5, 1.7, 8],
        [0.05, 10, 17, 0.1, 8, 14],
        [3, 3.5, 1.7, 10, 17, 8],
        [17, 8, 0.05, 10, 0.1, 14],
    ],
    [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ],
)


def rosenbrock(x):
    return (100 * (x[1:] - x[:-1] ** 2) ** 2 + (x[:-1] - 1) ** 2).sum(axis=0)


def ackley(x):
    funnel = 20 * np.exp(-0.2 * np.sqrt((x**2).mean(axis=0)))
    return 20 + np.e - funnel - np.exp(np.cos(2 * np.pi * x).mean(axis=0))


def camel(x):
    a, b = x
    return (4 - 2.1 * a**2 + a**4 / 3) * a**2 + a * b + (4 * b**2 - 4) * b**2


def styblinski_tang(x):
    return (x**4 - 16 * x**2 + 5 * x).sum(axis=0) / 2


def levy(x):
    w = 1 + (x - 1) / 4
    middle = ((w[:-1] - 1) ** 2 * (1 + 10 * np.sin(np.pi * w[:-1] + 1) ** 2)).sum(axis=0)
    last = (w[-1] - 1) ** 2 * (1 + np.sin(2 * np.pi * w[-1]) ** 2)
    return np.sin(np.pi * w[0]) ** 2 + middle + last


def michalewicz(x):
    order = np.arange(1, len(x) + 1)[:, None]
    return -(np.sin(x) * np.sin(order * x**2 / np.pi) ** 20).sum(axis=0)


def trid(x):
    return ((x - 1) ** 2).sum(axis=0) - (x[1:] * x[:-1]).sum(axis=0)


def gaussian_peak(x):
    return -np.exp(-8 * ((x - np.linspace(0.2, 0.8, len(x))[:, None]) ** 2).sum(axis=0))


REPORTED = {
    "Branin": Process(branin, [(-5, 10), (0, 15)], 0.397887),
    "Hartmann 3": Process(hartmann_3, [(0, 1)] * 3, -3.86278),
    "Rosenbrock 4": Process(rosenbrock, [(-2.048, 2.048)] * 4, 0.0),
    "Ackley 5": Process(ackley, [(-32.768, 32.768)] * 5, 0.0),
    "Hartmann 6": Process(hartmann_6, [(0, 1)] * 6, -3.32237),
}
FOR_CONSTANTS = {
    "Six-hump camel": Process(camel, [(-3, 3), (-2, 2)], -1.031629),
    "Michalewicz 2": Process(michalewicz, [(0, np.pi)] * 2, -1.801304),
    "Styblinski-Tang 3": Process(styblinski_tang, [(-5, 5)] * 3, -39.16617 * 3),
    "Levy 4": Process(levy, [(-10, 10)] * 4, 0.0),
    "Gaussian peak 5": Process(gaussian_peak, [(0, 1)] * 5, -1.0),
    "Trid 6": Process(trid, [(-36, 36)] * 6, -50.0),
}
"""The design of `suggest` was chosen on these. The Gaussian peak is not from the library."""
