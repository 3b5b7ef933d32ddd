"""When to give up on a candidate before all its folds are scored."""

import math
import statistics
from collections.abc import Sequence


def projected_loss(losses: Sequence[float], rival: Sequence[float]) -> float | None:
    """The loss that a clearly losing candidate is heading for; None while it has a chance.

    `losses` are its first folds and `rival` all folds of the best trial that its island had been
    told of, so the decision does not depend on timing. It must trail on every fold so far, by more
    than twice the gap's standard error and more than the standard error of the rival's own loss.
    """
    if not 2 <= len(losses) < len(rival):
        return None
    gaps = [mine - theirs for mine, theirs in zip(losses, rival, strict=False)]
    gap = statistics.fmean(gaps)
    if min(gaps) > 0 and gap > max(2 * _standard_error(gaps), _standard_error(rival)):
        return statistics.fmean(rival) + gap
    return None


def _standard_error(values: Sequence[float]) -> float:
    return statistics.stdev(values) / math.sqrt(len(values))
