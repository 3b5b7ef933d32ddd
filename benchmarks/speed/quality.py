"""The best cross-validated error after as many trials a family, against Optuna's TPE."""

from statistics import geometric_mean

from joblib import Parallel, delayed

import distopt
from benchmarks.pages import markdown_table
from benchmarks.speed.peers import CORES, Problem
from benchmarks.speed.tables import TABLES, as_file
from benchmarks.speed.tuners import PEERS

CASES = ["concrete", "field"]
CLASSIFICATION_CASES = ["kyphosis", "fgl", "ad_data", "biopsy", "cells", "hpc_data", "credit_data"]


def measure(name: str) -> dict:
    path, table = as_file(name), TABLES[name]
    run = distopt.tune(path, models=table.families, n_trials=table.trials, test_size=0.2)
    ours = run.trials.groupby("model")["loss"]
    losses = Parallel(CORES)(
        delayed(PEERS["optuna-tpe"])(Problem(path, family, by_scikit_learn=False), len(tried), 0)
        for family, tried in ours
    )
    return {
        "ours": ours.min().to_dict(),
        "peer": dict(zip(ours.groups, map(min, losses), strict=True)),
    }


def render(results: dict[str, dict]) -> str:
    rows, families = [], TABLES[next(iter(results))].families
    for name, each in results.items():
        ratios = [each["ours"][family] / each["peer"][family] for family in families]
        best = min(each["ours"].values()) / min(each["peer"].values())
        rows.append([name, *(f"{ratio:.4f}" for ratio in [*ratios, geometric_mean(ratios), best])])
    return markdown_table(["Table", *families, "Geometric mean", "Best of all"], rows)
