"""What `predict` and `export` give for rows unlike the training rows, and what they replace."""

import io
import pickle
import threading
from functools import partial

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_limits

import distopt
from distopt.evaluation import blocks
from tests.helpers import command, make_table, quick_tune


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    quick_tune(make_table().dropna(), out=folder)
    return folder


@pytest.fixture(scope="module")
def model(folder):
    return distopt.load(folder).models["poly"]


def rows(**columns):
    return pd.DataFrame({"a": 2.0, "b": 2.0, "kind": "red"} | columns)


def widths(model, table):
    _, lower, upper = model.predict_interval(table, 0.9)
    return upper - lower


def test_every_row_gets_a_line_with_its_identifier_and_its_cautions(folder, tmp_path, capsys):
    lines = ["id,a,b,kind", "007,2,2,red", "008,,,", ",,,", "009,2,30,pink", "010,2,2,Average"]
    (tmp_path / "new.csv").write_text("\n".join(lines))

    assert command("predict", folder, tmp_path / "new.csv", "--keep", "id", "--interval", 0.9) == 0

    said = capsys.readouterr()
    out = pd.read_csv(io.StringIO(said.out), dtype=str, keep_default_na=False)
    assert list(out) == ["id", "prediction", "lower", "upper", "caution"]
    assert out["id"].tolist() == ["007", "008", "", "009", "010"]
    blank = "a blank; b blank; kind blank"
    assert out["caution"].tolist() == [
        "",
        blank,
        blank,
        "b out of range; kind unseen",
        "kind unseen",
    ]
    assert "4 of 5 rows" in said.err


def test_training_rows_get_no_caution(folder, tmp_path, capsys):
    make_table().dropna().to_csv(tmp_path / "t.csv", index=False)
    assert command("predict", folder, tmp_path / "t.csv") == 0
    assert capsys.readouterr().err == ""


def test_far_rows_get_predictions_within_reason_and_never_below_zero(model):
    y = make_table().dropna()["y"]
    far = np.array([-1e300, -1e4, -5, 9, 1e4, 1e300])
    predicted, lower, upper = model.predict_interval(pd.concat([rows(a=far), rows(b=far)]))
    assert ((predicted >= 0) & (predicted <= y.max() + np.ptp(y))).all()
    assert (lower >= 0).all() and np.isfinite(upper).all()


def test_extrapolation_can_be_asked_for_and_intervals_hold_the_truth_without_it():
    x = np.random.default_rng(0).uniform(0, 10, (2, 250))
    line = pd.DataFrame({"x": x[0], "z": x[1], "y": 2 * x[0] + 0.1 * x[1] + np.sin(99 * x[1]) / 10})
    far, truth = pd.DataFrame({"x": [100.0, 1000.0], "z": 5.0}), np.array([200.5, 2000.5])
    free, held = (quick_tune(line, models=["linear"], extrapolate=e).model for e in (True, False))
    np.testing.assert_allclose(free.predict(far), truth, rtol=0.01)
    predicted, _, upper = held.predict_interval(far)
    assert (predicted < 45).all() and (upper > truth).all()


def test_intervals_widen_with_distance_and_with_blank_or_unseen_inputs(model):
    assert (np.diff(widths(model, rows(b=[2.9, 3.5, 5, 10, 100]))) > 0).all()
    usual, unseen, blank = widths(model, rows(kind=["red", "pink", "red"], a=[2, 2, np.nan]))
    assert blank > unseen > 1.2 * usual


def test_intervals_cover_rows_with_a_blank_that_training_never_had(model):
    fresh = make_table(2000, seed=1).assign(b=np.nan)
    _, lower, upper = model.predict_interval(fresh, 0.9)
    assert 0.85 < fresh["y"].between(lower, upper).mean() < 0.99


def test_intervals_widen_in_a_gap_between_the_training_rows():
    rng = np.random.default_rng(0)
    a = rng.uniform(0, 1, 250)
    table = pd.DataFrame({"a": a, "b": a + rng.normal(0, 0.02, 250), "y": rng.normal(a, 0.01)})
    model = quick_tune(table, models=["linear"]).model
    among, between = widths(model, pd.DataFrame({"a": 0.9, "b": [0.9, 0.1]}))
    assert between > 5 * among


def test_a_rows_interval_does_not_depend_on_the_others(model):
    table = rows(a=[2, 9, np.nan], kind=["pink", "red", "red"])
    alone = [widths(model, table.iloc[[row]])[0] for row in range(3)]
    np.testing.assert_allclose(widths(model, table), alone)


def test_an_export_agrees_on_a_level_called_none_and_on_exposure(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"garage": rng.choice(["None", "Attached", "Detached", ""], 250)})
    table["x"], table["years"] = rng.uniform(1, 2, (2, 250))
    table["y"] = (10 * (table["garage"] == "None") + table["x"]) * table["years"]
    table.to_csv(tmp_path / "t.csv", index=False)
    run = quick_tune(tmp_path / "t.csv", exposure="years", models=["linear"], n_trials=2)
    exported = run.export().predict(pd.read_csv(tmp_path / "t.csv"))
    np.testing.assert_allclose(exported, run.model.predict(tmp_path / "t.csv"), rtol=1e-6)


@pytest.mark.parametrize("name", ["p.csv", "p.xlsx", "p.parquet"])
def test_predict_replaces_its_own_earlier_output(folder, table_file, tmp_path, name):
    for options in (["--keep", "kind", "--interval", 0.9], []):
        assert command("predict", folder, table_file, "--out", tmp_path / name, *options) == 0
    read = {
        ".csv": pd.read_csv,
        ".xlsx": partial(pd.read_excel, engine="openpyxl"),
        ".parquet": pd.read_parquet,
    }
    assert list(read[(tmp_path / name).suffix](tmp_path / name)) == ["prediction", "caution"]


@pytest.mark.parametrize(
    "content",
    ["a,y\n1,2\n", "prediction,caution,measured\n1,,2\n", "mine,prediction,caution\n1,2,\n"],
)
def test_predict_replaces_no_table_of_the_users(folder, table_file, tmp_path, capsys, content):
    (tmp_path / "mine.csv").write_text(content)
    assert command("predict", folder, table_file, "--out", tmp_path / "mine.csv") == 1
    assert "would overwrite" in capsys.readouterr().err
    assert (tmp_path / "mine.csv").read_text() == content


def test_export_replaces_only_an_earlier_export(folder, tmp_path, table_file):
    mine, before = tmp_path / "mine.pkl", table_file.read_bytes()
    mine.write_bytes(pickle.dumps({"months": "of work"}))
    for out, status in [
        (table_file, 1),
        (mine, 1),
        (tmp_path / "m.pkl", 0),
        (tmp_path / "m.pkl", 0),
    ]:
        assert command("export", folder, "--without-rows", "--out", out) == status
    assert table_file.read_bytes() == before
    assert pickle.loads(mine.read_bytes()) == {"months": "of work"}
    exported = pickle.loads((tmp_path / "m.pkl").read_bytes())
    expected = distopt.load(folder).model.predict(make_table())
    np.testing.assert_allclose(exported.predict(make_table()), expected, 1e-6)


def test_a_long_table_is_predicted_in_blocks_alike_on_any_number_of_threads(folder, monkeypatch):
    model, table = distopt.load(folder).models["blend"], make_table(300, seed=1)
    whole, seen = model.predict(table), set()
    rates = model._rates
    monkeypatch.setattr(model, "_rates", lambda X: seen.add(threading.get_ident()) or rates(X))
    monkeypatch.setattr(blocks, "BLOCK_ROWS", 70)
    monkeypatch.setattr(blocks.joblib, "cpu_count", lambda: 3)

    with threadpool_limits(1):
        alone = model.predict(table)
    assert seen == {threading.get_ident()}
    with threadpool_limits(3):
        together = model.predict(table)
    assert len(seen) > 1

    np.testing.assert_array_equal(together, alone)
    np.testing.assert_allclose(alone, whole, rtol=1e-12)


def test_a_rows_interval_does_not_depend_on_earlier_calls(folder):
    table = rows(a=[9, 2, np.nan], b=[2, 9, 9], kind=["red", "red", "pink"])
    together = widths(distopt.load(folder).model, table)
    model = distopt.load(folder).model
    one_by_one = [widths(model, table[at : at + 1])[0] for at in range(3)]
    np.testing.assert_allclose(one_by_one, together, rtol=1e-9)
