"""Runs every command of the tutorials as it is written, and checks what their text says."""

import re
import runpy
import shlex
import sys
from pathlib import Path

import pandas as pd
import pytest

from examples.solubility import mole_fraction
from tests.helpers import ROOT, command


@pytest.fixture
def follow(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)

    def follow(name, run):
        """Returns the text of the run's report."""
        text = (ROOT / f"docs/tutorial-{name}.md").read_text()
        script = "".join(re.findall(r"^```sh\n(.*?)^```", text, re.DOTALL | re.MULTILINE))
        for program, *arguments in map(shlex.split, script.replace("\\\n", " ").splitlines()):
            if program == "python":
                monkeypatch.setattr(sys, "argv", arguments)
                runpy.run_path(arguments[0], run_name="__main__")
            else:
                assert command(*arguments, *["--jobs", 1] * (arguments[0] == "tune")) == 0
        named = re.findall(r"`((?:figures/|report\.)[\w.]+)`", text)
        assert named and [file for file in named if not Path(run, file).exists()] == []
        return " ".join(Path(run, "report.html").read_text().split())

    return follow


def test_the_membrane_tube(follow):
    assert "searched by the Multi-Verse Optimizer" in follow("membrane", "runs/tube")
    tube, lowest = pd.read_csv("tube.csv"), pd.read_csv("lowest.csv").iloc[0]
    assert lowest["r_m"] > 0.95 * tube["r_m"].max() and lowest["z_m"] > 0.95 * tube["z_m"].max()
    centre = tube[tube["r_m"] == tube["r_m"].min()]
    halved = centre["z_m"][centre["simulated_concentration"] < 500].min()
    assert [halved, *pd.read_csv("length.csv")["z_m"]] == pytest.approx([0.129] * 2, abs=0.001)


def test_the_solubility_table(follow):
    page = follow("solubility", "runs/solubility")
    assert "searched by Jellyfish Search" in page and "boosted by AdaBoost" in page
    assert list(pd.read_csv("best.csv").loc[0, ["T_K", "P_MPa"]]) == [338, 40]
    enough = pd.read_csv("enough.csv").iloc[0]
    assert [enough["T_K"], enough["P_MPa"]] == pytest.approx([338, 29], abs=0.6)
    assert mole_fraction(enough["T_K"], enough["P_MPa"]) == pytest.approx(4e-4, rel=0.03)
    assert "contribution_P_MPa" in pd.read_csv("explained.csv") and Path("next.xlsx").exists()
