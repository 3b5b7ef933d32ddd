import numpy as np
from sklearn.linear_model import LinearRegression

from distopt.evaluation.tasks import baselines
from distopt.models.family import Fold

RNG = np.random.default_rng(0)
WIDE, OTHERS = RNG.normal(size=(2, 12, 60))
WEIGHTS = RNG.uniform(0.5, 2, 12)


def test_least_squares_on_a_wide_table_is_scikit_learns():
    y = WIDE[:, 0] + WIDE[:, 1] ** 2
    expected = LinearRegression().fit(WIDE, y, WEIGHTS).predict(OTHERS)
    np.testing.assert_allclose(baselines.least_squares(Fold(WIDE, y, WEIGHTS, OTHERS)), expected)


def test_a_discriminant_is_the_same_by_rows_as_by_columns(monkeypatch):
    # Small values keep the probabilities away from 0 and 1.
    fold = Fold(WIDE / 1e3, np.arange(12.0) % 3, WEIGHTS, OTHERS / 1e3, classes=3)
    by_rows = baselines.linear_discriminant(fold)
    monkeypatch.setattr(baselines, "_is_wide", lambda X: False)
    np.testing.assert_allclose(by_rows, baselines.linear_discriminant(fold))
