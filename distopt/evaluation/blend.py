"""Shares for averaging the families' winners, from their out-of-fold predictions."""

import numpy as np

from distopt.arrays import Floats
from distopt.evaluation.metrics import Metric, Targets

PICKS = 20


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
