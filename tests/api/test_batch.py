import gc
from collections import defaultdict

import pandas as pd
import pytest

import distopt
from distopt import InputError
from distopt.engine.pools.ray_pool import RayPool
from distopt.evaluation.study import Study
from tests.helpers import assert_same_trials, command, contents, make_table, quick_tune

QUICK = {"models": ["knn", "poly"], "n_trials": 16, "report": False}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "data").mkdir()
    for seed in range(6):
        make_table(seed=seed).to_csv(tmp_path / f"data/t{seed}.csv", index=False)
    return tmp_path / "data"


def test_on_ray_each_table_gets_the_result_it_would_alone(
    folder, tmp_path, running_ray, monkeypatch
):
    holders, load = defaultdict(set), RayPool.load

    def noting_load(self, worker, job, payload):
        holders[job].add(worker)
        load(self, worker, job, payload)

    monkeypatch.setattr(RayPool, "load", noting_load)
    result = distopt.batch(folder, out=tmp_path / "out", n_jobs=2, **QUICK)

    assert list(result.runs) == [f"t{seed}" for seed in range(6)]
    for name, run in result.runs.items():
        alone = quick_tune(folder / f"{name}.csv")
        assert_same_trials(run.trials, alone.trials)
        assert run.summary["best"] == alone.summary["best"]
    # Only the last tables, with none left to open, are shared.
    assert sum(len(workers) > 1 for workers in holders.values()) <= 2


def test_tables_are_loaded_when_needed_and_released_when_done(folder, tmp_path, monkeypatch):
    alive, check = [], Study.__post_init__

    def count_studies(self):
        gc.collect()
        alive.append(sum(type(each) is Study for each in gc.get_objects()))
        check(self)

    monkeypatch.setattr(Study, "__post_init__", count_studies)
    distopt.batch(folder, out=tmp_path / "out", n_jobs=1, **QUICK | {"n_trials": 2})
    assert max(alive) <= alive[0] + 1


def test_a_bad_table_is_reported_while_the_rest_finish_and_resume(folder, tmp_path, capsys):
    (folder / "t0.csv").write_text("a,y\n1,2\n")
    arguments = [
        "batch",
        folder,
        "--out",
        tmp_path / "out",
        "--models",
        "linear",
        "--trials",
        3,
        "--no-report",
    ]

    assert command(*arguments) == 1
    assert "1 of 6 tables failed:\n  t0: " in capsys.readouterr().err
    board = pd.read_csv(tmp_path / "out/leaderboard.csv")
    assert board["status"].tolist() == ["failed"] + ["ok"] * 5

    finished = contents(tmp_path / "out/t1")
    make_table().to_csv(folder / "t0.csv", index=False)
    assert command(*arguments) == 0
    assert contents(tmp_path / "out/t1") == finished


def test_a_manifest_gives_defaults_and_each_tables_own_settings(folder):
    (folder / "batch.toml").write_text("""
        [defaults]
        trials = 3
        models = ["linear"]
        report = false

        [[tables]]
        path = "t0.csv"
        target = ["y", "a"]

        [[tables]]
        path = "t1.csv"
        name = "../second"
        models = ["knn"]
        trials = 5
        spaces.knn.n_neighbors = {low = 4, high = 4}
    """)
    runs = distopt.batch(folder / "batch.toml", n_jobs=1).runs

    assert {name: (run.summary["target"], len(run.trials)) for name, run in runs.items()} == {
        "t0-y": ("y", 3),
        "t0-a": ("a", 3),
        "second": ("y", 5),
    }
    assert runs["second"].summary["best"]["params"]["n_neighbors"] == 4


def test_tables_of_one_name_get_folders_of_their_own(tmp_path, table):
    tables = {"a": table, "A": table[1:], "a-2": table[2:]}
    result = distopt.batch(tables, out=tmp_path, n_jobs=1, **QUICK | {"n_trials": 1})
    assert {name: run.summary["rows"] for name, run in result.runs.items()} == {
        "a": 240,
        "A-3": 239,
        "a-2": 238,
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[[tables]\n", "not valid TOML"),
        ("[[table]]\npath = 't0.csv'", r"must hold \[\[tables\]\]"),
        ("[[tables]]\npath = 't0.csv'\ntrails = 3", "did you mean 'trials'"),
    ],
)
def test_a_bad_manifest_is_refused_before_any_work(folder, tmp_path, text, message):
    (folder / "batch.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        distopt.batch(folder / "batch.toml", out=tmp_path / "out")
    assert not (tmp_path / "out").exists()
