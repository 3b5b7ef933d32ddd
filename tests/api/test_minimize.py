import itertools
import json
import math
import random
import time

import numpy as np
import pytest
from scipy import stats

from distopt import Choice, InputError, Integer, Real, Search, SearchFailed, minimize
from distopt.optimizers import OPTIMIZERS

LINE = {"x": Real(-5, 5)}


def parabola(params):
    return (params["x"] - 1) ** 2


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
@pytest.mark.parametrize("n_trials", [1, 7, 53])
def test_the_budget_is_exact_and_no_candidate_repeats(optimizer, n_trials):
    calls = []

    def record(params):
        calls.append((params["a"], params["b"]))
        return params["a"] + params["b"]

    space = {"a": Integer(1, 9), "b": Integer(1, 7)}
    result = minimize(record, space, optimizer=optimizer, n_trials=n_trials, random_state=0)

    assert len(calls) == len(set(calls)) == n_trials
    assert result.trials["trial"].tolist() == list(range(n_trials))
    assert result.best_value == min(map(sum, calls)) == record(result.best_params)


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_a_small_space_is_used_up_exactly(optimizer):
    space = [{"a": Integer(1, 300, log=True)}, {"a": [0], "b": Choice(["x", "y"])}]
    result = minimize(lambda p: p["a"], space, optimizer=optimizer, n_trials=400, random_state=0)
    expected = [{"a": a} for a in range(1, 301)] + [{"a": 0, "b": b} for b in "xy"]
    assert sorted(result.trials["params"]) == sorted(map(json.dumps, expected))


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (lambda: math.nan, "the loss was nan"),
        (lambda: -math.inf, "the loss was -inf"),
        (lambda: 1 / 0, "ZeroDivisionError: division by zero"),
        (lambda: None, "InputError: the result must be a number, got None"),
    ],
)
def test_a_failed_trial_keeps_its_cause_and_never_wins(bad, cause):
    with pytest.warns(UserWarning, match=f"of 60 trials failed, the first with {cause}"):
        result = minimize(
            lambda p: bad() if p["x"] < 1 else p["x"], LINE, n_trials=60, random_state=0
        )
    failed = result.trials.query("status == 'failed'")
    assert len(failed) > 0
    assert failed["cause"].str.startswith(cause).all()
    assert 1 <= result.best_value < 1.5

    with pytest.raises(SearchFailed, match=f"all 12 trials failed, the first with {cause}"):
        minimize(lambda params: bad(), LINE, n_trials=12)


def test_starting_points_come_first_and_exactly_as_given():
    starts = [{"x": 0.1 * step, "c": 1.0} for step in range(14)]
    space = LINE | {"c": stats.loguniform(1e-3, 1e3)}
    result = minimize(parabola, space, starts=starts + starts[:1], n_trials=20, random_state=0)
    assert [json.loads(text) for text in result.trials["params"][:14]] == starts
    assert result.trials["params"].is_unique


def test_patience_stops_soon_after_progress_does():
    counter = itertools.count()
    result = minimize(lambda p: max(0, 25 - next(counter)), LINE, n_trials=500, patience=30)
    assert result.best_value == 0
    assert 25 + 30 < len(result.trials) < 25 + 30 + 35


def test_a_callback_sees_each_trial_and_can_stop_the_search():
    seen = []
    result = minimize(parabola, LINE, callbacks=[seen.append, lambda trial: len(seen) == 17])
    assert sorted(trial.loss for trial in seen) == sorted(result.trials["loss"])
    assert len(seen) == 17


def test_a_time_budget_stops_the_search():
    result = minimize(lambda p: time.sleep(0.06) or 1.0, LINE, n_trials=10_000, time_budget=0.2)
    assert 1 <= len(result.trials) < 20


def test_the_global_random_state_is_neither_read_nor_changed():
    def state():
        return random.getstate(), np.random.get_state()[1].tolist(), np.random.get_state()[2]  # noqa: NPY002

    before = state()
    first, second = (minimize(parabola, LINE, n_trials=30).best_params for _ in range(2))
    assert state() == before
    assert first != second


def test_progress_names_the_place_and_the_best(capsys):
    result = minimize(parabola, LINE, n_trials=30, progress=True, n_jobs="auto")
    assert capsys.readouterr().err.splitlines() == [
        "Running in this process",
        f"  trials 30/30 best {result.best_value:.6g}",
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_trials": 0}, "n_trials must be a whole number of at least 1, got 0"),
        ({"optimizer": "pso"}, "optimizer must be one of mvo"),
        ({"n_jobs": 0}, "jobs must be auto"),
        ({"time_budget": -1}, "time_budget must be a positive number"),
        ({"starts": [{"x": 9}]}, "is not inside the space"),
        ({"address": "127.0.0.1:1"}, "no Ray cluster answers at 127.0.0.1:1"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(InputError, match=message):
        minimize(parabola, LINE, **options)


def test_a_candidate_is_told_only_once():
    search = Search(LINE, n_trials=5)
    first = search.ask()[0]
    assert search.ask() == []
    search.tell(first, 1.0)
    with pytest.raises(InputError, match="not waiting for a loss"):
        search.tell(first, 2.0)
    assert search.best.loss == 1.0
