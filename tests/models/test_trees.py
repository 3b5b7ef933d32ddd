"""The tree grower, against scikit-learn's where they should agree."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
)
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.tree import DecisionTreeRegressor

from distopt.models import BaggedTrees, BaggedTreesClassifier, BoostedTrees, BoostedTreesClassifier
from distopt.models.catalogue import find_family
from distopt.models.families.tree import FORESTS
from distopt.models.family import Fold
from distopt.models.trees.bins import bins_of
from tests.models.samples import assert_close, make_fold, outputs, with_classes

pytestmark = pytest.mark.filterwarnings("error")

SHARED = {"max_iter": 12, "learning_rate": 0.3, "max_leaf_nodes": 6, "l2_regularization": 2.0}
SHARED |= {"min_samples_leaf": 1, "max_features": 1.0}


def coarse_rows(rows=600, gaps=False):
    """With so few values that both libraries give each a bin."""
    rng = np.random.default_rng(0)
    X = rng.integers(40, size=(rows, 5)) / 10
    y = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] / 4 + 0.3 * rng.normal(size=rows)
    if gaps:
        X[(y > 2) & (rng.random(rows) < 0.5), 3] = np.nan
        X[rng.random(rows) < 0.2, 1] = np.nan
    return X, y


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize("loss", ["squared_error", "poisson"])
def test_boosting_fits_what_scikit_learn_does(loss, gaps):
    X, y = coarse_rows(gaps=gaps)
    y = np.exp(y / 2) / np.exp(y / 2).mean()
    weights = np.tile([0.5, 1.5], len(y) // 2)
    theirs = HistGradientBoostingRegressor(loss, **SHARED).fit(X, y, weights)
    ours = BoostedTrees(loss=loss, **SHARED).fit(X, y, weights)
    assert_close(ours.predict(X), theirs.predict(X), 1e-4)


@pytest.mark.parametrize("classes", [2, 4])
def test_boosting_gives_scikit_learns_probabilities(classes):
    X, y = coarse_rows()
    labels = y.argsort().argsort() * classes // len(y)
    settings = SHARED | {"max_leaf_nodes": 4, "max_iter": 6}
    theirs = HistGradientBoostingClassifier(**settings).fit(X, labels)
    ours = BoostedTreesClassifier(**settings).fit(X, labels)
    assert_close(ours.predict_proba(X), theirs.predict_proba(X), 1e-4)


def test_a_single_tree_is_scikit_learns():
    X, y = coarse_rows()
    ours = find_family("tree", "none").estimator(min_samples_leaf=12).fit(X, y)
    theirs = DecisionTreeRegressor(min_samples_leaf=12).fit(X, y)
    assert_close(ours.predict(X), theirs.predict(X), 1e-6)


@pytest.mark.parametrize("splitter", ["best", "random"])
@pytest.mark.parametrize("classes", [0, 2, 5])
def test_forests_are_about_as_good_as_scikit_learns(splitter, classes):
    X, y = coarse_rows(1600)
    y = y.argsort().argsort() * classes // len(y) if classes else y
    settings = {"n_estimators": 40, "min_samples_leaf": 3, "max_features": 0.6, "random_state": 0}
    ours = (BaggedTreesClassifier if classes else BaggedTrees)(splitter=splitter, **settings)
    theirs = FORESTS[splitter][bool(classes)](**settings, bootstrap=True)
    error = log_loss if classes else root_mean_squared_error
    errors = [error(y[800:], outputs(m.fit(X[:800], y[:800]), X[800:])) for m in (ours, theirs)]
    # Random codes for the classes cost some accuracy.
    assert errors[0] < (1.06 if classes < 3 else 1.15) * errors[1]


def test_a_symmetric_tree_has_one_split_at_each_depth():
    X, y = coarse_rows()
    model = BoostedTrees(splitter="symmetric", max_iter=1, max_leaf_nodes=8, max_features=1.0)
    trees, level = model.fit(X, y).model_.part.predictor, np.zeros(1, int)
    for depth in range(3):
        level = level[trees.columns[level] >= 0]
        assert len(level) > depth
        assert len({*zip(trees.columns[level], trees.thresholds[level], strict=True)}) == 1
        level = trees.children[level].ravel()
    assert (trees.columns[level] < 0).all()


def test_sampling_rows_by_their_gradients_adds_no_bias():
    X, y = np.repeat([[0.0], [1.0]], 2000, axis=0), np.zeros(4000)
    y[:200] = 10
    settings = {"max_iter": 1, "learning_rate": 1.0, "l2_regularization": 0, "max_samples": 0.2}
    model = BoostedTrees(**settings, n_estimators=30, random_state=0).fit(X, y)
    assert model.predict([[0.0], [1.0]]) == pytest.approx([1, 0], abs=0.03)
    assert model.set_params(n_estimators=1).fit(X, y).predict([[0.0]]) != pytest.approx(1, 1e-4)


@pytest.mark.parametrize(
    "estimator",
    [
        BoostedTrees(splitter="random", max_samples=0.6, n_estimators=2),
        BoostedTrees(splitter="symmetric", log_target=True),
        BoostedTreesClassifier(max_samples=0.5),
    ],
    ids=["bag", "logged", "classes"],
)
def test_each_stage_is_the_fit_of_that_many_rounds(estimator):
    fold = make_fold(weighted=True)
    fold = with_classes(fold) if hasattr(estimator, "predict_proba") else fold
    stages = list(clone(estimator).set_params(max_iter=30, random_state=1).stages(fold))
    assert stages[-1].rounds == 30 and stages[0].work < stages[-1].work
    for stage in stages[0], stages[-1]:
        fitted = clone(estimator).set_params(max_iter=stage.rounds, random_state=1)
        fitted.fit(fold.X, fold.y, fold.weights)
        assert_close(stage.predictions, outputs(fitted, fold.X_valid), 1e-12)


def test_a_common_value_takes_one_bin_and_a_thin_tail_gets_several():
    values = np.r_[np.zeros(9000), np.random.default_rng(0).lognormal(size=1000)]
    fold = Fold(values[:, None], values, None, values[:0, None])
    bins = bins_of(fold, 255)
    assert 150 < bins.sizes[0] == len(np.unique(bins.codes)) <= 255
    assert (values[bins.codes[0] == 0] < 0.2).all()
    assert len(np.unique(bins.codes[0, np.argsort(values)[-8:]])) > 4
    assert bins_of(replace(fold, cache=fold.cache.within("few")), 3).sizes[0] <= 3


def test_rows_beyond_one_block_are_predicted_like_the_first():
    X, y = coarse_rows(gaps=True)
    model = BoostedTrees(max_iter=5, random_state=0).fit(X, y)
    fold = Fold(X, y, None, np.tile(X, (16, 1)))
    *_, last = model.stages(fold)
    assert_close(last.predictions, np.tile(model.export().predict(X), 16), 1e-9)
