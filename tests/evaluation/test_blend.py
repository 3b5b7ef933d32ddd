import numpy as np
import pytest
from scipy.optimize import minimize

from distopt.evaluation.metrics import METRICS, Targets
from distopt.evaluation.selection.blend import blend_shares

RMSE = METRICS["rmse"]


def predicted(rows, *noises):
    rng = np.random.default_rng(0)
    y = rng.normal(size=rows)
    return Targets.of(y, None), y + rng.normal(size=(len(noises), rows)) * np.c_[list(noises)]


@pytest.mark.parametrize("name", ["rmse", "mae"])
def test_shares_are_close_to_a_solvers_optimum(name):
    targets, predictions = predicted(500, 1.0, 1.5, 2.0)

    def loss(shares):
        return METRICS[name].loss(targets, shares @ predictions)

    whole = {"type": "eq", "fun": lambda shares: shares.sum() - 1}
    best = minimize(loss, np.ones(3) / 3, bounds=[(0, 1)] * 3, constraints=whole)
    shares = blend_shares(targets, predictions, METRICS[name])
    assert shares.sum() == pytest.approx(1)
    assert loss(shares) < 1.005 * best.fun


def test_a_useless_model_and_a_copy_get_no_share():
    targets, predictions = predicted(200, 0.1, 50.0)
    stack = np.vstack([predictions, predictions[0]])
    assert blend_shares(targets, stack, RMSE).tolist() == [1, 0, 0]


def test_weights_decide_which_rows_count():
    targets = Targets.of(np.array([0.0, 0, 1, 1]), np.array([0.01, 0.01, 1, 1]))
    assert blend_shares(targets, np.array([[0.0] * 4, [1.0] * 4]), RMSE).tolist() == [0, 1]
