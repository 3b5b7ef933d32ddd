"""When to give up on a candidate: between its folds, or between the steps of one.

Its thresholds come from trials that had finished before it could start, on any number of workers.
So timing plays no part.
"""

import bisect
import math
import statistics
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from distopt.engine.search.trial import Outcome
from distopt.fold_output import Scores

FEWEST_FOLDS = 2
FEWEST_STEPS = 4
FEWEST_CURVES = 3
STOPPED_AT = "stopped at step"
"""In the scores of a fold that was given up."""


class Rung(NamedTuple):
    limit: float
    """A candidate with a higher loss at this step is given up."""
    gain: float
    """What the best trial gained from this step to its end."""


class Thresholds(NamedTuple):
    """What a candidate has to keep up with. Without any it runs to its end."""

    folds: Sequence[float] = ()
    """The best trial's loss on each fold."""
    rungs: Mapping[int, Rung] = {}
    """By step, for an objective with one fold."""

    def is_hopeless(self, steps: Sequence[float], fold: int) -> bool:
        """Whether to give up a fit whose losses so far are `steps`."""
        if rung := self.rungs.get(len(steps)):
            return not steps[-1] <= rung.limit
        if len(steps) < FEWEST_STEPS or len(self.folds) < 2:
            return False
        # It would trail by more than the folds differ, if it gained twice what its last third did.
        gained = steps[-1 - math.ceil(len(steps) / 3)] - steps[-1]
        return steps[-1] - 2 * gained > self.folds[fold] + statistics.stdev(self.folds)

    def projected_loss(self, folds: Sequence[Scores]) -> float | None:
        """The loss that a clearly losing candidate is heading for; None while it has a chance.

        Unless the last of its first `folds` was given up, it must trail on every one, by more than
        twice the gap's standard error and more than the standard error of the best trial's loss.
        """
        rival = self.folds
        gaps = [mine["loss"] - theirs for mine, theirs in zip(folds, rival, strict=False)]
        if gaps and (step := folds[-1].get(STOPPED_AT)):
            rung = self.rungs.get(step)
            return statistics.fmean(rival) + gaps[-1] - (rung.gain if rung else 0)
        if not FEWEST_FOLDS <= len(gaps) < len(rival):
            return None
        gap = statistics.fmean(gaps)
        if min(gaps) > 0 and gap > max(2 * _standard_error(gaps), _standard_error(rival)):
            return statistics.fmean(rival) + gap
        return None


NO_THRESHOLDS = Thresholds()


class Curves:
    """The losses that a search's trials had at each rung."""

    def __init__(self) -> None:
        self._losses: dict[int, list[float]] = defaultdict(list)

    def add(self, outcome: Outcome) -> None:
        for power in range(len(outcome.steps).bit_length()):
            if math.isfinite(loss := outcome.steps[2**power - 1]):
                bisect.insort(self._losses[2**power], loss)

    def thresholds(self, best: Outcome) -> Thresholds:
        rungs = {
            step: Rung(max(losses[len(losses) // 2], own, best.loss), own - best.loss)
            for step, losses in self._losses.items()
            if len(losses) >= FEWEST_CURVES and step < len(best.steps)
            for own in [best.steps[step - 1]]
        }
        return Thresholds([fold["loss"] for fold in best.folds], rungs)


def _standard_error(values: Sequence[float]) -> float:
    return statistics.stdev(values) / math.sqrt(len(values))
