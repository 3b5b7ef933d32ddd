"""How a classifier did on the test rows, class by class."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from sklearn import metrics

from distopt.arrays import Floats, Ints
from distopt.evaluation.tasks import Classification
from distopt.results.run import Run

SCORES = ("Precision", "Recall", "F1", "ROC AUC", "Average precision")
Z = 1.96
"""Standard errors on each side of a 95% interval."""
FEWEST_IN_BIN = 5


def positive_class(run: Run) -> int:
    """Of two classes, the place of the one that the curves and scores are about."""
    assert isinstance(run.task, Classification)
    return run.task.positive


@dataclass(frozen=True)
class OneVsRest:
    """Whether something was so of each row, beside the probability that a model gave it."""

    truth: Ints
    probability: Floats
    weights: Floats

    @property
    def has_both_outcomes(self) -> bool:
        return bool(np.ptp(self.truth[self.weights > 0]))

    @property
    def roc_auc(self) -> float:
        return self._score(metrics.roc_auc_score)

    @property
    def average_precision(self) -> float:
        return self._score(metrics.average_precision_score)

    def calibration(self, bins: int) -> pd.DataFrame:
        """For each bin: its mean probability and frequency, and Wilson's interval."""
        place = np.searchsorted(self._edges(bins), self.probability)
        weights = self.weights
        columns = (1, self.probability, self.truth, weights)
        sums = np.array([np.bincount(place, weights * each, bins) for each in columns])
        total, probability, hits, squares = sums[:, sums[0] > 0]
        frequency, rows = hits / total, total**2 / squares
        centre = (frequency * rows + Z**2 / 2) / (rows + Z**2)
        reach = Z * np.sqrt(rows * frequency * (1 - frequency) + Z**2 / 4) / (rows + Z**2)
        found = {"probability": probability / total, "frequency": frequency}
        return pd.DataFrame(found | {"low": centre - reach, "high": centre + reach})

    def _edges(self, bins: int) -> list[float]:
        """Of equal bins, with those of too few rows joined to a neighbour."""
        edges, binned = [], 0
        for edge in np.linspace(0, 1, bins + 1)[1:-1]:
            below = int((self.probability <= edge).sum())
            if min(below - binned, len(self.probability) - below) >= FEWEST_IN_BIN:
                edges.append(edge)
                binned = below
        return edges

    def _score(self, score: Callable[..., float]) -> float:
        if not self.has_both_outcomes:
            return np.nan
        return float(score(self.truth, self.probability, sample_weight=self.weights))


@dataclass(frozen=True)
class ClassResults:
    """One model's test predictions. Classes are numbered by their place in `labels`."""

    labels: list[str]
    truth: Ints
    predicted: Ints
    probabilities: Floats
    weights: Floats

    @classmethod
    def of(cls, run: Run, model: str) -> Self:
        labels = [str(label) for label in run.table.schema.classes]
        frame, shares = run.predictions, [f"{model}:p_{label}" for label in labels]
        wanted = frame.columns.intersection(["reference", "weight", model, *shares])
        test = frame[wanted][frame["split"] == "test"]
        truth, predicted = (
            pd.Index(labels).get_indexer(distinct.astype(str))[places]
            for places, distinct in (test[name].factorize() for name in ("reference", model))
        )
        probabilities = test[shares].to_numpy(float)
        weights = test["weight"].to_numpy(float) if "weight" in test else np.ones(len(test))
        return cls(labels, truth, predicted, probabilities, weights)

    def one_vs_rest(self, number: int) -> OneVsRest:
        return OneVsRest(1 * (self.truth == number), self.probabilities[:, number], self.weights)

    def confidence(self) -> OneVsRest:
        """Whether each row's most probable class was its true one."""
        right = self.probabilities.argmax(axis=1) == self.truth
        return OneVsRest(1 * right, self.probabilities.max(axis=1), self.weights)

    def confusion(self) -> Floats:
        """A row for each true class, and a column for each predicted one."""
        numbers = range(len(self.labels))
        return metrics.confusion_matrix(
            self.truth, self.predicted, labels=numbers, sample_weight=self.weights
        )

    def scores(self) -> pd.DataFrame:
        """A row for each class: its test rows, then SCORES, which are NaN where undefined."""
        numbers = range(len(self.labels))
        precision, recall, f1, _ = metrics.precision_recall_fscore_support(
            self.truth,
            self.predicted,
            labels=numbers,
            sample_weight=self.weights,
            zero_division=np.nan,
        )
        classes = [self.one_vs_rest(number) for number in numbers]
        areas = [each.roc_auc for each in classes], [each.average_precision for each in classes]
        rows = {"Test rows": np.bincount(self.truth, minlength=len(numbers))}
        scores = dict(zip(SCORES, (precision, recall, f1, *areas), strict=True))
        return pd.DataFrame(rows | scores, index=self.labels)
