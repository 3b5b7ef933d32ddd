"""The metrics of classification. Of many classes, each that occurs counts the same."""

from collections.abc import Callable
from typing import Any

import numpy as np

from distopt.arrays import Floats, Ints
from distopt.evaluation.metrics.base import Metric, Targets


def surprises(y: Floats, probabilities: Floats) -> Floats:
    """Each row's log loss."""
    given = probabilities[..., np.arange(len(y)), y.astype(np.intp)]
    return -np.log(np.maximum(given, np.finfo(float).eps))


def _of_ranks(label: str, area: Callable[[Any, Any], float]) -> Metric:
    """`area` takes the weight of a class and of the rest at each distinct score, highest first."""

    def loss(targets: Targets, probabilities: Floats) -> Any:
        if probabilities.ndim > 2:
            return np.array([loss(targets, each) for each in probabilities])
        weights = np.ones(len(targets.y)) if targets.weights is None else targets.weights
        areas = []
        for number in [targets.positive] if len(targets.shares) == 2 else np.unique(targets.y):
            places = np.unique(-probabilities[:, int(number)], return_inverse=True)[1]
            inside = targets.y == number
            areas.append(area(*(np.bincount(places, weights * side) for side in (inside, ~inside))))
        return 1 - np.mean(areas)

    return Metric(label, loss, "rows of two classes", np.ptp, higher_is_better=True)


def _roc_area(hits: Floats, misses: Floats) -> float:
    pairs = hits.sum() * misses.sum()
    return float(misses @ (hits.cumsum() - hits / 2) / pairs) if pairs else 0.5


def _precision_area(hits: Floats, misses: Floats) -> float:
    return float(_ratio(hits @ _ratio(hits.cumsum(), (hits + misses).cumsum()), hits.sum()))


def _of_labels(label: str, score: Callable[..., Any], leaning: float) -> Metric:
    """`score` takes, for each class, the weight that is right, that is true and that is chosen.

    A search cannot tune a threshold, so it divides the probabilities by the classes' shares to
    the power `leaning`, which is about where the best threshold lies.
    """

    def label_loss(targets: Targets, labels: Ints) -> Any:
        if labels.ndim > 1:
            return np.array([label_loss(targets, each) for each in labels])
        count, truth = len(targets.shares), targets.y.astype(np.intp)
        table = np.bincount(truth * count + labels, targets.weights, count**2).reshape(count, count)
        table = table / table.sum()
        return 1 - score(table.diagonal(), table.sum(axis=1), table.sum(axis=0), targets.positive)

    def loss(targets: Targets, probabilities: Floats) -> Any:
        return label_loss(targets, (probabilities / targets.shares**leaning).argmax(axis=-1))

    return Metric(label, loss, higher_is_better=True, label_loss=label_loss)


def _f1(right: Floats, true: Floats, chosen: Floats, positive: int) -> Any:
    each = _ratio(2 * right, true + chosen)
    return each[positive] if len(each) == 2 else each[true + chosen > 0].mean()


def _matthews(right: Floats, true: Floats, chosen: Floats, _: int) -> Any:
    if min(np.count_nonzero(true), np.count_nonzero(chosen)) < 2:
        return 0.0
    return (right.sum() - true @ chosen) / np.sqrt((1 - true @ true) * (1 - chosen @ chosen))


def _ratio(above: Any, below: Any) -> Any:
    return above / np.where(below > 0, below, 1)


CLASS_METRICS = {
    "log_loss": Metric("Log loss", lambda targets, p: targets.mean(surprises(targets.y, p))),
    "roc_auc": _of_ranks("ROC AUC", _roc_area),
    "accuracy": _of_labels("Accuracy", lambda right, *_: right.sum(), leaning=0),
    "balanced_accuracy": _of_labels(
        "Balanced accuracy", lambda right, true, *_: _ratio(right, true)[true > 0].mean(), leaning=1
    ),
    "f1": _of_labels("F1", _f1, leaning=0.5),
    "average_precision": _of_ranks("Average precision", _precision_area),
    "mcc": _of_labels("MCC", _matthews, leaning=0.5),
}
