"""How much of the plane of two losses a search's trials dominate."""

import numpy as np

from benchmarks.trials.problem import Problem
from distopt.arrays import Floats
from distopt.spaces.space import Space

DRAWS = 2000


class Hypervolume:
    """Each loss is scaled so that uniform draws span 0 to 1, and the reference point is (1, 1)."""

    def __init__(self, problem: Problem) -> None:
        space = Space(problem.space)
        codes = space.codes(np.random.default_rng(0).random((DRAWS, len(space))))
        losses = np.array([problem.function(space.params(each)) for each in codes.tolist()])
        self._lowest, self._span = losses.min(axis=0), np.ptp(losses, axis=0)

    def curve(self, losses: list) -> Floats:
        """After each trial."""
        scaled = ((np.array(losses) - self._lowest) / self._span).clip(max=1)
        return np.array([_area(scaled[:count]) for count in range(1, len(scaled) + 1)])


def _area(points: Floats) -> float:
    first, second = points[points[:, 0].argsort()].T
    return float(np.diff(first, append=1) @ (1 - np.minimum.accumulate(second)))
