"""Invariant 8, and the promise that a stored run opens in every later release."""

import shutil

import numpy as np
import pandas as pd
import pytest

import distopt
from distopt import InputError
from distopt.results.layout import FORMAT
from tests.fixtures.freeze import numbers_of
from tests.helpers import FIVE, ROOT, make_table, python, quick_tune

FIXTURES = ROOT / "tests/fixtures"
FROZEN = sorted(path.parent for path in FIXTURES.rglob("expected.csv"))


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
    formats = {distopt.load(folder / "run").summary["format"] for folder in FROZEN}
    assert formats == set(range(1, FORMAT + 1))


@pytest.mark.parametrize("frozen", FROZEN, ids=lambda folder: str(folder.relative_to(FIXTURES)))
def test_a_frozen_folder_opens_whole(frozen):
    run, expected = distopt.load(frozen / "run"), pd.read_csv(frozen / "expected.csv")
    pd.testing.assert_frame_equal(numbers_of(run, frozen / "table.csv"), expected, rtol=1e-6)
    assert set(run.trials["model"]) == set(run.models) - {"blend"}
    assert set(run.predictions["split"]) == {"train", "out_of_fold", "test"}
    assert run.leaderboard["model"][0] == run.summary["best"]["model"]
