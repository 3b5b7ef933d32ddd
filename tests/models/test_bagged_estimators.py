"""The bagged families as public estimators: conventions, bad input, storage and explanations."""

import json
import pickle
import time

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.utils.estimator_checks import check_estimator

from distopt.errors import InputError
from distopt.models import (
    BaggedARD,
    BaggedKNN,
    BaggedKNNClassifier,
    BaggedLinear,
    BaggedLogistic,
    BaggedPolynomial,
    BaggedPolynomialLogistic,
    BaggedTreesClassifier,
    BaggedTweedie,
    BoostedTreesClassifier,
)
from tests.models.samples import DEFAULTS, VARIED, assert_close, label, make_fold, make_rows

CLASSIFIERS = [
    BaggedKNNClassifier(),
    BaggedLogistic(),
    BaggedPolynomialLogistic(),
    BaggedTreesClassifier(n_estimators=3),
    BoostedTreesClassifier(max_iter=3, learning_rate=0.5),
]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("estimator", [*DEFAULTS, *CLASSIFIERS], ids=label)
def test_passes_scikit_learns_checks(estimator):
    as_for_bagging_regressor = {
        "check_sample_weight_equivalence_on_dense_data": "weights are chances of being drawn"
    }
    check_estimator(estimator, expected_failed_checks=as_for_bagging_regressor)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (BaggedLinear(n_estimators=0), "n_estimators of BaggedLinear must be .* got 0"),
        (BaggedLinear(max_samples=1.5), "max_samples"),
        (BaggedLinear(max_features=7), "only 6 columns"),
        (BaggedLinear(random_state="a"), "random_state"),
        (BaggedLinear(log_target="yes"), "True or False"),
        (BaggedLinear(log_target=True), "target above zero"),
        (BaggedKNN(2.0), "n_neighbors"),
        (BaggedKNN(100, max_samples=0.5), "draws only 80"),
        (BaggedKNN(weights="gaussian"), "'uniform' or 'distance'"),
        (BaggedKNN(p=3), "Manhattan"),
        (BaggedPolynomial(alpha=float("nan")), "alpha"),
        (BaggedPolynomial(n_knots=1), "n_knots"),
        (BaggedPolynomial(10**9), "degree"),
        (BaggedPolynomial(indicators=None), "indicators"),
        (BaggedTweedie(power=0.5), "power"),
        (BaggedTweedie(power=2), "target above zero"),
        (BaggedARD(lambda_2=-1), "lambda_2"),
    ],
)
def test_bad_parameters_are_named_on_both_paths(estimator, message):
    fold = make_fold()
    fold.y[0] = 0
    with pytest.raises(InputError, match=message):
        estimator.fit(fold.X, fold.y)
    with pytest.raises(InputError, match=message):
        estimator.predict_fold(fold)


def test_bad_data_is_named():
    X, y = make_rows(30)
    with pytest.raises(InputError, match="never negative"):
        BaggedTweedie(power=1.5).fit(X, y - 1)
    with pytest.raises(InputError, match="must not be negative"):
        BaggedLinear().fit(X, y, sample_weight=y - 1)
    with pytest.raises(InputError, match="overflow"):
        BaggedPolynomial(3).fit(X * 1e80, y)


def test_too_many_terms_are_refused_quickly():
    X, y = make_rows(50, numbers=300)
    started = time.process_time()
    with pytest.raises(InputError, match="the limit for 50 rows is 2,000"):
        BaggedPolynomial(6).fit(X, y)
    assert time.process_time() - started < 0.5


@pytest.mark.parametrize("estimator", VARIED, ids=label)
def test_constant_columns_and_a_constant_target(estimator):
    X, y = make_rows(80)
    assert_close(clone(estimator).fit(X, np.full(80, 3.0)).predict(X), np.full(80, 3.0), 1e-6)
    predictions = clone(estimator).fit(np.ones_like(X), y).predict(np.ones_like(X))
    assert np.ptp(predictions) < 1e-12
    assert y.min() < predictions[0] < y.max()


@pytest.mark.parametrize("estimator", VARIED, ids=label)
def test_state_is_plain_and_restores_the_same_bits(estimator, tmp_path):
    X, y = make_rows(120)
    frame = pd.DataFrame(X, columns=list("abcdef"))
    fitted = clone(estimator).fit(frame[:90], y[:90])
    state = fitted.state()
    arrays = {name: value for name, value in state.items() if isinstance(value, np.ndarray)}
    np.savez(tmp_path / "arrays.npz", **arrays)
    text = json.dumps({name: state[name] for name in state.keys() - arrays.keys()})

    with np.load(tmp_path / "arrays.npz") as stored:
        # Another seed shows that no draw is made again.
        restored = (
            clone(estimator).set_params(random_state=9).restore({**stored, **json.loads(text)})
        )
    assert np.array_equal(restored.predict(frame[90:]), fitted.predict(frame[90:]))
    assert list(restored.feature_names_in_) == list("abcdef")


def test_stored_states_keep_their_meaning():
    knn = {
        "n_features": 1,
        "X": np.array([[0.0], [1.0], [5.0]]),
        "y": np.array([10.0, 20.0, 60.0]),
        "scales": np.ones(1),
        "columns": np.ones((2, 1), dtype=bool),
        "counts": np.array([[1, 0], [2, 1], [0, 2]], dtype=np.uint8),
    }
    assert BaggedKNN(2).restore(knn).predict([[0.0]]) == pytest.approx((15 + 40) / 2)
    with pytest.raises(InputError, match="damaged"):
        BaggedKNN(2).restore(knn | {"y": np.ones(2)})

    poly = {
        "n_features": 2,
        "back_transform": [2.0, 1000.0],
        "products": [[0], [0, 1]],
        "spline_columns": [1],
        "spline_knots": [[0.0, 1.0, 2.0]],
        "coefficients": np.array([[1.0, 0.5, -0.25, 0, 0, 3.0, 0, 0]]),
        "log_link": False,
    }
    restored = BaggedPolynomial(log_target=True).restore(poly)
    assert restored.predict([[2, 1], [90, 1]]) == pytest.approx([2 * np.exp(1.5 + 2), 1000])
    with pytest.raises(InputError, match="lacks 'coefficients'"):
        BaggedPolynomial().restore({name: poly[name] for name in poly.keys() - {"coefficients"}})


@pytest.mark.parametrize("estimator", VARIED, ids=label)
def test_the_export_predicts_alike_without_distopt(estimator):
    X, y = make_rows(120)
    fitted = clone(estimator).set_params(n_estimators=2).fit(X[:80], y[:80])
    content = pickle.dumps(fitted.export())
    assert b"distopt" not in content
    assert_close(pickle.loads(content).predict(X), fitted.predict(X), 1e-8)


def test_the_export_refuses_columns_in_another_order():
    X, y = make_rows(30, levels=0)
    frame = pd.DataFrame(X, columns=list("abc"))
    fitted = BaggedPolynomial().fit(frame, y)
    assert_close(fitted.export().predict(frame), fitted.predict(frame), 1e-9)
    with pytest.raises(ValueError, match="same order"):
        fitted.export().predict(frame[list("cba")])


def test_knn_state_is_ten_times_smaller_than_scikit_learns_model():
    X, y = make_rows(2000, levels=0)
    estimator = BaggedKNN(n_estimators=50, random_state=0)
    ours, theirs = estimator.fit(X, y).state(), estimator.to_sklearn(X, y)
    assert 10 * len(pickle.dumps(ours)) < len(pickle.dumps(theirs))


def test_a_log_target_predicts_the_mean_not_the_median():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, size=(6000, 1))
    model = BaggedLinear(log_target=True, random_state=0)
    model.fit(X, np.exp(X[:, 0] + 0.8 * rng.normal(size=6000)))
    assert model.predict([[0.0]]) == pytest.approx(np.exp(0.8**2 / 2), rel=0.06)


@pytest.mark.parametrize(
    "estimator", [BaggedLinear(log_target=True), BaggedTweedie(power=1, capped=True)], ids=label
)
def test_exponentials_stop_at_the_ceiling(estimator):
    X, y = make_rows(100, numbers=1, levels=0)
    for model in (estimator.fit(X, y), estimator.export(), estimator.to_sklearn(X, y)):
        assert model.predict(np.array([[50.0]])) == pytest.approx(2 * y.max() - y.min())


@pytest.mark.parametrize(
    "estimator",
    [BaggedPolynomial(3), BaggedARD(2, log_target=True), BaggedLinear(), BaggedTweedie(2)],
    ids=label,
)
def test_the_equation_gives_the_predictions_from_raw_inputs(estimator):
    X, y = make_rows(100, numbers=2, levels=0)
    centres, scales = [300.0, 0.0], [20.0, 0.001]
    equation = estimator.fit(X, y).equation(["heat", "dose"], centres, scales)
    raw = pd.DataFrame(X * scales + centres, columns=["heat", "dose"])
    total = equation.intercept + sum(
        coefficient * raw.eval(term.replace("^", "**"))
        for term, coefficient in equation.terms.items()
    )
    assert_close(np.exp(total) if equation.of_log else total, estimator.predict(X), 1e-9)


@pytest.mark.parametrize("estimator", [BaggedPolynomial(n_knots=4), BaggedTweedie(power=1)])
def test_no_equation_without_a_short_closed_form(estimator):
    X, y = make_rows(50, numbers=1, levels=0)
    assert estimator.fit(X, y).equation(["x"], [0.0], [1.0]) is None


def test_relevances_single_out_the_true_terms():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 3))
    y = 4 * X[:, 0] + 3 * X[:, 1] * X[:, 2] + 0.1 * rng.normal(size=2000)
    model = BaggedARD(2, random_state=0).fit(X, y)
    relevances = {term: value for term, value in model.relevances(list("abc")).items() if value}
    assert relevances == pytest.approx({"a": 0.8, "b * c": 0.6}, abs=0.03)
    with pytest.raises(InputError, match="names must have 3"):
        model.relevances(["a"])
