"""Rows made ready for a family, and a family fitted to them."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from distopt.arrays import Floats, Ints, rows_of
from distopt.evaluation.pair_choice import choose_pairs
from distopt.evaluation.tasks import Task
from distopt.models.family import Fold
from distopt.steps import Step
from distopt.tables import Dataset, Encoding, Preprocessor, Schema
from distopt.tables.encode.indicators import has_several_levels
from distopt.tables.encode.level_means import LevelMeans


@dataclass(frozen=True)
class Rows:
    """Rows as a schema encodes them."""

    schema: Schema
    X: Floats
    y: Floats
    weights: Floats | None
    exposure: Floats | None

    @staticmethod
    def of(data: Dataset) -> "Rows":
        return Rows(data.schema, data.X, data.y, data.weights, data.exposure)

    def part(self, rows: Ints) -> "Rows":
        weights, exposure = rows_of(self.weights, rows), rows_of(self.exposure, rows)
        return Rows(self.schema, self.X[rows], self.y[rows], weights, exposure)

    def rates(self) -> tuple[Floats, Floats | None]:
        """What estimators are fitted to: the target per unit of exposure, weighted by exposure."""
        if self.exposure is None:
            return self.y, self.weights
        weights = self.exposure if self.weights is None else self.weights * self.exposure
        return self.y / self.exposure, weights


@dataclass(frozen=True)
class FittedFamily:
    """One family's estimator, with the encoding before it and the limits after it."""

    preprocessor: Preprocessor
    estimator: Any
    limits: Floats

    @property
    def holds_rows(self) -> bool:
        means = self.preprocessor.means
        return self.estimator.holds_rows or bool(means and means.holds_rows)

    def steps(self, task: Task, estimator: Any = None) -> list[Step]:
        """From the preprocessor's matrix to predictions; `estimator` stands in for the own."""
        chosen = self.estimator if estimator is None else estimator
        return [*task.output_steps(chosen), *task.limit_steps(self.limits)]


@dataclass(frozen=True)
class Training:
    """All that is learnt from the training rows before any estimator sees them."""

    preprocessor: Preprocessor
    X: Floats
    y: Floats
    weights: Floats | None
    limits: Floats

    @classmethod
    def of(cls, task: Task, rows: Rows, encoding: Encoding, stands_for: int = 0) -> Self:
        preprocessor = Preprocessor.fit(rows.schema, rows.X, encoding, task.extrapolate, stands_for)
        X, (rates, weights) = preprocessor.transform(rows.X), rows.rates()
        y = task.as_fitted(rates)
        if encoding.categories != "indicators" and any(
            map(has_several_levels, rows.schema.features)
        ):
            with_pairs = encoding.categories == "pairs"
            means, unseen = LevelMeans.fit(rows.schema, rows.X, y, weights, with_pairs)
            preprocessor, X = replace(preprocessor, means=means), np.hstack([X, unseen])
        fold = Fold(X, y, weights, X[:0], classes=len(rows.schema.classes))
        if pairs := encoding.number_pairs and choose_pairs(preprocessor, rows.X, fold):
            preprocessor = replace(preprocessor, pairs=pairs)
            X = np.hstack([X, preprocessor.transform(rows.X)[:, X.shape[1] :]])
        return cls(preprocessor, X, y, weights, task.limits(rates, weights))

    def fit(self, estimator: Any) -> FittedFamily:
        y = self.y.astype(np.int64) if self.preprocessor.schema.classes else self.y
        fitted = estimator.fit(self.X, y, sample_weight=self.weights)
        return FittedFamily(self.preprocessor, fitted, self.limits)


def in_target_units(rates: Floats, exposure: Floats | None) -> Floats:
    return rates if exposure is None else rates * exposure


def scores_in_target_units(scores: Floats, exposure: Floats | None) -> Floats:
    return in_target_units(scores.T, exposure).T
