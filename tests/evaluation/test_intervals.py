import numpy as np
import pytest

from distopt.errors import InputError
from distopt.evaluation.tasks.intervals import Intervals


def noisy(rows, growth, seed):
    rng = np.random.default_rng(seed)
    predicted = rng.uniform(1, 10, rows)
    return predicted + (0.2 + growth * predicted) * rng.standard_t(4, rows), predicted


def covered(calibration, y, predicted, level):
    lower, upper = calibration.bounds(predicted, level)
    return (lower <= y) & (y <= upper)


@pytest.mark.parametrize("level", [0.5, 0.9, 0.99])
@pytest.mark.parametrize("growth", [0.0, 0.3])
def test_small_and_large_predictions_are_both_covered_at_the_level(level, growth):
    calibration = Intervals.fit(*noisy(30_000, growth, seed=0), nonnegative=False)
    y, predicted = noisy(30_000, growth, seed=1)
    inside = covered(calibration, y, predicted, level)
    assert inside[predicted < 4].mean() == pytest.approx(level, abs=0.02)
    assert inside[predicted > 7].mean() == pytest.approx(level, abs=0.02)


def test_thirty_errors_are_enough_on_average():
    unseen = noisy(500, 0.1, seed=1000)
    calibrations = (Intervals.fit(*noisy(30, 0.1, seed), False) for seed in range(300))
    assert 0.87 < np.mean([covered(each, *unseen, 0.9) for each in calibrations]) < 0.93


@pytest.mark.parametrize("unit", [1e-170, 1e-7, 1e170])
def test_bounds_follow_the_targets_units(unit):
    y, predicted = noisy(100, 0.3, seed=0)
    plain = Intervals.fit(y, predicted, False).bounds(predicted, 0.9)
    scaled = Intervals.fit(y * unit, predicted * unit, False).bounds(predicted * unit, 0.9)
    np.testing.assert_allclose(np.array(scaled) / unit, plain)


def test_a_target_that_is_never_negative_gets_no_negative_bound():
    calibration = Intervals.fit(np.tile([0.0, 2.0], 20), np.ones(40), nonnegative=True)
    assert np.concatenate(calibration.bounds(np.array([0.25]), 0.9)).tolist() == [0, 1.25]


def test_a_perfect_model_gets_intervals_of_no_width():
    y = np.arange(20.0)
    np.testing.assert_array_equal(Intervals.fit(y, y, True).bounds(y, 0.9), [y, y])


@pytest.mark.parametrize(
    ("level", "cause"), [(90, "between 0 and 1"), (0.99, r"19 out-of-fold errors .* up to 0\.95")]
)
def test_a_level_out_of_reach_is_refused(level, cause):
    with pytest.raises(InputError, match=cause):
        Intervals.fit(*noisy(19, 0.0, seed=0), False).bounds(np.ones(1), level)
