"""Invariant 7, as the user meets it: failed trials are shown, and a plain bug ends the search."""

import math

import pytest
from sklearn.dummy import DummyRegressor

from distopt import Real, SearchCV, SearchFailed, load, minimize
from distopt.api.search import failures
from distopt.api.search.failures import SAME_ERRORS, SameErrorCheck
from distopt.engine.search.trial import Outcome, Trial

SQUARE = {"x": Real(0, 1), "y": Real(0, 1)}


def misspelt(params):
    return params["typo"]


def half_valid(params):
    return params["x"] if params["x"] + params["y"] > 1 else misspelt(params)


def test_a_bug_stops_the_search_and_shows_the_users_line():
    with pytest.raises(SearchFailed, match=f"all {SAME_ERRORS} trials failed") as raised:
        minimize(misspelt, SQUARE, n_trials=1000)

    assert 'in misspelt\n    return params["typo"]' in str(raised.value)
    assert "distopt/engine" not in str(raised.value)
    assert len(raised.value.result.trials) == SAME_ERRORS


def test_search_cv_stops_on_a_bug_too():
    search = SearchCV(DummyRegressor(strategy="typo"), {"quantile": Real(0, 1)}, cv=2)
    with pytest.raises(SearchFailed, match=f"(?s)all {SAME_ERRORS} trials.*Traceback.*typo"):
        search.fit([[0]] * 4, [1, 2, 3, 4])


def test_some_failures_give_one_warning_at_the_callers_line(tmp_path):
    with pytest.warns(UserWarning, match="(?s)of 12 trials failed.*in half_valid") as seen:
        minimize(half_valid, SQUARE, n_trials=12, journal=tmp_path)

    assert [warning.filename for warning in seen] == [__file__]
    trials = load(tmp_path).trials
    assert trials["traceback"].str.contains("in misspelt").equals(trials["status"] == "failed")


@pytest.mark.filterwarnings("ignore:.* trials failed")
def test_failing_starts_do_not_count_against_the_space():
    starts = [{"x": step / 100, "y": 0.0} for step in range(SAME_ERRORS + 4)]
    result = minimize(half_valid, SQUARE, starts=starts, n_trials=40, random_state=0)
    assert len(result.trials) == 40


@pytest.mark.parametrize(
    ("function", "cause"),
    [(lambda p: {}[p["x"]], "KeyError"), (lambda p: (p["x"], 1), "as a dict, not by position")],
)
def test_an_error_is_the_same_whatever_values_its_message_holds(function, cause):
    with pytest.raises(SearchFailed, match=f"all {SAME_ERRORS} trials failed.*{cause}"):
        minimize(function, SQUARE)


@pytest.mark.filterwarnings("ignore:.* trials failed")
@pytest.mark.parametrize(("slow_seconds", "notices"), [(0, 1), (600, 0)])
def test_a_slow_search_shows_its_first_failure_at_once(slow_seconds, notices, monkeypatch, caplog):
    monkeypatch.setattr(failures, "SLOW_SECONDS", slow_seconds)
    logged, starts = [], [{"x": 0, "y": 0}, {"x": 0, "y": 0.5}, {"x": 1, "y": 1}]
    count = {"callbacks": lambda trial: logged.append(caplog.text.count("in misspelt"))}
    minimize(half_valid, SQUARE, starts=starts, n_trials=3, **count)
    assert logged == [0, notices, notices]


@pytest.mark.parametrize(
    "function", [lambda p: math.nan, lambda p: 1 / 0 if p["x"] < 0.5 else misspelt(p)]
)
def test_nan_and_errors_of_several_types_use_the_whole_budget(function):
    with pytest.raises(SearchFailed, match="all 20 trials failed"):
        minimize(function, SQUARE, n_trials=20, random_state=0)


@pytest.mark.parametrize(("works", "gives_up"), [(SAME_ERRORS - 1, False), (SAME_ERRORS, True)])
def test_giving_up_goes_by_number_and_not_by_arrival(works, gives_up):
    def trial(number):
        outcome = Outcome("ok", 0.0) if number == works else Outcome.failure("KeyError: 'typo'")
        return Trial(number, {}, 0, 0, "search", "sampled", outcome)

    numbers = range(2 * SAME_ERRORS)
    for order in (numbers, numbers[::-1], sorted(numbers, key=lambda number: number == works)):
        assert any(map(SameErrorCheck(0), map(trial, order))) == gives_up
