"""Every way of taking rows through trees, against a walk written out in Python."""

import numpy as np
import pytest

from distopt.models import BoostedTreesClassifier
from distopt.models.plain.trees import Boosted, Nodes
from distopt.models.trees.growing import SPLITTERS
from distopt.models.trees.small_trees import TILE_ROWS

EDGES = np.r_[-1e308, np.linspace(-2, 2, 252), 1e308, np.inf]


def random_tree(rng, leaves, edges, columns):
    left, right, open_ = [-1], [-1], [0]
    while len(open_) < leaves:
        node = open_.pop(rng.integers(len(open_)))
        left[node], right[node] = len(left), len(left) + 1
        open_ += [len(left), len(left) + 1]
        left, right = [*left, -1, -1], [*right, -1, -1]
    size, left, right = len(left), np.array(left), np.array(right)
    splits = rng.integers(columns, size=size), rng.choice(edges, size), rng.random(size) < 0.5
    return Nodes(left < 0, *splits, left, right, rng.normal(size=(size, 1)))


def walked(tree, row):
    node = 0
    while not tree.is_leaf[node]:
        value = row[tree.columns[node]]
        goes_left = tree.missing_left[node] if np.isnan(value) else value <= tree.thresholds[node]
        node = tree.left[node] if goes_left else tree.right[node]
    return tree.values[node, 0]


@pytest.mark.parametrize(
    ("sizes", "edges", "columns", "are_small"),
    [
        ([1, 2, 7, 256, 1, 30] * 24, EDGES, 1, True),
        ([5, 1, 9], EDGES[100:103], 4, True),
        ([1, 1], EDGES, 2, True),
        ([3, 257], EDGES, 3, False),
        ([200] * 30, np.linspace(-2, 2, 256), 1, False),
    ],
)
def test_one_row_and_many_reach_the_same_leaves(sizes, edges, columns, are_small):
    rng = np.random.default_rng(0)
    trees = [random_tree(rng, leaves, edges, columns) for leaves in sizes]
    values = np.r_[edges, rng.normal(size=99), [np.nan] * 30, -np.inf]
    X = rng.choice(values, (64, columns))
    model = Boosted.of(trees, baselines=np.zeros(1), link="identity")

    expected = [sum(walked(tree, row) for tree in trees) for row in X]

    assert (model._alone is not None) == are_small
    assert [model(row[None])[0] for row in X] == expected
    repeats = 1 + TILE_ROWS // len(X)
    assert model(np.tile(X, (repeats, 1))).tolist() == expected * repeats


@pytest.mark.parametrize("splitter", SPLITTERS)
def test_each_class_gets_its_own_trees(splitter):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 4))
    y = np.digitize(X[:, 0] + X[:, 1] * X[:, 2], [-0.5, 0.5])
    X[rng.random(X.shape) < 0.1] = np.nan
    model = BoostedTreesClassifier(
        splitter=splitter, max_iter=20, n_estimators=3, random_state=0
    ).fit(X, y)

    expected = model.export().predict_proba(X)

    np.testing.assert_allclose(model.predict_proba(X), expected, rtol=1e-12)
    for rows in (slice(1), slice(5, 8)):
        np.testing.assert_allclose(model.predict_proba(X[rows]), expected[rows], rtol=1e-12)
