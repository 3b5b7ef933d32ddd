import gc
import random
import re
from collections import Counter, defaultdict

import numpy as np
import pandas as pd
import pytest

import distopt
from distopt import InputError
from distopt.engine.pools.ray_pool import RayPool
from distopt.evaluation.study import Study
from distopt.tuning import batch_delegation
from distopt.tuning.batch_names import BatchNames
from distopt.tuning.batch_tables import list_tables
from tests.helpers import (
    assert_same_trials,
    command,
    contents,
    folder_of_tables,
    make_table,
    quick_tune,
)

QUICK = {"models": ["knn", "poly"], "n_trials": 16, "report": False}


@pytest.fixture
def folder(tmp_path):
    return folder_of_tables(tmp_path / "data", 6)


def test_on_ray_each_table_gets_the_result_it_would_alone(folder, tmp_path, monkeypatch):
    holders, load = defaultdict(set), RayPool.load
    whole, publish = [], batch_delegation._publish

    def noting_load(self, worker, job, payload):
        holders[job].add(worker)
        load(self, worker, job, payload)

    monkeypatch.setattr(RayPool, "load", noting_load)
    monkeypatch.setattr(batch_delegation, "_publish", lambda *a: whole.append(a) or publish(*a))
    result = distopt.batch(folder, out=tmp_path / "out", n_jobs=2, **QUICK)

    assert list(result.runs) == [f"t{seed}" for seed in range(6)]
    for name, run in result.runs.items():
        alone = quick_tune(folder / f"{name}.csv")
        assert_same_trials(run.trials, alone.trials)
        assert run.summary["best"] == alone.summary["best"]
    assert 0 < len(whole) < 6
    # Only the last tables, with none left to open, are shared.
    assert sum(len(workers) > 1 for workers in holders.values()) <= 2


def test_tables_are_loaded_when_needed_and_released_when_done(
    folder, tmp_path, monkeypatch, request
):
    gc.freeze()  # so that each collection looks at new objects alone
    request.addfinalizer(gc.unfreeze)
    alive, check = [], Study.__post_init__

    def count_studies(self):
        gc.collect()
        alive.append(sum(type(each) is Study for each in gc.get_objects()))
        check(self)

    monkeypatch.setattr(Study, "__post_init__", count_studies)
    distopt.batch(folder, out=tmp_path / "out", **ONE)
    assert len(alive) == 6 and max(alive) <= alive[0] + 1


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


ONE = {"models": ["linear"], "n_trials": 1, "cv": 2, "n_jobs": 1, "report": False}


def save(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    make_table(rows).to_csv(path, index=False)
    return path


def rows_by_name(result):
    assert result.failures == {}
    return {name: run.summary["rows"] for name, run in result.runs.items()}


def test_names_do_not_depend_on_the_order_of_the_arguments(tmp_path):
    files = ["a/jan/x.csv", "b/jan/x.csv", "y.csv", "y.csv.gz", "z.tsv.gz", "y-csv.csv", "y.csv"]
    paths = [tmp_path / file for file in files]

    def named(sources):
        tables = BatchNames(list_tables(sources, {}), None).tables
        return {name: str(table.source) for name, table in tables.items()}

    names = named(paths)
    assert all(named(random.Random(seed).sample(paths, 7)) == names for seed in range(10))
    assert list(names)[:2] + list(names)[4:] == ["a-jan-x", "b-jan-x", "z", "y-csv"]
    assert len(names) == 6

    labels = {"a": "1", "A": "2", "a b": "3", "a/b": "4", "leaderboard.csv": "5", "..": "6"}
    names = named(labels)
    assert names == named(dict(reversed(labels.items())))
    assert len({name.lower() for name in names} - {"leaderboard.csv", ".."}) == 6


def test_redoing_one_month_never_replaces_another(tmp_path):
    jan, feb = save(tmp_path / "jan/data.csv", 201), save(tmp_path / "feb/data.csv", 202)
    both, single = tmp_path / "both", tmp_path / "single"
    assert rows_by_name(distopt.batch([jan, feb], out=both, **ONE)) == {
        "jan-data": 201,
        "feb-data": 202,
    }
    january = contents(both / "jan-data")
    save(feb, 203)
    assert rows_by_name(distopt.batch(feb, out=both, overwrite=True, **ONE)) == {"feb-data": 203}
    assert contents(both / "jan-data") == january

    distopt.batch(jan, out=single, **ONE)
    january = contents(single / "data")
    for mark in (None, ""):  # the mark of format 1 is empty
        if mark is not None:
            (single / ".batch").write_text(mark)
        refused = distopt.batch(feb, out=single, overwrite=True, **ONE)
        assert "run of another file" in refused.failures["data"]
        assert contents(single / "data") == january
    assert rows_by_name(distopt.batch(jan, out=single, overwrite=True, **ONE)) == {"data": 201}


def test_a_batch_mixes_tasks_and_says_what_it_read(tmp_path, table, capsys):
    table.assign(y=np.where(table["y"] > 6, "yes", "no")).to_csv(tmp_path / "c.csv", index=False)
    with pd.ExcelWriter(tmp_path / "r.xlsx") as book:
        for sheet in ("Monday", "Tuesday"):
            table.rename(columns={"y": "yield"}).to_excel(book, sheet_name=sheet, index=False)
    (tmp_path / "~$r.xlsx").write_text("a spreadsheet's lock")
    (tmp_path / "batch.toml").write_text("""
        defaults = {models = ["knn"], trials = 40, patience = 1, cv = 2}
        tables = [{path = "c.csv", metric = "roc_auc"}, {path = "r.xlsx", split-repeats = true}]
    """)
    seen = []
    options = {"n_jobs": 1, "progress": True, "callbacks": seen.append}

    result = distopt.batch(tmp_path / "batch.toml", **options)

    assert result.failures == {}
    board, said = result.leaderboard.set_index("table"), capsys.readouterr().err
    assert board["task"].to_dict() == {"c": "classification", "r": "regression"}
    assert board["test_score"].tolist() == [board["test_roc_auc"]["c"], board["test_rmse"]["r"]]
    assert re.search(r"r: .*Tuesday", said) and "r: knn for 'yield', test rmse" in said
    assert Counter(trial.search for trial in seen) == {
        f"{name}/knn": len(run.trials) for name, run in result.runs.items()
    }
    assert len(seen) < 2 * 40
    assert [table.label for table in list_tables(tmp_path, {})] == ["c", "r"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[[tables]\n", "not valid TOML"),
        ("[[table]]\npath = 't0.csv'", r"must hold \[\[tables\]\]"),
        ("[[tables]]\npath = 't0.csv'\ntrails = 3", "did you mean 'trials'"),
        ("[[tables]]\npath = 't0.csv'\nheader = 'no'", "header must be true or false"),
        ("[[tables]]\npath = 't0.csv'\nmissing = {a = 1}", "missing does not take a dict"),
        ("[[tables]]\npath = 't0.csv'\ntask = 'ranking'", "task must be regression or"),
        ("[[tables]]\npath = 't0.csv'\ncallbacks = 'print'", "callbacks must be functions"),
    ],
)
def test_a_bad_manifest_is_refused_before_any_work(folder, tmp_path, text, message):
    (folder / "batch.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        distopt.batch(folder / "batch.toml", out=tmp_path / "out")
    assert not (tmp_path / "out").exists()
