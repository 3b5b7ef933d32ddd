"""A study outlives its process: Ctrl-C, `load`, retries, later starts and searches by the clock."""

import math
import re
import shutil
import tempfile
import time
from pathlib import Path

import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import Pipeline

from distopt import InputError, Integer, Real, Search, SearchCV, SearchFailed, load, minimize
from distopt.results import run
from distopt.storage import Folder
from tests.engine.format_1.unfinished import HERE, SEARCH, bowl
from tests.helpers import assert_same_trials, contents

SPACE = {"x": Real(-5, 5), "k": Integer(1, 9)}
QUICK = {"optimizer": "random", "random_state": 0}

pytestmark = pytest.mark.filterwarnings("ignore:.* trials failed")


@pytest.fixture(autouse=True)
def own_temporary_folder(tmp_path_factory, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path_factory.mktemp("temporary")))


def cost(params):
    return (params["x"] - 1) ** 2 + params["k"]


class Watched:
    """Runs `before` ahead of each call. A journal takes any two for the same function."""

    journal_key = __name__ = "cost"

    def __init__(self, before=lambda calls, params: None):
        self.calls, self.before = 0, before

    def __call__(self, params):
        self.calls += 1
        self.before(self.calls, params)
        return cost(params)


def raising(error, when):
    def before(calls, params):
        if when(calls, params):
            raise error

    return Watched(before)


@pytest.mark.parametrize("journal", [None, "journal"])
def test_ctrl_c_leaves_every_finished_trial(tmp_path, journal):
    function = raising(KeyboardInterrupt, lambda calls, params: calls == 15)
    with pytest.raises(KeyboardInterrupt) as raised:
        minimize(function, SPACE, journal=journal and tmp_path, **QUICK)

    assert raised.type is KeyboardInterrupt
    kept = raised.value.result.trials
    assert_same_trials(kept, minimize(cost, SPACE, n_trials=14, **QUICK).trials)
    (folder,) = re.findall(r"14 finished trials: distopt.load\('(.*)'\)", raised.value.__notes__[0])
    pd.testing.assert_frame_equal(load(folder).trials, kept)


def test_an_error_in_a_callback_leaves_them_too():
    with pytest.raises(ZeroDivisionError) as raised:
        minimize(cost, SPACE, callbacks=lambda trial: 1 / (trial.number - 5), **QUICK)
    assert len(raised.value.result.trials) == 6


def test_a_search_without_finished_trials_leaves_no_folder():
    with pytest.raises(KeyboardInterrupt):
        minimize(raising(KeyboardInterrupt, lambda calls, params: True), SPACE)
    assert list(Path(tempfile.tempdir).iterdir()) == []


def test_a_journal_opens_while_it_is_written_and_afterwards(tmp_path, monkeypatch):
    monkeypatch.setattr("distopt.engine.journal.journal.COMMIT_SECONDS", 0)
    seen = []
    function = Watched(lambda calls, params: seen.append(load(tmp_path)))
    result = minimize(function, SPACE, direction="max", n_trials=6, journal=tmp_path)
    before, opened = contents(tmp_path), load(tmp_path)

    assert [len(each.trials) for each in seen] == list(range(6))
    assert seen[0].best_trial is None and seen[0].pareto.empty
    pd.testing.assert_frame_equal(opened.trials, result.trials)
    assert (opened.best_params, opened.best_value) == (result.best_params, result.best_value)
    assert (opened.parameters, opened.n_trials) == (result.parameters, 6)
    assert contents(tmp_path) == before
    with pytest.raises(InputError, match="holds no model"):
        run.load(tmp_path)


def test_a_segment_may_vanish_while_the_journal_is_read(tmp_path, monkeypatch):
    minimize(cost, SPACE, n_trials=3, journal=tmp_path)
    names, stale = Folder.names, [["journal/999999.jsonl"]]

    def listed(self, below="", **options):
        return stale.pop() if below and stale else names(self, below, **options)

    monkeypatch.setattr(Folder, "names", listed)
    assert len(load(tmp_path).trials) == 3 and not stale


def test_a_format_1_journal_opens_once_its_advice_is_followed(tmp_path):
    shutil.copytree(HERE / "minimize", tmp_path, dirs_exist_ok=True)
    with pytest.raises(InputError, match=r"26 trials from an earlier distopt.*Repeat the call"):
        load(tmp_path)
    with pytest.warns(UserWarning, match="earlier distopt"):
        result = minimize(bowl([]), **SEARCH, journal=tmp_path)
    pd.testing.assert_frame_equal(load(tmp_path).trials, result.trials)


def test_only_failed_trials_are_retried_and_only_on_request(tmp_path):
    def search(function, **options):
        return minimize(function, SPACE, n_trials=20, journal=tmp_path, **options).trials

    first = search(raising(OSError, lambda calls, params: params["x"] < 0))
    failed, mended = first["status"] == "failed", Watched()
    assert search(mended).equals(first) and mended.calls == 0

    again = search(mended, retry_failed=True)
    assert mended.calls == failed.sum() > 0
    assert again["params"].equals(first["params"]) and set(again["status"]) == {"ok"}
    assert again["seconds"][~failed].equals(first["seconds"][~failed])
    assert load(tmp_path).trials.equals(again)


def test_a_journal_of_failures_gives_way_to_the_mended_function(tmp_path):
    with pytest.raises(SearchFailed):
        minimize(lambda params: params["typo"], SPACE, journal=tmp_path)
    assert set(load(tmp_path).trials["cause"]) == {"KeyError: 'typo'"}

    mended = minimize(cost, SPACE, n_trials=20, journal=tmp_path)
    assert_same_trials(mended.trials, minimize(cost, SPACE, n_trials=20, random_state=0).trials)
    assert len(list((tmp_path / "journal").iterdir())) == 1


def test_a_refusals_advice_starts_a_changed_search_at_the_best_points(tmp_path):
    earlier = minimize(cost, SPACE | {"old": [1, 2]}, n_trials=20, journal=tmp_path, **QUICK)
    changed = {"x": Real(-9, 9), "k": Integer(10, 12), "new": Real(0, 1)}
    with pytest.raises(InputError, match=re.escape(f"starts={str(tmp_path)!r}")):
        minimize(cost, changed, journal=tmp_path)

    best = earlier.trials.nsmallest(5, "value")["param_x"].tolist()
    for starts in (earlier, tmp_path, str(tmp_path)):
        trials = minimize(cost, changed, n_trials=7, starts=starts).trials
        assert trials.query("origin == 'start'")["param_x"].tolist() == best


@pytest.mark.parametrize(
    ("starts", "message"),
    [
        (lambda: 5, "starts takes dicts"),
        (lambda: "no/such/folder", "holds no trials"),
        (lambda: Search(SPACE).result, "no trial has run to its end"),
        (lambda: minimize(lambda p: 0, {"other": [1]}), "nothing that lies in this space"),
    ],
)
def test_starts_that_give_nothing_are_refused(starts, message):
    with pytest.raises(InputError, match=message):
        minimize(cost, SPACE, starts=starts())


def test_search_cv_finds_its_estimators_again_in_a_journals_text(tmp_path):
    def search(**options):
        space = {"step": [DummyRegressor(), Ridge(alpha=2), Ridge(alpha=0.01)]}
        unfitted = SearchCV(Pipeline([("step", Ridge())]), space, cv=2, **options)
        return clone(unfitted).fit([[x] for x in range(8)], list(range(8)))

    first = search(journal=tmp_path)
    opened = load(tmp_path)

    assert opened.best_params == {"step": "Ridge(alpha=0.01)"}
    assert opened.best_value == pytest.approx(first.best_score_)
    assert opened.trials["score"].tolist() == pytest.approx(first.cv_results_["mean_test_score"])
    for starts in (tmp_path, first.result_):
        assert search(starts=starts, n_trials=1).best_params_["step"].alpha == 0.01


def test_a_time_budget_alone_has_no_limit_of_trials_and_resumes(tmp_path):
    def search(stop_at, **options):
        stop = {"callbacks": lambda trial: trial.number == stop_at, "journal": tmp_path}
        return minimize(cost, SPACE, **stop, **QUICK, **options)

    first, second = (search(stop_at, time_budget=600) for stop_at in (120, 150))

    assert (len(first.trials), len(second.trials), second.n_trials) == (121, 151, None)
    assert second.trials[:121].equals(first.trials)
    with pytest.raises(InputError, match="holds 151 trials, and n_trials is 100"):
        search(None)
    assert len(search(None, n_trials=160).trials) == 160


def test_a_time_budget_alone_ends_the_search_even_without_a_good_trial():
    started = time.monotonic()
    with pytest.raises(SearchFailed):
        overdue = {"callbacks": lambda trial: time.monotonic() > started + 20}
        minimize(lambda params: math.nan, SPACE, time_budget=0.1, **overdue)
    assert 0.1 <= time.monotonic() - started < 20


def test_only_true_itself_stops_a_search():
    result = minimize(cost, SPACE, n_trials=5, callbacks=[lambda trial: 1, lambda trial: "logged"])
    assert len(result.trials) == 5
