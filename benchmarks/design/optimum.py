"""`distopt optimize` on generated processes with a known optimum, and on concrete.

    python -m benchmarks.design.optimum [--seeds 5] [--concrete RUN]

Each table is tuned with the defaults. The whole command is timed once for each process.
"""

import argparse
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import distopt
from benchmarks.design.functions import Process, branin, hartmann_3

ROWS, NOISE = 60, 0.1
CONCRETE = Path(__file__).parents[2] / "examples/data/concrete.csv"
DENSITIES = {
    "cement": 3150,
    "blast_furnace_slag": 2900,
    "fly_ash": 2300,
    "water": 1000,
    "superplasticizer": 1200,
    "coarse_aggregate": 2650,
    "fine_aggregate": 2650,
}
"""Usual values, in kg/m³."""


def bowl(x):
    offsets = x - np.linspace(0.3, 0.7, len(x))[:, None]
    return (offsets**2).sum(axis=0) + 0.5 * offsets[0] * offsets[1]


def reaction(x):
    """Minus the yield of B in A → B → C, by temperature (K) and time (min)."""
    kelvin, minutes = x
    first, second = (k * np.exp(e * (1 / 350 - 1 / kelvin)) for k, e in ((0.1, 6e3), (0.02, 9e3)))
    return -first / (second - first) * (np.exp(-first * minutes) - np.exp(-second * minutes))


def ridge(x):
    """Of five inputs, two do nothing."""
    return -np.exp(-4 * (x[0] - 0.6) ** 2 - 6 * (x[1] - x[2]) ** 2 - 2 * (x[2] - 0.4) ** 2)


PROCESSES = {
    "Bowl, 4 inputs": Process(bowl, [(0, 1)] * 4, 0.0),
    "Reaction, 2": Process(
        reaction, [(320, 380), (5, 60)], reaction(np.mgrid[320:380:601j, 5:60:551j]).min()
    ),
    "Ridge, 5": Process(ridge, [(0, 1)] * 5, -1.0),
    "Branin, 2": Process(branin, [(-5, 10), (0, 15)], 0.397887),
    "Hartmann, 3": Process(hartmann_3, [(0, 1)] * 3, -3.86278),
}


def timed(*arguments):
    """The wall and the CPU seconds of a command."""
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    command = [sys.executable, "-m", "distopt", *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return {"wall s": time.perf_counter() - started, "CPU s": sum(after[:2]) - sum(before[:2])}


def known_optimum(process, seeds):
    """Shortfalls of the true response, in standard deviations of the noise."""
    found, measured = [], []
    for seed in range(seeds):
        rng = np.random.default_rng(seed)
        table = process.measured(process.at_random(ROWS, rng), NOISE, rng)
        with TemporaryDirectory() as folder:
            run = distopt.tune(table, n_jobs=1, report=False, out=Path(folder, "run"))
            found.append(process.regret(run.optimize(minimize="y"))[0] / NOISE)
            if not seed:
                seconds = timed("optimize", run.location, "--minimize", "y")
        measured.append(process.regret(table)[table["y"].argmin()] / NOISE)
    within = f"{np.sum(np.array(found) <= 1)} of {seeds}"
    shortfalls = {"median": np.median(found), "worst": max(found), "within the noise": within}
    return shortfalls | {"best row's median": np.median(measured)} | seconds


def mix_checks(mixes):
    binder = mixes[["cement", "blast_furnace_slag", "fly_ash"]].sum(axis=1)
    volume = sum(mixes[name] / density for name, density in DENSITIES.items())
    mass = mixes[list(DENSITIES)].sum(axis=1)
    return pd.DataFrame({"m³": volume, "kg": mass, "water/binder": mixes["water"] / binder})


def concrete(location):
    run = distopt.load(location) if location else distopt.tune(CONCRETE, n_jobs=1)
    goal = {"maximize": "compressive_strength", "fix": {"age": 28}}
    mixes = {
        "the table": pd.read_csv(CONCRETE),
        "optimize": run.optimize(**goal),
        "front with cement": run.optimize(**goal, minimize="cement"),
        "suggest": run.suggest(**goal),
        "suggest, no goal": run.suggest(),
        "optimize --extrapolate": run.optimize(**goal, extrapolate=True),
    }
    ends = {name: mix_checks(each).agg(["min", "max"]).unstack() for name, each in mixes.items()}
    print(pd.DataFrame(ends).T.round(3).to_string())
    if location:
        print(timed("optimize", location, "--maximize", goal["maximize"], "--fix", "age=28"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--concrete", metavar="RUN", help="a run of concrete.csv; default: tune it")
    arguments = parser.parse_args()
    if arguments.seeds:
        rows = {name: known_optimum(each, arguments.seeds) for name, each in PROCESSES.items()}
        print(pd.DataFrame(rows.values(), list(rows)).round(2).to_string(), flush=True)
    concrete(arguments.concrete)
