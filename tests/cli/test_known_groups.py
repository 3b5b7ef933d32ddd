import pandas as pd

from tests.helpers import command, make_visits, quick_tune


def test_predict_counts_the_rows_of_groups_that_were_in_training(tmp_path, capsys):
    quick_tune(make_visits(range(150)), models=["linear"], n_trials=2, out=tmp_path / "run")
    rows = pd.concat([make_visits(range(150), 1, seed=1), make_visits(range(900, 910), 1, seed=2)])
    rows.to_csv(tmp_path / "rows.csv", index=False)
    assert command("predict", str(tmp_path / "run"), str(tmp_path / "rows.csv")) == 0
    assert "150 of 160 rows have a 'patient' that was in training" in capsys.readouterr().err
