"""What the rest of distopt asks of a task."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import numpy as np

from distopt.arrays import Floats, Ints
from distopt.errors import InputError
from distopt.evaluation.metrics import Estimates, Metric, Targets
from distopt.evaluation.tasks.links import Link
from distopt.models.family import Fold
from distopt.steps import Step


class Calibration(Protocol):
    """What a model's errors on unseen rows say about its predictions. A dataclass of plain data."""

    def apply(self, predicted: Floats) -> Estimates: ...

    def of_scores(self, scores: Floats) -> Estimates:
        """The same, from predictions on the scale of the task's link."""

    def undo(self, slopes: Floats, offsets: Floats) -> tuple[Floats, Floats]:
        """The change of scores that, followed by this calibration, amounts to the given one."""


@dataclass(frozen=True)
class HeldOut:
    """A model's predictions for rows that it had not seen, and how those rows hang together."""

    y: Floats
    predicted: Floats
    tuned_on: bool
    bundles: int
    stretches: list[Ints]
    """If the rows have an order in time, those that each fit predicted, in that order."""
    clock: int | None
    """The feature that tells their time."""
    table_rows: int
    spreads: Floats | float = 1.0
    """How much larger than usual each row's error is known to be."""


@dataclass(frozen=True)
class Task(ABC):
    """A prediction is a number for each row, or a probability for each row and class."""

    name: ClassVar[str]
    metrics: ClassVar[Mapping[str, Metric]]
    default_metric: ClassVar[str]
    headline: ClassVar[tuple[str, ...]]
    """The metrics that are always shown."""
    baselines: ClassVar[Mapping[str, Callable[[Fold], Floats]]]
    """The last one ignores the inputs."""
    calibration: ClassVar[Callable[..., Calibration]]
    link: ClassVar[Link]
    fits_logs: ClassVar[bool] = False
    """Whether estimators are fitted to the target's natural logarithm."""

    extrapolate: bool

    def metrics_for(self, y: Floats) -> list[str]:
        return [name for name, metric in self.metrics.items() if metric.defined(y)]

    def chosen_metric(self, name: str | None, y: Floats) -> str:
        if name is None:
            return self.default_metric
        if name not in self.metrics:
            raise InputError(
                f"this is {self.name} (--task changes that), so the metric must be one of "
                f"{', '.join(self.metrics)}, not {name}"
            )
        if not self.metrics[name].defined(y):
            raise InputError(f"the metric {name} needs {self.metrics[name].needs}")
        return name

    def strata(self, y: Floats) -> Ints:
        """Each split takes its share of the rows with each label."""
        return np.zeros(len(y), dtype=int)

    def as_fitted(self, y: Floats) -> Floats:
        """The targets as estimators get them. `limit_steps` lead back."""
        return np.log(y) if self.fits_logs else y

    def notes(self, y: Floats, folds: int) -> list[str]:
        return []

    def smooth_metric(self, metric: Metric) -> Metric:
        """What stops a fit and weighs a blend, in place of `metric`."""
        return metric

    def for_blending(
        self, metric: Metric, targets: Targets, stack: Floats
    ) -> tuple[Metric, Floats]:
        """`smooth_metric` and several models' predictions, with no more than it needs."""
        return metric, stack

    @abstractmethod
    def targets(self, y: Floats, weights: Floats | None) -> Targets: ...

    @abstractmethod
    def row_errors(self, y: Floats, predicted: Floats) -> Floats: ...

    @abstractmethod
    def limits(self, y: Floats, weights: Floats | None) -> Floats:
        """From the training targets, what `limit_steps` needs."""

    @abstractmethod
    def limit_steps(self, limits: Floats) -> list[Step]:
        """Keeps any family's predictions within reason."""

    def score_limits(self, targets: Targets) -> Floats:
        """The least and the most that a score of the `link` may be."""
        return np.array([-np.inf, np.inf])

    @abstractmethod
    def output_steps(self, estimator: Any) -> list[Step]:
        """From a fitted estimator's matrix to its predictions."""

    @abstractmethod
    def calibrate(self, metric: Metric, targets: Targets, predicted: Floats) -> Calibration: ...

    def to_deliver(self, calibration: Calibration, held_out: HeldOut) -> Calibration:
        """The saved model's calibration, from the one that was scored."""
        return calibration

    @abstractmethod
    def export(self, calibration: Any) -> Any:
        """The scikit-learn estimator that ends an export, from the scores of the `link`."""

    @abstractmethod
    def as_written(self, y: Any) -> Any:
        """Targets or decisions as the user's table has them."""

    def probability_columns(self, values: Floats) -> dict[str, Floats]:
        return {}

    def describe(self, calibration: Any) -> dict[str, Any]:
        """What a run's summary says of a model's calibration."""
        return {}
