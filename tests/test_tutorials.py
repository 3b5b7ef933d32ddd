"""Runs every command of the tutorials as it is written, and checks what their text says."""

import re
from pathlib import Path

import pandas as pd
import pytest

from examples.solubility import mole_fraction
from tests.helpers import ROOT
from tests.samples import run_samples


def tutorial(name):
    return (ROOT / f"docs/tutorial-{name}.md").read_text()


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def follow(name, run):
    """Returns the text of the run's report."""
    text = tutorial(name)
    run_samples(text, briefly=False)
    named = re.findall(r"`((?:figures/|report\.)[\w.]+)`", text)
    assert named and [file for file in named if not Path(run, file).exists()] == []
    return " ".join(Path(run, "report.html").read_text().split())


def test_the_membrane_tube():
    assert "searched by the Multi-Verse Optimizer" in follow("membrane", "runs/tube")
    tube, lowest = pd.read_csv("tube.csv"), pd.read_csv("lowest.csv").iloc[0]
    assert lowest["r_m"] > 0.95 * tube["r_m"].max() and lowest["z_m"] > 0.95 * tube["z_m"].max()
    centre = tube[tube["r_m"] == tube["r_m"].min()]
    halved = centre["z_m"][centre["simulated_concentration"] < 500].min()
    assert [halved, *pd.read_csv("length.csv")["z_m"]] == pytest.approx([0.129] * 2, abs=0.001)


def test_the_solubility_table():
    page = follow("solubility", "runs/solubility")
    assert "searched by Jellyfish Search" in page and "boosted by AdaBoost" in page
    assert list(pd.read_csv("best.csv").loc[0, ["T_K", "P_MPa"]]) == [338, 40]
    enough = pd.read_csv("enough.csv").iloc[0]
    assert [enough["T_K"], enough["P_MPa"]] == pytest.approx([338, 29], abs=0.6)
    assert mole_fraction(enough["T_K"], enough["P_MPa"]) == pytest.approx(4e-4, rel=0.03)
    assert "contribution_P_MPa" in pd.read_csv("explained.csv") and Path("next.xlsx").exists()


def test_coming_from_optuna():
    names = run_samples(tutorial("optuna"), briefly=False)
    first, longer, front = names["first"], names["longer"], names["both"].pareto
    assert first.best_value == pytest.approx(0.9, abs=0.03)
    assert "dropped" in set(first.trials["status"])
    assert len(longer.trials) == 30
    assert list(longer.trials["seconds"][:20]) == pytest.approx(list(first.trials["seconds"]))
    assert len(front) > 1 and front["weights"].is_monotonic_decreasing


def test_many_tables():
    names = run_samples(tutorial("batch"), briefly=False)
    board, night = names["board"], names["night"]
    assert list(board["status"]) == ["ok"] * 3
    assert sorted(night.runs) == ["early", "late", "month"] and list(night.failures) == ["broken"]
    assert len(pd.read_csv("late.csv")) == len(pd.read_csv("tables/late.csv"))
