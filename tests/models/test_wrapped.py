"""The contract of gpr, svr, tree and boosting, and each against scikit-learn used by hand."""

import itertools
import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.stats import yeojohnson
from sklearn.base import clone
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern
from sklearn.svm import SVR

from distopt.cache import Cache, CacheScope
from distopt.errors import InputError
from distopt.models import (
    CLASSIFIERS,
    FAMILIES,
    BaggedTrees,
    BaggedTreesClassifier,
    BoostedTrees,
    BoostedTreesClassifier,
    GaussianProcess,
    SupportVectors,
)
from distopt.models.family import Fold, NotApplicable, Shape
from distopt.models.kernels.marginal_likelihood import Covariance, LogPosterior, fit_covariance
from distopt.spaces.space import Space
from tests.models.samples import (
    assert_close,
    fit_and_predict,
    label,
    make_fold,
    make_rows,
    with_classes,
)

pytestmark = pytest.mark.filterwarnings("error")

WRAPPED = ["gpr", "svr", "tree", "boosting"]
PLAIN = [
    GaussianProcess(random_state=1),
    SupportVectors(C=10.0, random_state=1),
    BaggedTrees(n_estimators=8, max_features=0.5, random_state=1),
    BoostedTrees(max_iter=50, max_leaf_nodes=4, random_state=1),
]
VARIED = [
    *PLAIN,
    *(clone(estimator).set_params(log_target=True) for estimator in PLAIN),
    BaggedTrees(splitter="random", n_estimators=8, max_samples=0.5, random_state=1),
    BoostedTrees(loss="poisson", max_iter=30, max_leaf_nodes=4, random_state=1),
]


@pytest.mark.parametrize("weighted", [False, True])
def test_a_fold_gives_the_delivered_model_whatever_is_cached(weighted):
    fold = make_fold(60, weighted)
    for estimator in VARIED:
        delivered = fit_and_predict(estimator, fold)
        for cache in (fold.cache, fold.cache, CacheScope(Cache(0))):
            scored = estimator.predict_fold(replace(fold, cache=cache))
            np.testing.assert_array_equal(scored, delivered)


@pytest.mark.parametrize("estimator", VARIED, ids=label)
def test_units_do_not_matter_on_a_regular_grid(estimator):
    X = np.array(list(itertools.product(np.linspace(0.1, 0.9, 9), np.linspace(308, 338, 7))))
    y = np.round(np.exp(X[:, 0] * X[:, 1] / 100), 1)
    valid = np.arange(len(y)) % 4 == 1

    def predict(by_column, by_target):
        scaled = X * by_column
        fold = Fold(scaled[~valid], y[~valid] * by_target, None, scaled[valid])
        return estimator.predict_fold(fold) / by_target

    assert_close(predict([1e-7, 1], 1e7), predict(1, 1), 1e-12)
    assert_close(predict([1, 1e7], 1e-7), predict(1, 1), 1e-12)


@pytest.mark.parametrize("estimator", PLAIN, ids=label)
def test_heavy_rows_outvote_light_ones_whatever_the_weights_units(estimator):
    X = np.random.default_rng(0).normal(size=(120, 2))
    heavy = np.arange(120) % 2 == 0
    fold = Fold(X, np.where(heavy, 1.0, -1.0), np.where(heavy, 1.0, 1e-3), X[:20] + 0.1)
    predicted = fit_and_predict(estimator, fold)
    assert predicted.mean() > 0.8
    rescaled = replace(fold, weights=fold.weights * 1e7)
    np.testing.assert_array_equal(fit_and_predict(estimator, rescaled), predicted)


@pytest.mark.parametrize("estimator", VARIED, ids=label)
def test_the_plain_form_predicts_as_scikit_learns_estimator_does(estimator):
    fold = make_fold(60, weighted=True)
    exported = estimator.to_sklearn(fold.X, fold.y, fold.weights)
    assert_close(exported.predict(fold.X_valid), estimator.predict_fold(fold), 1e-9)


@pytest.mark.parametrize(
    ("ours", "theirs", "tolerance"),
    [
        (SupportVectors(C=3.0, epsilon=0.05), SVR(C=3.0, epsilon=0.05), 2e-3),
        (
            BaggedTrees(n_estimators=5, min_samples_leaf=8, random_state=2),
            RandomForestRegressor(5, min_samples_leaf=8, random_state=2),
            1e-6,
        ),
        (
            BoostedTrees(max_iter=100, max_leaf_nodes=3, min_samples_leaf=20, random_state=2),
            HistGradientBoostingRegressor(
                learning_rate=0.08,
                max_leaf_nodes=3,
                max_features=0.5,
                l2_regularization=1.0,
                random_state=2,
            ),
            1e-6,
        ),
    ],
    ids=["svr", "tree", "boosting in stages"],
)
def test_standard_data_gives_scikit_learns_predictions(ours, theirs, tolerance):
    X, y = (standardised(values) for values in make_rows(150, levels=0))
    assert_close(ours.fit(X, y).predict(X * 0.9), theirs.fit(X, y).predict(X * 0.9), tolerance)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (BaggedTreesClassifier(n_estimators=5), RandomForestClassifier(5, max_features=1.0)),
        (
            BoostedTreesClassifier(max_iter=10, min_samples_leaf=20),
            HistGradientBoostingClassifier(
                learning_rate=0.08, max_iter=10, max_features=0.5, l2_regularization=1.0
            ),
        ),
    ],
    ids=["tree", "boosting"],
)
def test_classifiers_give_scikit_learns_probabilities(ours, theirs, classes):
    fold = with_classes(make_fold(levels=0), classes)
    expected = fit_and_predict(theirs.set_params(random_state=2), fold)
    assert_close(ours.set_params(random_state=2).predict_fold(fold), expected, 1e-6)


def standardised(values):
    return (values - values.mean(axis=0)) / values.std(axis=0)


def textbook_process(covariance, nu, weights):
    kernel = covariance.signal * Matern(covariance.lengths, nu=nu)
    return GaussianProcessRegressor(kernel, alpha=covariance.noise / weights, optimizer=None)


def warped(X, powers):
    return np.column_stack([yeojohnson(*pair) for pair in zip(X.T, powers, strict=True)])


def test_gpr_predicts_the_mean_of_a_gaussian_process():
    X, y = (standardised(values) for values in make_rows(50, levels=0))
    weights = np.tile([0.5, 1.5], 25)
    found = fit_covariance(X, y, weights, 2.5)
    process = textbook_process(found, 2.5, weights).fit(warped(X, found.powers), y)
    ours = GaussianProcess().fit(X, y, weights).predict(X * 0.9)
    assert_close(ours, process.predict(warped(X * 0.9, found.powers)), 1e-4)


@pytest.mark.parametrize("nu", [1.5, 2.5, np.inf])
def test_the_likelihood_is_scikit_learns_and_the_gradient_is_its_slope(nu):
    X, y = make_rows(30, levels=0)
    weights, point = np.linspace(0.5, 2, 30), np.array([0, 1.3, 2, 0.2, 1, -0.3, 0.4, -2])
    posterior = LogPosterior(X, y, weights, nu, usual=point + 1, spreads=np.full(8, 2.0))
    value, gradient = posterior.loss(point)

    covariance = Covariance.at(point)
    process = textbook_process(covariance, nu, weights).fit(warped(X, covariance.powers), y)
    prior, constant = 8 * 0.5**2 / 2, 30 * np.log(2 * np.pi) / 2
    assert 30 * value == pytest.approx(prior - constant - process.log_marginal_likelihood_value_)
    slope = approx_fprime(point, lambda at: posterior.loss(at)[0], 1e-6)
    np.testing.assert_allclose(gradient, slope, atol=1e-4)


def test_gpr_learns_to_ignore_an_irrelevant_column():
    X = np.random.default_rng(0).normal(size=(80, 2))
    lengths = fit_covariance(X, standardised(np.sin(2 * X[:, 0])), None, 2.5).lengths
    assert lengths[1] > 10 * lengths[0]


def test_boosting_grows_longer_candidates_from_shorter_ones(monkeypatch):
    fold, grown = make_fold(60), []
    BoostedTrees(max_iter=50, max_leaf_nodes=2, random_state=0).predict_fold(fold)
    fit = HistGradientBoostingRegressor.fit

    def counting_fit(self, X, y):
        grown.append(self.max_iter - self.n_iter_)
        return fit(self, X, y)

    monkeypatch.setattr(HistGradientBoostingRegressor, "fit", counting_fit)
    for trees in (25, 100):
        BoostedTrees(max_iter=trees, max_leaf_nodes=2, random_state=0).predict_fold(fold)
    assert grown == [50]


@pytest.mark.parametrize("name", WRAPPED)
def test_spaces_hold_their_starts_as_plain_values(name):
    sizes = [6, 700, 4_000] + [20_000, 640_000] * (name in ("tree", "boosting"))
    for rows, sign in itertools.product(sizes, [-1, 0, 1]):
        shape, family = Shape(rows, 5, 2, sign), FAMILIES[name]
        space = family.space(shape)
        assert "log_target" not in space or sign == 1
        for start in family.starts(shape):
            assert json.loads(json.dumps(start)) == start
            assert Space(space).codes_of(start)
            assert start.items() <= family.estimator(**start).get_params().items()


@pytest.mark.parametrize("name", ["tree", "boosting"])
def test_classifiers_spaces_hold_their_starts_at_any_size(name):
    for rows, classes in itertools.product([6, 700, 640_000], [2, 7, 500]):
        shape, family = Shape(rows, 5, 2, 0, classes), CLASSIFIERS[name]
        starts = family.starts(shape)
        assert len(starts) == family.trials(shape)
        assert all(Space(family.space(shape)).codes_of(start) for start in starts)


@pytest.mark.parametrize("name", ["gpr", "svr"])
def test_kernel_methods_say_why_they_cannot_take_a_long_table(name):
    with pytest.raises(NotApplicable, match="rows in a fold, and there are 640,000"):
        FAMILIES[name].space(Shape(640_000, 5, 0, 1))


@pytest.mark.parametrize("estimator", PLAIN, ids=label)
def test_a_constant_target_on_three_equal_rows_is_predicted(estimator):
    fold = Fold(np.full((3, 2), 0.1), np.full(3, 0.1), None, np.eye(2))
    assert estimator.predict_fold(fold) == pytest.approx(0.1)


@pytest.mark.parametrize(
    ("estimator", "cause"),
    [
        (GaussianProcess("cubic"), "kernel of GaussianProcess must be"),
        (SupportVectors(C=0), "C of SupportVectors must be a number above 0"),
        (BaggedTrees(splitter="worst"), "splitter of BaggedTrees must be"),
        (BoostedTrees(max_leaf_nodes=1), "max_leaf_nodes of BoostedTrees must be"),
        (BoostedTrees(loss="poisson"), "never negative"),
        (GaussianProcess(log_target=True), "above zero"),
    ],
)
def test_bad_input_names_its_cause(estimator, cause):
    with pytest.raises(InputError, match=cause):
        estimator.fit(np.eye(4), [-1, 0, 1, 2])
