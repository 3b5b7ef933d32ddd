"""Level means and pairs of numbers."""

from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest

from distopt import InputError
from distopt.evaluation.tasks import Regression
from distopt.evaluation.training import Rows, Training
from distopt.results.stored import archive
from distopt.tables import Column, Encoding, Preprocessor, Schema
from distopt.tables.encode import level_means
from tests.helpers import quick_tune

TASK = Regression(extrapolate=False, nonnegative=False)


def categories(*sizes):
    columns = (Column(f"c{n}", "category", tuple(map(str, range(n)))) for n in sizes)
    return Schema("y", tuple(columns))


def trained(schema, X, y, **choices):
    return Training.of(TASK, Rows(schema, X, y, None, None), Encoding(**choices))


def test_a_levels_column_is_its_mean_target_drawn_towards_the_middle():
    rng = np.random.default_rng(0)
    X = rng.integers(5, size=(500, 1)).astype(float)
    y = 3 * X[:, 0] + rng.normal(size=500)
    encoder = trained(categories(5), X, y, categories="means").preprocessor
    expected = (pd.Series(y).groupby(X[:, 0]).mean() - y.mean()) / y.std()
    means = encoder.transform(np.array([[0], [1], [2], [3], [4], [5], [np.nan]]))[:, -1]
    np.testing.assert_allclose(means[:5], expected, rtol=0.02)
    assert (np.abs(means[:5]) < np.abs(expected)).all() and not means[5:].any()


@pytest.mark.parametrize("way", ["means", "pairs"])
def test_no_training_row_sees_its_own_target(way):
    rng = np.random.default_rng(0)
    X, noise = rng.integers(40, size=(4000, 2)).astype(float), rng.normal(size=4000)
    X[:, 0] = rng.integers(1000, size=4000)
    training = trained(categories(1000, 40), X, noise, categories=way)

    def most_telling(matrix):
        return np.corrcoef(matrix[:, 1:].T, noise)[-1, :-1].max()

    assert most_telling(training.X) < 0.05
    assert most_telling(training.preprocessor.transform(X)) > 0.3


def test_a_level_of_one_row_leaves_no_trace():
    X, y = np.array([[0, 0, 0, 1, 1, 1, 2]], float).T, np.array([1, 2, 3, 7, 8, 9, 500.0])
    encoder = trained(categories(3), X, y, categories="means").preprocessor
    np.testing.assert_array_equal(*encoder.transform(np.array([[2.0], [3.0]])))


def test_pairs_of_levels_show_what_neither_shows_alone():
    X = np.random.default_rng(0).integers(6, size=(900, 2)).astype(float)
    y = X.sum(axis=1) % 2
    alone, paired = (trained(categories(6, 6), X, y, categories=way) for way in ("means", "pairs"))
    assert np.abs(np.corrcoef(alone.X[:, 1:].T, y)[-1, :-1]).max() < 0.2
    assert np.corrcoef(paired.X[:, 1:].T, y)[-1, :-1].max() > 0.99


@pytest.mark.parametrize("unit", [1, 1e-150, 1e150])
def test_the_ratio_that_matters_is_among_the_few_pairs_kept(unit):
    X = np.random.default_rng(0).lognormal(size=(800, 14))
    y = np.log(X[:, 3] / X[:, 11])
    X[:, 3] *= unit
    schema = Schema("y", tuple(Column(f"x{at}", "number") for at in range(14)))
    generated = trained(schema, X, y, number_pairs=True).X[:, 14:]
    assert generated.shape[1] <= 16
    assert np.abs(np.corrcoef(generated.T, y)[-1, :-1]).max() == pytest.approx(1)


@pytest.mark.parametrize("missing", ["scaled", "raw"])
def test_generated_columns_are_stored_and_take_any_new_row(missing):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(12, size=(200, 2)), rng.exponential(size=(200, 2)).round(1)])
    schema = Schema(
        "y", (*categories(12, 12).features, Column("a", "number"), Column("b", "number"))
    )
    choices = {"missing": missing, "categories": "pairs", "number_pairs": True}
    encoder = trained(schema, X, X[:, 0] * X[:, 2], **choices).preprocessor
    new = np.vstack([X[:5], [12, np.nan, -1e300, 1e300], [0, 0, np.nan, 0]])
    stored = Preprocessor.from_state(schema, archive.unpack(archive.pack(encoder.state())))
    np.testing.assert_array_equal(stored.transform(new), encoder.transform(new))
    assert np.isfinite(encoder.transform(new)[: -1 if missing == "raw" else None]).all()


@pytest.mark.parametrize(
    ("levels", "way", "holds"), [(150, "pairs", True), (150, "means", True), (20, "pairs", False)]
)
def test_an_export_is_refused_if_its_means_are_of_single_rows(levels, way, holds):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(levels, size=(500, 2)), columns=["a", "b"]).map("k{}".format)
    table["y"] = rng.normal(size=500)
    spaces = {"linear": {"categories": way}}
    run = quick_tune(table, models="linear", spaces=spaces, n_trials=1, categories=["a", "b"])
    with pytest.raises(InputError, match="holds the training rows") if holds else nullcontext():
        run.export()
    exported = run.export(include_rows=True).predict(table)
    np.testing.assert_allclose(exported, run.model.predict(table), atol=1e-9)


def test_keys_are_found_alike_in_a_table_and_by_hash(monkeypatch):
    rng = np.random.default_rng(0)
    X, y = rng.integers(12, size=(300, 2)).astype(float), rng.normal(size=300)
    new = np.vstack([X, [[30, 20], [np.nan, 3], [29, np.nan], [np.nan, np.nan]]])

    def encoded():
        return trained(categories(30, 20), X, y, categories="pairs").preprocessor.transform(new)

    direct = encoded()
    monkeypatch.setattr(level_means, "DIRECT_KEYS", 0)
    np.testing.assert_array_equal(encoded(), direct)
