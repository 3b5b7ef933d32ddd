import io

import pandas as pd
import pytest

from tests.helpers import command, python


def test_a_pipe_gets_what_python_does(run, capsys):
    options = ["--fix", "catalyst=a", "--range", "heat=50:60", "--count", 2, "--seed", 3]
    assert command("optimize", run.location, "--maximize", "Yield", *options) == 0
    printed = pd.read_csv(io.StringIO(capsys.readouterr().out)).drop(columns="caution")
    bounds = {"fix": {"catalyst": "A"}, "range": {"heat": (50, 60)}}
    expected = run.optimize(maximize="yield", count=2, random_state=3, **bounds)
    pd.testing.assert_frame_equal(printed, expected.drop(columns="caution"), check_dtype=False)


def test_a_front_is_written_and_drawn_without_ray(both, tmp_path):
    folder, out = both[0], tmp_path / "front.xlsx"
    arguments = ["optimize", folder, "--maximize", "yield", "--minimize", "cost", "--count", 2]
    code = (
        "import contextlib, json, sys; from distopt.cli import main\n"
        "with contextlib.redirect_stdout(sys.stderr): status = main(sys.argv[1:])\n"
        "print(json.dumps([status, 'ray' in sys.modules]))"
    )
    assert python(code, *arguments, "--out", out) == [0, False]
    assert (
        len(
            pd.read_excel(out, engine="openpyxl")[
                ["yield", "yield_lower", "cost", "cost_upper"]
            ].dropna()
        )
        == 2
    )
    assert (folder / "pareto.png").read_bytes().startswith(b"\x89PNG")


def test_a_wrong_label_stops_a_front_before_anything_is_written(both, tmp_path, capsys):
    goals = ["--maximize", "yield", "--minimize", "cost", "--count", 2]
    out = tmp_path / "front.csv"
    assert command("optimize", both[0], *goals, "--label", "yeild=Yield", "--out", out) == 1
    assert not out.exists() and capsys.readouterr().err.count("'heat'") == 1


@pytest.mark.parametrize("name", ["next.csv", "next.xlsx"])
def test_a_sheet_is_replaced_only_while_it_is_empty(run, name, tmp_path, capsys):
    out, arguments = tmp_path / name, ["suggest", run.location, "--count", 2, "--out"]
    assert command(*arguments, out) == command(*arguments, out) == 0
    is_text = name.endswith(".csv")
    sheet = pd.read_csv(out) if is_text else pd.read_excel(out, engine="openpyxl")
    sheet.loc[0, "yield"] = 81.5
    (sheet.to_csv if is_text else sheet.to_excel)(out, index=False)
    filled = out.read_bytes()
    assert command(*arguments, out) == 1 and out.read_bytes() == filled
    assert "not an earlier output" in capsys.readouterr().err


def test_optimize_replaces_only_its_own_output(run, table_file, tmp_path):
    arguments = ["optimize", run.location, "--maximize", "yield", "--count", 1, "--out"]
    assert command(*arguments, tmp_path / "best.csv") == 0
    assert command(*arguments, tmp_path / "best.csv") == 0
    before = table_file.read_bytes()
    assert command(*arguments, table_file) == 1 and table_file.read_bytes() == before
