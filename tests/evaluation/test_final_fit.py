import numpy as np
import pytest

from distopt.evaluation.final_fit import as_good
from distopt.evaluation.metrics.base import Targets

ROWS = 600


def with_blunders(count, size=6.0):
    """Small errors, and a few as large as a confident classifier's when it is wrong."""
    return np.where(np.arange(ROWS) < count, size, 0.01)


@pytest.mark.parametrize(
    ("errors", "sound"),
    [
        (with_blunders(11), True),
        (with_blunders(5) + 0.05, False),
        (with_blunders(1, size=1e6), False),
    ],
    ids=["a few more blunders", "worse on every row", "one enormous error"],
)
def test_only_a_rise_beyond_chance_fails_a_fit(errors, sound):
    assert as_good(Targets(np.zeros(ROWS), None), errors, with_blunders(5)) is sound
