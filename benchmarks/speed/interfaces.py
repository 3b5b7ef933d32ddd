"""The commands around a search, and `SearchCV`."""

import time
from collections.abc import Callable
from functools import partial

import numpy as np

import distopt
from benchmarks.pages import markdown_table
from benchmarks.speed.process import FIVE, scratch, timed
from benchmarks.speed.tables import as_file, friedman


def seconds_of(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def commands() -> dict[str, float]:
    small, large = as_file("concrete"), as_file("diamonds")
    with scratch() as out:
        return {
            "`distopt --help`, s": min(timed("--help").seconds for _ in range(3)),
            "`tune` concrete, all defaults, first run after installing, s": timed(
                "tune", small, "--out", out / "first", NUMBA_CACHE_DIR=str(out / "numba")
            ).seconds,
            "the same, later runs, s": timed("tune", small, "--out", out / "small").seconds,
            "`report` on that run, s": timed("report", out / "small").seconds,
            "`predict` its 1,030 rows, s": timed("predict", out / "small", small).seconds,
            "`tune` concrete, 200 trials of five fast families, no report, s": timed(
                "tune", small, *FIVE, "--out", out / "five"
            ).seconds,
            "`tune` diamonds, all defaults, no report, s": timed(
                "tune", large, "--no-report", "--out", out / "large"
            ).seconds,
            "`report` on that larger run, s": timed("report", out / "large").seconds,
            "`predict` its 53,940 rows, s": timed("predict", out / "large", large).seconds,
        }


def arrays(rows: int) -> tuple[np.ndarray, np.ndarray]:
    table = friedman(rows).to_numpy()
    return np.ascontiguousarray(table[:, :-1]), table[:, -1].copy()


def search_cv_on_ours() -> dict[str, float]:
    X, y = arrays(2_000)
    space = {"n_neighbors": distopt.Integer(1, 50), "n_estimators": distopt.Integer(10, 100)}
    search = distopt.SearchCV(distopt.BaggedKNN(), space, n_trials=200, random_state=0)
    fixed = {
        "weights": "uniform",
        "p": 2,
        "learn_scales": False,
        "log_target": False,
        "max_samples": 1.0,
    }
    tune = partial(
        distopt.tune, friedman(2_500), models=["knn"], spaces={"knn": space | fixed}, n_jobs=1
    )
    search.fit(X, y)
    return {
        "`SearchCV(BaggedKNN())`, 200 trials, 2,000 rows, s": seconds_of(lambda: search.fit(X, y)),
        "`tune` on the same space and as many rows, s": seconds_of(tune),
    }


_CASES = {
    "commands": commands,
    "fast-path": search_cv_on_ours,
}
CASES = list(_CASES)


def measure(case: str) -> dict:
    return _CASES[case]()


def render(results: dict[str, dict]) -> str:
    rows = [[name, f"{value:.3g}"] for each in results.values() for name, value in each.items()]
    return markdown_table(["What", "Measured"], rows)
