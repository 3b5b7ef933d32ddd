"""Which learning curves are given up, and which must be left to run."""

import math

import numpy as np
import pytest

import distopt
from distopt import Real
from distopt.engine.search.pruning import Thresholds
from distopt.engine.search.trial import Outcome

STEPS = np.arange(1, 201)


def decay(rate, floor, steps=STEPS):
    return floor + (1 - floor) * np.exp(-rate * steps)


def stopped_at(curve, best, other_lengths=()):
    outcome = Outcome.of([{"loss": best[-1]}], steps=list(best))
    thresholds = Thresholds.of(outcome, {len(best), *other_lengths})
    ends = range(1, len(curve) + 1)
    return next((end for end in ends if thresholds.is_hopeless(list(curve[:end]), 0)), None)


@pytest.mark.parametrize(
    ("curve", "latest"),
    [
        pytest.param(decay(0.3, 0.6), 24, id="levels off higher"),
        pytest.param(np.ones(200), 4, id="does not learn"),
        pytest.param(1 + STEPS / 10, 4, id="diverges"),
        pytest.param(decay(0.001, 0), 8, id="too slow to arrive"),
        pytest.param(np.full(200, math.nan), 4, id="gives no number"),
    ],
)
def test_a_clear_loser_is_stopped_early(curve, latest):
    assert stopped_at(curve, decay(0.3, 0.3)) <= latest


@pytest.mark.parametrize("rate", np.geomspace(0.02, 2, 12))
def test_a_curve_that_ends_lower_is_not_stopped_however_slowly_it_starts(rate):
    assert stopped_at(decay(rate, 0.25), decay(0.5, 0.3)) is None


def test_noise_in_a_warm_up_stops_nothing():
    rng = np.random.default_rng(0)
    warm_up = decay(0.1, 0.3, (STEPS - 20).clip(0))
    for _ in range(20):
        best, curve = warm_up + rng.normal(0, 0.01, (2, 200))
        assert stopped_at(curve[:24], best) is None


def test_where_trials_stop_by_themselves_a_slow_one_may_outlast_them_all():
    slow, best = decay(0.02, 0.25), decay(0.5, 0.3)[:30]
    assert stopped_at(slow, best) is not None
    assert stopped_at(slow, best, other_lengths=[50]) is None


def test_pruning_saves_most_steps_and_the_search_learns_from_the_pruned():
    def train(params):
        yield from decay(0.5, abs(params["x"] - 0.3) + abs(params["y"] - 0.6))

    space = {"x": Real(0, 1), "y": Real(0, 1)}
    result = distopt.minimize(train, space, n_trials=60, random_state=0)
    assert sum(map(len, result.steps.values())) < 60 * len(STEPS) / 2
    assert (result.trials["status"] == "dropped").sum() > 35
    assert result.best_value < 0.02
