"""What scikit-learn's bagging costs on distopt's own spaces, preprocessing and folds."""

import json
import time
import warnings
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.base import BaseEstimator, RegressorMixin

from distopt.cache import CacheScope
from distopt.evaluation.study import CrossValidation, Study
from distopt.models import FAMILIES
from distopt.models.catalogue import FAST_FAMILIES
from distopt.spaces.space import Params, Space
from distopt.tuning.fitting import study_of
from distopt.tuning.settings import Settings

CORES = 2
FOLDS = 5
ROWS_PER_MEMBER = 20_000
"""A sample fits about this many rows in all, in no fewer than FEWEST_MEMBERS members."""
FEWEST_MEMBERS = 2
MOST_QUERIES = 4_000


@cache
def study_at(path: Path) -> tuple[Study, CacheScope]:
    return study_of(path, Settings.of({"test_size": 0.2})), CacheScope()


@dataclass
class Problem:
    """One family's cross-validated RMSE, as a peer's objective."""

    path: Path
    family: str
    by_scikit_learn: bool = True

    @property
    def space(self) -> dict:
        return FAMILIES[self.family].space(study_at(self.path)[0].shape(0))

    def __call__(self, params: Params) -> float:
        return float(np.mean([self.fold_loss(params, fold) for fold in range(FOLDS)]))

    def fold_loss(self, params: Params, fold: int) -> float:
        study, cache = study_at(self.path)
        if not self.by_scikit_learn:
            return CrossValidation(study, 0, self.family).score(params, fold, cache)["loss"]
        rows = study.fold(0, fold, cache)
        with warnings.catch_warnings(action="ignore"):
            predicted = (
                study.estimator(self.family, params)
                .to_sklearn(rows.X, rows.y)
                .predict(rows.X_valid)
            )
        return float(np.sqrt(np.mean((predicted - study.fold_targets(0, fold, cache).y) ** 2)))

    def uniform(self, count: int) -> list[Params]:
        """A Latin hypercube, which stands for uniform draws with less noise."""
        space, rng = Space(self.space), np.random.default_rng(0)
        points = np.column_stack([rng.permutation(count) + rng.random(count) for _ in self.space])
        return [space.params(codes) for codes in space.codes(points / count).tolist()]

    def trial_seconds(self, params: Params) -> float:
        """From one fold; on a large table, from some of the members and validation rows."""
        study, cache = study_at(self.path)
        rows = study.fold(0, 0, cache)
        members = min(params["n_estimators"], max(FEWEST_MEMBERS, ROWS_PER_MEMBER // len(rows.y)))
        queries = rows.X_valid[:MOST_QUERIES]

        def seconds(members: int) -> float:
            estimator = study.estimator(self.family, params | {"n_estimators": members})
            started = time.process_time()
            model = estimator.to_sklearn(rows.X, rows.y)
            fitted = time.process_time()
            model.predict(queries)
            return (
                fitted - started + (time.process_time() - fitted) * len(rows.X_valid) / len(queries)
            )

        with warnings.catch_warnings(action="ignore"):
            one, some = seconds(1), seconds(members)
        # Work done once for all members, such as expanding terms, must not be multiplied.
        per_member = max(0.0, some - one) / (members - 1)
        return FOLDS * (some + per_member * (params["n_estimators"] - members))


class AsEstimator(RegressorMixin, BaseEstimator):
    """Lets `RandomizedSearchCV` run a Problem: the single "row" of a split is its fold's number."""

    def __init__(self, problem: Problem, params: Params | None = None) -> None:
        self.problem, self.params = problem, params

    def fit(self, X: np.ndarray, y: None = None) -> "AsEstimator":
        self.loss_ = self.problem.fold_loss(self.params, int(X[0, 0]))
        return self

    def score(self, X: np.ndarray, y: None = None) -> float:
        return -self.loss_


def estimated_seconds(path: Path, trials: pd.DataFrame, sample: int) -> dict[str, dict[str, float]]:
    """For each family, a peer's time for as many trials as distopt scored, on both cores.

    The peer is granted no overhead of its own and a perfect split over the cores. An "adaptive"
    one is taken to try what distopt tried, and a "uniform" one to draw at random.
    """
    wanted = []
    for family in FAST_FAMILIES:
        problem, tried = Problem(path, family), trials.query("model == @family")["params"]
        spread = tried.iloc[np.linspace(0, len(tried) - 1, sample + 2)[1:-1].astype(int)]
        wanted += [("adaptive", problem, json.loads(text), len(tried)) for text in spread]
        wanted += [("uniform", problem, params, len(tried)) for params in problem.uniform(sample)]
    costs = Parallel(CORES)(
        delayed(_warm_seconds)(problem, params) for _, problem, params, _ in wanted
    )
    seconds = {kind: dict.fromkeys(FAST_FAMILIES, 0.0) for kind in ("adaptive", "uniform")}
    for (kind, problem, _, count), cost in zip(wanted, costs, strict=True):
        seconds[kind][problem.family] += cost / sample * count / CORES
    return seconds


_warmed: set[str] = set()


def _warm_seconds(problem: Problem, params: Params) -> float:
    """Keeps a worker's first imports out of the figure."""
    if problem.family not in _warmed:
        _warmed.add(problem.family)
        X = np.random.default_rng(0).random((50, 3))
        FAMILIES[problem.family].estimator(n_estimators=2).to_sklearn(X, X.sum(axis=1)).predict(X)
    return problem.trial_seconds(params)
