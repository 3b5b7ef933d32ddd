"""Four tuners over scikit-learn's bagging, to see which is the fastest peer."""

import time

import numpy as np
from joblib import Parallel, delayed
from sklearn.model_selection import RandomizedSearchCV

from benchmarks.pages import markdown_table
from benchmarks.speed import ray_tune
from benchmarks.speed.peers import CORES, FOLDS, AsEstimator, Problem
from benchmarks.speed.tables import TABLES, as_file
from benchmarks.speed.tuners import timed_search
from distopt.engine.pools.ray_cluster import local_cluster

TABLE, TRIALS = "Carseats", 20
CASES = ["Optuna TPE", "mealpy MVO", "RandomizedSearchCV", "Ray Tune"]


def measure(peer: str) -> dict:
    problems = [Problem(as_file(TABLE), family) for family in TABLES[TABLE].families]
    if peer == "RandomizedSearchCV":
        seconds = sum(map(_randomized_search, problems))
    elif peer == "Ray Tune":
        with local_cluster(CORES):
            seconds = ray_tune.seconds(
                lambda config: config["problem"](config["params"]),
                [
                    {"problem": each, "params": params}
                    for each in problems
                    for params in each.uniform(TRIALS)
                ],
            )
    else:
        name = {"Optuna TPE": "optuna-tpe", "mealpy MVO": "mealpy-mvo"}[peer]
        # Two families run at a time, and the peer is granted a perfect split between the cores.
        runs = Parallel(CORES)(delayed(timed_search)(name, each, TRIALS) for each in problems)
        seconds = sum(run["cpu_seconds"] for run in runs) / CORES
    return {"seconds": seconds}


def _randomized_search(problem: Problem) -> float:
    search = RandomizedSearchCV(
        AsEstimator(problem),
        {"params": problem.uniform(TRIALS)},
        n_iter=TRIALS,
        cv=[([fold], [fold]) for fold in range(FOLDS)],
        n_jobs=CORES,
        refit=False,
    )
    started = time.perf_counter()
    search.fit(np.arange(FOLDS)[:, None])
    return time.perf_counter() - started


def render(results: dict[str, dict]) -> str:
    rows = [[peer, f"{each['seconds']:.0f}"] for peer, each in results.items()]
    return markdown_table(["Peer", f"{TRIALS} trials a family, s"], rows)
