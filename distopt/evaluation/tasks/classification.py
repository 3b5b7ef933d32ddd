"""Predicting a class."""

from dataclasses import dataclass
from operator import methodcaller
from typing import Any, Self

import numpy as np

from distopt.arrays import Floats, Ints
from distopt.evaluation.metrics import Metric, Targets
from distopt.evaluation.metrics.classes import CLASS_METRICS, surprises
from distopt.evaluation.tasks.base import Task
from distopt.evaluation.tasks.baselines import class_shares, linear_discriminant, shares_of
from distopt.evaluation.tasks.links import LogLink
from distopt.evaluation.tasks.probabilities import ProbabilityCalibration
from distopt.steps import Step
from distopt.wording import counted, quoted

MOST_NAMED = 8


@dataclass(frozen=True)
class Classification(Task):
    name = "classification"
    metrics = CLASS_METRICS
    default_metric = "log_loss"
    headline = ("log_loss", "roc_auc", "accuracy")
    baselines = {  # noqa: RUF012 (a ClassVar)
        "linear discriminant": linear_discriminant,
        "class shares": class_shares,
    }
    calibration = ProbabilityCalibration
    link = LogLink()

    classes: tuple[Any, ...]
    positive: int
    """Of two classes, the one that F1 and average precision are about."""

    @classmethod
    def of(cls, classes: tuple[Any, ...], y: Floats, extrapolate: bool) -> Self:
        # The commoner class would flatter both scores, so it needs a label that says "positive".
        named = [at for at, c in enumerate(classes) if str(c).lower() in ("1", "true", "yes")]
        counts = np.bincount(y.astype(int), minlength=len(classes))
        rarest = len(classes) - 1 - int(counts[::-1].argmin())
        return cls(extrapolate, classes, named[0] if named else rarest)

    @property
    def labels(self) -> np.ndarray:
        """`classes` as an array of their own type."""
        plain = len(set(map(type, self.classes))) == 1 and not isinstance(self.classes[0], str)
        return np.array(self.classes, dtype=None if plain else object)

    def strata(self, y: Floats) -> Ints:
        return y.astype(int)

    def notes(self, y: Floats, folds: int) -> list[str]:
        counts = np.bincount(y.astype(int), minlength=len(self.classes))
        rare = [
            f"{quoted(str(label))} ({counted(int(count), 'row')})"
            for label, count in zip(self.classes, counts, strict=True)
            if count <= folds
        ]
        more = f" and {len(rare) - MOST_NAMED:,} more" * (len(rare) > MOST_NAMED)
        notes = [
            f"Too rare to be in every fold: {', '.join(rare[:MOST_NAMED])}{more}. These rows are "
            "used and scored like the rest, but the scores say little about their classes."
        ] * bool(rare)
        positive = f"The positive class is {quoted(str(self.classes[self.positive]))}."
        return notes + [positive] * (len(self.classes) == 2)

    def smooth_metric(self, metric: Metric) -> Metric:
        """The other metrics move in steps, so picking by them would mostly pick noise."""
        return self.metrics["log_loss"]

    def for_blending(
        self, metric: Metric, targets: Targets, stack: Floats
    ) -> tuple[Metric, Floats]:
        of_true_class = stack[:, np.arange(len(targets.y)), targets.y.astype(np.intp)]
        return Metric("Log loss", lambda rows, given: -rows.mean(np.log(given))), of_true_class

    def targets(self, y: Floats, weights: Floats | None) -> Targets:
        shares = shares_of(y, weights, len(self.classes))
        return Targets(y, weights, shares=shares, positive=self.positive)

    def row_errors(self, y: Floats, predicted: Floats) -> Floats:
        return surprises(y, predicted)

    def limits(self, y: Floats, weights: Floats | None) -> Floats:
        """The least probability of each class: n rows cannot show that a risk is below 1/n."""
        return shares_of(y, weights, len(self.classes)) / (len(y) + 1)

    def limit_steps(self, limits: Floats) -> list[Step]:
        return [methodcaller("__mul__", 1 - limits.sum()), methodcaller("__add__", limits)]

    def output_steps(self, estimator: Any) -> list[Step]:
        places = np.eye(len(self.classes))[np.asarray(estimator.classes_, dtype=int)]
        return [estimator.predict_proba, methodcaller("__matmul__", places)]

    def calibrate(
        self, metric: Metric, targets: Targets, predicted: Floats
    ) -> ProbabilityCalibration:
        return ProbabilityCalibration.fit(metric, targets, predicted)

    def export(self, calibration: ProbabilityCalibration) -> Any:
        return calibration.export(self.labels)

    def as_written(self, y: Any) -> Any:
        return self.labels[np.asarray(y, dtype=int)]

    def probability_columns(self, values: Floats) -> dict[str, Floats]:
        return {f"p_{label}": column for label, column in zip(self.classes, values.T, strict=True)}

    def describe(self, calibration: ProbabilityCalibration) -> dict[str, Any]:
        if len(self.classes) > 2 or not calibration.tuned:
            return {"threshold": None}
        lead = calibration.leanings[self.positive] - calibration.leanings[1 - self.positive]
        return {"threshold": float(1 / (1 + np.exp(lead)))}
