import io
import json
import os
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import distopt
from distopt.cli import build_parser
from distopt.evaluation.metrics import METRICS
from distopt.models import CLASSIFIERS, FAMILIES
from distopt.optimizers import OPTIMIZERS
from tests.helpers import assert_same_trials, command, contents, make_table, quick_tune

QUICK = ["--models", "knn,poly", "--trials", 16, "--jobs", 1, "--no-report"]


@pytest.fixture(scope="module")
def run_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    quick_tune(make_table(), missing=[-200], out=folder)
    return folder


def predicted(capsysbinary, *arguments):
    assert command("predict", *arguments) == 0
    return pd.read_csv(io.BytesIO(capsysbinary.readouterr().out))


def test_tune_prints_a_leaderboard_and_matches_python(
    table_file, table, tmp_path, capsys, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    assert command("tune", table_file, *QUICK) == 0

    out, err = capsys.readouterr()
    run = distopt.load("runs/table")
    assert_same_trials(run.trials, quick_tune(table).trials)
    assert all(text in err for text in ("Target: 'y'", "Running in this process", "knn 16/16"))
    for row in run.leaderboard.itertuples():
        line = next(line for line in out.splitlines() if line.strip().startswith(row.model))
        assert f"{row.cv_r2:.4f}" in line
        assert f"{row.test_r2:.4f}" in line
    assert "fitted again on all 240 rows" in out


def test_predict_binds_by_name_and_copes_with_new_categories(
    run_folder, table, tmp_path, capsysbinary
):
    table.loc[0, "kind"] = "ultraviolet"
    table[["kind", "b", "a"]].assign(extra=1).fillna(-200).to_csv(tmp_path / "new.csv", index=False)

    result = predicted(
        capsysbinary, run_folder, tmp_path / "new.csv", "--model", "poly", "--interval", 0.9
    )

    assert list(result) == ["prediction", "lower", "upper", "caution"]
    np.testing.assert_allclose(
        result["prediction"], distopt.load(run_folder).models["poly"].predict(table)
    )
    assert (result["lower"] < result["prediction"]).all()
    assert (result["prediction"] < result["upper"]).all()


def test_predict_writes_through_a_link(run_folder, table_file, tmp_path):
    (tmp_path / "link.csv").symlink_to(tmp_path / "real.csv")
    assert command("predict", run_folder, table_file, "--out", tmp_path / "link.csv") == 0
    assert len(pd.read_csv(tmp_path / "real.csv")) == 240


def test_export_writes_a_pipeline(run_folder, table, tmp_path):
    assert command("export", run_folder, "--model", "poly", "--out", tmp_path / "poly.pkl") == 0
    exported = pickle.loads((tmp_path / "poly.pkl").read_bytes())
    assert exported.score(table.drop(columns="y"), table["y"]) > 0.8


def refused(capsys, tmp_path, *arguments):
    before = contents(tmp_path)
    assert command(*arguments) == 1
    assert contents(tmp_path) == before
    (message,) = capsys.readouterr().err.splitlines()
    return message


@pytest.mark.parametrize(
    ("spoil", "options", "message"),
    [
        (None, [], "does not exist"),
        (lambda t: t, ["--target", "z"], "'z'"),
        (lambda t: t, ["--target", "kind", "--task", "regression"], "'kind'"),
        (lambda t: t[:4], [], "rows"),
        (lambda t: t.assign(y=3.0), [], "'y'"),
        (lambda t: t.assign(a=t["a"].mask(t.index == 5, np.inf)), [], "inf"),
        (lambda t: t, ["--out", "."], "holds other files"),
        (lambda t: t, ["--out", ".", "--overwrite"], "holds other files"),
        (lambda t: t, ["--out", "t.csv"], "is a file"),
        (lambda t: t, ["--jobs", "0"], "jobs must be"),
    ],
)
def test_bad_input_to_tune_gets_one_message(
    table, tmp_path, monkeypatch, capsys, spoil, options, message
):
    monkeypatch.chdir(tmp_path)
    if spoil:
        spoil(table).to_csv("t.csv", index=False)
    assert message in refused(capsys, tmp_path, "tune", "t.csv", *QUICK, "--jobs", 2, *options)


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        (["a", "kind"], [], "'b'"),
        (None, ["--model", "svr"], "no model 'svr'"),
        (None, ["--interval", "90"], "between 0 and 1"),
        (None, ["--interval", "0.9999"], "support intervals up to"),
        (None, ["--out", "t.csv"], "would overwrite"),
    ],
)
def test_bad_input_to_predict_gets_one_message(
    run_folder, table, tmp_path, monkeypatch, capsys, columns, options, message
):
    monkeypatch.chdir(tmp_path)
    table.to_csv("t.csv", columns=columns, index=False)
    assert message in refused(capsys, tmp_path, "predict", run_folder, "t.csv", *options)


def test_users_text_stays_text_in_the_terminal_and_in_csv_files(table, tmp_path, capsys):
    table = table.rename(columns={"y": "=1+1", "a": "[red]a[/b]", "b": "size (m, wet)"})
    targets = ["--target", "=1+1,[red]a[/b]", "--target", "size (m, wet)", "--drop", "kind"]
    table.assign(x=np.sin(np.arange(len(table)))).to_csv(tmp_path / "t.csv", index=False)

    assert command("tune", tmp_path / "t.csv", *QUICK, *targets, "--out", tmp_path / "out") == 0

    assert "[red]a[/b]" in capsys.readouterr().out
    board = pd.read_csv(tmp_path / "out/leaderboard.csv")
    assert board["target"].tolist() == ["'=1+1", "[red]a[/b]", "size (m, wet)"]


def test_help_imports_nothing_heavy():
    code = "import sys, json, distopt.cli as c; c.build_parser().format_help(); "
    code += "print(json.dumps(list(sys.modules)))"
    imported = json.loads(subprocess.check_output([sys.executable, "-c", code]))
    assert {"numpy", "ray", "pandas", "rich", "pyarrow"}.isdisjoint(imported)


def test_help_names_every_choice(capsys):
    with pytest.raises(SystemExit):
        build_parser().parse_args(["tune", "--help"])
    text = "".join(capsys.readouterr().out.split())
    assert [
        name for name in (*FAMILIES, *CLASSIFIERS, *OPTIMIZERS, *METRICS) if name not in text
    ] == []


def test_text_outside_ascii_works_in_an_ascii_locale(table, tmp_path):
    locale = {"LC_ALL": "C", "PYTHONIOENCODING": "ascii", "PYTHONUTF8": "0"}
    table.rename(columns={"y": "é²"}).to_csv(tmp_path / "größe.csv", index=False)
    words = ["tune", "größe.csv", "--target", "é²", *QUICK, "--models", "linear", "--trials", 1]
    done = subprocess.run(
        [sys.executable, "-m", "distopt", *map(str, words)],
        cwd=tmp_path,
        env=os.environ | locale,
        capture_output=True,
    )
    assert done.returncode == 0, done.stderr
    assert distopt.load(tmp_path / "runs/größe").summary["target"] == "é²"
