"""The axis that the figures of a search share: its cross-validated score."""

from typing import Any

import numpy as np

from distopt.arrays import Floats
from distopt.evaluation.metrics import METRICS
from distopt.results.figures.scales import Scale
from distopt.results.run import Run
from distopt.results.wording import metric_noun

FEW_TRIALS = 20


class LossAxis:
    """Shows losses as the run's metric. Its scale leaves out wild ones, but never `kept`."""

    def __init__(self, run: Run, losses: Floats, kept: Any = ()) -> None:
        self._metric = METRICS[run.summary["settings"]["scoring"]]
        self.label = f"CV {metric_noun(self._metric)}"
        finite = losses[np.isfinite(losses)]
        best, most = np.quantile(finite, [0, 0.75], method="lower")
        # A few trials say too little about the spread to call any wild that is of the same size.
        fence = max(most + 2 * (most - best), best * (3 if len(finite) < FEW_TRIALS else 1.05))
        self.scale = Scale.around(self.scores(np.append(finite[finite <= fence], kept)))

    def scores(self, losses: Any) -> Floats:
        return self._metric.from_loss(np.asarray(losses))  # type: ignore[arg-type, return-value]

    def line(self, losses: Floats) -> Floats:
        """Scores that stop just outside the panel, since huge ones overflow the renderer."""
        reach = self.scale.high - self.scale.low
        return np.clip(self.scores(losses), self.scale.low - reach, self.scale.high + reach)
