"""Every family in every form, and the default set."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import AdaBoostRegressor
from sklearn.linear_model import LinearRegression

import distopt
from distopt.errors import InputError
from distopt.models import CLASSIFIERS, FAMILIES
from distopt.models.catalogue import default_families, find_family
from distopt.models.family import Shape
from distopt.models.forms.ensembles import in_form
from distopt.spaces.space import Space
from tests.helpers import FIVE, make_table, quick_tune
from tests.models.samples import assert_close, fit_and_predict, make_fold

FORMS = ["bagging", "adaboost", "none"]


@pytest.mark.parametrize(
    ("form", "theirs"),
    [
        ("none", LinearRegression()),
        ("adaboost", AdaBoostRegressor(LinearRegression(), n_estimators=10, random_state=4)),
    ],
)
def test_forms_of_the_linear_family_are_scikit_learns(form, theirs):
    fold = make_fold(levels=0)
    ours = find_family("linear", form).estimator(random_state=4)
    assert_close(ours.predict_fold(fold), fit_and_predict(theirs, fold), 1e-6)


def test_candidates_that_differ_only_in_their_member_share_no_predictions():
    fold, build = make_fold(), find_family("poly", "none").estimator
    low, high = (build(degree=degree, random_state=0).predict_fold(fold) for degree in (1, 2))
    assert np.abs(low - high).max() > 0.01


@pytest.mark.parametrize("name", FIVE)
def test_bagging_keeps_the_fast_path(name):
    assert find_family(name, "bagging").estimator is FAMILIES[name].estimator


@pytest.mark.parametrize(
    ("name", "form", "description"),
    [
        ("linear", "none", "linear regression"),
        ("linear", "adaboost", "linear regression, boosted by AdaBoost.R2"),
        ("gpr", "bagging", "bagged Gaussian process regression"),
        ("tree", "none", "a single regression tree"),
    ],
)
def test_the_description_names_the_form(name, form, description):
    assert find_family(name, form).description == description


@pytest.mark.parametrize("form", FORMS)
def test_a_run_saves_loads_predicts_and_exports(form, tmp_path):
    table = make_table(80)
    options = {"models": ["linear", "gpr"], "n_trials": 2, "cv": 2, "test_size": 0.2}
    quick_tune(table, ensemble=form, out=tmp_path / "run", **options)
    run = distopt.load(tmp_path / "run")
    assert {"linear", "gpr"} <= set(run.models)
    for name, model in run.models.items():
        assert model.score(table, table.y) > 0.7
        exported = run.export(name, include_rows=True)
        assert b"distopt" not in pickle.dumps(exported)
        assert_close(exported.predict(table.drop(columns="y")), model.predict(table), 1e-5)


def test_a_linear_model_alone_still_has_a_space_to_search():
    assert len(Space(find_family("linear", "none").space(Shape(50, 1, 0, -1)))) == 1


def test_a_member_that_cannot_weight_rows_says_so():
    with pytest.raises(InputError, match="single KNeighborsRegressor cannot weight rows"):
        find_family("knn", "none").estimator().predict_fold(make_fold(weighted=True))


def test_an_open_task_takes_the_families_of_both():
    assert find_family("logistic", task=None) is find_family("logistic", task="classification")
    assert find_family("ard", task=None) is find_family("ard")


def test_the_form_follows_the_estimator_and_not_its_description():
    renamed = replace(FAMILIES["linear"], description="my linear model")
    assert in_form(renamed, "bagging") is renamed
    misnamed = replace(FAMILIES["svr"], description="bagged by name alone")
    assert in_form(misnamed, "none") is misnamed


def test_unknown_names_are_refused():
    with pytest.raises(InputError, match="no model 'forest'; choose from knn"):
        find_family("forest")
    with pytest.raises(InputError, match="'ard' is no model for classification; choose from knn"):
        find_family("ard", task="classification")
    with pytest.raises(InputError, match="'logistic' is no model for regression"):
        find_family("logistic")
    with pytest.raises(InputError, match="is for regression; for classes, choose 'bagging'"):
        find_family("tree", "adaboost", "classification")
    with pytest.raises(InputError, match="bagging, adaboost, none, got 'stacking'"):
        find_family("knn", "stacking")


def test_the_default_regressors_are_all_but_svr():
    assert default_families(Shape(640, 8, 0, 1)) == [*FIVE, "gpr", "tree", "boosting", "mlp"]


@pytest.mark.parametrize(("classes", "left_out"), [(3, set()), (100, {"poly", "boosting"})])
def test_the_default_classifiers_follow_the_classes(classes, left_out):
    chosen = default_families(Shape(9_000, 8, 0, 0, classes), "classification")
    assert CLASSIFIERS.keys() - chosen == left_out


@pytest.mark.parametrize("loss", ["linear", "square", "exponential"])
@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("poly", {"alpha": 0.1}),
        ("ard", {}),
        ("knn", {}),
        ("tweedie", {"power": 1.5, "capped": True}),
    ],
)
def test_adaboost_is_scikit_learns_without_calling_it(name, params, loss, monkeypatch):
    fold, settings = make_fold(weighted=True), {"adaboost_loss": loss, "adaboost_rate": 0.5}
    ours = find_family(name, "adaboost").estimator(**params, **settings, random_state=2)
    theirs = ours.to_sklearn(fold.X, fold.y, fold.weights).predict(fold.X_valid)
    monkeypatch.setattr(AdaBoostRegressor, "fit", None)
    assert_close(ours.predict_fold(fold), theirs, 1e-4)
