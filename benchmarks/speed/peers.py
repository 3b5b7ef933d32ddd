"""What scikit-learn's bagging costs on distopt's own spaces, preprocessing and folds."""

import json
import time
import warnings
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from distopt import steps
from distopt.cache import CacheScope
from distopt.evaluation.cross_validation import score_again
from distopt.evaluation.metrics import METRICS
from distopt.evaluation.study import Study
from distopt.models.family import Fold
from distopt.spaces.space import Params, Space
from distopt.tables import Encoding
from distopt.tuning.settings import Settings
from distopt.tuning.studies import study_of

CORES = 2
FOLDS = 5
ROWS_PER_MEMBER = 20_000
"""A sample fits about this many rows in all, in no fewer than FEWEST_MEMBERS members."""
FEWEST_MEMBERS = 2
MOST_QUERIES = 4_000
SOLVERS = ("newton-cholesky", "lbfgs")
"""An estimate gives each logistic candidate the faster. A real run takes the first."""


@cache
def study_at(path: Path) -> tuple[Study, CacheScope]:
    return study_of(path, Settings.of({"test_size": 0.2})), CacheScope()


@dataclass(frozen=True)
class Problem:
    """One family's cross-validated loss, as a peer's objective."""

    path: Path
    family: str
    by_scikit_learn: bool = True
    solver: str = SOLVERS[0]

    @property
    def space(self) -> dict:
        study, _ = study_at(self.path)
        return study.family(self.family).space(study.shape(0))

    def __call__(self, params: Params) -> float:
        return float(np.mean([self.fold_loss(params, fold) for fold in range(FOLDS)]))

    def fold_loss(self, params: Params, fold: int) -> float:
        study, cache = study_at(self.path)
        if not self.by_scikit_learn:
            shape = cache.get(("shape",), lambda: study.shape(0))
            return score_again(study, cache, 0, self.family, shape, params, fold).scores["loss"]
        with warnings.catch_warnings(action="ignore"):
            predicted = study.fold(0, fold, study.encoding(self.family, params), cache).predict(
                lambda rows: steps.run(self.fitted(params, rows), rows.X_valid)
            )
        targets = study.targets(0, study.outer_splits[0].folds[fold].valid)
        return float(METRICS[study.metric].loss(targets, predicted))

    def fitted(self, params: Params, rows: Fold) -> list[steps.Step]:
        """scikit-learn's model of the rows, as the steps that predict with it."""
        study, _ = study_at(self.path)
        estimator = study.estimator(self.family, params)
        if "C" not in params:
            return study.task.output_steps(estimator.to_sklearn(rows.X, rows.y))
        # `to_sklearn` solves to the last digit. A peer stops at scikit-learn's default tolerance.
        inputs, bagging = estimator._sklearn_parts(rows)
        bagging.set_params(estimator=LogisticRegression(C=params["C"], solver=self.solver))
        return study.task.output_steps(make_pipeline(inputs, bagging).fit(rows.X, rows.y))

    def uniform(self, count: int) -> list[Params]:
        """A Latin hypercube, which stands for uniform draws with less noise."""
        space, rng = Space(self.space), np.random.default_rng(0)
        points = np.column_stack([rng.permutation(count) + rng.random(count) for _ in self.space])
        return [space.params(codes) for codes in space.codes(points / count).tolist()]

    def trial_seconds(self, params: Params) -> float:
        """From one fold; on a large table, from some of the members and validation rows."""
        study, cache = study_at(self.path)
        rows = study.fold(0, 0, study.encoding(self.family, params), cache).fold
        members = min(params["n_estimators"], max(FEWEST_MEMBERS, ROWS_PER_MEMBER // len(rows.y)))
        queries = rows.X_valid[:MOST_QUERIES]

        def seconds(solver: str, members: int) -> float:
            started = time.process_time()
            model = replace(self, solver=solver).fitted(params | {"n_estimators": members}, rows)
            fitted = time.process_time()
            steps.run(model, queries)
            return (
                fitted - started + (time.process_time() - fitted) * len(rows.X_valid) / len(queries)
            )

        with warnings.catch_warnings(action="ignore"):
            solvers = SOLVERS if "C" in params else [self.solver]
            one, solver = min((seconds(solver, 1), solver) for solver in solvers)
            some = seconds(solver, members)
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
    wanted, families = [], trials["model"].unique().tolist()
    for family in families:
        problem, tried = Problem(path, family), trials.query("model == @family")["params"]
        spread = tried.iloc[np.linspace(0, len(tried) - 1, sample + 2)[1:-1].astype(int)]
        wanted += [("adaptive", problem, json.loads(text), len(tried)) for text in spread]
        wanted += [("uniform", problem, params, len(tried)) for params in problem.uniform(sample)]
    costs = Parallel(CORES)(
        delayed(_warm_seconds)(problem, params) for _, problem, params, _ in wanted
    )
    seconds = {kind: dict.fromkeys(families, 0.0) for kind in ("adaptive", "uniform")}
    for (kind, problem, _, count), cost in zip(wanted, costs, strict=True):
        seconds[kind][problem.family] += cost / sample * count / CORES
    return seconds


def _warm_seconds(problem: Problem, params: Params) -> float:
    _warm_up(problem)
    return problem.trial_seconds(params)


@cache
def _warm_up(problem: Problem) -> None:
    """Keeps a worker's first imports, and its loading of kernels, out of the figures."""
    study, cache = study_at(problem.path)
    rows = study.fold(0, 0, Encoding(), cache).fold
    # Spread over the targets, so that a classifier sees several classes.
    few = np.argsort(rows.y)[np.linspace(0, len(rows.y) - 1, 60).astype(int)]
    X = np.random.default_rng(0).random((len(few), 3))
    sample = Fold(X, rows.y[few], None, X, classes=rows.classes)
    params = study.family(problem.family).starts(study.shape(0))[0] | {"n_estimators": 2}
    with warnings.catch_warnings(action="ignore"):
        for solver in SOLVERS:
            steps.run(replace(problem, solver=solver).fitted(params, sample), sample.X_valid)
