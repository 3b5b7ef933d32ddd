"""The tuning problems. Every loss is a validation RMSE."""

from collections.abc import Callable
from functools import partial
from typing import Protocol

import numpy as np
from scipy.linalg import solve
from scipy.spatial.distance import cdist

from benchmarks.regret.datasets import load_split
from benchmarks.regret.tabulated import Tabulated
from distopt.cache import Cache, CacheScope
from distopt.models import FAMILIES
from distopt.models.family import Fold
from distopt.spaces.dimensions import Choice, Integer, Real
from distopt.spaces.space import Params


class Problem(Protocol):
    space: dict[str, Real | Integer | Choice]

    def __call__(self, params: Params) -> float: ...


class KernelRidge:
    """Kernel ridge regression with a length scale for each column, fitted live."""

    def __init__(self, dataset: str) -> None:
        self._split = load_split(dataset, train_rows=100, valid_rows=200)
        self._scales = [f"scale_{column}" for column in range(self._split.train_x.shape[1])]
        self.space: dict[str, Real | Integer | Choice] = {
            "alpha": Real(1e-5, 10, log=True),
            "kernel": Choice(["rbf", "exponential", "cauchy"]),
            **dict.fromkeys(self._scales, Real(0.3, 100, log=True)),
        }

    def __call__(self, params: Params) -> float:
        split, rows = self._split, len(self._split.train_y)
        inputs = np.vstack([split.train_x, split.valid_x]) / [params[s] for s in self._scales]
        squares = cdist(inputs, inputs[:rows], "sqeuclidean")
        if params["kernel"] == "cauchy":
            kernel = 1 / (1 + squares)
        else:
            kernel = np.exp(-squares if params["kernel"] == "rbf" else -np.sqrt(squares))
        gram, centre = kernel[:rows] + params["alpha"] * np.eye(rows), split.train_y.mean()
        weights = solve(gram, split.train_y - centre, assume_a="pos")
        return split.rmse(kernel[rows:] @ weights + centre)


class OwnFamily:
    """One of distopt's bagged families, fitted live, on a finer space than `distopt tune` uses."""

    def __init__(self, family: str, dataset: str, **space: Real | Integer | Choice) -> None:
        self._estimator = FAMILIES[family].estimator
        self._split = split = load_split(dataset)
        self._fold = Fold(
            split.train_x, split.train_y, None, split.valid_x, CacheScope(Cache(2**26))
        )
        self.space: dict[str, Real | Integer | Choice] = space | {
            "n_estimators": Integer(4, 32, log=True),
            "max_samples": Real(0.3, 1),
        }

    def __call__(self, params: Params) -> float:
        return self._split.rmse(self._estimator(**params, random_state=0).predict_fold(self._fold))


bagged_poly = partial(
    OwnFamily,
    "poly",
    degree=Integer(1, 3),
    alpha=Real(1e-4, 1e3, log=True),
    interaction_only=Choice([False, True]),
    max_features=Real(0.3, 1),
)
bagged_knn = partial(
    OwnFamily,
    "knn",
    n_neighbors=Integer(1, 50, log=True),
    weights=Choice(["uniform", "distance"]),
    p=Choice([1, 2]),
)

DEVELOPMENT: dict[str, Callable[[], Problem]] = {
    "svr-concrete": partial(Tabulated, "svr", "concrete"),
    "boosting-Computers": partial(Tabulated, "boosting", "Computers"),
    "forest-Auto": partial(Tabulated, "forest", "Auto"),
    "mlp-diamonds": partial(Tabulated, "mlp", "diamonds"),
    "ridge-Carseats": partial(KernelRidge, "Carseats"),
    "ridge-concrete": partial(KernelRidge, "concrete"),
    "knn-concrete": partial(bagged_knn, "concrete"),
}
HELD_OUT: dict[str, Callable[[], Problem]] = {
    "svr-College": partial(Tabulated, "svr", "College"),
    "boosting-concrete": partial(Tabulated, "boosting", "concrete"),
    "forest-Carseats": partial(Tabulated, "forest", "Carseats"),
    "mlp-quakes": partial(Tabulated, "mlp", "quakes"),
    "ridge-College": partial(KernelRidge, "College"),
    "ridge-Auto": partial(KernelRidge, "Auto"),
    "poly-Auto": partial(bagged_poly, "Auto"),
}
PROBLEMS = DEVELOPMENT | HELD_OUT
