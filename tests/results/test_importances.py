"""Against functions whose total Sobol indices are known."""

import math

import numpy as np
import pytest

from distopt import Choice, Integer, Real, minimize

UNIT = Real(0, 1)

pytestmark = pytest.mark.filterwarnings("ignore:.*trials failed")


def importances(function, space, n_trials=60, **options):
    options = {"optimizer": "random", "random_state": 0} | options
    return minimize(function, space, n_trials=n_trials, **options).importances


def shares(**effects):
    total = sum(effects.values())
    return pytest.approx({name: effect / total for name, effect in effects.items()}, abs=0.06)


def test_a_sum_is_shared_by_variance_though_the_trials_crowd_around_the_best():
    space = {"a": UNIT, "b": Real(1, 1e4, log=True), "idle": Integer(1, 99), "fixed": 3}
    found = importances(lambda p: p["a"] + math.log10(p["b"]) / 2, space, optimizer="mvo")
    assert found["value"].to_dict() == shares(a=1, b=4, idle=0)
    assert list(found.index) == ["b", "a", "idle"]
    assert found.attrs["r2"]["value"] > 0.95


def test_a_parameter_that_acts_only_with_another_counts():
    def ishigami(p):
        return math.sin(p["x"]) * (1 + 0.1 * p["z"] ** 4) + 7 * math.sin(p["y"]) ** 2

    found = importances(ishigami, dict.fromkeys("xyz", Real(-math.pi, math.pi)), 150)
    assert found["value"].to_dict() == shares(x=0.558, y=0.442, z=0.244)


SVC, KNN = {"C": UNIT, "idle": [None, "on"]}, {"k": UNIT}


@pytest.mark.parametrize(
    ("space", "choice"),
    [
        ({"model": Choice({"svc": SVC, "knn": KNN})}, "model"),
        ([{"model": "svc", **SVC}, {"model": "knn", **KNN}], "model"),
        ([SVC, KNN], "(which dict)"),
    ],
)
def test_a_nested_parameter_counts_only_where_it_is_active(space, choice):
    found = importances(lambda p: 2 * p["C"] if "C" in p else p["k"], space, 40)
    # C and k are active half the time. The choice's effect is the mean of (2 C - k)² / 4.
    assert found["value"].to_dict() == shares(C=1 / 6, k=1 / 24, idle=0, **{choice: 1 / 6})


def test_an_empty_dict_in_a_list_is_one_of_the_options():
    found = importances(lambda p: p.get("C", 0), [{"C": UNIT}, {}], 20)
    assert found["value"].to_dict() == shares(C=1 / 24, **{"(which dict)": 1 / 12})


def test_each_objective_has_a_column_and_failed_and_infeasible_trials_do_no_harm():
    def function(p):
        assert p["idle"] < 0.8
        return {"gain": 2 * p["a"] + p["b"], "cost": p["b"], "flat": 1.0}

    goals = {"gain": "max", "cost": "min", "flat": "min"}
    space = dict.fromkeys(["a", "b", "idle"], UNIT)
    found = importances(function, space, 40, objectives=goals, constraints={"cost": (None, 0.1)})
    assert found["gain"].to_dict() == shares(a=4, b=1, idle=0)
    assert found["cost"].to_dict() == shares(a=0, b=1, idle=0)
    assert not found["flat"].any()


def test_pruned_trials_count_with_the_value_that_they_were_heading_for():
    def train(p):
        for step in range(16):
            yield 2 * p["a"] + p["b"] + 5 * 0.7**step

    space = dict.fromkeys(["a", "b", "idle"], UNIT)
    result = minimize(train, space, n_trials=60, optimizer="random", random_state=0)
    assert (result.trials["status"] == "dropped").sum() > 10
    assert result.importances["value"].to_dict() == shares(a=4, b=1, idle=0)


def test_one_wild_trial_does_not_decide():
    wild = {"a": 0.5, "idle": 0.5}
    space = dict.fromkeys(wild, UNIT)
    found = importances(lambda p: 1e200 if p == wild else p["a"], space, starts=[wild])
    assert found.loc["a", "value"] > 0.9


def test_noise_and_few_trials_are_not_passed_off_as_findings():
    noise, space = np.random.default_rng(0), dict.fromkeys("ab", UNIT)
    assert importances(lambda p: noise.random(), space).attrs["r2"]["value"] < 0.3
    assert importances(lambda p: p["a"], space, 5)["value"].isna().all()
    assert importances(lambda p: 1, {"fixed": 1}).empty
