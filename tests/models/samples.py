"""Small generated tables, and one estimator for each path through the code."""

from dataclasses import replace

import numpy as np
from sklearn.base import clone, is_classifier

from distopt.models import BaggedARD, BaggedKNN, BaggedLinear, BaggedPolynomial, BaggedTweedie
from distopt.models.family import Fold

DEFAULTS = [BaggedKNN(), BaggedPolynomial(), BaggedTweedie(), BaggedARD(), BaggedLinear()]
VARIED = [
    clone(estimator).set_params(n_estimators=18, random_state=3)
    for estimator in [
        *DEFAULTS,
        BaggedKNN(30, weights="distance", p=1, max_samples=0.5),
        BaggedKNN(3, weights="distance", max_features=0.6, max_samples=70),
        BaggedKNN(learn_scales=True, log_target=True),
        BaggedPolynomial(3, alpha=0.01, interaction_only=True, max_samples=0.75),
        BaggedPolynomial(n_knots=5, indicators="cross", max_features=0.5, log_target=True),
        BaggedTweedie(power=1, alpha=1e-4, n_knots=4, indicators="add", capped=True),
        BaggedTweedie(2, power=1.5, max_samples=0.75),
        BaggedTweedie(power=2, max_features=0.6),
        BaggedTweedie(power=3, alpha=0.1),
        BaggedARD(2, indicators="add", lambda_1=0.5, alpha_1=1.0, threshold_lambda=1e3),
        BaggedARD(lambda_2=0.01, alpha_2=0.01, max_features=0.75, log_target=True),
        BaggedLinear(max_features=4, max_samples=0.6, log_target=True),
    ]
]


def make_rows(rows, numbers=3, levels=3, seed=0):
    """Normal columns, then a one-hot category, and a positive target that bends."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, numbers))
    y = np.exp(0.4 * X[:, 0] + 0.1 * X[:, 0] * X[:, -1] + 0.1 * rng.normal(size=rows))
    if not levels:
        return X, y
    level = rng.integers(levels, size=rows)
    return np.column_stack([X, np.eye(levels)[level]]), y * (1 + level / 5)


def make_fold(rows=160, weighted=False, **kinds):
    X, y = make_rows(rows + 40, **kinds)
    weights = np.random.default_rng(1).exponential(size=rows) * (np.arange(rows) % 7 > 0)
    return Fold(X[:rows], y[:rows], weights if weighted else None, X[rows:])


def with_classes(fold, classes=3):
    """The fold with its target cut into classes of equal size."""
    ranks = fold.y.argsort().argsort()
    return replace(fold, y=(ranks * classes // len(ranks)).astype(float), classes=classes)


def outputs(fitted, X):
    return fitted.predict_proba(X) if is_classifier(fitted) else fitted.predict(X)


def fit_and_predict(estimator, fold):
    return outputs(clone(estimator).fit(fold.X, fold.y, fold.weights), fold.X_valid)


def assert_close(ours, theirs, tolerance):
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance * np.abs(theirs).max())


def label(estimator):
    return "".join(repr(estimator).split())
