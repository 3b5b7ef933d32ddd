"""The logistic families equal `BaggingClassifier(LogisticRegression())` with the same seed."""

import pickle
import random
import warnings
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.ensemble import BaggingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import PolynomialFeatures

from distopt.cache import Cache, CacheScope
from distopt.errors import InputError
from distopt.models import BaggedLogistic, BaggedPolynomialLogistic
from distopt.models.families.logistic import LOGISTIC, SEARCH_TOL
from distopt.models.family import Fold, NotApplicable, Shape
from distopt.models.kernels import glm


def make_fold(rows=150, columns=3, classes=3, noise=1.0, weighted=False, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows + 30, columns))
    scores = X[:rows] @ rng.normal(size=(columns, classes))
    y = (scores + noise * rng.gumbel(size=scores.shape)).argmax(axis=1)
    y[:classes] = range(classes)
    weights = rng.exponential(size=rows) * (np.arange(rows) % 7 > 0) if weighted else None
    return Fold(X[:rows], y.astype(float), weights, X[rows:], classes=classes)


def probabilities(estimator, fold):
    return clone(estimator).fit(fold.X, fold.y, fold.weights).predict_proba(fold.X_valid)


def assert_equals_bagging(estimator, fold, solver="newton-cholesky"):
    params = estimator.get_params()
    terms = PolynomialFeatures(params.get("degree", 1), include_bias=False).fit(fold.X)
    theirs = BaggingClassifier(
        LogisticRegression(C=estimator.C, solver=solver, tol=1e-11, max_iter=1000),
        n_estimators=estimator.n_estimators,
        max_samples=int(estimator.max_samples * len(fold.y)),
        max_features=estimator.max_features,
        random_state=estimator.random_state,
    )
    with warnings.catch_warnings(action="ignore"):
        theirs.fit(terms.transform(fold.X), fold.y, sample_weight=fold.weights)
    expected = theirs.predict_proba(terms.transform(fold.X_valid))
    np.testing.assert_allclose(probabilities(estimator, fold), expected, rtol=0, atol=1e-4)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    "estimator",
    [
        BaggedLogistic(n_estimators=18, random_state=1),
        BaggedLogistic(C=0.01, n_estimators=3, max_samples=0.5, max_features=0.7, random_state=2),
        BaggedPolynomialLogistic(3, C=10, n_estimators=3, max_samples=0.75, random_state=3),
        BaggedPolynomialLogistic(n_estimators=3, max_features=0.5, random_state=4),
    ],
    ids=["plain", "shares", "cubic", "half the terms"],
)
def test_equals_bagging(estimator, classes, weighted):
    assert_equals_bagging(estimator, make_fold(classes=classes, weighted=weighted))


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(st.integers(6, 30), st.integers(1, 4), st.integers(2, 5), st.integers(0, 999), st.data())
def test_tiny_tables_whose_members_miss_classes(rows, columns, classes, seed, data):
    fold = make_fold(rows, columns, classes, seed=seed)
    if data.draw(st.booleans()):
        # A constant column and a collinear one.
        X, X_valid = (np.c_[X, np.ones(len(X)), 1 - 2 * X[:, 0]] for X in (fold.X, fold.X_valid))
        fold = replace(fold, X=X, X_valid=X_valid)
    estimator = BaggedPolynomialLogistic(
        data.draw(st.integers(1, 2)),
        C=data.draw(st.sampled_from([0.1, 1, 10])),
        n_estimators=3,
        max_samples=data.draw(st.sampled_from([0.5, 1.0])),
        random_state=seed,
    )
    assert_equals_bagging(estimator, fold, "newton-cg")


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("C", [100, 1e4])
def test_separable_classes(classes, C):
    fold = make_fold(classes=classes, noise=0)
    fold = replace(fold, X=fold.X[classes:], y=fold.y[classes:])
    assert_equals_bagging(BaggedLogistic(C=C, n_estimators=4, random_state=0), fold)


@pytest.mark.parametrize("max_features", [1.0, 0.5])
@pytest.mark.parametrize("classes", [2, 3])
def test_more_columns_than_rows(classes, max_features):
    estimator = BaggedLogistic(n_estimators=3, max_features=max_features, random_state=0)
    assert_equals_bagging(estimator, make_fold(30, 90, classes), "newton-cg")


@pytest.mark.parametrize("max_features", [1.0, 0.5])
def test_too_many_classes_for_a_whole_hessian(max_features):
    estimator = BaggedLogistic(n_estimators=2, max_features=max_features, random_state=0)
    assert_equals_bagging(estimator, make_fold(300, 8, 45), "newton-cg")


def test_a_table_of_several_parts():
    assert_equals_bagging(BaggedLogistic(n_estimators=2, random_state=0), make_fold(7001))


def test_unscaled_columns():
    fold = make_fold()
    X, X_valid = (X * [0.01, 1, 300] + [0, 50, 1000] for X in (fold.X, fold.X_valid))
    estimator = BaggedLogistic(n_estimators=3, random_state=0)
    assert_equals_bagging(estimator, replace(fold, X=X, X_valid=X_valid))


def test_members_that_do_not_settle_are_finished_alone(monkeypatch):
    monkeypatch.setattr(glm, "PASSES", 0)
    estimator = BaggedPolynomialLogistic(n_estimators=3, max_features=0.8, random_state=0)
    assert_equals_bagging(estimator, make_fold())


@pytest.mark.parametrize("kept", [[0, 2, 3], [1, 3], [2]])
def test_a_class_missing_from_the_fold_gets_no_probability(kept):
    fold = make_fold(classes=4)
    rows = np.isin(fold.y, kept)
    fold = replace(fold, X=fold.X[rows], y=fold.y[rows])
    estimator = BaggedLogistic(random_state=0)
    expected = np.zeros((len(fold.X_valid), 4))
    expected[:, kept] = probabilities(estimator, fold)
    assert np.array_equal(estimator.predict_fold(fold), expected)
    np.testing.assert_allclose(expected.sum(axis=1), 1)


@pytest.mark.parametrize("weightless", [0, 2])
def test_a_class_without_weight_is_never_predicted(weightless):
    fold = make_fold()
    fold = replace(fold, weights=1.0 * (fold.y != weightless))
    estimator = BaggedLogistic(n_estimators=3, random_state=0)
    assert probabilities(estimator, fold)[:, weightless].max() < 1e-12
    assert_equals_bagging(estimator, fold, "newton-cg")


@pytest.mark.parametrize("classes", [2, 3])
def test_wild_inputs_still_give_probabilities(classes):
    fold = make_fold(classes=classes)
    found = probabilities(BaggedLogistic(random_state=0), replace(fold, X_valid=fold.X * 1e100))
    assert found.min() >= 0
    np.testing.assert_allclose(found.sum(axis=1), 1)


@pytest.mark.parametrize("rows", [12, 80])
def test_the_cache_changes_no_bit(rows):
    fold = make_fold(rows)
    changes = [
        {},
        {"C": 0.01},
        {"C": 100},
        {"tol": 0.1},
        {"max_samples": 0.5},
        {"max_features": 0.5},
    ]
    changes += [{"n_estimators": 40}, {"degree": 1}, {"n_knots": 3}, {"random_state": 1}]
    candidates = [
        BaggedPolynomialLogistic(3, random_state=0).set_params(**each) for each in changes
    ]
    cases = [(candidate, probabilities(candidate, fold)) for candidate in candidates]
    for seed, cache in enumerate([Cache(), Cache(), Cache(30_000)]):
        random.Random(seed).shuffle(cases)
        cached = replace(fold, cache=CacheScope(cache, ("table", 0)))
        for candidate, expected in cases:
            assert np.array_equal(candidate.predict_fold(cached), expected), candidate


@pytest.mark.parametrize("classes", [1, 2, 4])
def test_the_export_is_scikit_learns_own_bagging(classes):
    fold = make_fold(classes=classes)
    labels = np.array(["dry", "hail", "rain", "snow"])[fold.y.astype(int)]
    ours = BaggedPolynomialLogistic(n_knots=4, max_features=0.8, random_state=0).fit(fold.X, labels)
    exported = ours.export()
    assert b"distopt" not in pickle.dumps(exported)
    assert classes == 1 or isinstance(exported[-1], BaggingClassifier)
    assert np.array_equal(exported.predict(fold.X_valid), ours.predict(fold.X_valid))
    np.testing.assert_allclose(
        exported.predict_proba(fold.X_valid), ours.predict_proba(fold.X_valid), atol=1e-9
    )


@pytest.mark.parametrize("classes", [2, 4])
def test_a_searchs_tolerance_matters_less_than_the_seed(classes):
    fold = make_fold(classes=classes, noise=0.3)
    exact = BaggedPolynomialLogistic(C=10, n_estimators=100, random_state=0)
    expected = probabilities(exact, fold)
    by_tolerance, by_seed = (
        np.abs(probabilities(clone(exact).set_params(**change), fold) - expected).mean()
        for change in ({"tol": SEARCH_TOL}, {"random_state": 1})
    )
    assert 0 < by_tolerance < by_seed / 5


def test_too_many_terms_for_the_classes_are_refused():
    X, y = np.zeros((400, 600)), np.arange(400) % 100
    with pytest.raises(InputError, match="600 terms, and the limit for 100 classes is 579"):
        BaggedLogistic().fit(X, y)
    with pytest.raises(NotApplicable, match="579"):
        LOGISTIC.space(Shape(400, 600, 0, 0, classes=100))


@pytest.mark.parametrize("C", [0, -1, np.inf, "1"])
def test_a_bad_penalty_is_named(C):
    fold = make_fold()
    with pytest.raises(InputError, match="C of BaggedLogistic must be"):
        BaggedLogistic(C=C).fit(fold.X, fold.y)
