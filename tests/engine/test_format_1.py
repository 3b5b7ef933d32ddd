"""An unfinished journal of format 1 keeps its trials, and gives no loss that today's would not."""

import json
import shutil

import pytest

import distopt
from distopt import MVO, DistoptError, Real
from distopt.engine.journal.about import About
from distopt.engine.journal.identity import DifferentRun, Identity
from distopt.engine.journal.journal import Journal
from distopt.engine.pools.local_pool import LocalPool
from distopt.engine.schedule.job import SearchSpec
from distopt.engine.search.goals import Goals
from distopt.engine.search.plan import Plan
from distopt.spaces.space import Space
from distopt.storage import Folder
from tests.engine.format_1.unfinished import HERE, SEARCH, TUNE, bowl, table
from tests.engine.pools import Function, run_search
from tests.helpers import contents

RECORDED = 26


@pytest.fixture
def folder(tmp_path):
    shutil.copytree(HERE / "minimize", tmp_path, dirs_exist_ok=True)
    before = contents(tmp_path)
    yield tmp_path
    assert before.items() <= contents(tmp_path).items()


def recorded(name):
    lines = b"".join(contents(HERE / name).values()).splitlines()
    return [record for record in map(json.loads, lines) if "trial" in record]


def resume(folder, function, users_objective=True, space=SEARCH["space"], seed=0, **request):
    plan = Plan("search", Space(space), MVO(), SEARCH["n_trials"], seed)
    about = About.of("bowl", plan, Goals.of()) if users_objective else None
    journal = Journal(Folder(folder), Identity({}, [plan], {"seed": seed}, about))
    search = SearchSpec(plan, Function(function))
    return run_search(search, LocalPool(), journal=journal, **request).trials, journal.notice


def assert_losses_are_todays(trials, function):
    assert len(trials) == SEARCH["n_trials"]
    assert [trial.loss for trial in trials] == [function(trial.params) for trial in trials]


def assert_candidates_are_the_recorded(trials):
    then = [record["loss"] for record in recorded("minimize")]
    assert [bowl([])(trial.params) for trial in trials[:RECORDED]] == then


def test_an_unchanged_function_is_called_only_for_a_check_and_the_new_trials(folder):
    calls = []
    trials, notice = resume(folder, bowl(calls))

    assert_candidates_are_the_recorded(trials)
    assert_losses_are_todays(trials, bowl([]))
    assert len(calls) == MVO().population + 1 + SEARCH["n_trials"] - RECORDED
    assert f"goes on from {RECORDED} of them" in notice
    assert resume(folder, None) == (trials, "")


@pytest.mark.parametrize("users_objective", [True, False])
def test_a_changed_objective_keeps_the_candidates_and_none_of_the_losses(folder, users_objective):
    changed = bowl([], shift=lambda params: params["x"])
    resume(folder, changed, users_objective, callbacks=[lambda trial: trial.number == 9])
    trials, _ = resume(folder, changed, users_objective)

    assert_candidates_are_the_recorded(trials)
    assert_losses_are_todays(trials, changed)


def test_distopts_own_objectives_score_every_trial_again(folder):
    calls = []
    assert "scored again" in resume(folder, bowl(calls), users_objective=False)[1]
    assert len(calls) == SEARCH["n_trials"]


def test_a_change_that_only_the_best_trial_shows_withdraws_the_reused_losses(folder):
    first = min(record["loss"] for record in recorded("minimize")[: MVO().population])
    changed = bowl([], shift=lambda params: bowl([])(params) < first)

    with pytest.raises(DistoptError, match="Run the same search again"):
        resume(folder, changed)
    assert_losses_are_todays(resume(folder, changed)[0], changed)


def test_a_space_that_the_release_changed_is_searched_afresh(folder, tmp_path_factory):
    space = SEARCH["space"] | {"new": Real(0, 1)}
    trials, notice = resume(folder, bowl([]), users_objective=False, space=space)

    assert f"{RECORDED} are left out" in notice
    afresh, _ = resume(tmp_path_factory.mktemp("new"), bowl([]), space=space)
    assert [trial.params for trial in trials] == [trial.params for trial in afresh]


@pytest.mark.parametrize(
    ("change", "named"),
    [({"seed": 1}, "seed .was 0, now 1"), ({"space": {"x": Real(0, 5), "k": [1]}}, "search space")],
)
def test_a_search_that_the_user_changed_is_refused(folder, change, named):
    with pytest.raises(DifferentRun, match=named):
        resume(folder, bowl([]), **change)


def test_minimize_goes_on_from_the_released_versions_journal(folder):
    calls = []
    with pytest.warns(UserWarning, match=f"goes on from {RECORDED} of them"):
        trials = distopt.minimize(bowl(calls), **SEARCH, journal=folder).trials

    assert trials["loss"][:RECORDED].tolist() == [each["loss"] for each in recorded("minimize")]
    assert len(calls) < len(trials) == SEARCH["n_trials"]


def test_tune_scores_the_released_versions_trials_again(tmp_path, capsys):
    shutil.copytree(HERE / "tune", tmp_path, dirs_exist_ok=True)
    before, scored = contents(tmp_path), []
    with pytest.raises(DifferentRun, match="cv"):
        distopt.tune(table(), **TUNE | {"cv": 3}, out=tmp_path)

    run = distopt.tune(table(), **TUNE, out=tmp_path, progress=True, callbacks=scored.append)

    assert f"goes on from {len(recorded('tune'))} of them" in capsys.readouterr().err
    assert len(scored) == len(run.trials)
    assert before.items() <= contents(tmp_path).items()
    lines = max((tmp_path / "journal").iterdir()).read_text().splitlines()
    points = [(each.get("search"), each.get("point")) for each in map(json.loads, lines)]
    assert all((each["search"], each["point"]) in points for each in recorded("tune"))
