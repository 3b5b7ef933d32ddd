import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.ensemble import BaggingClassifier
from sklearn.neighbors import KNeighborsClassifier

from distopt.models import BaggedKNN, BaggedKNNClassifier
from distopt.models.family import Fold
from distopt.models.neighbours import export
from distopt.models.neighbours.column_scales import learn_scales
from distopt.models.neighbours.search import Tree
from tests.models.samples import assert_close, fit_and_predict, make_fold, outputs, with_classes


@pytest.mark.parametrize("manhattan", [False, True])
@pytest.mark.parametrize(("rows", "columns"), [(1, 1), (65, 2), (1000, 1), (3001, 3), (700, 21)])
@pytest.mark.parametrize("distinct_values", [2, 1000])
def test_the_tree_finds_the_nearest_and_breaks_ties_by_row(
    rows, columns, manhattan, distinct_values
):
    # Whole numbers make the distances, and so the ties, exact.
    points = np.random.default_rng(0).integers(distinct_values, size=(rows + 30, columns))
    X, queries = points[:rows].astype(float), points[rows:].astype(float)
    distances = cdist(queries, X, "cityblock" if manhattan else "sqeuclidean")
    expected = distances.argsort(axis=1, kind="stable")
    for count in {1, min(rows, 48), rows}:
        assert np.array_equal(Tree.of(X).nearest(queries, count, manhattan), expected[:, :count])


def test_the_order_of_columns_does_not_matter_on_a_grid():
    axes = np.meshgrid(*[np.linspace(0.1, 0.8, 8)] * 3)
    X = np.random.default_rng(0).permutation(np.column_stack([axis.ravel() for axis in axes]))
    y = X @ [1.0, 10.0, 100.0]
    predictions = [
        fit_and_predict(BaggedKNN(random_state=0), Fold(Z[:400], y[:400], None, Z[400:]))
        for Z in (X, X[:, ::-1])
    ]
    assert np.array_equal(*predictions)


@pytest.mark.parametrize("light_share", [0.02, 0.6])
def test_lists_grow_where_the_nearest_rows_are_never_drawn(light_share):
    rng = np.random.default_rng(0)
    X = rng.random((4400, 1))
    fold = Fold(X[:4000], np.sin(9 * X[:4000, 0]), 1.0 * (X[:4000, 0] > light_share), X[4000:])
    estimator = BaggedKNN(weights="distance", n_estimators=3, random_state=0)
    theirs = estimator.to_sklearn(fold.X, fold.y, fold.weights).predict(fold.X_valid)
    assert_close(estimator.predict_fold(fold), theirs, 1e-8)
    exported = estimator.fit(fold.X, fold.y, fold.weights).export()
    assert_close(exported.predict(fold.X_valid), theirs, 1e-8)


@pytest.mark.filterwarnings("ignore:The number of unique classes")
@pytest.mark.parametrize("classes", [2, 3, 40])
@pytest.mark.parametrize(
    ("member", "bagging", "weighted"),
    [
        ({}, {"n_estimators": 18, "max_samples": 80}, False),
        ({"n_neighbors": 30, "weights": "distance", "p": 1}, {"max_samples": 160}, True),
        ({"n_neighbors": 1}, {"n_estimators": 3, "max_samples": 30, "max_features": 2}, False),
    ],
)
def test_the_vote_is_that_of_scikit_learns_bagging(member, bagging, weighted, classes):
    fold = with_classes(make_fold(weighted=weighted, levels=0), classes)
    if weighted:
        fold.weights[:] **= 8  # So uneven that the first lists are too short.
    theirs = BaggingClassifier(KNeighborsClassifier(**member), **bagging, random_state=2)
    ours = BaggedKNNClassifier(**member, **bagging, random_state=2)
    assert_close(ours.predict_fold(fold), fit_and_predict(theirs, fold), 1e-12)


@pytest.mark.parametrize("kind", [BaggedKNN, BaggedKNNClassifier])
@pytest.mark.parametrize(("weights", "p"), [("uniform", 2), ("distance", 1), ("distance", 2)])
def test_the_export_breaks_ties_alike_where_scikit_learn_does_not(kind, weights, p, monkeypatch):
    monkeypatch.setattr(export, "CHUNK_MEGABYTES", 0.25)
    rng = np.random.default_rng(0)
    # Thirds written to eight digits give distances that nearly tie, beside those that do.
    X = np.column_stack(
        [np.round(rng.integers(7, size=(900, 2)) / 3, 8), rng.integers(2, size=900)]
    )
    y, queries = rng.integers(3, size=800), np.vstack([X[800:], X[800:] + 1 / 6, X[800:] * 1e4])
    fitted = kind(weights=weights, p=p, n_estimators=3, random_state=0).fit(X[:800], y)
    expected = outputs(fitted, queries)
    assert_close(outputs(fitted.export(), queries), expected, 1e-7)
    assert np.abs(outputs(fitted.to_sklearn(X[:800], y), queries) - expected).max() > 0.1


@pytest.mark.parametrize("classes", [0, 2, 5])
def test_learned_scales_shrink_the_columns_that_say_nothing(classes):
    rng = np.random.default_rng(0)
    units = np.array([1e-3, 1, 1e3, 1, 1])
    X = rng.normal(size=(600, 5))
    fold = Fold(X * units, np.sin(2 * X[:, 0]) + X[:, 1], None, X[:0])
    fold = with_classes(fold, classes) if classes else fold
    scales = learn_scales(fold.X, fold.y, None, classes) * units
    assert scales[2:].max() < scales[:2].min() / 4
