"""The fast families' whole `distopt tune` process against Optuna over scikit-learn's bagging."""

from statistics import geometric_mean, median

from joblib import Memory, Parallel, delayed

import distopt
from benchmarks.pages import markdown_table
from benchmarks.speed.peers import CORES, Problem
from benchmarks.speed.process import TRIALS, only, scratch, timed
from benchmarks.speed.tables import CACHE, TABLES, as_file
from benchmarks.speed.tuners import timed_search

CASES = ["Prestige", "cpus", "Carseats", "HousePrices", "Wages1", "birthwt", "crabs", "Mroz"]
"""No constant was chosen on these."""
REPEATS = 3
TUNERS = {"optuna-tpe": "Optuna", "optuna-pruned": "Optuna pruning"}


@Memory(CACHE, verbose=0).cache
def by_optuna(tuner: str, name: str, family: str) -> dict[str, float]:
    return timed_search(tuner, Problem(as_file(name), family), TRIALS)


def measure(name: str) -> dict:
    path, families, seconds, peers = as_file(name), TABLES[name].families, [], {}
    for tuner in TUNERS:
        runs = Parallel(CORES)(delayed(by_optuna)(tuner, name, family) for family in families)
        peers[tuner] = dict(zip(families, runs, strict=True))
    for _ in range(REPEATS):
        with scratch() as out:
            seconds.append(timed("tune", path, *only(families), "--out", out).seconds)
            run = distopt.load(out)
    return {
        "rows": run.summary["rows"],
        "columns": len(run.summary["features"]),
        "seconds": median(seconds),
        "losses": run.trials.query("status == 'ok'").groupby("model")["loss"].min().to_dict(),
        "peers": peers,
    }


def _beside(result: dict, tuner: str) -> tuple[float, float, float]:
    """The peer's seconds, how many times faster distopt is, and its error over the peer's."""
    runs = result["peers"][tuner]
    seconds = sum(run["cpu_seconds"] for run in runs.values()) / CORES
    error = geometric_mean(result["losses"][family] / run["loss"] for family, run in runs.items())
    return seconds, seconds / result["seconds"], error


def render(results: dict[str, dict]) -> str:
    rows = []
    for task in dict.fromkeys(TABLES[name].task for name in results):
        own = {name: each for name, each in results.items() if TABLES[name].task == task}
        for name, each in own.items():
            rows.append([name, f"{each['rows']:,} × {each['columns']}", f"{each['seconds']:.1f}"])
            for seconds, speed, error in (_beside(each, tuner) for tuner in TUNERS):
                rows[-1] += [f"{seconds:,.0f}", f"{speed:.0f}", f"{error:.3f}"]
        rows.append([f"**Geometric mean, {task}**", "", ""])
        for tuner in TUNERS:
            _, speeds, errors = zip(*(_beside(each, tuner) for each in own.values()), strict=True)
            rows[-1] += [
                "",
                f"**{geometric_mean(speeds):.0f}**",
                f"**{geometric_mean(errors):.3f}**",
            ]
    of_peers = [
        column for name in TUNERS.values() for column in (f"{name}, s", "Times faster", "Error")
    ]
    return markdown_table(["Table", "Size", "distopt, s", *of_peers], rows)
