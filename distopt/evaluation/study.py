"""A table with its splits, and the cross-validated objective on it."""

from dataclasses import dataclass

import numpy as np

from distopt.arrays import Floats, Ints, rows_of
from distopt.cache import CacheScope
from distopt.errors import InputError
from distopt.evaluation.metrics import METRICS, Targets
from distopt.evaluation.splits import OuterSplit, Split
from distopt.evaluation.table_model import TableModel, as_rate
from distopt.models.catalogue import find_family
from distopt.models.family import Fold, Regressor, Shape
from distopt.spaces.space import Params
from distopt.tables import Dataset, Preprocessor

RESOLUTION = 1e-9
"""Losses that differ by less than this share of the mean's loss are rounding noise."""


@dataclass(frozen=True)
class Study:
    data: Dataset
    outer_splits: list[OuterSplit]
    metric: str
    seed: int
    ensemble: str | None = None

    def __post_init__(self) -> None:
        if self.metric not in self.metrics:
            raise InputError(f"the metric {self.metric} needs {METRICS[self.metric].needs}")
        if any(np.ptp(self.data.y[outer.train]) == 0 for outer in self.outer_splits):
            raise InputError(
                f"the target {self.data.schema.target!r} is constant once test rows are set aside"
            )

    @property
    def metrics(self) -> list[str]:
        return [name for name, metric in METRICS.items() if metric.defined(self.data.y)]

    @property
    def nested(self) -> bool:
        return len(self.outer_splits) > 1

    def shape(self, outer: int) -> Shape:
        rows = self.outer_splits[outer].train
        preprocessor = Preprocessor.fit(self.data.schema, self.data.X[rows])
        return Shape(
            rows=min(len(fold.train) for fold in self.outer_splits[outer].folds),
            columns=len(preprocessor.names),
            indicators=preprocessor.indicators,
            target_sign=int(np.sign(self.data.y.min())),
        )

    def resolution(self, outer: int) -> float:
        targets = self.targets(self.outer_splits[outer].train)
        mean = np.full(len(targets.y), targets.mean(targets.y))
        return RESOLUTION * float(METRICS[self.metric].loss(targets, mean))

    def targets(self, rows: Ints) -> Targets:
        return Targets.of(self.data.y[rows], rows_of(self.data.weights, rows))

    def fold_targets(self, outer: int, fold: int, cache: CacheScope) -> Targets:
        def build() -> Targets:
            variance = cache.get(
                (outer, "variance"), lambda: self.targets(self.outer_splits[outer].train).variance
            )
            rows = self.outer_splits[outer].folds[fold].valid
            return Targets(self.data.y[rows], rows_of(self.data.weights, rows), variance)

        return cache.get((outer, fold, "targets"), build)

    def estimator(self, family: str, params: Params) -> Regressor:
        return find_family(family, self.ensemble).estimator(**params, random_state=self.seed)

    def fold(self, outer: int, fold: int, cache: CacheScope) -> Fold:
        split = self.outer_splits[outer].folds[fold]
        return cache.get(
            (outer, fold), lambda: self.prepare(split, cache.within(outer, fold, "model"))
        )

    def prepare(self, split: Split, cache: CacheScope) -> Fold:
        """Imputes, encodes and scales both sides by what the training side alone shows."""
        data, train = self.data, split.train
        X = data.X[train]
        preprocessor = Preprocessor.fit(data.schema, X)
        y, weights = as_rate(
            data.y[train], rows_of(data.weights, train), rows_of(data.exposure, train)
        )
        return Fold(
            preprocessor.transform(X),
            y,
            weights,
            preprocessor.transform(data.X[split.valid]),
            cache,
        )

    def in_target_units(self, rates: Floats, rows: Ints) -> Floats:
        return rates if self.data.exposure is None else rates * self.data.exposure[rows]

    def fit(self, family: str, params: Params, rows: Ints) -> TableModel:
        data = self.data
        model = TableModel(data.schema, {family: self.estimator(family, params)})
        return model.fit_encoded(
            data.X[rows], data.y[rows], rows_of(data.weights, rows), rows_of(data.exposure, rows)
        )


@dataclass(frozen=True)
class CrossValidation:
    """The objective of one family's search."""

    study: Study
    outer: int
    family: str

    @property
    def n_folds(self) -> int:
        return len(self.study.outer_splits[self.outer].folds)

    def predict(self, params: Params, fold: int, cache: CacheScope) -> Floats:
        study = self.study
        rates = study.estimator(self.family, params).predict_fold(
            study.fold(self.outer, fold, cache)
        )
        return study.in_target_units(rates, study.outer_splits[self.outer].folds[fold].valid)

    def score(self, params: Params, fold: int, cache: CacheScope) -> dict[str, float]:
        targets = self.study.fold_targets(self.outer, fold, cache)
        # A wild candidate may overflow; its loss then says so.
        with np.errstate(all="ignore"):
            loss = METRICS[self.study.metric].loss(targets, self.predict(params, fold, cache))
        return {"loss": float(loss)}
