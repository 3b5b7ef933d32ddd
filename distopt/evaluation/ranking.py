"""Blends, calibrates and ranks the models of one outer split. Its test rows play no part."""

from collections.abc import Mapping

import numpy as np

from distopt.arrays import Floats, Ints
from distopt.evaluation.blend import blend_shares
from distopt.evaluation.metrics import METRICS, Estimates
from distopt.evaluation.predictions import Predictions
from distopt.evaluation.study import Study
from distopt.evaluation.tasks.base import Calibration

BLEND = "blend"
MOST_ROWS = 20_000
"""Shares and calibrations are a few numbers, which more rows would hardly move."""


class Ranking:
    def __init__(
        self, study: Study, outer: int, predicted: Mapping[str, Predictions[Floats]], blend: bool
    ) -> None:
        self._task, self._metric = study.task, METRICS[study.metric]
        self.outer = study.outer_splits[outer]
        self.rows = np.concatenate([fold.valid for fold in self.outer.folds])
        self.targets = study.targets(outer, self.rows)
        self.folds = consecutive([len(fold.valid) for fold in self.outer.folds])
        """Each fold's places in `rows`."""
        self._sample = _thinned(np.arange(len(self.rows)))
        self._others = [
            _thinned(np.flatnonzero(~np.isin(self.rows, fold.valid))) for fold in self.outer.folds
        ]
        self.predicted = dict(predicted)
        self._by_fold = {n: [each.out_of_fold] * len(self.folds) for n, each in predicted.items()}
        """For each fold, all out-of-fold predictions as they are without that fold's targets."""
        self.shares: dict[str, float] = {}
        if blend:
            self._add_blend()
        self.calibrations = {
            name: self._calibrate(each.out_of_fold, self._sample)
            for name, each in self.predicted.items()
        }
        self.estimates = {name: self._estimates(name) for name in self.predicted}

        resolution = study.resolution(outer)
        self.ranking = sorted(
            (name for name in self.predicted if name not in self._task.baselines),
            key=lambda name: np.round(self.fold_losses(name).mean() / resolution),
        )

    def fold_losses(self, name: str) -> Floats:
        estimates = self.estimates[name].out_of_fold
        parts = [(self.targets.part(fold), estimates.part(fold)) for fold in self.folds]
        return np.array([self._metric.loss_of(*part) for part in parts])

    def _add_blend(self) -> None:
        families = {n: each for n, each in self.predicted.items() if n not in self._task.baselines}
        stack = np.array([each.out_of_fold for each in families.values()])
        metric = self._task.blend_metric(self._metric)

        def fit(rows: Ints) -> Floats:
            return blend_shares(self.targets.part(rows), stack[:, rows], metric)

        shares = fit(self._sample)
        self.shares = {n: float(share) for n, share in zip(families, shares, strict=True) if share}
        self._by_fold[BLEND] = [np.tensordot(fit(others), stack, 1) for others in self._others]
        unseen = [each[fold] for each, fold in zip(self._by_fold[BLEND], self.folds, strict=True)]
        self.predicted[BLEND] = Predictions(
            np.concatenate(unseen),
            np.tensordot(shares, [each.test for each in families.values()], 1),
            np.tensordot(shares, [each.train for each in families.values()], 1),
        )

    def _calibrate(self, out_of_fold: Floats, rows: Ints) -> Calibration:
        return self._task.calibrate(self._metric, self.targets.part(rows), out_of_fold[rows])

    def _estimates(self, name: str) -> Predictions[Estimates]:
        predicted, calibration = self.predicted[name], self.calibrations[name]
        unseen = [
            self._calibrate(each, others).apply(each[fold])
            for each, fold, others in zip(
                self._by_fold[name], self.folds, self._others, strict=True
            )
        ]
        return Predictions(
            Estimates.joined(unseen),
            calibration.apply(predicted.test),
            calibration.apply(predicted.train),
        )


def consecutive(sizes: list[int]) -> list[Ints]:
    return np.split(np.arange(sum(sizes)), np.cumsum(sizes[:-1], dtype=int))


def _thinned(rows: Ints) -> Ints:
    return rows[:: 1 + len(rows) // MOST_ROWS]
