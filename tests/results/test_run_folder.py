"""Invariant 8, and the promise that a stored run opens in every later release."""

import shutil

import numpy as np
import pandas as pd
import pytest
import sklearn

import distopt
from distopt import InputError
from distopt.results.layout import FORMAT
from tests.helpers import FIVE, ROOT, make_table, python, quick_tune

FROZEN = sorted((ROOT / "tests/fixtures").glob("format-*"))


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    return folder, quick_tune(make_table(), models=FIVE, n_trials=8, out=folder)


def test_loading_unpickles_nothing_and_never_imports_ray(stored, table_file):
    folder, run = stored
    code = """
import json, sys, numpy, distopt
load = numpy.load
numpy.load = lambda file, allow_pickle=True: load(file) if not allow_pickle else 1 / 0
models = distopt.load(sys.argv[1]).models
predictions = {name: model.predict(sys.argv[2]).tolist() for name, model in models.items()}
print(json.dumps([predictions, "ray" in sys.modules]))
"""
    predictions, imported_ray = python(code, folder, table_file)
    assert predictions == {
        name: model.predict(make_table()).tolist() for name, model in run.models.items()
    }
    assert not imported_ray
    assert {path.suffix for path in folder.rglob("?*.*")} == {".json", ".jsonl", ".csv", ".npz"}


def test_a_pickle_slipped_into_a_model_file_is_refused(stored, tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "sprung"), "w")

    shutil.copytree(stored[0], tmp_path / "run")
    np.savez(tmp_path / "run/models/knn.npz", json=np.array([Trap()], dtype=object))
    with pytest.raises(InputError, match=r"models/knn\.npz .* is missing or damaged"):
        distopt.load(tmp_path / "run").models["knn"]
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("summary.json", b'{"format": 99}', "needs a newer distopt"),
        ("summary.json", b'{"form', "summary.json .* damaged"),
        ("summary.json", None, "the run is unfinished"),
        ("data.npz", b"PK", "data.npz .* damaged"),
        ("models/calibration.npz", None, "calibration.npz .* missing"),
    ],
)
def test_a_damaged_folder_is_named(stored, tmp_path, table, name, content, message):
    shutil.copytree(stored[0], tmp_path / "run")
    (tmp_path / "run" / name).unlink()
    if content:
        (tmp_path / "run" / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        distopt.load(tmp_path / "run").model.predict(table)


def test_every_format_so_far_has_a_frozen_folder():
    assert [folder.name for folder in FROZEN] == [f"format-{n + 1}" for n in range(FORMAT)]


@pytest.mark.parametrize("frozen", FROZEN, ids=lambda folder: folder.name)
def test_a_frozen_folder_opens_whole(frozen, tmp_path):
    run, expected = distopt.load(frozen / "run"), pd.read_csv(frozen / "expected.csv")
    assert list(run.models) == [name for name in expected if not name.endswith(" upper")]
    same_library = run.summary["versions"]["scikit-learn"] == sklearn.__version__
    for name, model in run.models.items():
        # Another scikit-learn fits its own families again, and may draw other random numbers.
        tolerance = 1e-6 if same_library or name in FIVE else 0.25
        prediction, _, upper = model.predict_interval(frozen / "table.csv", 0.8)
        np.testing.assert_allclose(prediction, expected[name], rtol=tolerance, err_msg=name)
        np.testing.assert_allclose(upper, expected[f"{name} upper"], rtol=tolerance, err_msg=name)
    assert set(run.trials["model"]) == set(run.models) - {"blend"}
    assert set(run.predictions["split"]) == {"train", "out_of_fold", "test"}
    assert run.leaderboard["model"][0] == run.summary["best"]["model"]
