"""Calibrates and ranks the models of one outer split. Its test rows play no part."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from distopt.arrays import Floats, Ints
from distopt.cache import CacheScope
from distopt.evaluation.metrics import METRICS, Estimates
from distopt.evaluation.selection.blend import Blend
from distopt.evaluation.selection.out_of_fold import OutOfFold
from distopt.evaluation.selection.predictions import Predictions
from distopt.evaluation.study import Study
from distopt.evaluation.tasks.base import Calibration

BLEND = "blend"
CLEARLY = 2
"""In standard errors over the folds."""


@dataclass(frozen=True)
class ModelPredictions:
    """What competes in one outer split."""

    predicted: Mapping[str, Predictions[Floats]]
    """Each family's best, and the baselines."""
    blend: Blend | None
    blended: list[Predictions[Floats]]
    """Of the candidates that `blend` has shares for. Without a share, only `out_of_fold` counts."""


class Ranking(OutOfFold):
    def __init__(self, study: Study, outer: int, compared: ModelPredictions) -> None:
        super().__init__(study, outer)
        self._task, self._metric = study.task, METRICS[study.metric]
        self.predicted = dict(compared.predicted)
        self._by_fold = {n: [p.out_of_fold] * len(self.folds) for n, p in self.predicted.items()}
        """For each fold, all out-of-fold predictions as they are without that fold's targets."""
        if compared.blend:
            self._add_blend(compared.blend, compared.blended)
        self.calibrations = {
            name: self._calibrate(each.out_of_fold, self.sample)
            for name, each in self.predicted.items()
        }
        self.estimates = {name: self._estimates(name) for name in self.predicted}

        self._resolution = study.resolution(outer)
        self.ranking = sorted(
            (name for name in self.predicted if name not in self._task.baselines),
            key=lambda name: np.round(self._loss(name) / self._resolution),
        )
        self.leader = self.ranking[0]
        """By cross-validation. The best of many is partly luck, and a blend suffers less by it."""
        mixed = compared.blend and compared.blend.shares.max() < 1
        if mixed and not self.beats(self.leader, BLEND, CLEARLY):
            self.ranking.sort(key=lambda name: name != BLEND)

    def pooled_if_single(self, folds: list[Ints]) -> list[Ints]:
        """Of one row, an RMSE is an absolute error, and other scores are undefined."""
        return [np.concatenate(folds)] if self.outer.has_one_row_a_fold else folds

    def _loss(self, name: str) -> float:
        return float(self._losses(name, self.pooled_if_single(self.deciding)).mean())

    def _losses(self, name: str, folds: list[Ints]) -> Floats:
        estimates = self.estimates[name].out_of_fold
        parts = [(self.targets.part(fold), estimates.part(fold)) for fold in folds]
        return np.array([self._metric.loss_of(*part) for part in parts])

    def beats(self, name: str, other: str, standard_errors: float) -> bool:
        gains = self._losses(other, self.deciding) - self._losses(name, self.deciding)
        return is_clear(gains / self._resolution, standard_errors)

    def _add_blend(self, blend: Blend, candidates: list[Predictions[Floats]]) -> None:
        stack = np.array([each.out_of_fold for each in candidates])
        self._by_fold[BLEND] = [np.tensordot(shares, stack, 1) for shares in blend.by_fold]
        unseen = [each[fold] for each, fold in zip(self._by_fold[BLEND], self.folds, strict=True)]
        members = [candidates[at] for at in np.flatnonzero(blend.shares)]
        shares = blend.shares[blend.shares > 0]
        self.predicted[BLEND] = Predictions(
            np.concatenate(unseen),
            np.tensordot(shares, [each.test for each in members], 1),
            np.tensordot(shares, [each.train for each in members], 1),
        )

    def _calibrate(self, out_of_fold: Floats, rows: Ints) -> Calibration:
        return self._task.calibrate(self._metric, self.targets.part(rows), out_of_fold[rows])

    def _estimates(self, name: str) -> Predictions[Estimates]:
        predicted, calibration = self.predicted[name], self.calibrations[name]
        unseen = [
            self._calibrate(each, others).apply(each[fold])
            for each, fold, others in zip(self._by_fold[name], self.folds, self.others, strict=True)
        ]
        return Predictions(
            Estimates.joined(unseen),
            calibration.apply(predicted.test),
            calibration.apply(predicted.train),
        )


def winner_of(study: Study, cache: CacheScope, compared: ModelPredictions) -> str:
    return Ranking(study, 0, compared).ranking[0]


def is_clear(gains: Floats, standard_errors: float) -> bool:
    """Whether the folds' gains, in units of the study's resolution, are more than luck."""
    return bool(gains.mean() > 1 + standard_errors * gains.std(ddof=1) / np.sqrt(len(gains)))
