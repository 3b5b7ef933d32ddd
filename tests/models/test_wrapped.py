"""The contract of the families that are stored as parts, and the kernels against scikit-learn."""

import itertools
import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.stats import yeojohnson
from sklearn.base import clone
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern
from sklearn.svm import SVR

from distopt.cache import Cache, CacheScope
from distopt.errors import InputError
from distopt.models import (
    CLASSIFIERS,
    FAMILIES,
    BaggedNetworks,
    BaggedTrees,
    BoostedTrees,
    GaussianProcess,
    SupportVectors,
)
from distopt.models.families import gpr
from distopt.models.family import ENCODING_CHOICES, Fold, NotApplicable, Shape
from distopt.models.kernels.marginal_likelihood import Covariance, LogPosterior, fit_covariance
from distopt.spaces.space import Space
from tests.models.samples import (
    assert_close,
    fit_and_predict,
    label,
    make_fold,
    make_rows,
)

pytestmark = pytest.mark.filterwarnings("error")

WRAPPED = ["gpr", "svr", "tree", "boosting", "mlp"]
PLAIN = [
    GaussianProcess(random_state=1),
    SupportVectors(C=10.0, random_state=1),
    BaggedTrees(n_estimators=8, max_features=0.5, random_state=1),
    BoostedTrees(max_iter=50, max_leaf_nodes=4, random_state=1),
    BaggedNetworks(width=8, steps=3, batch_size=16, epochs=20, random_state=1),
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


@pytest.mark.parametrize("log_target", [False, True])
@pytest.mark.parametrize("estimator", [*PLAIN[:2], GaussianProcess("matern12")], ids=label)
def test_the_plain_form_predicts_as_scikit_learns_estimator_does(estimator, log_target):
    estimator = clone(estimator).set_params(log_target=log_target)
    fold = make_fold(60, weighted=True)
    exported = estimator.to_sklearn(fold.X, fold.y, fold.weights)
    assert_close(exported.predict(fold.X_valid), estimator.predict_fold(fold), 1e-6)


def test_svr_on_standard_data_gives_scikit_learns_predictions():
    X, y = (standardised(values) for values in make_rows(150, levels=0))
    ours, theirs = SupportVectors(C=3.0, epsilon=0.05), SVR(C=3.0, epsilon=0.05)
    assert_close(ours.fit(X, y).predict(X * 0.9), theirs.fit(X, y).predict(X * 0.9), 2e-3)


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


@pytest.mark.parametrize("kernel", ["matern32", "rbf"])
def test_gpr_of_low_rank_is_near_the_exact_one_and_stores_only_its_centres(kernel, monkeypatch):
    fold = make_fold(500, weighted=True, levels=0)
    exact = fit_and_predict(GaussianProcess(kernel), fold)
    monkeypatch.setattr(gpr, "EXACT_ROWS", 100)
    model = GaussianProcess(kernel, rank=150).fit(fold.X, fold.y, fold.weights)
    assert 0 < np.abs(model.predict(fold.X_valid) - exact).mean() < 0.04 * exact.std()
    assert len(model.model_.part.predictor.predictor.rows) == 150
    assert_close(model.export().predict(fold.X_valid), model.predict(fold.X_valid), 1e-6)


@pytest.mark.parametrize("name", WRAPPED)
def test_spaces_hold_their_starts_as_plain_values(name):
    sizes = [6, 700, 4_000] + [20_000, 640_000] * (name != "svr")
    for rows, sign in itertools.product(sizes, [-1, 0, 1]):
        shape, family = Shape(rows, 5, 2, sign), FAMILIES[name]
        space = family.space(shape)
        assert "log_target" not in space or sign == 1
        for start in family.starts(shape):
            assert json.loads(json.dumps(start)) == start
            assert Space(space).codes_of(start)
            taken = family.candidate(start, 0).get_params()
            assert start.keys() - ENCODING_CHOICES <= taken.keys()


@pytest.mark.parametrize("name", ["tree", "boosting", "mlp"])
def test_classifiers_spaces_hold_their_starts_at_any_size(name):
    for rows, classes in itertools.product([6, 700, 640_000], [2, 7, 500]):
        shape, family = Shape(rows, 5, 2, 0, classes), CLASSIFIERS[name]
        starts = family.starts(shape)
        assert starts
        assert all(Space(family.space(shape)).codes_of(start) for start in starts)


def test_svr_says_why_it_cannot_take_a_long_table():
    with pytest.raises(NotApplicable, match="rows in a fold, and there are 640,000"):
        FAMILIES["svr"].space(Shape(640_000, 5, 0, 1))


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
