"""A later `SearchCV(n_jobs=-1)` in one process, beside `RandomizedSearchCV` on warm joblib."""

import statistics

import numpy as np
from sklearn.model_selection import RandomizedSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

import distopt
from benchmarks.pages import markdown_table
from benchmarks.speed.interfaces import seconds_of
from benchmarks.speed.tables import friedman

REPEATS = 5
_CASES = {
    f"{rows:,} rows, {count} candidates": (rows, count)
    for rows, count in [(300, 20), (300, 200), (2_000, 20)]
}
CASES = list(_CASES)


def measure(case: str) -> dict[str, float]:
    """All score the same candidates, in turns. The median of their later calls counts."""
    rows, count = _CASES[case]
    table = friedman(rows).to_numpy()
    X, y = table[:, :-1].copy(), table[:, -1].copy()
    model = make_pipeline(StandardScaler(), SVR())
    space = {"svr__C": np.geomspace(0.1, 30, count).tolist()}
    ours = {"n_trials": count, "n_jobs": -1}
    searches = {
        "`RandomizedSearchCV`": RandomizedSearchCV(model, space, n_iter=count, n_jobs=-1),
        "`SearchCV`": distopt.SearchCV(model, space, **ours),
        '`SearchCV(optimizer="random")`': distopt.SearchCV(
            model, space, optimizer="random", **ours
        ),
    }
    seconds: dict[str, list[float]] = {name: [] for name in searches}
    for _ in range(1 + REPEATS):
        for name, search in searches.items():
            seconds[name].append(seconds_of(lambda search=search: search.fit(X, y)))
    return {name: statistics.median(each[1:]) for name, each in seconds.items()}


def render(results: dict[str, dict]) -> str:
    names = list(next(iter(results.values())))
    rows = [[case, *(f"{each[name]:.2f}" for name in names)] for case, each in results.items()]
    return markdown_table(["SVR, five folds", *(f"{name}, s" for name in names)], rows)


if __name__ == "__main__":
    print(render({case: measure(case) for case in CASES}))
