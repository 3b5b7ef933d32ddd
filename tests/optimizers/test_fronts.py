"""Several objectives and constraints, on problems whose answers are known."""

import numpy as np
import pytest

import distopt
from distopt.optimizers import ranking
from tests.optimizers.searches import box


def zdt1(params):
    first, *rest = params.values()
    distance = 1 + 9 * np.mean(rest)
    return {"a": first, "b": distance * (1 - np.sqrt(first / distance))}


def gap_to_the_front(optimizer, n_trials):
    """The mean distance from the true front, b = 1 - √a, to the nearest trial."""
    goals = {"objectives": {"a": "min", "b": "min"}, "random_state": 0}
    found = distopt.minimize(zdt1, box(4), optimizer=optimizer, n_trials=n_trials, **goals).pareto
    a = np.linspace(0, 1, 50)[:, None]
    return np.hypot(found["a"].values - a, found["b"].values - (1 - np.sqrt(a))).min(axis=1).mean()


@pytest.mark.parametrize(
    ("name", "n_trials", "most"),
    [("mvo", 80, 0.05), ("jellyfish", 80, 0.05), ("mvo-classic", 1000, 0.3)],
)
def test_the_whole_front_is_found(name, n_trials, most):
    assert gap_to_the_front(name, n_trials) < most < gap_to_the_front("random", n_trials)


@pytest.mark.parametrize("name", ["mvo", "jellyfish"])
def test_an_optimum_on_a_constraint_is_found(name):
    def function(params):
        x, y = params.values()
        return {"loss": x + y, "product": x * y}

    goals = {"objectives": {"loss": "min"}, "constraints": {"product": (0.49, None)}}
    result = distopt.minimize(
        function, box(2), optimizer=name, n_trials=50, random_state=0, **goals
    )
    assert 1.4 <= result.best_value < 1.42


def test_leaders_are_the_feasible_rows_that_none_dominates():
    rng = np.random.default_rng(0)
    losses = np.c_[rng.random((60, 3)), rng.normal(size=60)]
    feasible = [at for at in range(60) if losses[at, -1] <= 0]
    expected = [
        at for at in feasible if not any((losses[by, :3] < losses[at, :3]).all() for by in feasible)
    ]
    assert list(ranking.leaders(losses)) == expected
    assert list((ranking.places(losses) == 0).nonzero()[0]) == expected


def test_among_infeasible_rows_less_excess_wins_and_a_failed_one_is_last():
    losses = np.array([[np.inf, np.inf], [0.0, 2.0], [5.0, 1.0], [9.0, -1.0]])
    assert list(ranking.places(losses).argsort()) == [3, 2, 1, 0]
