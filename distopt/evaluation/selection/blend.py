"""Shares for averaging candidates, from their out-of-fold predictions."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from distopt.arrays import Floats, Ints
from distopt.cache import CacheScope
from distopt.evaluation.metrics import METRICS, Metric, Targets
from distopt.evaluation.selection.out_of_fold import OutOfFold
from distopt.evaluation.study import Study

PICKS = 20


@dataclass(frozen=True)
class Blend:
    shares: Floats
    by_fold: list[Floats]
    """For each fold, the shares as they are without its targets."""


def current_shares(study: Study, cache: CacheScope, outer: int, stack: Floats) -> Floats:
    """`stack` has each candidate's out-of-fold predictions."""
    rows = OutOfFold(study, outer)
    return _shares_on(study, rows.targets, stack)(rows.sample)


def blend_of(study: Study, cache: CacheScope, outer: int, stack: Floats) -> Blend:
    rows = OutOfFold(study, outer)
    shares_on = _shares_on(study, rows.targets, stack)
    return Blend(shares_on(rows.sample), list(map(shares_on, rows.others)))


def _shares_on(study: Study, targets: Targets, stack: Floats) -> Callable[[Ints], Floats]:
    metric, stack = study.task.for_blending(METRICS[study.metric], targets, stack)
    return lambda rows: blend_shares(targets.part(rows), stack[:, rows], metric)


def blend_shares(targets: Targets, predictions: Floats, metric: Metric) -> Floats:
    """Picks a model PICKS times, with replacement, each time the one that helps the average most.

    That is ensemble selection (Caruana and others, 2004). It suits any metric, and gives no share
    to models that add nothing.
    """
    total, picks = np.zeros(predictions.shape[1:]), np.zeros(len(predictions))
    for count in range(1, PICKS + 1):
        # Single precision keeps rounding noise from deciding between models that are the same.
        losses = metric.loss(targets, (total + predictions) / count)
        best = (losses / (losses.min() or 1)).astype(np.float32).argmin()
        total += predictions[best]
        picks[best] += 1
    return picks / PICKS
