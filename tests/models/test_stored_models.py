"""The plain form of what scikit-learn fits: it predicts alike, and a damaged one is refused."""

import json
import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import HuberRegressor
from sklearn.neighbors import KNeighborsRegressor

import distopt
from distopt.errors import InputError
from distopt.models import FAMILIES, BaggedKNN, BaggedTrees, GaussianProcess, SupportVectors
from distopt.models.family import Family, StaleState
from distopt.models.forms.ensembles import Ensemble
from distopt.models.wrapped import Wrapped
from distopt.results.stored import archive
from tests.helpers import ROOT, make_table, quick_tune
from tests.models.samples import assert_close, label, make_rows

X, y = make_rows(60)
FOREST = BaggedTrees(n_estimators=2, random_state=0)


def reopened(estimator, **changes):
    return clone(estimator).restore(archive.unpack(archive.pack(estimator.state())) | changes)


def array_named(state, field):
    return state["parts"]["predictor"][field]["array"]


@pytest.mark.parametrize(
    "estimator",
    [GaussianProcess("rbf"), GaussianProcess("matern32"), SupportVectors(epsilon=100.0)],
    ids=label,
)
def test_rarer_kernels_are_stored_as_strict_json_and_predict_as_scikit_learn_does(estimator):
    model = clone(estimator).fit(X, y)
    json.dumps(model.state()["parts"], allow_nan=False, default=float)
    for each in (reopened(model), model.export()):
        assert_close(each.predict(X + 0.1), estimator.to_sklearn(X, y).predict(X + 0.1), 1e-9)


@pytest.mark.parametrize(
    ("field", "value"),
    [("children", 10**6), ("children", -5), ("children", 0), ("columns", 6), ("roots", 10**6)],
)
def test_a_tree_that_points_outside_itself_or_loops_is_refused(field, value):
    model = clone(FOREST).fit(X, y)
    name = array_named(model.state(), field)
    damaged = model.state()[name].copy()
    damaged[0] = value
    with pytest.raises(InputError, match="indices are out of range"):
        reopened(model, **{name: damaged})


@pytest.mark.parametrize(
    "change", [{"parts": {"kind": "eval"}}, {"n_features": 2}, {"array0": "x"}]
)
def test_damaged_state_is_refused(change):
    with pytest.raises(InputError, match="the stored model cannot be used"):
        reopened(clone(FOREST).fit(X, y), **change)


@pytest.mark.parametrize("name", ["gpr", "svr", "tree", "boosting"])
def test_format_1_opens_whichever_scikit_learn_wrote_it(name):
    content = (ROOT / f"tests/fixtures/format-1/run/models/{name}.npz").read_bytes()
    state, rows = archive.unpack(content), np.random.default_rng(0).normal(size=(30, 8))
    estimator = FAMILIES[name].estimator()
    expected = estimator.restore(state).predict(rows)
    assert np.ptp(expected) > 0
    assert_close(estimator.export().predict(rows), expected, 1e-9)
    older = clone(estimator).restore(state | {"scikit-learn": "0.24"})
    np.testing.assert_array_equal(older.predict(rows), expected)
    with pytest.raises(InputError, match="the stored model cannot be used"):
        clone(estimator).restore(state | {"skops": state["skops"][:-99]})


def test_format_1_forms_of_knn_keep_scikit_learns_ties():
    grid = np.random.default_rng(0).integers(2, size=(60, 6)).astype(float)
    model = Ensemble(BaggedKNN(), "none")
    theirs = KNeighborsRegressor().fit(grid, y).predict(grid)
    assert np.abs(clone(model).fit(grid, y).predict(grid) - theirs).max() > 0.01
    with pytest.raises(StaleState):
        model.restore({})
    assert_close(model.fit(grid, y).predict(grid), theirs, 1e-6)
    assert model.holds_rows


class Own(Wrapped):
    def __init__(self, *, kind="huber", random_state=None):
        self.kind = kind
        self.random_state = random_state

    def _sklearn_parts(self, fold):
        unseeded = ExtraTreesRegressor(3)
        kinds = {"huber": HuberRegressor(), "trees": unseeded, "knn": KNeighborsRegressor()}
        return "passthrough", kinds[self.kind]


@pytest.mark.parametrize(("kind", "form"), [("huber", None), ("trees", None), ("knn", "bagging")])
def test_a_users_own_family_tunes_stores_and_exports(kind, form, tmp_path, monkeypatch):
    family = Family("my regression", Own, lambda shape: {"kind": distopt.Choice([kind])})
    monkeypatch.setitem(FAMILIES, "own", family)
    table = make_table(60)
    options = {"n_trials": 1, "cv": 2, "test_size": 0.2, "ensemble": form}
    expected = quick_tune(table, models=["own"], out=tmp_path, **options).model.predict(table)
    run = distopt.load(tmp_path)
    np.testing.assert_array_equal(run.model.predict(table), expected)
    exported = run.export(include_rows=kind == "knn")
    assert b"distopt" not in pickle.dumps(exported)
    assert_close(exported.predict(table.drop(columns="y")), expected, 1e-6)
    assert Own(kind=kind).fit(X, y).holds_rows == (kind == "knn")
