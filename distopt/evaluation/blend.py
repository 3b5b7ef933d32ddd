"""Shares for averaging the families' winners, from their out-of-fold predictions."""

import numpy as np

from distopt.arrays import Floats, Ints
from distopt.evaluation.metrics import Metric, Targets

PICKS = 20
MOST_ROWS = 20_000


def blend_shares(targets: Targets, predictions: Floats, metric: Metric) -> Floats:
    """Picks a model PICKS times, with replacement, each time the one that helps the average most.

    That is ensemble selection (Caruana and others, 2004). It suits any metric, and gives no share
    to models that add nothing.
    """
    rows = np.arange(0, len(targets.y), 1 + len(targets.y) // MOST_ROWS)
    targets, predictions = targets.part(rows), predictions[:, rows]
    total, picks = np.zeros(len(rows)), np.zeros(len(predictions))
    for count in range(1, PICKS + 1):
        # Single precision keeps rounding noise from deciding between models that are the same.
        losses = metric.loss(targets, (total + predictions) / count)
        best = (losses / (losses.min() or 1)).astype(np.float32).argmin()
        total += predictions[best]
        picks[best] += 1
    return picks / PICKS


def blend_unseen(targets: Targets, predictions: Floats, rows: list[Ints], metric: Metric) -> Floats:
    """Each fold blended by shares that never saw its rows; `rows` lists each fold's rows."""
    every_row, blended, start = np.concatenate(rows), [], 0
    for fold in rows:
        others = np.flatnonzero(~np.isin(every_row, fold))
        shares = blend_shares(targets.part(others), predictions[:, others], metric)
        blended.append(shares @ predictions[:, start : start + len(fold)])
        start += len(fold)
    return np.concatenate(blended)
