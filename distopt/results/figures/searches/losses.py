"""The axis that the figures of a search share: its score."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from distopt.arrays import Floats
from distopt.engine.search.goals import SIGNS
from distopt.errors import InputError
from distopt.evaluation.metrics import METRICS
from distopt.results.figures.scales import Scale
from distopt.results.run import Run
from distopt.results.search.arrays import losses_of, ordinary_loss
from distopt.results.search.result import Result
from distopt.results.text.wording import metric_noun

FEW_TRIALS = 20
LOG_SPAN = 100
"""Losses that reach this many times the best get a log scale."""


@dataclass(frozen=True)
class Measure:
    """What losses stand for."""

    label: str
    from_loss: Callable[[Any], Any]
    ordinary: float = -math.inf
    """A loss that is not wild, however many are better."""
    may_be_log: bool = False

    @classmethod
    def of_run(cls, run: Run) -> Self:
        metric = METRICS[run.summary["settings"]["scoring"]]
        return cls(f"CV {metric_noun(metric)}", metric.from_loss)

    @classmethod
    def of_objective(cls, result: Result, objective: str) -> Self:
        losses = losses_of(result, objective)
        if np.isnan(losses).all():
            raise InputError(f"no trial has a value of {objective!r} to draw")
        sign = SIGNS[result.objectives[objective]]
        return cls(objective, lambda loss: sign * loss, ordinary_loss(losses), sign > 0)

    @property
    def falls_with_loss(self) -> bool:
        return self.from_loss(1.0) < self.from_loss(0.0)


class LossAxis:
    """Shows losses as their measure. Its scale leaves out wild ones, but never `kept`."""

    def __init__(self, measure: Measure, losses: Floats, kept: Any = ()) -> None:
        self.measure, self.label = measure, measure.label
        finite = losses[np.isfinite(losses)]
        best, most = np.quantile(finite, [0, 0.75], method="lower")
        most, least = max(most, measure.ordinary), np.min(kept, initial=best)
        log = measure.may_be_log and 0 < LOG_SPAN * least <= most
        # A few trials say too little about the spread to call any wild that is of the same size.
        fence = max(most + 2 * (most - best), best * (3 if len(finite) < FEW_TRIALS else 1.05))
        shown = finite[finite <= (LOG_SPAN * most if log else fence)]
        self.scale = Scale.around(self.scores(np.append(shown, kept)), log)

    def scores(self, losses: Any) -> Floats:
        return self.measure.from_loss(np.asarray(losses))

    def line(self, losses: Floats) -> Floats:
        """Scores that stop just outside the panel, since huge ones overflow the renderer."""
        reach = self.scale.high - self.scale.low
        return np.clip(self.scores(losses), self.scale.low - reach, self.scale.high + reach)

    @property
    def worst(self) -> float:
        """The score at the bad end of the scale."""
        return self.scale.low if self.measure.falls_with_loss else self.scale.high
