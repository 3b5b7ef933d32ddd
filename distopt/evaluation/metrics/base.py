"""What a metric is, and the true values that it compares predictions with."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from distopt.arrays import Floats, Ints, rows_of


@dataclass(frozen=True)
class Targets:
    """The last three fields describe the whole set, since a small fold's own are mostly noise."""

    y: Floats
    weights: Floats | None
    spread: float = 1.0
    """The standard deviation of a number."""
    shares: Floats = field(default_factory=lambda: np.empty(0))
    """Of each class; none is zero."""
    positive: int = 1

    @classmethod
    def of(cls, y: Floats, weights: Floats | None) -> Self:
        # Working relative to the largest value keeps squares from overflowing or vanishing.
        peak = float(np.abs(y).max()) or 1.0
        offsets = y / peak - np.average(y / peak, weights=weights)
        return cls(y, weights, peak * float(np.sqrt(np.average(offsets**2, weights=weights))))

    @property
    def relative_weights(self) -> Floats:
        """Their mean is one."""
        return np.ones(len(self.y)) if self.weights is None else self.weights / self.weights.mean()

    def part(self, rows: Ints) -> Self:
        return replace(self, y=self.y[rows], weights=rows_of(self.weights, rows))

    def mean(self, errors: Floats) -> Any:
        if self.weights is None:
            return errors.sum(axis=-1) / len(self.y)
        return (errors * self.weights).sum(axis=-1) / self.weights.sum()


class Estimates(NamedTuple):
    """What a model says of some rows: numbers twice over, or probabilities and chosen classes."""

    values: Floats
    decisions: Any

    def part(self, rows: Ints) -> "Estimates":
        return Estimates(self.values[rows], self.decisions[rows])

    @staticmethod
    def joined(parts: list["Estimates"]) -> "Estimates":
        return Estimates(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True)
class Metric:
    label: str
    loss: Callable[[Targets, Floats], Any]
    """Of one model's numbers or probabilities, or of a stack of them. Lower is better."""
    needs: str = ""
    defined: Callable[[Floats], Any] = lambda y: True
    higher_is_better: bool = False
    """Whether the score is one minus the loss."""
    label_loss: Callable[[Targets, Ints], Any] | None = None
    """The loss of chosen classes, if the metric needs them."""

    def from_loss(self, loss: float) -> float:
        return 1 - loss if self.higher_is_better else loss

    def loss_of(self, targets: Targets, estimates: Estimates) -> float:
        with np.errstate(all="ignore"):
            if self.label_loss:
                return float(self.label_loss(targets, estimates.decisions))
            return float(self.loss(targets, estimates.values))
