"""When to give up on a candidate: between its folds, or between the steps of one.

Its thresholds come from trials that had finished before it could start, on any number of workers.
So timing plays no part.
"""

import math
import statistics
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from distopt.engine.search.trial import Outcome
from distopt.fold_output import Scores

FEWEST_FOLDS = 2
FEWEST_STEPS = 4
RUNGS = tuple(base * 2**power for power in range(30) for base in (4, 6))
"""The steps at which a lone fold is compared with the best trial's."""
MARGIN = 0.2
"""Of what the best trial had yet to gain. A smaller gap may be noise, as in a warm-up."""
STRETCH = 4
"""Where trials differ in length, one may last this many times as long as the longest so far."""
STOPPED_AT = "stopped at step"
"""In the scores of a fold that was given up."""


class Thresholds(NamedTuple):
    """What a candidate has to keep up with. Without any it runs to its end."""

    folds: Sequence[float] = ()
    """The best trial's loss on each fold."""
    to_gain: Mapping[int, float] = {}
    """If it has one fold: by rung, how far it still was from that loss."""
    last_step: int = 0

    @classmethod
    def of(cls, best: Outcome, lengths: Collection[int]) -> "Thresholds":
        """`lengths` are the different numbers of steps that finished trials took."""
        last_step = max(lengths) * (STRETCH if len(lengths) > 1 else 1) if best.steps else 0
        to_gain = {
            rung: max(_lowest(best.steps[:rung]) - best.loss, 0)
            for rung in RUNGS
            if rung < last_step
        }
        return cls([fold["loss"] for fold in best.folds], to_gain, last_step)

    def is_hopeless(self, steps: Sequence[float], fold: int) -> bool:
        """Whether to give up a fit whose losses so far are `steps`."""
        if len(steps) in self.to_gain:
            gap = _lowest(steps) - self.folds[0]
            is_behind = gap > (1 + MARGIN) * self.to_gain[len(steps)]
            return is_behind and not gap <= _hoped_gain(steps, self.last_step)
        if len(steps) < FEWEST_STEPS or len(self.folds) < 2:
            return False
        # It would trail by more than the folds differ, if it gained twice what its last third did.
        gained = steps[-1 - math.ceil(len(steps) / 3)] - steps[-1]
        return steps[-1] - 2 * gained > self.folds[fold] + _deviation(self.folds)

    def projected_loss(self, folds: Sequence[Scores]) -> float | None:
        """The loss that a clearly losing candidate is heading for; None while it has a chance.

        Unless the last of its first `folds` was given up, it must trail on every one, by more than
        twice the gap's standard error and more than the standard error of the best trial's loss.
        """
        rival = self.folds
        gaps = [mine["loss"] - theirs for mine, theirs in zip(folds, rival, strict=False)]
        if gaps and (step := folds[-1].get(STOPPED_AT)):
            return statistics.fmean(rival) + gaps[-1] - self.to_gain.get(step, 0)
        if not FEWEST_FOLDS <= len(gaps) < len(rival):
            return None
        gap = statistics.fmean(gaps)
        if min(gaps) > 0 and gap > max(2 * _standard_error(gaps), _standard_error(rival)):
            return statistics.fmean(rival) + gap
        return None


NO_THRESHOLDS = Thresholds()


def _hoped_gain(steps: Sequence[float], last_step: int) -> float:
    """If each doubling of the steps gained as much as the last did, or more if that is the trend.

    A fit with a low learning rate starts on a straight line, where each gains twice as much.
    """
    quarter, half, now = (_lowest(steps[: math.ceil(len(steps) / part)]) for part in (4, 2, 1))
    gain, gain_before = half - now, quarter - half
    growth = min(gain / gain_before, 2) if gain_before > 0 else 2
    doublings = math.log2(last_step / len(steps))
    if growth <= 1:
        return gain * doublings
    return gain * growth * (growth**doublings - 1) / (growth - 1)


def _lowest(losses: Sequence[float]) -> float:
    return min(filter(math.isfinite, losses), default=math.inf)


def _standard_error(values: Sequence[float]) -> float:
    return _deviation(values) / math.sqrt(len(values))


def _deviation(values: Sequence[float]) -> float:
    """`statistics.stdev` works in fractions, and takes as long as a fast candidate's fold."""
    return math.dist(values, [statistics.fmean(values)] * len(values)) / math.sqrt(len(values) - 1)
