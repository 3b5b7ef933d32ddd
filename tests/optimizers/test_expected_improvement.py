import numpy as np
import pytest
from scipy.stats import norm

from distopt.optimizers.screening.improvement import (
    expected_improvement,
    log_expected_improvement,
)


@pytest.mark.parametrize("mean", [-6.0, -0.5, 0.0, 3.0])
def test_both_forms_equal_the_integral(mean):
    integral = norm(mean, 2).expect(lambda gain: gain, lb=0)
    means, deviations = np.array([mean]), np.array([2.0])
    assert expected_improvement(means, deviations) == pytest.approx([integral])
    assert np.exp(log_expected_improvement(means, deviations)) == pytest.approx([integral])


def test_the_logarithm_follows_the_asymptote_where_the_mean_underflows():
    scores = np.array([-50.0, -500.0])
    asymptote = norm.logpdf(scores) - 2 * np.log(-scores)
    assert log_expected_improvement(scores, np.ones(2)) == pytest.approx(asymptote, abs=0.01)
