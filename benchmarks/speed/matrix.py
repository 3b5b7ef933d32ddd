"""The fast families' whole `distopt tune` process against Optuna over scikit-learn's bagging."""

import time
from statistics import geometric_mean, median

from joblib import Memory, Parallel, delayed

import distopt
from benchmarks.pages import markdown_table
from benchmarks.speed.peers import CORES, Problem
from benchmarks.speed.process import TRIALS, only, scratch, timed
from benchmarks.speed.tables import CACHE, TABLES, as_file
from benchmarks.speed.tuners import PEERS

CASES = ["Prestige", "cpus", "Carseats", "HousePrices", "Wages1", "birthwt", "crabs", "Mroz"]
"""Nothing was profiled or chosen on these."""
REPEATS = 3


@Memory(CACHE, verbose=0).cache
def by_optuna(name: str, family: str) -> dict[str, float]:
    problem = Problem(as_file(name), family)
    problem.warm_up()
    started = time.process_time()
    losses = PEERS["optuna-tpe"](problem, TRIALS, 0)
    return {"cpu_seconds": time.process_time() - started, "loss": min(losses)}


def measure(name: str) -> dict:
    path, families, seconds = as_file(name), TABLES[name].families, []
    peer = Parallel(CORES)(delayed(by_optuna)(name, family) for family in families)
    for _ in range(REPEATS):
        with scratch() as out:
            seconds.append(timed("tune", path, *only(families), "--out", out).seconds)
            run = distopt.load(out)
    return {
        "rows": run.summary["rows"],
        "columns": len(run.summary["features"]),
        "trials": len(run.trials),
        "seconds": median(seconds),
        "losses": run.trials.groupby("model")["loss"].min().to_dict(),
        "peer": dict(zip(families, peer, strict=True)),
    }


def render(results: dict[str, dict]) -> str:
    rows = []
    for task in ("regression", "classification"):
        own = {name: each for name, each in results.items() if TABLES[name].task == task}
        speeds, errors = [], []
        for name, each in own.items():
            peer = sum(run["cpu_seconds"] for run in each["peer"].values()) / CORES
            speeds.append(peer / each["seconds"])
            by_family = (each["losses"][f] / run["loss"] for f, run in each["peer"].items())
            errors.append(geometric_mean(by_family))
            size = f"{each['rows']:,} × {each['columns']}"
            times = f"{each['seconds']:.1f}", f"{peer:,.0f}", f"{speeds[-1]:.0f}"
            rows.append([name, size, f"{each['trials']:,}", *times, f"{errors[-1]:.3f}"])
        if own:
            means = f"**{geometric_mean(speeds):.0f}**", f"**{geometric_mean(errors):.3f}**"
            rows.append([f"**Geometric mean, {task}**", *[""] * 4, *means])
    times = ["distopt, s", "Optuna, s", "Times faster"]
    return markdown_table(["Table", "Size", "Trials", *times, "Error over Optuna's"], rows)
