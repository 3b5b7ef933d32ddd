"""Invariant 2 for users' objectives: a changed one is refused, an unchanged one resumes."""

import functools
import itertools
import os
import sqlite3
import subprocess
import sys
import threading
import types

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import Ridge
from sklearn.metrics import make_scorer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from distopt import InputError, Real, SearchCV, minimize


def search(function, folder, n_trials=4, **space):
    return minimize(function, {"x": Real(-5, 5), **space}, n_trials=n_trials, journal=folder)


def distance(params, held):
    return params["x"] ** 2


class Holder:
    def __init__(self, held):
        self.held, self.calls, self.lock = held, 0, threading.Lock()

    def __call__(self, params):
        self.calls += 1
        return distance(params, self.held)


def defined(source, **names):
    exec(source, names)
    return names["f"]


def module(**names):
    made = types.ModuleType("settings")
    vars(made).update(names)
    return made


def long(value):
    """Its repr does not show the value."""
    return np.where(np.arange(5000) == 2500, value, 0)


WAYS_TO_HOLD = {
    "closure": lambda c: lambda p: distance(p, c),
    "default": lambda c: lambda p, held=c: p["x"],
    "partial": lambda c: functools.partial(distance, held=long(c)),
    "object": Holder,
    "method": lambda c: Holder(c).__call__,
    "global": lambda c: defined("def f(p): return p['x'] + [C for _ in 'a'][0]", C=c),
    "helper": lambda c: defined(f"def g(): return {c}\ndef f(p): return g()"),
    "cached helper": lambda c: defined(
        f"import functools\n@functools.cache\ndef g(): return {c}\ndef f(p): return g()"
    ),
    "module": lambda c: defined("def f(p): return m.C", m=module(C=c, other=object())),
    "class": lambda c: defined(
        f"class A:\n @property\n def c(self): return {c}\n"
        "class B(A):\n def __call__(self, p): return self.c\nf = B()"
    ),
    "frame": lambda c: Holder(pd.DataFrame({"a": long(c).astype(str)})),
    "dates": lambda c: Holder(pd.Series(pd.to_datetime(long(c), utc=True))),
    "sparse": lambda c: Holder(sparse.csr_array(long(c)[None])),
    "set": lambda c: Holder({"a", ("b", c)}),
    "order": lambda c: Holder({str(c): 0, str(3 - c): 0}),
    "estimator": lambda c: Holder([Ridge(), Ridge(alpha=c)]),
}


@pytest.mark.parametrize("make", WAYS_TO_HOLD.values(), ids=WAYS_TO_HOLD)
def test_a_changed_objective_is_refused_and_an_equal_one_resumes(make, tmp_path):
    first = search(make(1), tmp_path)
    with pytest.raises(InputError, match="Changed: function"):
        search(make(2), tmp_path)
    assert search(make(1), tmp_path).trials.equals(first.trials)


def test_a_changed_option_of_a_choice_is_refused(tmp_path):
    search(lambda p: p["g"](), tmp_path, g=[lambda: 1])
    with pytest.raises(InputError, match="Changed: choices"):
        search(lambda p: p["g"](), tmp_path, g=[lambda: 2])


def test_an_objective_may_count_log_and_draw_but_its_settings_are_still_watched(tmp_path):
    goal, seen, boxed, numbers = Holder(1), [], [0], itertools.count()
    rng = np.random.default_rng()
    with (tmp_path / "log").open("w") as log:

        def objective(params):
            seen.append(params)
            boxed[0] += 1
            print(next(numbers), file=log, flush=True)
            return goal(params) + rng.random()

        search(objective, tmp_path)
        objective({"x": 0})
        search(objective, tmp_path, n_trials=7)
        assert goal.calls == 7 + 1
        goal.held = 2
        with pytest.raises(InputError, match=r"Changed: function\.goal\b"):
            search(objective, tmp_path, n_trials=7)


def test_what_the_objective_loads_or_scribbles_on_is_still_watched(tmp_path):
    state = {"data": None, "pair": [0, "setting"]}

    def objective(params):
        state["data"] = np.ones(3) if state["data"] is None else state["data"]
        state["pair"][0] += 1
        return params["x"]

    search(objective, tmp_path)
    assert len(search(objective, tmp_path, n_trials=5).trials) == 5
    for change in ({"data": np.zeros(3)}, {"data": np.ones(3), "pair": [5, "other"]}):
        state.update(change)
        with pytest.raises(InputError, match=r"Changed: function\.state"):
            search(objective, tmp_path, n_trials=5)


def test_a_file_that_is_open_for_reading_counts_by_its_content(tmp_path):
    (tmp_path / "data").write_text("1")
    with (tmp_path / "data").open() as file:
        search(Holder(file), tmp_path)
        search(Holder(file), tmp_path)
        (tmp_path / "data").write_text("2")
        with pytest.raises(InputError, match=r"function\.held"):
            search(Holder(file), tmp_path)


@pytest.mark.filterwarnings("error")
def test_what_cannot_be_compared_is_checked_by_scoring_unless_the_objective_has_a_key(tmp_path):
    goal = Holder(sqlite3.connect(":memory:"))
    search(goal, tmp_path / "a")
    search(goal, tmp_path / "a")

    goal.journal_key = "first"
    search(goal, tmp_path / "b")
    goal.held.close()
    goal.held = "anything"
    search(goal, tmp_path / "b")
    goal.journal_key = "second"
    with pytest.raises(InputError, match="Changed: function"):
        search(goal, tmp_path / "b")


def test_a_lookup_by_a_computed_name_is_not_trusted(tmp_path):
    search(defined("def f(p): return globals()['C']", C=1), tmp_path)
    search(defined("def f(p): return globals()['C']", C=1), tmp_path)
    with pytest.raises(InputError, match=r"scored 1, and now scores 2, so function\.globals"):
        search(defined("def f(p): return globals()['C']", C=2), tmp_path)


def test_a_module_that_is_imported_inside_the_objective_counts(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    objective = defined("def f(p):\n import json, lab_constants\n return lab_constants.C")
    (tmp_path / "lab_constants.py").write_text("C = 1")
    search(objective, tmp_path / "j")
    search(objective, tmp_path / "j")
    (tmp_path / "lab_constants.py").write_text("C = 2")
    with pytest.raises(InputError, match="lab_constants"):
        search(objective, tmp_path / "j")


X = np.random.default_rng(0).normal(size=(20, 2))


@pytest.mark.parametrize(
    ("named", "options"),
    [
        ("scoring", lambda c: {"scoring": lambda model, X, y: c}),
        ("scoring", lambda c: {"scoring": make_scorer(defined(f"def f(a, b): return {c}"))}),
        ("estimator", lambda c: {"step": lambda X: X * c}),
    ],
)
def test_search_cv_watches_its_scorer_and_its_steps(named, options, tmp_path):
    def fit(step=None, scoring=None):
        model, space = make_pipeline(FunctionTransformer(step), Ridge()), {"ridge__alpha": [1, 2]}
        return SearchCV(model, space, scoring=scoring, cv=2, journal=tmp_path).fit(X, X[:, 0])

    assert fit(**options(1)).trials_.equals(fit(**options(1)).trials_)
    with pytest.raises(InputError, match=f"Changed: {named}"):
        fit(**options(2))


class Reporting(Ridge):
    def fit(self, X, y, callback=None):
        callback.last = f"{len(X)} rows"
        return super().fit(X, y)


def test_an_argument_of_fit_may_keep_state_also_through_the_refit(tmp_path):
    search = SearchCV(Reporting(), {"alpha": Real(1, 2)}, cv=2, journal=tmp_path)
    callback = Holder(1)
    for n_trials in (2, 3):
        search.set_params(n_trials=n_trials).fit(X, X[:, 0], callback=callback)
    callback.held = 2
    with pytest.raises(InputError, match=r"Changed: fit\.callback"):
        search.fit(X, X[:, 0], callback=callback)


SCRIPT = """
import dataclasses, enum, logging, re, sys, threading, warnings
from random import random
import numpy as np, pandas as pd, tempfile
from distopt import Real, minimize

warnings.simplefilter("error")
NAMES, log, calls = {"a", "b", "c", "d"}, logging.getLogger("lab"), 0
Mode = enum.Enum("Mode", "fast slow")

@dataclasses.dataclass
class Goal:
    table: pd.DataFrame
    rng: object = dataclasses.field(default_factory=np.random.default_rng)
    others: tuple = (Mode.fast, re.compile("a+"), np.log, threading.Event(), sys.stderr)
    unused: tuple = (np.random.rand, tempfile.NamedTemporaryFile())

    def loss(self, params):
        global calls
        calls += 1
        log.debug("%s", "x" in {"x", "y", "z"} and NAMES)
        return params["x"] + self.rng.random() + random()

goal = Goal(pd.DataFrame({"k": pd.Categorical(["u", "v"]), "t": ["p", None], "n": [1.0, 2.0]}))
for journal in "ab":
    minimize(goal.loss, {"x": Real(0, 1)}, n_trials=int(sys.argv[1]), journal=journal)
print(calls)
"""


def test_an_unchanged_objective_resumes_in_another_process(tmp_path):
    def calls(n_trials, script):
        command = [sys.executable, "-c", script, str(n_trials)]
        environment = os.environ | {"PYTHONHASHSEED": str(n_trials)}
        return int(subprocess.check_output(command, cwd=tmp_path, env=environment))

    assert calls(5, SCRIPT) == 2 * 5
    assert calls(8, "# moved down a line" + "\n" + SCRIPT) == 2 * 3
