"""Predictions equal those of scikit-learn's BaggingRegressor with the same seed."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.ensemble import BaggingRegressor
from sklearn.linear_model import ARDRegression, LinearRegression, Ridge, TweedieRegressor
from sklearn.neighbors import KNeighborsRegressor
from sklearn.preprocessing import PolynomialFeatures

from distopt.models import BaggedARD, BaggedKNN, BaggedLinear, BaggedPolynomial, BaggedTweedie
from distopt.models.family import Fold
from distopt.models.kernels import glm
from tests.models.samples import VARIED, assert_close, fit_and_predict, label, make_fold, make_rows

seeded = settings(max_examples=40, derandomize=True, deadline=None, database=None)


def assert_matches_export(estimator, fold, tolerance):
    theirs = estimator.to_sklearn(fold.X, fold.y, fold.weights).predict(fold.X_valid)
    assert_close(fit_and_predict(estimator, fold), theirs, tolerance)


@pytest.mark.parametrize(
    ("ours", "member", "scale", "tolerance"),
    [
        (BaggedKNN(4, weights="distance"), KNeighborsRegressor(4, weights="distance"), None, 1e-8),
        (BaggedLinear(), LinearRegression(), None, 1e-8),
        (BaggedPolynomial(3, alpha=0.5), Ridge(0.5), None, 1e-8),
        (BaggedARD(2), ARDRegression(), np.std, 1e-8),
        (
            BaggedTweedie(2, power=1.5, alpha=0.01),
            TweedieRegressor(power=1.5, alpha=0.01, solver="newton-cholesky", tol=1e-8),
            np.mean,
            1e-5,
        ),
    ],
    ids=["knn", "linear", "poly", "ard", "tweedie"],
)
def test_equals_bagging_built_by_hand(ours, member, scale, tolerance):
    fold = make_fold(levels=0)
    bagging = {"n_estimators": 20, "max_samples": 0.8, "max_features": 0.7, "random_state": 5}
    terms = PolynomialFeatures(getattr(ours, "degree", 1), include_bias=False).fit(fold.X)
    unit = scale(fold.y) if scale else 1.0
    theirs = BaggingRegressor(member, **bagging).fit(terms.transform(fold.X), fold.y / unit)
    np.testing.assert_allclose(
        fit_and_predict(clone(ours).set_params(**bagging), fold),
        theirs.predict(terms.transform(fold.X_valid)) * unit,
        rtol=tolerance,
    )


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("estimator", VARIED, ids=label)
def test_equals_its_export(estimator, weighted):
    # A member that drew only indicators would have tied neighbours.
    fold = make_fold(weighted=weighted, levels=0 if isinstance(estimator, BaggedKNN) else 3)
    assert_matches_export(estimator, fold, 1e-5 if getattr(estimator, "power", 0) else 1e-8)


@st.composite
def awkward_folds(draw):
    """Tiny tables with duplicate rows, constant and collinear columns and zeros in the target."""
    rows = draw(st.integers(6, 40))
    X, y = make_rows(rows + 10, draw(st.integers(1, 5)), 0, seed=draw(st.integers(0, 999)))
    if draw(st.booleans()):
        y[::4] = 0
    if draw(st.booleans()):
        X[: rows // 3], y[: rows // 3] = X[rows // 3], y[rows // 3]
    if draw(st.booleans()):
        X = np.column_stack([X, np.full(len(X), 2.0)])
    if draw(st.booleans()):
        X = np.column_stack([X, 1 - 2 * X[:, 0]])
    return Fold(X[:rows], y[:rows], None, X[rows:])


bagging = st.fixed_dictionaries(
    {
        "n_estimators": st.integers(1, 5),
        "max_samples": st.sampled_from([0.7, 1.0]),
        "max_features": st.sampled_from([0.6, 1.0]),
        "random_state": st.integers(0, 999),
    }
)


@seeded
@given(awkward_folds(), bagging, st.integers(1, 4), st.sampled_from([1, 2]), st.booleans())
def test_knn_on_awkward_tables(fold, bagging, k, p, by_distance):
    weights = "distance" if by_distance else "uniform"
    # Some queries are training rows. The columns stay whole, or a constant one would tie all rows.
    fold = Fold(fold.X, fold.y, None, np.vstack([fold.X_valid, fold.X[:3]]))
    estimator = BaggedKNN(k, weights=weights, p=p, **bagging | {"max_features": 1.0})
    # scikit-learn's brute force measures Euclidean distances only to about 1e-8.
    assert_matches_export(estimator, fold, 1e-6 if by_distance and p == 2 else 1e-8)


@seeded
@given(awkward_folds(), bagging, st.integers(1, 3), st.sampled_from([0.0, 0.01, 10.0]))
def test_least_squares_on_awkward_tables(fold, bagging, degree, alpha):
    estimator = BaggedPolynomial(degree, alpha=alpha, **bagging)
    assert_matches_export(estimator, fold, 1e-8 if alpha else 1e-5)


@seeded
@given(awkward_folds(), bagging, st.integers(1, 2))
def test_ard_on_awkward_tables(fold, bagging, degree):
    assert_matches_export(BaggedARD(degree, alpha_2=0.01, lambda_2=0.01, **bagging), fold, 1e-6)


@seeded
@given(awkward_folds(), bagging, st.integers(1, 2), st.sampled_from([0, 1, 1.3, 1.8]))
def test_tweedie_on_awkward_tables(fold, bagging, degree, power):
    assert_matches_export(BaggedTweedie(degree, power=power, alpha=0.03, **bagging), fold, 1e-5)


@pytest.mark.parametrize("power", [1, 1.5, 2])
def test_tweedie_with_more_terms_than_rows_and_little_penalty(power, monkeypatch):
    fold = make_fold(20, numbers=2, levels=0)
    estimator = BaggedTweedie(6, power=power, alpha=1e-5, max_samples=0.5, random_state=0)
    ours = estimator.fit(fold.X, fold.y).model_.coefficients
    # scikit-learn stops short here, so the reference is Newton's method run to the end.
    monkeypatch.setattr(glm, "PASSES", 0)
    assert_close(ours, estimator.fit(fold.X, fold.y).model_.coefficients, 1e-4)


def test_tweedie_members_that_do_not_settle_are_finished_by_newton(monkeypatch):
    monkeypatch.setattr(glm, "PASSES", 0)
    estimator = BaggedTweedie(2, power=1.5, max_features=0.8, random_state=0)
    assert_matches_export(estimator, make_fold(), 1e-5)


@pytest.mark.parametrize("rows", [600, 7000])
def test_tweedie_on_a_mostly_zero_target(rows):
    fold = make_fold(rows)
    fold.y[np.arange(rows) % 15 > 0] = 0
    assert_matches_export(BaggedTweedie(2, power=1.5, alpha=1e-3, random_state=0), fold, 1e-5)


@pytest.mark.parametrize("estimator", [BaggedLinear(), BaggedPolynomial(), BaggedKNN()], ids=label)
def test_unscaled_columns(estimator):
    X, y = make_rows(200, levels=0)
    X = X * [0.01, 1, 300] + [0, 50, 1000]
    fold = Fold(X[:160], y[:160], None, X[160:])
    assert_matches_export(clone(estimator).set_params(random_state=0), fold, 1e-6)


@pytest.mark.parametrize("estimator", [BaggedLinear(), BaggedKNN(300)], ids=label)
def test_a_row_drawn_more_often_than_a_byte_holds(estimator):
    X, y = make_rows(640, levels=0)
    fold = Fold(X[:600], y[:600], np.r_[600.0, np.ones(599)], X[600:])
    assert_matches_export(clone(estimator).set_params(random_state=0), fold, 1e-8)


def test_a_table_too_long_for_one_sweep():
    estimator = BaggedARD(2, indicators="add", n_estimators=3, random_state=0)
    assert_matches_export(estimator, make_fold(5001), 1e-8)


def test_a_random_state_instance_draws_as_in_scikit_learn():
    estimator = BaggedLinear(random_state=np.random.RandomState(4))
    fold = make_fold()
    theirs = clone(estimator).to_sklearn(fold.X, fold.y).predict(fold.X_valid)
    assert_close(fit_and_predict(estimator, fold), theirs, 1e-8)
