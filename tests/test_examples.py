import runpy
import sys

import numpy as np
import pytest

from examples import membrane_tube as tube
from tests.helpers import ROOT

EXPECTED = {
    "from_randomized_search.py": "\nSearchCV: R² 0.4",
    "from_optuna.py": "Accuracy 0.9",
    "lightgbm_early_stopping.py": "Log loss 0.",
    "pruned_training_loop.py": "Log loss 0.",
}
WRITE_TABLES = ("membrane_tube.py", "solubility.py")
SCRIPTS = [path for path in (ROOT / "examples").glob("*.py") if path.name not in WRITE_TABLES]


@pytest.mark.parametrize("script", sorted(SCRIPTS), ids=lambda path: path.name)
def test_the_example_runs(script, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [script.name, "--trials", "3"])
    runpy.run_path(str(script), run_name="__main__")
    assert EXPECTED[script.name] in capsys.readouterr().out


def test_the_stored_solubility_table_is_the_generated_one(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["solubility.py", "--out", str(tmp_path / "made.csv")])
    runpy.run_path(str(ROOT / "examples/solubility.py"), run_name="__main__")
    stored = ROOT / "examples/data/solubility.csv"
    assert (tmp_path / "made.csv").read_text() == stored.read_text()


def test_the_simulated_tube_decays_at_the_graetz_rate(monkeypatch):
    """With a perfect sink at the wall, the developed Sherwood number is 3.657."""
    monkeypatch.setattr(tube, "PERMEABILITY", 1e3)
    centre = tube.simulate(rings=40, slices=2000).groupby("z_m")["simulated_concentration"].first()
    rate = -np.polyfit(centre.index[1000:1900], np.log(centre.iloc[1000:1900]), 1)[0]
    sherwood = rate * tube.MEAN_VELOCITY * tube.RADIUS**2 / tube.DIFFUSIVITY
    assert sherwood == pytest.approx(3.657, rel=0.005)
