import json
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import distopt
from distopt.cli import main

ROOT = Path(__file__).parent.parent
CONCRETE = ROOT / "examples/data/concrete.csv"
FIVE = ["knn", "poly", "tweedie", "ard", "linear"]


def make_table(rows=240, seed=0):
    """Numbers, a category and missing cells, with a positive target."""
    rng = np.random.default_rng(seed)
    a, b = rng.uniform(1, 3, (2, rows))
    kind = rng.choice(["red", "green", "blue"], rows)
    y = a * b + np.sin(3 * a) + (kind == "red") + 2 + rng.normal(0, 0.1, rows)
    b[rng.random(rows) < 0.03] = np.nan
    return pd.DataFrame({"a": a, "b": b, "kind": kind, "y": y})


def make_classes(rows=240, seed=0, labels=("low", "mid", "top")):
    """The same inputs, with a class for a target."""
    table = make_table(rows, seed)
    noisy = table["y"] + np.random.default_rng(seed).normal(0, 0.5, rows)
    edges = np.linspace(4, 8.5, len(labels) + 1)[1:-1]
    return table.assign(y=np.array(labels)[np.digitize(noisy, edges)])


def make_visits(patients=range(60), visits=6, effect=1.0, seed=0):
    """Each patient has an age, and a level that no column explains, whatever the `seed`."""
    number = np.repeat(patients, visits)
    level, age = np.random.default_rng(99).normal(size=(2, 10_000))[:, number]
    x, noise = np.random.default_rng(seed).normal(size=(2, len(number)))
    columns = {"patient": [f"P{n:04}" for n in number], "age": 50 + 10 * age, "x": x}
    return pd.DataFrame(columns | {"y": 20 + x + age + effect * level + 0.3 * noise})


def make_solubilities(seed=0):
    """Four temperatures by eight pressures, with 2% noise."""
    t, p = (each.ravel() for each in np.meshgrid([308, 318, 328, 338], np.linspace(120, 400, 8)))
    noise = np.random.default_rng(seed).normal(0, 0.02, len(t))
    y = 1e-4 * np.exp((t - 308) * (p - 150) / 8000 + noise) * (p / 200) ** 1.2
    return pd.DataFrame({"t": t, "p": p, "y": y})


def quick_tune(data, **options):
    defaults = {"models": ["knn", "poly"], "n_trials": 16, "n_jobs": 1, "report": False}
    return distopt.tune(data, **defaults | options)


def timeless(trials):
    return trials.drop(columns="seconds")


def assert_same_trials(left, right):
    pd.testing.assert_frame_equal(timeless(left), timeless(right), check_exact=True)


def command(*arguments):
    """Runs the command line in this process, and returns its exit status."""
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        return main([str(argument) for argument in arguments])
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def python(code, *arguments):
    """Runs the code in a new process, and returns the JSON that it prints."""
    done = subprocess.run(
        [sys.executable, "-c", code, *map(str, arguments)], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def folder_of_tables(folder, count):
    folder.mkdir()
    for seed in range(count):
        make_table(seed=seed).to_csv(folder / f"t{seed}.csv", index=False)
    return folder
