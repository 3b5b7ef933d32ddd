"""Invariant 9: only what distopt wrote is removed, and only once the replacement is ready."""

import json
import shutil
import socket
from pathlib import Path

import pytest

import distopt
from distopt import DistoptError, InputError
from distopt.storage import Folder
from tests.helpers import ROOT, assert_same_trials, command, contents, make_table, quick_tune

FORMAT_1 = ROOT / "tests/fixtures/format-1"
MINE = [
    *("notes.txt", "journal/2024.jsonl", "models/knn_backup.npz", "models/svr.npz"),
    *("figures/paper.png", "figures/residuals.png", "report.html", "data.npz.unfinished"),
]


def tune(out, **options):
    return quick_tune(
        make_table(), out=out, **{"models": ["linear"], "n_trials": 4, "cv": 2} | options
    )


def put(folder, names):
    Folder(folder).write(dict.fromkeys(names, b'{"mine": 1}\n'))
    return {folder / name: b'{"mine": 1}\n' for name in names}


def names_in(folder):
    return set(Folder(folder).names()) - {".claim"}


def whole(folder):
    """The run, without the journal of one that is to replace it."""
    return {
        p: c for p, c in contents(folder).items() if not {".replacement", ".claim"} & {*p.parts}
    }


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    return Path(tune(tmp_path_factory.mktemp("run"), models=["knn"]).location)


@pytest.fixture
def run(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "run")


def test_overwrite_removes_the_old_run_and_nothing_else(run, tmp_path):
    mine = put(run, [*MINE, "models/knn.npz.bak"])
    tune(run, overwrite=True)
    assert mine.items() <= contents(run).items()
    tune(tmp_path / "fresh")
    assert names_in(run) - {*MINE, "models/knn.npz.bak"} == names_in(tmp_path / "fresh")
    assert not (run / ".replacement").exists()
    assert tune(run).summary["best"]["model"] == "linear"


@pytest.mark.parametrize("names", [MINE, ["journal/1.jsonl"], ["summary.json", "data.npz"]])
def test_a_folder_that_never_was_a_run_is_refused(tmp_path, names):
    mine = put(tmp_path, names)
    with pytest.raises(InputError, match="holds other files"):
        tune(tmp_path, overwrite=True)
    assert contents(tmp_path) == mine


@pytest.mark.parametrize("name", ["predictions.csv", "models/linear.npz"])
def test_a_users_file_in_the_way_stops_the_run_before_it_searches(run, name):
    put(run, [name])
    before = contents(run)
    with pytest.raises(InputError, match=f"holds {name}, which distopt did not write"):
        tune(run, overwrite=True)
    assert contents(run) == before


def test_an_overwrite_that_fails_leaves_the_finished_run_whole(run):
    before = whole(run)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        for fault in ({"address": address}, {"spaces": {"linear": {"n_estimators": -1}}}):
            with pytest.raises(DistoptError):
                tune(run, overwrite=True, **fault)
            assert whole(run) == before
    assert tune(run, models=["knn"]).summary["best"]["model"] == "knn"
    assert whole(run) == before


def test_an_interrupted_overwrite_resumes_without_the_option(run):
    def interrupt(trial):
        if trial.number == 2:
            raise KeyboardInterrupt

    before, seen = whole(run), []
    with pytest.raises(KeyboardInterrupt):
        tune(run, overwrite=True, callbacks=interrupt)
    assert whole(run) == before

    assert_same_trials(tune(run, callbacks=seen.append).trials, tune(None).trials)
    assert 0 < len(seen) < 4
    assert whole(run).keys() == contents(run).keys() - {run / ".claim"}


def test_a_crash_between_two_files_leaves_a_folder_that_resumes(run, monkeypatch):
    def rename(self, target, rename=Path.replace):
        if target.name == "trials.csv":
            raise KeyboardInterrupt
        rename(self, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", rename)
        tune(run, overwrite=True)
    tune(run)
    assert list(distopt.load(run).models) == ["linear"]
    assert not (run / "models/knn.npz").exists()


def test_a_run_that_a_callback_or_patience_ended_early_can_go_on(tmp_path):
    assert len(tune(tmp_path, n_trials=40, callbacks=lambda trial: True).trials) == 1
    assert 1 < len(tune(tmp_path, n_trials=40, patience=1).trials) < 40
    assert len(tune(tmp_path, n_trials=40).trials) == 40


def test_the_identity_names_only_options_that_are_not_at_their_defaults(finished):
    identity = distopt.load(finished).summary["header"]["identity"]
    always = {"data", "target", "scoring", "search space", "edition of the models"}
    assert identity.keys() == {"models", "cv", *always}


@pytest.fixture
def format_1(tmp_path):
    run = shutil.copytree(FORMAT_1 / "run", tmp_path / "run")
    page = '<title>y · distopt</title><a href="figures/importance.png">PNG</a>'
    Folder(run).write({"report.html": page.encode(), "figures/importance.png": b""})
    return run


def test_a_finished_run_of_format_1_is_recognised_or_refused_and_never_touched(format_1):
    settings = json.loads((format_1 / "summary.json").read_text())["settings"]
    options = {name: settings[name] for name in ("models", "n_trials", "test_size")}
    options["spaces"] = {"tree": {"n_estimators": 3}, "boosting": {"max_iter": 5}}
    before = whole(format_1)

    # Its table has dates, by which today's default splits it.
    with pytest.raises(InputError, match=r"Changed: data.* earlier release finished"):
        distopt.tune(FORMAT_1 / "table.csv", out=format_1, **options)
    options["time_order"] = False
    assert distopt.tune(FORMAT_1 / "table.csv", out=format_1, **options).summary["format"] == 1
    for name, value in {"cv": 3, "split_repeats": True, "n_trials": 2}.items():
        with pytest.raises(InputError, match=f"Changed: {name.removeprefix('n_')}"):
            distopt.tune(FORMAT_1 / "table.csv", out=format_1, **options | {name: value})
    assert whole(format_1) == before


def test_overwrite_removes_what_a_summary_of_format_1_names(format_1, tmp_path):
    mine = {"models/knn_backup.npz", "models/blend.npz", "figures/residuals.png"}
    put(format_1, mine)
    tune(format_1, overwrite=True)
    tune(tmp_path / "fresh")
    assert names_in(format_1) == names_in(tmp_path / "fresh") | mine


@pytest.mark.parametrize("action", ["tune", "batch"])
@pytest.mark.parametrize("out", ["x.xlsx", "x.csv.gz", "x.HTML"])
def test_a_folder_is_not_made_under_a_files_name(action, out, table_file, tmp_path, capsys):
    assert command(action, table_file, "--out", tmp_path / out) == 1
    assert "names the folder" in capsys.readouterr().err
    assert not (tmp_path / out).exists()
