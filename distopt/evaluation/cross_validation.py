"""The objective of a family's search: a candidate's loss on one fold, stage by stage."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from distopt.arrays import Floats, Ints
from distopt.cache import CacheScope
from distopt.evaluation.fold_predictions import FoldPredictions, keeps_stages
from distopt.evaluation.metrics import METRICS, Targets
from distopt.evaluation.study import Study
from distopt.fold_output import FoldOutput
from distopt.models.family import FOLD_WORK, Shape
from distopt.spaces.space import Params

PATIENCE = 3
"""A fit stops after so many stages without progress,"""
PROGRESS = 2e-4
"""which is to lower the loss by this share."""
STAGE_WORK = 150_000


@dataclass(frozen=True)
class CrossValidation:
    study: Study
    outer: int
    family: str
    shape: Shape

    @property
    def n_folds(self) -> int:
        return len(self.study.outer_splits[self.outer].folds)

    def score(self, params: Params, fold: int, cache: CacheScope) -> Iterator[FoldOutput]:
        """The best stage so far. Its scores are "loss", "work" and, if it stops early, "rounds"."""
        study, outer = self.study, self.study.outer_splits[self.outer]
        cache.allow(study.cache_bytes)
        places, targets = cache.get((self.outer, fold, "targets"), lambda: self._targets(fold))
        encoding, with_test = study.encoding(self.family, params), study.bags_folds(self.family)
        prepared = study.fold(self.outer, fold, encoding, cache, with_test)
        metric = METRICS[study.metric]
        watched = study.task.smooth_metric(metric)

        estimator = study.estimator(self.family, params)
        fit = estimator.stages if self.shape.stops_early else estimator.one_stage
        stages, least, bar, idle = fit(prepared.fold), math.nan, math.inf, 0
        valid, by_rounds = len(outer.folds[fold].valid), dict[int, Floats]()
        for count in itertools.count(1):
            # A wild candidate may overflow; its loss then says so.
            with np.errstate(all="ignore"):
                if idle == PATIENCE or (stage := next(stages, None)) is None:
                    return
                predicted = prepared.in_target_units(stage.predictions)
                loss = float(watched.loss(targets, predicted[places]))
                if stage.rounds and math.isfinite(loss) and keeps_stages(outer, self.shape.classes):
                    by_rounds[stage.rounds] = predicted[:valid].copy()
                if math.isnan(least) or loss < least:
                    least = loss
                    best = FoldPredictions(
                        predicted[:valid], predicted[valid:], stage.rounds, by_rounds
                    )
                    own = loss if watched is metric else metric.loss(targets, predicted[places])
                    scores = {"loss": float(own)}
                    scores |= {"rounds": stage.rounds} if stage.rounds else {}
            idle, bar = (0, loss * (1 - PROGRESS)) if loss < bar else (idle + 1, bar)
            work = stage.work or study.work(self.family, params, self.shape)
            yield FoldOutput(scores | {"work": round(FOLD_WORK + count * STAGE_WORK + work)}, best)

    def _targets(self, fold: int) -> tuple[Ints, Targets]:
        outer = self.study.outer_splits[self.outer]
        places = outer.deciding(valid := outer.folds[fold].valid)
        return places, self.study.targets(self.outer, valid[places])


def score_again(
    study: Study,
    cache: CacheScope,
    outer: int,
    family: str,
    shape: Shape,
    params: Params,
    fold: int,
) -> FoldOutput:
    *_, last = CrossValidation(study, outer, family, shape).score(params, fold, cache)
    return last
