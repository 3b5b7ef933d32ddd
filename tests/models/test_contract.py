"""What holds for every family, in every form, for both tasks."""

import io
import itertools
import pickle

import numpy as np
import pytest
from sklearn.base import clone, is_classifier

from distopt.models.catalogue import BY_TASK, find_family
from distopt.models.family import Fold, Shape
from distopt.results.stored import archive
from distopt.spaces.space import Space
from tests.models.samples import assert_close, fit_and_predict, make_fold, outputs, with_classes

pytestmark = pytest.mark.filterwarnings("error")

FORMS = {"regression": ["bagging", "adaboost", "none"], "classification": ["bagging", "none"]}
EVERY_FAMILY = [(task, name) for task in BY_TASK for name in BY_TASK[task]]
EVERY_FORM = [(task, name, form) for task, name in EVERY_FAMILY for form in FORMS[task]]
CLASSIFIERS = [(name, form) for task, name, form in EVERY_FORM if task == "classification"]
NEED_ROWS = {"knn", "gpr", "svr"}
OWN_KERNELS = {"tree", "boosting", "mlp"}
"""Their draws are not scikit-learn's. test_trees.py and test_networks.py have their oracles."""
LIBRARIES = {"builtins", "copyreg", "functools", "numpy", "operator", "scipy", "sklearn"}
LIBRARIES |= {"loss"}  # scikit-learn 1.6 pickles its compiled losses as of a module `_loss`


def fold_for(task, **kinds):
    fold = make_fold(60, **kinds)
    return with_classes(fold) if task == "classification" else fold


def estimator_for(task, name, form=None, start=-1):
    """One of the family's own starting points, with few members."""
    family = find_family(name, form, task)
    shape = Shape(60, 6, 3, 1, classes=3 * (task == "classification"))
    starts = family.starts(shape)
    assert all(Space(family.space(shape)).codes_of(each) for each in starts)
    # A search's looser `tol` stops short of scikit-learn's answer on purpose.
    params = {name: value for name, value in starts[start].items() if name != "tol"}
    if name == "ard":  # With more terms than distinct rows, its iteration settles by chance.
        params["degree"] = min(params["degree"], 2)
    estimator = family.candidate(params, 0)
    names = (name for name in estimator.get_params() if name.endswith(("n_estimators", "max_iter")))
    return estimator.set_params(**dict.fromkeys(names, 3))


def reopened(fitted):
    return clone(fitted).restore(archive.unpack(archive.pack(fitted.state())))


class LibrariesOnly(pickle.Unpickler):
    def find_class(self, module, name):
        assert module.partition(".")[0].lstrip("_") in LIBRARIES
        return super().find_class(module, name)


def handed_over(fitted):
    return LibrariesOnly(io.BytesIO(pickle.dumps(fitted.export()))).load()


def holds_a_column(content, values):
    """Whether four evenly spaced floats are the first of `values`, in whatever units."""
    first = (values[2] - values[0]) / (values[1] - values[0])
    second = (values[3] - values[0]) / (values[1] - values[0])
    for offset, stride in itertools.product(range(8), range(1, 8)):
        floats = np.frombuffer(content, np.float64, (len(content) - offset) // 8, offset)
        a, b, c, d = (floats[at * stride :][: len(floats) - 3 * stride] for at in range(4))
        with np.errstate(all="ignore"):
            found = np.hypot((c - a) / (b - a) / first - 1, (d - a) / (b - a) / second - 1) < 1e-4
        if found.any():
            return True
    return False


@pytest.mark.parametrize(("task", "name", "form"), EVERY_FORM)
def test_the_model_scored_is_the_one_fitted_stored_and_exported(task, name, form):
    fold, estimator = fold_for(task), estimator_for(task, name, form)
    scored, fitted = estimator.predict_fold(fold), clone(estimator).fit(fold.X, fold.y)
    np.testing.assert_array_equal(outputs(fitted, fold.X_valid), scored)
    stored = reopened(fitted)
    np.testing.assert_array_equal(outputs(stored, fold.X_valid), scored)
    exported = handed_over(stored)
    assert is_classifier(exported) == is_classifier(estimator)
    assert_close(outputs(exported, fold.X_valid), scored, 1e-7)
    theirs = outputs(estimator.to_sklearn(fold.X, fold.y), fold.X_valid)
    assert theirs.shape == scored.shape
    if name not in OWN_KERNELS:
        assert_close(theirs, scored, 1e-3)

    assert stored.holds_rows == (name in NEED_ROWS)
    if not stored.holds_rows:
        content = pickle.dumps(exported)
        assert not holds_a_column(content, fold.X[:, 0])
        assert fold.classes or not holds_a_column(content, fold.y)


def test_the_search_for_training_values_finds_them_in_other_units():
    fold = make_fold(60)
    exported = estimator_for("regression", "knn", "none", 0).fit(fold.X, fold.y).export()
    assert holds_a_column(pickle.dumps(exported), fold.X[:, 0])


@pytest.mark.parametrize(("task", "name"), EVERY_FAMILY)
def test_weighted_rows_on_a_grid_with_repeats_export_alike(task, name):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(4, size=(150, 2)) / 3, np.eye(3)[rng.integers(3, size=150)]])
    fold = Fold(X[:90], 1 + X[:90, 0] + rng.random(90), rng.exponential(size=90), X[90:])
    fold = with_classes(fold, 2) if task == "classification" else fold
    fitted = estimator_for(task, name, start=0).fit(fold.X, fold.y, fold.weights)
    between = np.vstack([fold.X_valid, fold.X_valid + np.array([1 / 6, 0, 0, 0, 0])])
    assert_close(outputs(fitted.export(), between), outputs(fitted, between), 1e-7)


@pytest.mark.parametrize("unit", [1e-170, 1e170])
@pytest.mark.parametrize("name", BY_TASK["regression"])
def test_a_target_in_extreme_units_gives_the_same_model(name, unit):
    fold, estimator = make_fold(60), estimator_for("regression", name, start=0)
    X = np.vstack([fold.X_valid, fold.X[:3]])
    expected = clone(estimator).fit(fold.X, fold.y).predict(X)
    fitted = estimator.fit(fold.X, fold.y * unit)
    for model in (fitted, fitted.export()):
        assert_close(model.predict(X) / unit, expected, 1e-6)


@pytest.mark.parametrize(("name", "form"), CLASSIFIERS)
@pytest.mark.parametrize("present", [[0, 2, 4], [1, 4], [3]])
def test_a_class_that_the_fold_lacks_gets_no_probability(name, form, present):
    fold, estimator = (
        with_classes(make_fold(60), len(present)),
        estimator_for("classification", name, form),
    )
    lacking = Fold(
        fold.X, np.array(present, float)[fold.y.astype(int)], None, fold.X_valid, classes=5
    )
    expected = np.zeros((len(fold.X_valid), 5))
    expected[:, present] = fit_and_predict(estimator, fold)
    assert_close(estimator.predict_fold(lacking), expected, 1e-12)
    assert expected.sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("name", BY_TASK["classification"])
@pytest.mark.parametrize(
    "labels",
    [
        np.array(["only"]),
        np.array([False, True]),
        np.array(["a", "b", "c"], object),
        np.arange(12) * 7,
    ],
    ids=["one", "bool", "object", "many"],
)
def test_labels_come_back_as_given_though_a_class_has_no_weight(name, labels):
    fold = with_classes(make_fold(60), len(labels))
    y, X = labels[fold.y.astype(int)], fold.X_valid
    weights = np.where(fold.y == 1, 0.0, 1.0)
    fitted = estimator_for("classification", name).fit(fold.X, y, weights)
    assert fitted.predict_proba(X)[:, 1:2].max(initial=0) < 1e-3
    for model in (reopened(fitted), handed_over(fitted)):
        assert model.classes_.dtype == model.predict(X).dtype == labels.dtype
        np.testing.assert_array_equal(model.classes_, labels)
        assert_close(model.predict_proba(X), fitted.predict_proba(X), 1e-7)
        np.testing.assert_array_equal(model.predict(X), fitted.predict(X))


@pytest.mark.parametrize("task", BY_TASK)
def test_boosting_learns_from_blanks_despite_a_wild_cell(task):
    family = find_family("boosting", None, task)
    assert (family.encoding, find_family("boosting", "none", task).encoding) == ("raw", "raw")
    X = np.random.default_rng(0).normal(size=(300, 3))
    X[::3, 0], X[:, 1], X[1, 0] = np.nan, np.nan, 1e30
    y = (np.isnan(X[:, 0]) | (np.abs(X[:, 0]) > 1)).astype(float)
    estimator = family.estimator(max_iter=4, learning_rate=0.7, max_features=1.0, random_state=0)
    fitted = estimator.fit(X[:200], y[:200])
    assert fitted.score(X[200:], y[200:]) > 0.8
    assert_close(outputs(handed_over(reopened(fitted)), X), outputs(fitted, X), 1e-9)
