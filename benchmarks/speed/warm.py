"""`SearchCV(n_jobs=-1)` beside `RandomizedSearchCV` on joblib: a first call, and later ones."""

import statistics
from functools import partial

import numpy as np
from joblib.externals.loky import get_reusable_executor
from sklearn.model_selection import RandomizedSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

import distopt
from benchmarks.pages import markdown_table
from benchmarks.speed.interfaces import arrays, seconds_of
from distopt.engine.pools.ray_session import RaySession

REPEATS = 5
_CASES = {
    f"{rows:,} rows, {count} candidates": (rows, count)
    for rows, count in [(300, 20), (300, 200), (2_000, 20)]
}
CASES = list(_CASES)


def measure(case: str) -> dict[str, float]:
    """Both score the same candidates, in turns. Of their later calls, the median counts."""
    rows, count = _CASES[case]
    X, y = arrays(rows)
    model = make_pipeline(StandardScaler(), SVR())
    space = {"svr__C": np.geomspace(0.1, 30, count).tolist()}
    fits = {
        kind.__name__: partial(kind(model, space, n_iter=count, n_jobs=-1).fit, X, y)
        for kind in (RandomizedSearchCV, distopt.SearchCV)
    }
    get_reusable_executor().shutdown()
    RaySession.end_if_unused()
    first, *later = (
        {name: seconds_of(fit) for name, fit in fits.items()} for _ in range(1 + REPEATS)
    )
    return {f"`{name}`, first call": first[name] for name in fits} | {
        f"`{name}`, later": statistics.median(each[name] for each in later) for name in fits
    }


def render(results: dict[str, dict]) -> str:
    names = list(next(iter(results.values())))
    rows = [[case, *(f"{each[name]:.2f}" for name in names)] for case, each in results.items()]
    return markdown_table(["SVR, five folds", *(f"{name}, s" for name in names)], rows)
