"""When to give up on a candidate: between its folds, or between the steps of one.

The rival is a trial that had finished before the candidate could start, on any number of workers.
So timing plays no part.
"""

import math
import statistics
from collections.abc import Sequence

from distopt.fold_output import Scores

FEWEST_FOLDS = 2
FEWEST_STEPS = 4
STOPPED_AT = "stopped at step"
"""In the scores of a fold that was given up."""


def is_hopeless(steps: Sequence[float], fold: int, rival: Sequence[float]) -> bool:
    """Whether a fit would still trail far behind if it gained twice what its last third did.

    `steps` are its losses so far. Far is by more than the rival's folds differ from each other.
    """
    if len(steps) < FEWEST_STEPS or len(rival) < 2:
        return False
    gained = steps[-1 - math.ceil(len(steps) / 3)] - steps[-1]
    return steps[-1] - 2 * gained > rival[fold] + statistics.stdev(rival)


def projected_loss(folds: Sequence[Scores], rival: Sequence[float]) -> float | None:
    """The loss that a clearly losing candidate is heading for; None while it has a chance.

    Unless the last of its first `folds` was given up, it must trail on every one, by more than
    twice the gap's standard error and more than the standard error of the rival's own loss.
    """
    gaps = [mine["loss"] - theirs for mine, theirs in zip(folds, rival, strict=False)]
    if gaps and STOPPED_AT in folds[-1]:
        return statistics.fmean(rival) + gaps[-1]
    if not FEWEST_FOLDS <= len(gaps) < len(rival):
        return None
    gap = statistics.fmean(gaps)
    if min(gaps) > 0 and gap > max(2 * _standard_error(gaps), _standard_error(rival)):
        return statistics.fmean(rival) + gap
    return None


def _standard_error(values: Sequence[float]) -> float:
    return statistics.stdev(values) / math.sqrt(len(values))
