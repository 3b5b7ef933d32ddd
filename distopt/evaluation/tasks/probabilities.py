"""Calibrates a classifier's probabilities, and tunes its choice of class, on unseen rows."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from distopt.arrays import Floats
from distopt.evaluation.metrics import Estimates, Metric, Targets

SLOPE_PENALTY, OFFSET_PENALTY = 4.0, 10.0
"""Pulls towards no change, so that a few dozen rows cannot undo a model that is right."""
LEAST_SLOPE = 0.01
"""Above zero, so that the order of the rows is kept."""
MOST_STEPS = 30
THRESHOLDS = 64
NEIGHBOURS = 2
"""A threshold is judged together with so many on each side, since a lone best one is luck."""


@dataclass(frozen=True)
class ProbabilityCalibration:
    """The probabilities become softmax(slope · log p + offsets): Platt's scaling, for any classes.

    The chosen class has the highest log-probability plus leaning.
    """

    slope: float
    offsets: Floats
    leanings: Floats
    tuned: bool

    @classmethod
    def fit(cls, metric: Metric, targets: Targets, predicted: Floats) -> Self:
        slope, offsets = _fit_scaling(targets, np.log(predicted))
        if metric.label_loss is None:
            return cls(slope, offsets, np.zeros(len(offsets)), tuned=False)
        logits = slope * np.log(predicted) + offsets
        candidates = _leanings(targets, logits)
        labels = np.array([(logits + leanings).argmax(axis=1) for leanings in candidates])
        losses = np.pad(metric.label_loss(targets, labels), NEIGHBOURS, mode="edge")
        nearness = np.bartlett(2 * NEIGHBOURS + 3)[1:-1]
        smoothed = np.convolve(losses, nearness, mode="valid").round(12)
        best = np.lexsort((np.ptp(candidates, axis=1), smoothed))[0]
        return cls(slope, offsets, candidates[best], tuned=True)

    def apply(self, predicted: Floats) -> Estimates:
        return self.of_scores(np.log(predicted))

    def of_scores(self, scores: Floats) -> Estimates:
        logits = self.slope * scores + self.offsets
        return Estimates(softmax(logits), (logits + self.leanings).argmax(axis=1))

    def undo(self, slopes: Floats, offsets: Floats) -> tuple[Floats, Floats]:
        return slopes / self.slope, (offsets - self.offsets) / self.slope

    def export(self, labels: np.ndarray) -> Any:
        from sklearn.linear_model import LogisticRegression

        def classifier(offsets: Floats) -> LogisticRegression:
            model, slopes = LogisticRegression(), self.slope * np.eye(len(labels))
            if len(labels) == 2:  # scikit-learn then holds only the difference
                slopes, offsets = np.diff(slopes, axis=0), np.diff(offsets)
            model.coef_, model.intercept_, model.classes_ = slopes, offsets, labels
            return model

        calibrated = classifier(self.offsets)
        if self.leanings.any():
            # scikit-learn's own threshold classifier takes only two classes.
            calibrated.predict = classifier(self.offsets + self.leanings).predict
        return calibrated


def _leanings(targets: Targets, logits: Floats) -> Floats:
    """The candidates in order: thresholds for two classes, else ever more favour to rare ones."""
    if logits.shape[1] > 2:
        return np.outer(np.linspace(0, -1.25, 11), np.log(targets.shares))
    margins = logits[:, 1] - logits[:, 0]
    # Even steps find the gap between two classes; quantiles follow where the rows are.
    even = np.linspace(margins.min(), margins.max(), THRESHOLDS // 2)
    cuts = np.union1d(even, np.quantile(margins, np.linspace(0, 1, THRESHOLDS // 2)))
    between = np.sort(np.append((cuts[1:] + cuts[:-1]) / 2, 0))
    return np.column_stack([between, np.zeros(len(between))])


def _fit_scaling(targets: Targets, logs: Floats) -> tuple[float, Floats]:
    """Minimises the penalised log loss by Newton's method."""
    rows, classes = logs.shape
    y, prior = targets.y.astype(np.intp), np.log(np.exp(logs).mean(axis=0))
    weights = targets.relative_weights
    # Measured from the average prediction, a change of slope needs no change of offsets.
    evidence = logs - prior
    evidence -= evidence.mean(axis=1, keepdims=True)
    strength = np.clip((evidence**2).mean(), 1e-12, 1)
    penalties = np.append(SLOPE_PENALTY * strength, np.full(classes, OFFSET_PENALTY))
    unchanged = np.append(1.0, np.zeros(classes))
    seen = np.append(weights @ evidence[np.arange(rows), y], np.bincount(y, weights, classes))

    def evaluate(point: Floats) -> tuple[float, Floats]:
        p = softmax(point[0] * evidence + (prior + point[1:]))
        loss = -weights @ np.log(np.maximum(p[np.arange(rows), y], 1e-300))
        return loss + penalties @ (point - unchanged) ** 2 / 2, p

    point = unchanged
    loss, p = evaluate(point)
    for _ in range(MOST_STEPS):
        weighted, expected = p * weights[:, None], np.einsum("rc,rc->r", p, evidence)
        offsets = evidence - expected[:, None]
        mixed, totals = weighted * offsets, weighted.sum(axis=0)
        gradient = np.append(weights @ expected, totals) - seen + penalties * (point - unchanged)
        hessian = np.diag(penalties + np.append(np.vdot(mixed, offsets), totals))
        hessian[0, 1:] = hessian[1:, 0] = mixed.sum(axis=0)
        hessian[1:, 1:] -= weighted.T @ p
        step = -np.linalg.solve(hessian, gradient)
        if point[0] + step[0] < LEAST_SLOPE:
            step[0] = LEAST_SLOPE - point[0]
            step[1:] = -np.linalg.solve(hessian[1:, 1:], gradient[1:] + hessian[1:, 0] * step[0])
        if -gradient @ step < 1e-7 * rows:
            break
        while (trial := evaluate(point + step))[0] > loss:
            step /= 2
        point, (loss, p) = point + step, trial
    return float(point[0]), point[1:] + (1 - point[0]) * prior


def softmax(logits: Floats) -> Floats:
    # With the classes first, NumPy reduces across them at full speed even if they are two.
    scores = np.ascontiguousarray(logits.T)
    scores = np.exp(scores - scores.max(axis=0))
    return (scores / scores.sum(axis=0)).T
