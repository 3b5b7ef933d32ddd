"""scikit-learn's bagging on distopt's own spaces, preprocessing and folds."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from pathlib import Path

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from distopt import steps
from distopt.cache import CacheScope
from distopt.evaluation.metrics import METRICS
from distopt.evaluation.study import Study
from distopt.models.family import Fold
from distopt.spaces.space import Params, Space
from distopt.tuning.settings import Settings
from distopt.tuning.studies import study_of

CORES = 2
FOLDS = 5


@cache
def study_at(path: Path) -> tuple[Study, CacheScope]:
    return study_of(path, Settings.of({"test_size": 0.2})), CacheScope()


@dataclass(frozen=True)
class Problem:
    """One family's cross-validated loss, as a peer's objective."""

    path: Path
    family: str

    @property
    def space(self) -> dict:
        study, _ = study_at(self.path)
        return study.family(self.family).space(study.shape(0))

    def __call__(self, params: Params) -> float:
        return float(np.mean([self.fold_loss(params, fold) for fold in range(FOLDS)]))

    def running_losses(self, params: Params) -> Iterator[float]:
        """The mean so far after each fold, which is fitted only when it is asked for."""
        sums = accumulate(self.fold_loss(params, fold) for fold in range(FOLDS))
        return (total / count for count, total in enumerate(sums, 1))

    def fold_loss(self, params: Params, fold: int) -> float:
        study, cache = study_at(self.path)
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
        bagging.set_params(estimator=LogisticRegression(C=params["C"], solver="newton-cholesky"))
        return study.task.output_steps(make_pipeline(inputs, bagging).fit(rows.X, rows.y))

    def uniform(self, count: int) -> list[Params]:
        """A Latin hypercube, which stands for uniform draws with less noise."""
        space, rng = Space(self.space), np.random.default_rng(0)
        points = np.column_stack([rng.permutation(count) + rng.random(count) for _ in self.space])
        return [space.params(codes) for codes in space.codes(points / count).tolist()]

    def warm_up(self) -> None:
        """Keeps the reading of the table, imports and the loading of kernels out of the figures."""
        study, _ = study_at(self.path)
        self.fold_loss(study.family(self.family).starts(study.shape(0))[0], 0)


class AsEstimator(RegressorMixin, BaseEstimator):
    """Lets `RandomizedSearchCV` run a Problem: the single "row" of a split is its fold's number."""

    def __init__(self, problem: Problem, params: Params | None = None) -> None:
        self.problem, self.params = problem, params

    def fit(self, X: np.ndarray, y: None = None) -> "AsEstimator":
        self.loss_ = self.problem.fold_loss(self.params, int(X[0, 0]))
        return self

    def score(self, X: np.ndarray, y: None = None) -> float:
        return -self.loss_
