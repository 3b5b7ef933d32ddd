"""Invariant 7, as the user meets it: failed trials are shown, and a plain bug ends the search."""

import math

import pytest
from sklearn.dummy import DummyRegressor

from distopt import Real, SearchCV, SearchFailed, load, minimize
from distopt.api.failures import SAME_ERRORS, SameErrorCheck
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


@pytest.mark.parametrize("function", [lambda p: math.nan, lambda p: {}[p["x"]]])
def test_failures_that_depend_on_the_parameters_use_the_whole_budget(function):
    with pytest.raises(SearchFailed, match="all 20 trials failed"):
        minimize(function, SQUARE, n_trials=20)


@pytest.mark.parametrize(("works", "gives_up"), [(SAME_ERRORS - 1, False), (SAME_ERRORS, True)])
def test_giving_up_goes_by_number_and_not_by_arrival(works, gives_up):
    def trial(number):
        outcome = Outcome("ok", 0.0) if number == works else Outcome.failure("KeyError: 'typo'")
        return Trial(number, {}, 0, 0, "search", "sampled", outcome)

    numbers = range(2 * SAME_ERRORS)
    for order in (numbers, numbers[::-1], sorted(numbers, key=lambda number: number == works)):
        assert any(map(SameErrorCheck(0), map(trial, order))) == gives_up
