import numpy as np
import pytest
from scipy.spatial.distance import cdist

from distopt.models import BaggedKNN
from distopt.models.family import Fold
from distopt.models.neighbours.column_scales import learn_scales
from distopt.models.neighbours.search import Tree
from tests.models.samples import assert_close, fit_and_predict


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


def test_learned_scales_shrink_the_columns_that_say_nothing():
    rng = np.random.default_rng(0)
    units = np.array([1e-3, 1, 1e3, 1, 1])
    X = rng.normal(size=(600, 5))
    scales = learn_scales(X * units, np.sin(2 * X[:, 0]) + X[:, 1], None) * units
    assert scales[2:].max() < scales[:2].min() / 4
