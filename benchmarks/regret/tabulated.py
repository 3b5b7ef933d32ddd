"""An objective that is measured once on a full grid, and read off between the nodes."""

import itertools
import warnings

import numpy as np
from scipy.ndimage import map_coordinates
from sklearn.exceptions import ConvergenceWarning

from benchmarks.regret.datasets import load_split
from benchmarks.regret.files import CACHE
from benchmarks.regret.learners import LEARNERS
from distopt.arrays import Floats
from distopt.spaces.dimensions import Choice, Integer, Real
from distopt.spaces.space import Params


class Tabulated:
    """Validation RMSE, whose logarithm is interpolated linearly along each axis of the grid."""

    def __init__(self, learner: str, dataset: str) -> None:
        grid = LEARNERS[learner].grid
        self.space = {name: dimension for name, (dimension, _) in grid.items()}
        self._nodes = [_nodes(*axis) for axis in grid.values()]
        path = CACHE / f"{learner}-{dataset}.npy"
        if not path.exists():
            CACHE.mkdir(parents=True, exist_ok=True)
            np.save(path, self._measure(learner, dataset))
        self._log_errors = np.log(np.load(path))

    def __call__(self, params: Params) -> float:
        place = [
            [_index(params[name], dimension, nodes)]
            for (name, dimension), nodes in zip(self.space.items(), self._nodes, strict=True)
        ]
        return float(np.exp(map_coordinates(self._log_errors, place, order=1, mode="nearest")[0]))

    def _measure(self, learner: str, dataset: str) -> Floats:
        split = load_split(dataset)
        errors: list[float] = []
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            for values in itertools.product(*self._nodes[:-1]):
                params = dict(zip(self.space, values, strict=False))
                errors += map(
                    split.rmse, LEARNERS[learner].predict(split, self._nodes[-1], **params)
                )
        return np.reshape(errors, [len(nodes) for nodes in self._nodes])


def _nodes(dimension: Real | Integer | Choice, count: int) -> list:
    if isinstance(dimension, Choice):
        return list(dimension.options)
    spread = np.geomspace if dimension.log else np.linspace
    nodes = spread(dimension.low, dimension.high, count)
    return (nodes.round().astype(int) if isinstance(dimension, Integer) else nodes).tolist()


def _index(value: float, dimension: Real | Integer | Choice, nodes: list) -> float:
    if isinstance(dimension, Choice):
        return nodes.index(value)
    scale = np.log if dimension.log else np.asarray
    return float(np.interp(scale(value), scale(nodes), range(len(nodes))))
