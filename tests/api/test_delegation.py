"""On many actors a batch has each small table tuned whole by one of them."""

import importlib
import re
from pathlib import Path

import pytest

import distopt
from distopt.engine.pools.pool import Lost, Reply
from distopt.engine.schedule.job import Call
from distopt.results import written
from distopt.storage import Folder
from distopt.tuning import batch_delegation
from tests.engine.pools import UnrulyPool
from tests.helpers import assert_same_trials, contents, folder_of_tables, make_table

QUICK = {"models": ["linear"], "n_trials": 3, "cv": 2, "report": False}


class ManyActors(UnrulyPool):
    """Notes the tables that come back tuned. A `fatal` one kills its worker."""

    n_actors = 50

    def __init__(self, fatal):
        super().__init__(seed=0, size=2, loss_rate=0)
        self.tuned, self.fatal, self.dying = set(), fatal, []

    def send(self, worker, job, tasks):
        if isinstance(tasks[0], Call) and tasks[0].function is batch_delegation.tune_whole:
            self.dying += [worker] * (job == self.fatal)
        super().send(worker, job, tasks)
        if isinstance(self.busy[worker][0], batch_delegation.Tuned) and job != self.fatal:
            self.tuned.add(job)

    def wait(self, seconds):
        if not self.dying:
            return super().wait(seconds)
        del self.busy[worker := self.dying.pop()]
        return [Reply(worker, Lost("out of memory"))]


@pytest.fixture
def data(tmp_path):
    return folder_of_tables(tmp_path / "data", 3)


def delegated(tables, fatal=None, **options):
    """The batch, and the numbers of the tables that an actor tuned whole."""
    pool = ManyActors(fatal)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(importlib.import_module("distopt.api.batch"), "pool_for", lambda *_: pool)
        return distopt.batch(tables, **QUICK | options), pool.tuned


def test_the_folders_and_notes_are_those_that_the_driver_gives(data, tmp_path, capsys):
    make_table(60, seed=9).to_csv(test := tmp_path / "test.csv", index=False)
    options = {"test_data": test, "progress": True}
    expected = distopt.batch(data, out=tmp_path / "driver", n_jobs=1, **QUICK, **options)
    said = {line for line in capsys.readouterr().err.splitlines() if ": " in line}
    result, tuned = delegated(data, out=tmp_path / "actors", **options)

    # The last table has nothing to wait for.
    assert tuned == {0, 1}
    assert len(said) > 3 and said <= {*capsys.readouterr().err.splitlines()}
    assert result.leaderboard.equals(expected.leaderboard)
    for name, run in result.runs.items():
        own, theirs = (
            written.ours(Folder(tmp_path / side / name)) for side in ("actors", "driver")
        )
        # A journal's segment is numbered by how often it was committed.
        assert [re.sub(r"\d", "", file) for file in own] == [re.sub(r"\d", "", f) for f in theirs]
        assert run.summary == expected.runs[name].summary
        assert_same_trials(run.trials, expected.runs[name].trials)


def test_a_real_actor_draws_the_report_that_the_driver_would(data, tmp_path, monkeypatch):
    whole, publish = [], batch_delegation._publish
    monkeypatch.setattr(batch_delegation, "DRIVER_SECONDS", 30)
    monkeypatch.setattr(batch_delegation, "_publish", lambda *a: whole.append(a[1]) or publish(*a))
    distopt.batch(data, out=tmp_path / "out", n_jobs=2, **QUICK | {"report": True})

    # The first table begins before there are actors.
    assert [Path(folder.location).name for folder in whole] == ["t1"]
    page = (tmp_path / "out/t1/report.html").read_bytes()
    distopt.load(tmp_path / "out/t1").report(tmp_path / "again")
    assert page == (tmp_path / "again/report.html").read_bytes()
    assert (tmp_path / "out/t1/figures/predictions.png").exists()


def test_a_run_that_is_there_is_skipped_or_extended_and_replaced_only_if_asked(data, tmp_path):
    delegated(data, out=(out := tmp_path / "out"))
    before = contents(out / "t0")
    assert delegated(data, out=out)[1] == set() and contents(out / "t0") == before
    scored = []
    delegated(data, out=out, n_trials=4, callbacks=scored.append)
    assert [trial.number for trial in scored] == [3] * 3

    (out / "t0/mine.txt").write_text("mine")
    result, tuned = delegated(data, out=out, models=["poly"], overwrite=True)
    assert tuned == {0, 1} and set(result.runs["t0"].trials["model"]) == {"poly"}
    assert not (out / "t0/models/linear.npz").exists()
    assert len([*(out / "t0/journal").iterdir()]) == 1 and (out / "t0/mine.txt").exists()


def test_the_driver_takes_a_table_that_is_bad_or_long_or_kills_its_actor(data, monkeypatch):
    (data / "t0.csv").write_text("a,y\n1,2\n")
    result, tuned = delegated(data, fatal=1)
    assert not tuned and list(result.runs) == ["t1", "t2"]
    assert f"{data / 't0.csv'}" in result.failures["t0"]

    tables = {"first": make_table(), "second": make_table()}
    assert delegated(tables)[1] == {0}
    monkeypatch.setattr(batch_delegation, "MOST_SECONDS", 0.001)
    result, tuned = delegated(tables)
    assert not tuned and not result.failures
