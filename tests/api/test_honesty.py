"""A run's test score and intervals hold on fresh rows, for tables whose truth is known.

Each kind makes a training table, and many fresh samples of the size of its test set. The spread
of the saved model's error over those samples is the test score's sampling error.
"""

import numpy as np
import pandas as pd
import pytest

import distopt

ROWS, TEST_ROWS, SAMPLES = 225, 45, 60
EFFORTS = ("default", "quick", "quick")
"""One for each seed. The splits and the intervals are made alike at any effort."""


def table(X, y, **columns):
    return pd.DataFrame(columns | {f"x{n}": x for n, x in enumerate(X.T)} | {"y": y})


def signal(X):
    return np.sin(3 * X[:, 0]) + X[:, 1] * X[:, 2]


def independent(make):
    return lambda rng: (make(rng, ROWS), [make(rng, TEST_ROWS) for _ in range(SAMPLES)])


@independent
def noise(rng, rows):
    return table(rng.normal(size=(rows, 6)), rng.normal(size=rows))


@independent
def replicates(rng, rows):
    """Specimens of pure noise, each measured three times."""
    X, level = rng.normal(size=(rows // 3, 4)), rng.normal(size=rows // 3)
    return table(X.repeat(3, axis=0), level.repeat(3) + 0.1 * rng.normal(size=rows))


@independent
def groups(rng, rows):
    """Patients with five visits each. Their age gives them away, and explains nothing."""
    number, age, level = (
        each.repeat(5)
        for each in (
            rng.permutation(9000)[: rows // 5] + 1000,
            rng.uniform(20, 80, rows // 5),
            rng.normal(size=rows // 5),
        )
    )
    X = rng.normal(size=(rows, 1))
    y = level + 0.5 * X[:, 0] + 0.1 * rng.normal(size=rows)
    return table(X, y, patient_id=number, age=age)


def drift(rng):
    """A random walk in date order, and other ways in which it might have gone on."""

    def walk(first_day, start, rows):
        days = pd.Timestamp("2020-01-01") + pd.to_timedelta(first_day + np.arange(rows), "D")
        return table(rng.normal(size=(rows, 1)), start + rng.normal(size=rows).cumsum(), date=days)

    past = walk(0, 0, ROWS)
    return past, [walk(ROWS, past["y"].iloc[-1], TEST_ROWS) for _ in range(SAMPLES)]


@independent
def _clean(rng, rows):
    X = rng.uniform(size=(rows, 3))
    return table(X, signal(X) + 0.05 * rng.normal(size=rows))


def wild_cell(rng):
    train, fresh = _clean(rng)
    train.iloc[rng.integers(ROWS), rng.integers(3)] *= 1000
    return train, fresh


@independent
def heavy_tails(rng, rows):
    X = rng.lognormal(size=(rows, 3))
    return table(X, np.sqrt(X[:, 0]) + 0.3 * X[:, 1] + 0.3 * rng.standard_t(3, rows))


KINDS = {
    "noise": noise,
    "replicates": replicates,
    "groups": groups,
    "drift": drift,
    "wild cell": wild_cell,
    "heavy tails": heavy_tails,
}


def measured(kind, seed, effort):
    """How many sampling errors the test RMSE lies below the fresh one, and the coverage."""
    train, samples = KINDS[kind](np.random.default_rng(seed))
    run = distopt.tune(train, effort=effort, n_jobs=1)
    fresh = pd.concat(samples, ignore_index=True)
    predicted, lower, upper = run.model.predict_interval(fresh, 0.9)
    errors = (predicted - fresh["y"].to_numpy()).reshape(SAMPLES, -1)
    logs = np.log((errors**2).mean(axis=1)) / 2
    flattery = (logs.mean() - np.log(run.summary["best"]["test"]["rmse"])) / logs.std()
    return flattery, fresh["y"].between(lower, upper).mean()


@pytest.mark.parametrize("kind", KINDS)
def test_the_test_score_and_the_intervals_hold_on_fresh_rows(kind):
    flattery, coverage = np.mean([measured(kind, *each) for each in enumerate(EFFORTS)], axis=0)
    assert abs(flattery) < 3 / np.sqrt(len(EFFORTS))
    assert coverage >= 0.85
