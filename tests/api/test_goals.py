"""What a user asks of their function's results, and how the result shows it."""

import json
import math
import pickle

import numpy as np
import pandas as pd
import pytest

from distopt import Choice, InputError, Integer, Real, Search, SearchFailed, load, minimize
from tests.helpers import assert_same_trials

GRID = {"a": Integer(0, 4), "b": Integer(0, 3)}
GOALS = {"objectives": {"gain": "max", "cost": "min"}, "constraints": {"size": (None, 5)}}
EXHAUSTIVE = {"optimizer": "random", "n_trials": 20, "random_state": 0}


def assess(params):
    a, b = params["a"], params["b"]
    return {"gain": 2 * a + b % 3, "cost": a + 2 * b, "size": np.int64(a + b), "tag": f"{a}/{b}"}


def test_maximising_keeps_the_users_sign():
    def climb(params):
        yield params["a"]
        yield params["a"] + params["b"]

    result = minimize(climb, GRID, direction="max", drop_early=False, **EXHAUSTIVE)
    trials = result.trials

    assert (result.best_params, result.best_value) == ({"a": 4, "b": 3}, 7)
    assert result.steps[result.best_trial] == [4, 7]
    assert (trials["value"] == trials["param_a"] + trials["param_b"]).all()
    assert (trials["loss"] == -trials["value"]).all()


def test_the_front_is_that_of_the_feasible_trials():
    result = minimize(assess, GRID, **GOALS, **EXHAUSTIVE)

    cells = [assess({"a": a, "b": b}) for a in range(5) for b in range(4)]
    feasible = [cell for cell in cells if cell["size"] <= 5]
    pairs = {(cell["gain"], cell["cost"]) for cell in feasible}
    front = {(g, c) for g, c in pairs if not any(g <= G and c >= C for G, C in pairs - {(g, c)})}
    shown = result.pareto[["gain", "cost"]].itertuples(index=False, name=None)
    assert list(shown) == sorted(front, reverse=True)
    assert result.best_value == max(pairs)[0]
    assert set(result.trials.query("status == 'ok'")["tag"]) == {cell["tag"] for cell in feasible}
    assert set(result.trials["status"]) == {"ok", "infeasible"}


def test_an_infeasible_trial_says_which_constraints_it_broke(tmp_path):
    limits = {"size": (None, 5), "cost": (1, 9), "gain": (0, None)}
    goals, starts = GOALS | {"constraints": limits}, [{"a": 4, "b": 3}, {"a": 1, "b": 1}]
    result = minimize(assess, GRID, **goals, starts=starts, n_trials=2, journal=tmp_path)
    search = Search(GRID, **goals, starts=starts, n_trials=2)
    for candidate in search.ask():
        search.tell(candidate, assess(candidate.params))

    causes = ["size was 7, outside (None, 5.0); cost was 10, outside (1.0, 9.0)", ""]
    for each in (result, load(tmp_path), search.result):
        assert each.trials["cause"].tolist() == causes


def test_callbacks_and_the_table_have_the_outputs_also_of_a_trial_that_gave_nan():
    def train(params):
        return {"value": params["a"] or math.nan, "epochs": [params["a"] + 10]}

    seen = {}

    def note(trial):
        seen[trial.status] = trial.outputs["epochs"].pop()

    with pytest.warns(UserWarning, match="1 of 2 trials failed"):
        result = minimize(train, {"a": [0, 1]}, callbacks=note)

    assert seen == {"failed": 10, "ok": 11}
    assert result.trials.set_index("status")["epochs"].to_dict() == {"failed": [10], "ok": [11]}


def test_without_a_feasible_trial_there_are_trials_and_no_best():
    goals = GOALS | {"constraints": {"size": (9, None)}}
    with pytest.warns(UserWarning, match="none of the 20 trials met the constraints"):
        result = minimize(assess, GRID, **goals, **EXHAUSTIVE)

    assert (len(result.trials), len(result.pareto), result.best_trial) == (20, 0, None)
    with pytest.raises(SearchFailed, match=r"nearest was trial \d+, with {'size': 7}"):
        _ = result.best_params
    assert Search(GRID, starts=result).ask()[0].params == {"a": 4, "b": 3}


def test_an_output_with_the_name_of_a_column_loses_nothing():
    own = {"seconds": 99.0, "status": "mine", "output_status": "too", "param_a": -1, "loss": 5}
    with pytest.warns(UserWarning, match="of their own") as seen:
        result = minimize(lambda p: own, GRID, objectives={"seconds": "max"}, n_trials=1)
    row = result.trials.loc[0]

    assert {key: row[column] for key, column in result.output_columns.items()} == own
    assert (row["status"], row["loss"], row["output_status"]) == ("ok", -99, "too")
    assert row["param_a"] == result.best_params["a"] and row["seconds"] < 99
    assert result.objectives == {"output_seconds": "max"}
    assert len(seen) == 4


@pytest.mark.filterwarnings("error")
def test_an_objective_called_loss_is_the_loss_column():
    result = minimize(lambda p: {"loss": p["a"]}, GRID, objectives={"loss": "min"}, n_trials=3)
    assert "output_loss" not in result.trials
    assert (result.trials["loss"] == result.trials["param_a"]).all()


def test_a_parameters_column_tells_none_from_inactive():
    space = {"model": Choice({"tree": {"depth": [None, 3]}, "line": {}})}
    trials = minimize(lambda p: 0, space).trials
    assert sorted(map(repr, trials["param_depth"])) == ["3", "None", "nan"]
    assert trials["param_model"].tolist() == [json.loads(p)["model"] for p in trials["params"]]


def test_an_option_may_be_a_file_name_that_is_not_utf_8(tmp_path):
    minimize(lambda p: 0, {"file": ["caf\udce9"]}, journal=tmp_path)
    assert load(tmp_path).trials["param_file"].tolist() == ["caf\udce9"]


@pytest.mark.parametrize(
    ("goals", "message"),
    [
        ({"direction": "maximize"}, 'direction must be "min" or "max"'),
        ({"direction": "max", "objectives": {"a": "max"}}, "either direction or objectives"),
        ({"objectives": ["a"]}, "objectives must be a dict"),
        ({"objectives": {}}, "at least one"),
        ({"constraints": {"a": 8}}, r"must be \(low, high\)"),
        ({"constraints": {"a": (2, 1)}}, r"must be \(low, high\)"),
    ],
)
def test_bad_goals_are_named(goals, message):
    with pytest.raises(InputError, match=message):
        minimize(assess, GRID, **goals)


def test_a_dict_without_objectives_is_told_what_to_add():
    with pytest.raises(SearchFailed, match="Say which to optimise, as in objectives="):
        minimize(assess, GRID)


@pytest.mark.parametrize(
    "change",
    [
        {"objectives": {"cost": "min", "gain": "max"}},
        {"objectives": {"gain": "min", "cost": "min"}},
        {"constraints": {"size": (None, 4)}},
        {"drop_early": False},
    ],
)
def test_a_journal_keeps_its_goals_and_refuses_others(tmp_path, change):
    result = minimize(assess, GRID, **GOALS, n_trials=8, journal=tmp_path)
    with pytest.raises(InputError, match=f"Changed: {next(iter(change))}"):
        minimize(assess, GRID, **GOALS | change, n_trials=8, journal=tmp_path)
    pd.testing.assert_frame_equal(load(tmp_path).pareto, result.pareto)


def test_a_search_that_is_saved_at_every_turn_gives_the_trials_of_minimize():
    def copied(value):
        return pickle.loads(pickle.dumps(value))

    space, settings = GRID | {"c": Real(0, 1)}, {"n_trials": 20, "random_state": 1, **GOALS}
    search = Search(space, **settings)
    while search.ask():
        search = copied(search)
        for candidate in map(copied, search.pending[::-1]):
            value = assess(candidate.params)
            candidate.params.clear()
            search.tell(candidate, value)

    expected = minimize(assess, space, **settings).trials
    assert_same_trials(search.result.trials.assign(model="assess"), expected)


def test_a_wrong_tell_changes_nothing():
    search, other = (Search({"x": Real(0, 1)}, random_state=seed, **GOALS) for seed in (0, 1))
    candidates = search.ask()
    with pytest.raises(InputError, match="of another search"):
        search.tell(other.ask()[0], math.nan)
    with pytest.raises(InputError, match="has no 'cost'"):
        search.tell(candidates[0], {"gain": 1})
    assert search.pending == candidates

    search.tell(candidates[0], math.nan)
    assert [trial.status for trial in search.trials] == ["failed"]
