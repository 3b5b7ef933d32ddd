"""Stored scikit-learn models come back as they were, and doctored ones are refused."""

import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.linear_model import LinearRegression

from distopt.errors import InputError
from distopt.models import BaggedTrees, BoostedTrees, GaussianProcess, SupportVectors
from distopt.models.base.ensembles import Ensemble
from distopt.models.family import StaleState
from distopt.results import archive
from tests.models.samples import label, make_rows

X, y = make_rows(60)
FOREST = BaggedTrees(n_estimators=2, random_state=0)
BOOSTING = BoostedTrees(max_iter=2, random_state=0)


def fitted(estimator):
    return clone(estimator).fit(X, y)


def reopened(estimator, **changes):
    return clone(estimator).restore(archive.unpack(archive.pack(estimator.state())) | changes)


@pytest.mark.parametrize(
    "estimator",
    [
        FOREST,
        BOOSTING,
        BoostedTrees(loss="poisson", max_iter=2),
        GaussianProcess("rbf", log_target=True),
        SupportVectors(),
        SupportVectors(epsilon=100.0),
        Ensemble(GaussianProcess(), "adaboost", n_estimators=2),
        Ensemble(SupportVectors(), "bagging", n_estimators=2),
        Ensemble(BaggedTrees(splitter="random"), "none"),
    ],
    ids=label,
)
def test_a_stored_model_predicts_the_same_bits(estimator):
    model = fitted(estimator)
    np.testing.assert_array_equal(reopened(model).predict(X + 0.1), model.predict(X + 0.1))


def test_another_version_is_stale_before_its_bytes_are_read():
    with pytest.raises(StaleState, match=r"scikit-learn 0\.24"):
        reopened(fitted(FOREST), **{"scikit-learn": "0.24", "skops": np.zeros(3, np.uint8)})


@pytest.mark.parametrize(
    "change", [{"skops": np.zeros(9, np.uint8)}, {"inputs": np.ones((2, 1))}, {"n_features": 2}]
)
def test_damaged_state_is_refused(change):
    with pytest.raises(InputError, match="the stored model"):
        reopened(fitted(FOREST), **change)


@pytest.mark.parametrize(
    ("smuggled", "name"),
    [
        (print, "print"),
        (partial(np.add, 1), "partial"),
        # skops itself trusts these two.
        (LinearRegression(), "LinearRegression"),
        (np.exp, "exp"),
    ],
)
def test_an_unlisted_type_is_refused(smuggled, name):
    model = fitted(FOREST)
    model.model_.regressor.extra = smuggled
    with pytest.raises(InputError, match=f"does not load .*{name}"):
        reopened(model)


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("left_child", 10**6),
        ("right_child", -5),
        ("left_child", 0),
        ("feature", 6),
        ("feature", -1),
    ],
)
def test_a_tree_that_points_outside_itself_or_loops_is_refused(field, value):
    model = fitted(FOREST)
    model.model_.regressor.estimators_[1].tree_.__getstate__()["nodes"][field][0] = value
    with pytest.raises(InputError, match="indices are out of range"):
        reopened(model)


@pytest.mark.parametrize(
    ("field", "value"), [("left", 10**6), ("right", 0), ("feature_idx", 6), ("is_categorical", 1)]
)
def test_a_doctored_boosted_tree_is_refused_inside_an_ensemble(field, value):
    model = fitted(Ensemble(BOOSTING, "bagging", n_estimators=2))
    model.model_.regressor.estimators_[1]._predictors[1][0].nodes[field][0] = value
    with pytest.raises(InputError, match=r"out of range|category"):
        reopened(model)


def test_an_unchecked_model_cannot_pose_as_a_tree():
    model = fitted(FOREST)
    model.model_.regressor.estimators_[0].tree_ = fitted(BOOSTING).model_.regressor
    with pytest.raises(InputError, match="a tree is missing"):
        reopened(model)


@pytest.mark.parametrize("array", ["support_vectors_", "_dual_coef_"])
def test_support_vectors_with_a_short_array_are_refused(array):
    model = fitted(SupportVectors())
    svr = model.model_.regressor
    setattr(svr, array, getattr(svr, array)[:, :2].copy())
    with pytest.raises(InputError, match="arrays disagree"):
        reopened(model)


def test_fitting_does_not_import_skops():
    script = (
        "import sys; from distopt.models import SupportVectors;"
        "SupportVectors().fit([[0], [2]], [0, 1]); print('skops' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
