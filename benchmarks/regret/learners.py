"""Learners that are too slow to fit live, with the grid on which each is tabulated.

Each function fits once and returns the validation predictions for every value of its grid's last
axis, since a forest of 64 trees holds the one of 32.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import lightgbm
import numpy as np
from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.svm import SVR

from benchmarks.regret.datasets import Split
from distopt.arrays import Floats
from distopt.spaces.dimensions import Choice, Integer, Real


class Learner(NamedTuple):
    predict: Callable[..., Iterator[Floats]]
    grid: dict[str, tuple[Real | Integer | Choice, int]]
    """Each parameter's range and number of grid nodes."""


def svr(split: Split, kernels: Sequence[str], **params: float) -> Iterator[Floats]:
    for kernel in kernels:
        model = SVR(kernel=kernel, coef0=1, degree=2, max_iter=10_000, **params)
        yield model.fit(split.train_x, split.train_y).predict(split.valid_x)


def boosting(split: Split, rounds: Sequence[int], **params: Any) -> Iterator[Floats]:
    fixed = {"verbose": -1, "num_threads": 1, "bagging_freq": 1, "force_col_wise": True}
    rows = lightgbm.Dataset(split.train_x, split.train_y, params={"max_bin": 63})
    model = lightgbm.train(params | fixed, rows, num_boost_round=max(rounds))
    for count in rounds:
        yield np.asarray(model.predict(split.valid_x, num_iteration=count, num_threads=1))


def forest(split: Split, sizes: Sequence[int], splits: str, **params: Any) -> Iterator[Floats]:
    kind = {"best": RandomForestRegressor, "random": ExtraTreesRegressor}[splits]
    model = kind(max(sizes), bootstrap=True, random_state=0, **params)
    inputs = split.valid_x.astype(np.float32)
    trees = model.fit(split.train_x, split.train_y).estimators_
    predictions = [tree.predict(inputs, check_input=False) for tree in trees]
    for size in sizes:
        yield np.mean(predictions[:size], axis=0)


def mlp(
    split: Split, epochs: Sequence[int], width: int, layers: int, **params: Any
) -> Iterator[Floats]:
    model = MLPRegressor(hidden_layer_sizes=[width] * layers, random_state=0, **params)
    centre = split.train_y.mean()
    for epoch in range(1, max(epochs) + 1):
        model.partial_fit(split.train_x, split.train_y - centre)
        if epoch in epochs:
            yield model.predict(split.valid_x) + centre


LEARNERS = {
    "svr": Learner(
        svr,
        {
            "C": (Real(1e-2, 1e3, log=True), 16),
            "gamma": (Real(1e-4, 10, log=True), 16),
            "epsilon": (Real(1e-3, 1, log=True), 7),
            "kernel": (Choice(["sigmoid", "rbf", "poly"]), 3),
        },
    ),
    "boosting": Learner(
        boosting,
        {
            "learning_rate": (Real(0.01, 1, log=True), 6),
            "num_leaves": (Integer(2, 24, log=True), 4),
            "min_data_in_leaf": (Integer(2, 40, log=True), 4),
            "feature_fraction": (Real(0.2, 1), 3),
            "bagging_fraction": (Real(0.4, 1), 3),
            "lambda_l2": (Real(0.1, 100, log=True), 3),
            "extra_trees": (Choice([False, True]), 2),
            "rounds": (Integer(8, 128, log=True), 5),
        },
    ),
    "forest": Learner(
        forest,
        {
            "max_features": (Real(0.15, 1), 5),
            "min_samples_leaf": (Integer(1, 16, log=True), 5),
            "max_samples": (Real(0.25, 1), 4),
            "max_depth": (Integer(2, 16, log=True), 5),
            "splits": (Choice(["best", "random"]), 2),
            "trees": (Integer(4, 32, log=True), 7),
        },
    ),
    "mlp": Learner(
        mlp,
        {
            "learning_rate_init": (Real(3e-4, 0.3, log=True), 7),
            "alpha": (Real(1e-3, 10, log=True), 5),
            "width": (Integer(4, 64, log=True), 3),
            "layers": (Integer(1, 2), 2),
            "batch_size": (Integer(40, 200, log=True), 2),
            "activation": (Choice(["logistic", "relu", "tanh"]), 3),
            "epochs": (Integer(4, 32, log=True), 7),
        },
    ),
}
