import json

import numpy as np
import pytest
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.preprocessing import StandardScaler

from distopt.results.stored.format_1 import model_sections
from distopt.steps import as_transformer
from distopt.tables import Column, Encoding, Preprocessor, Schema, load_dataset
from distopt.tables.encode.indicators import MAX_INDICATORS


def numbers(count):
    return Schema("y", tuple(Column(f"x{n}", "number") for n in range(count)))


def test_numbers_match_scikit_learn():
    rng = np.random.default_rng(0)
    X = rng.normal(5, 3, (30_000, 4))
    X[rng.random(X.shape) < 0.1] = np.nan
    train, new = X[:100], X[100:]
    filled = StandardScaler().fit(train).transform(SimpleImputer().fit(train).transform(new))
    expected = np.hstack([filled, MissingIndicator().fit(train).transform(new)])
    out = Preprocessor.fit(numbers(4), train).transform(new)
    np.testing.assert_allclose(out, expected, atol=1e-12)
    assert out.flags.c_contiguous


@pytest.mark.parametrize("unit", [1e-200, 1e-7, 1e7, 1e200])
def test_units_do_not_matter(unit):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=30), [0.1] * 30, [np.nan] * 30, 1e6 + rng.random(30)])
    new = rng.normal(size=(5, 4))
    expected = Preprocessor.fit(numbers(4), X).transform(new)
    scaled = Preprocessor.fit(numbers(4), X * unit)
    assert scaled.names == ["x0", "x3"]
    np.testing.assert_allclose(scaled.transform(new * unit), expected, rtol=1e-7)


def test_one_column_comes_out_when_nothing_varies():
    fitted = Preprocessor.fit(numbers(2), np.ones((5, 2)))
    assert fitted.transform(np.array([[7.0, np.nan]])).tolist() == [[0]]


def test_far_inputs_are_clipped_unless_extrapolation_is_asked_for():
    train, far = np.array([[-1.0], [1.0]]), np.array([[-1e300], [4.0], [100.0]])
    assert Preprocessor.fit(numbers(1), train).transform(far).ravel().tolist() == [-5, 4, 5]
    free = Preprocessor.fit(numbers(1), train, extrapolate=True)
    np.testing.assert_array_equal(free.transform(far), far)


def test_numbers_missing_together_share_an_indicator_and_raw_keeps_the_gaps():
    X = np.random.default_rng(0).normal(size=(9, 3))
    X[:2, :2] = X[5, 2] = np.nan
    fitted = Preprocessor.fit(numbers(3), X, Encoding("raw"))
    assert fitted.names == ["x0", "x1", "x2", "x0=(missing)"]
    np.testing.assert_array_equal(np.isnan(fitted.transform(X)[:, :3]), np.isnan(X))


def test_rare_and_new_levels_are_pooled_and_missing_is_a_level():
    schema = Schema("y", (Column("c", "category", tuple("abcde")),))
    fitted = Preprocessor.fit(schema, np.array([[0, 0, 0, 1, 1, 2, 3, np.nan, np.nan]]).T)
    assert fitted.names == ["c=a", "c=b", "c=(missing)", "c=(other)"]
    assert fitted.indicators == 4
    out = fitted.transform(np.array([[0, 1, np.nan, 2, 4, 5]]).T)
    np.testing.assert_array_equal(out, np.eye(4)[[0, 1, 2, 3, 3, 3]])


def test_indicators_are_bounded_without_starving_small_columns():
    sizes = [2, 5, 900, 900]
    columns = [Column(f"c{n}", "category", tuple(map(str, range(k)))) for n, k in enumerate(sizes)]
    X = np.random.default_rng(0).integers(0, sizes, (5000, 4)).astype(float)
    names = Preprocessor.fit(Schema("y", tuple(columns)), X).names
    assert len(names) <= MAX_INDICATORS
    assert [sum(name.startswith(c) for name in names) for c in ("c0", "c1")] == [1, 5]


@pytest.mark.parametrize(
    ("step", "period", "columns"), [(30.4, 365.2425, 3), (1, 7, 3), (1 / 24, 1, 3), (3, 7, 5)]
)
def test_dates_give_a_trend_and_the_cycles_that_they_resolve(step, period, columns):
    days = 19_000 + step * np.arange(140.0)
    out = Preprocessor.fit(Schema("y", (Column("t", "date"),)), days[:, None]).transform(
        days[:, None]
    )
    assert out.shape[1] == columns
    signal = (days - days[0]) / 100 + np.cos(2 * np.pi * days / period + 1)
    signal -= signal.mean()
    np.testing.assert_allclose(out @ np.linalg.lstsq(out, signal)[0], signal, atol=1e-6)


def test_state_round_trip(frame):
    dataset = load_dataset(frame)
    fitted = Preprocessor.fit(dataset.schema, dataset.X)
    state = json.loads(json.dumps(fitted.state(), default=np.ndarray.tolist))
    restored = Preprocessor.from_state(dataset.schema, state)
    np.testing.assert_array_equal(restored.transform(dataset.X), fitted.transform(dataset.X))


def test_format_1_keeps_its_meaning():
    schema = Schema("y", (Column("c", "category", ("a", "b")), Column("t", "date")))
    state = {
        "format": 1,
        "names": ["t", "sin(t, week)", "c=b"],
        "sources": [1, 1],
        "periods": [0.0, 7.0],
        "phases": [0.0, 0.0],
        "centres": [0.75, 0.0, 0.0],
        "scales": [2.0, 0.5, 1.0],
        "slots": [-1, 2, -1, -1],
    }
    fitted = Preprocessor.from_state(schema, model_sections(state, {})["encoder"])
    out = fitted.transform(np.array([[1, 1.75], [0, np.nan], [0, 7e6]]))
    np.testing.assert_allclose(out, [[0.5, 2, 1], [0, 0, 0], [3.5e6 - 0.375, 0, 0]])


@pytest.mark.filterwarnings("error")
def test_scikit_learn_runs_the_steps_to_the_same_matrix(frame):
    dataset = load_dataset(frame)
    fitted = Preprocessor.fit(dataset.schema, dataset.X[:30])
    pipeline = as_transformer(fitted.steps)
    np.testing.assert_array_equal(pipeline.transform(dataset.X), fitted.transform(dataset.X))
