"""The model scored is the model delivered, whatever the cache holds and whatever the units."""

import random
from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import clone

from distopt.cache import Cache, CacheScope
from distopt.models.kernels import bfgs, design, evidence, ridge
from distopt.models.neighbours import model as neighbour_model
from distopt.models.neighbours import search as neighbours
from tests.models.samples import VARIED, assert_close, fit_and_predict, label, make_fold


class ForgetfulCache(Cache):
    def __init__(self):
        super().__init__()
        self.rng = random.Random(0)

    def get(self, key, build):
        if self.rng.random() < 0.3:
            self.forget(key)
        return super().get(key, build)


OTHER_VALUES = {
    "n_estimators": [5, 40],
    "max_samples": [0.5, 1.0],
    "max_features": [0.5, 0.8],
    "random_state": [4],
    "log_target": [False, True],
    "n_neighbors": [2],
    "weights": ["uniform", "distance"],
    "p": [1, 2],
    "learn_scales": [False, True],
    "degree": [1, 2],
    "interaction_only": [False, True],
    "n_knots": [3],
    "indicators": ["add", "cross"],
    "alpha": [0.3],
    "power": [0, 1.2],
    "capped": [True],
    "threshold_lambda": [20.0],
    **{prior: [0.1] for prior in ("alpha_1", "alpha_2", "lambda_1", "lambda_2")},
}


@pytest.mark.parametrize("weighted", [False, True])
def test_predict_fold_equals_fit_and_predict_whatever_came_before(weighted):
    fold = make_fold(90, weighted)
    for array in (fold.X, fold.y, fold.X_valid):
        array.flags.writeable = False
    # Each parameter changes alone, so one that a cache key leaves out gives a stale answer.
    candidates = [
        clone(estimator).set_params(**{name: value})
        for estimator in VARIED
        for name in estimator.get_params()
        for value in OTHER_VALUES[name]
    ]
    cases = [(candidate, fit_and_predict(candidate, fold)) for candidate in candidates]
    for seed, cache in enumerate([Cache(), ForgetfulCache(), Cache(200_000)]):
        random.Random(seed).shuffle(cases)
        cached = replace(fold, cache=CacheScope(cache, ("table", 0)))
        for candidate, expected in cases:
            assert np.array_equal(candidate.predict_fold(cached), expected), candidate


def test_folds_of_one_size_share_nothing_but_their_draws():
    table = CacheScope(Cache(), ("table",))
    for number, weighted in enumerate([False, True, False]):
        fold = replace(make_fold(weighted=weighted, seed=number), cache=table.within(number))
        for estimator in VARIED:
            assert np.array_equal(estimator.predict_fold(fold), fit_and_predict(estimator, fold))


@pytest.mark.parametrize("estimator", VARIED, ids=label)
def test_the_paths_for_large_tables_give_the_same_bits(estimator, monkeypatch):
    fold = make_fold()
    monkeypatch.setattr(design, "PART_ROWS", 64)
    expected = fit_and_predict(estimator, fold)
    monkeypatch.setattr(design, "CACHED_CELLS", 600)
    monkeypatch.setattr(neighbour_model, "LARGE", 0)
    monkeypatch.setattr(neighbour_model, "CHUNK", 16)
    monkeypatch.setattr(neighbour_model, "MARGIN", 0.5)
    assert np.array_equal(estimator.predict_fold(fold), expected)


def test_read_only_inputs_compile_nothing_new():
    kernels = [
        design._add_grams,
        ridge._fit,
        evidence._iterate,
        bfgs.descend,
        neighbours._search,
        neighbour_model._walk,
        neighbour_model._invert_distances,
    ]

    def signatures_after(fold):
        for estimator in VARIED:
            estimator.predict_fold(fold)
        return [list(kernel.signatures) for kernel in kernels]

    frozen = make_fold(weighted=True, numbers=1, levels=4)
    for array in (frozen.X, frozen.y, frozen.weights, frozen.X_valid):
        array.flags.writeable = False
    assert signatures_after(make_fold()) == signatures_after(frozen)


@pytest.mark.parametrize("on_grid", [False, True])
@pytest.mark.parametrize("estimator", VARIED, ids=label)
def test_units_do_not_matter(estimator, on_grid):
    rng = np.random.default_rng(0)
    axes = np.meshgrid(*[np.linspace(0.1, 1.3, size) for size in (5, 5, 4, 3)])
    X = np.column_stack([axis.ravel() for axis in axes]) if on_grid else rng.random((300, 4))
    X = rng.permutation(X)
    y = np.exp(X[:, 0] * X[:, 1] - X[:, 2] + 0.05 * rng.normal(size=300))

    def predictions(column_unit, target_unit):
        raw = X * [column_unit, 1, 1, 1]
        scaled = (raw - raw.mean(axis=0)) / raw.std(axis=0)
        model = clone(estimator).fit(scaled[:240], y[:240] * target_unit)
        return model.predict(scaled[240:]) / target_unit

    expected = predictions(1, 1)
    for units in [(1e-7, 1), (1e7, 1), (1, 1e-7), (1, 1e7)]:
        assert_close(predictions(*units), expected, 1e-9)
