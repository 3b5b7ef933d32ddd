"""What scoring a candidate costs, beside scikit-learn's bagging.

    python -m benchmarks.scoring [--optimizer random]

Each family runs a real search from an empty cache, so its cost includes building the cache, but
not loading the compiled code. scikit-learn fits and predicts an evenly spaced sample of the same
candidates, on one fold each. Times are CPU seconds on one thread.
"""

import argparse
import json
import pickle
import platform
import time
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import sklearn
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import KFold
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from benchmarks.pages import markdown_table, rewrite
from distopt.api.ask_tell import Search
from distopt.arrays import Floats
from distopt.cache import CacheScope
from distopt.models import FAMILIES, BaggedKNN
from distopt.models.family import Fold, Regressor, Shape
from distopt.models.neighbours.model import CHUNK, SHORTEST_LIST
from distopt.models.neighbours.search import Tree, split_into_leaves

HERE = Path(__file__).parent
TARGETS = {"knn": 100, "poly": 30, "tweedie": 8, "ard": 30, "linear": 30}
TRIALS = 200
FOLDS = 5
PEER_SAMPLE = 10

Table = tuple[Floats, Floats]


def concrete() -> Table:
    table = pd.read_csv(HERE.parent / "examples" / "data" / "concrete.csv").to_numpy(float)
    return table[:, :-1], table[:, -1]


def simulated_grid(across: int, along: int, noise: float) -> Table:
    """A concentration that decays along a tube, fastest at the wall."""
    r, z = (
        axis.ravel() for axis in np.meshgrid(np.linspace(0, 1, across), np.linspace(0, 5, along))
    )
    errors = noise * np.random.default_rng(0).normal(size=len(r))
    return np.column_stack([r, z]), (np.exp(-z * (0.2 + r**2)) + 0.01) * np.exp(errors)


TABLES: dict[str, Callable[[], Table]] = {
    "simulated, 45 x 2": partial(simulated_grid, 5, 9, 0.05),
    "concrete, 1,030 x 8": concrete,
    "simulated, 20,000 x 2": partial(simulated_grid, 100, 200, 0.0),
}


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    started = time.process_time()
    result = work()
    return time.process_time() - started, result


def cold_folds(X: Floats, y: Floats) -> list[tuple[Fold, Floats]]:
    """Each fold with the targets that it is scored against."""
    cache, folds = CacheScope().within("table"), []
    for number, (train, valid) in enumerate(KFold(FOLDS, shuffle=True, random_state=0).split(X)):
        scale = StandardScaler().fit(X[train]).transform
        fold = Fold(scale(X[train]), y[train], None, scale(X[valid]), cache.within(number))
        folds.append((fold, y[valid]))
    return folds


def fit_and_predict_in_sklearn(estimator: Regressor, fold: Fold) -> Floats:
    with warnings.catch_warnings(action="ignore"):
        return estimator.to_sklearn(fold.X, fold.y).predict(fold.X_valid)


def compare_scoring(name: str, table: Table, optimizer: str) -> dict[str, float]:
    family, folds = FAMILIES[name], cold_folds(*table)
    shape = Shape(min(len(fold.y) for fold, _ in folds), table[0].shape[1], 0, 1)
    space, starts = family.space(shape), family.starts(shape)
    # Loads the compiled code, on a cache of its own.
    family.estimator(**starts[0]).predict_fold(replace(folds[0][0], cache=CacheScope()))

    search = Search(space, optimizer=optimizer, n_trials=TRIALS, random_state=0, starts=starts)
    estimators, ours = [], 0.0
    while candidates := search.ask():
        for candidate in candidates:
            estimators.append(family.estimator(**candidate.params, random_state=0))
            losses = []
            for fold, truth in folds:
                seconds, predictions = timed(partial(estimators[-1].predict_fold, fold))
                ours += seconds / TRIALS
                losses.append(root_mean_squared_error(truth, predictions))
            search.tell(candidate, float(np.mean(losses)))

    stride = TRIALS // PEER_SAMPLE
    peer = FOLDS * np.mean(
        [
            timed(partial(fit_and_predict_in_sklearn, estimator, folds[number % FOLDS][0]))[0]
            for number, estimator in enumerate(estimators[stride // 2 :: stride])
        ]
    )
    return {"ms": 1e3 * ours, "sklearn_ms": 1e3 * peer, "ratio": peer / ours}


def compare_fitted_knn(table: Table) -> dict[str, float]:
    fold, _ = cold_folds(*table)[0]
    ours = BaggedKNN(n_estimators=50, random_state=0).fit(fold.X, fold.y)
    theirs = ours.to_sklearn(fold.X, fold.y)
    seconds = [
        min(timed(partial(model.predict, fold.X_valid))[0] for _ in range(3))
        for model in (ours, theirs)
    ]
    sizes = [len(pickle.dumps(stored)) for stored in (ours.state(), theirs)]
    return {"times_faster": seconds[1] / seconds[0], "times_smaller": sizes[1] / sizes[0]}


def time_neighbour_search(rows: int) -> float:
    """Microseconds a query in the hard case: ten columns that all matter."""
    rng = np.random.default_rng(0)
    X, queries = rng.normal(size=(rows, 10)), rng.normal(size=(rows // 4, 10))
    # A search takes a fold's rows in chunks of close ones; this is one from the middle.
    order = split_into_leaves(queries)[0].ravel() % len(queries)
    chunk = queries[order[len(order) // 3 :][:CHUNK]]
    return 1e6 * timed(partial(Tree.of(X).nearest, chunk, SHORTEST_LIST, False))[0] / len(chunk)


def summarise(scoring: list[dict[str, Any]], knn: list[dict[str, Any]]) -> str:
    ratios = {(each["table"], each["family"]): each["ratio"] for each in scoring}
    rows = []
    for each in knn:
        figures = [ratios[each["table"], family] for family in TARGETS]
        figures += [each["times_faster"], each["times_smaller"]]
        rows.append([each["table"], *(f"{figure:,.0f}" for figure in figures)])
    return markdown_table(["Table", *TARGETS, "KNN predicting", "KNN's file"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--optimizer", default="mvo")
    parser.add_argument("--out", type=Path, default=HERE / "results" / "scoring.json")
    options = parser.parse_args()
    threadpool_limits(1)

    tables = {name: make() for name, make in TABLES.items()}
    scoring = [
        {"table": name, "family": family}
        | compare_scoring(family, table, options.optimizer)
        | {"target": target}
        for name, table in tables.items()
        for family, target in TARGETS.items()
    ]
    knn = [{"table": name} | compare_fitted_knn(table) for name, table in tables.items()]
    curve = [{"rows": rows, "us": time_neighbour_search(rows)} for rows in (6400, 64_000, 640_000)]
    for title, rows in (
        ("Per candidate, five folds", scoring),
        ("Fitted KNN, 50 members", knn),
        ("Neighbour search in ten columns, per query", curve),
    ):
        print(title, pd.DataFrame(rows).round(1).to_string(index=False), sep="\n", end="\n\n")

    rewrite(HERE.parent / "docs/benchmarks.md", "scoring", summarise(scoring, knn))
    setting = {"optimizer": options.optimizer, "trials": TRIALS, "peer_sample": PEER_SAMPLE}
    setting |= {"machine": platform.platform(), "scikit-learn": sklearn.__version__}
    options.out.parent.mkdir(parents=True, exist_ok=True)
    results = setting | {"scoring": scoring, "fitted_knn": knn, "neighbour_search": curve}
    options.out.write_text(json.dumps(results, indent=2) + "\n")


if __name__ == "__main__":
    main()
