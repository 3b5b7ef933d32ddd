"""`python -m benchmarks.automl.trees DATA`: one fit of boosted trees beside LightGBM's.

Both have one thread, the same columns and settings, and their bins made beforehand.
"""

import argparse
import time
from pathlib import Path
from statistics import geometric_mean

import lightgbm
import numpy as np

from benchmarks.automl.__main__ import PAGE
from benchmarks.automl.tables import TABLES, files_of
from benchmarks.pages import markdown_table, rewrite
from distopt.cache import CacheScope
from distopt.evaluation.metrics import METRICS
from distopt.evaluation.splits import Split
from distopt.tables import Encoding
from distopt.tuning.settings import Settings
from distopt.tuning.studies import study_of

OURS = {"learning_rate": 0.05, "max_leaf_nodes": 31, "min_samples_leaf": 8, "max_features": 0.6}
THEIRS = {"learning_rate": 0.05, "num_leaves": 31, "min_data_in_leaf": 8, "feature_fraction": 0.6}
THEIRS |= {"lambda_l2": 1.0, "num_threads": 1, "verbose": -1, "force_col_wise": True}
ROUNDS = {"regression": 400, "classification": 100}
SEEDS = 3


def compare(table: str, data: Path) -> tuple[float, float]:
    """LightGBM's time over distopt's, and distopt's test error over LightGBM's."""
    task, files = TABLES[table].task, files_of(table, data)
    study = study_of(files.train, Settings.of({"task": task, "test_data": files.test}))
    outer, rounds = study.outer_splits[0], ROUNDS[task]
    encoding = Encoding("raw", "means")
    fold = study.prepared(Split(outer.train, outer.test), encoding, CacheScope()).fold
    objective = {0: "regression", 2: "binary"}.get(fold.classes, "multiclass")
    options = THEIRS | {"objective": objective, "num_class": study.shape(0).scores}
    rows = lightgbm.Dataset(fold.X, fold.y, params=options).construct()

    def ours(seed: int, rounds: int) -> np.ndarray:
        params = OURS | {"max_iter": rounds}
        return study.family("boosting").candidate(params, seed).predict_fold(fold)

    def theirs(seed: int, rounds: int) -> np.ndarray:
        found = lightgbm.train(options | {"feature_fraction_seed": seed}, rows, rounds)
        predicted = found.predict(fold.X_valid, num_threads=1)
        return np.column_stack([1 - predicted, predicted]) if fold.classes == 2 else predicted

    seconds, errors = [], []
    for fit in ours, theirs:
        fit(0, 1)
        start = time.perf_counter()
        predictions = np.array([fit(seed, rounds) for seed in range(SEEDS)])
        seconds.append(time.perf_counter() - start)
        errors.append(METRICS[study.metric].loss(study.targets(0, outer.test), predictions).mean())
    return seconds[1] / seconds[0], errors[0] / errors[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    found = {name: compare(name, data) for name, table in TABLES.items() if not table.training_rows}
    found["Geometric mean"] = tuple(map(geometric_mean, zip(*found.values(), strict=True)))
    lines = [[name, f"{speed:.1f}", f"{error:.3f}"] for name, (speed, error) in found.items()]
    print(text := markdown_table(["Table", "Times as fast", "Error over LightGBM's"], lines))
    rewrite(PAGE, "trees", text)


if __name__ == "__main__":
    main()
