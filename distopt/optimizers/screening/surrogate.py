"""What an island's history says about untried points, at a cost that does not grow with it."""

import math

import numpy as np

from distopt.arrays import Floats, Ints
from distopt.optimizers import ranking
from distopt.optimizers.base import View
from distopt.optimizers.screening.gaussian_process import Kernel, Posterior

WARM_UP = 4
"""The fewest trials worth modelling."""
MEMORY_PER_COORDINATE, LEAST_MEMORY, MOST_MEMORY = 20, 32, 100
"""How many trials the model sees: a quarter are the latest, and the rest the best."""
REFIT_GROWTH = 1.08
"""The kernel is refitted each time that the history has grown by this factor."""
SPARSE = 3
"""With fewer trials for each coordinate only trends show, so length scales are up to doubled."""
SLACK = 0.1
BLOCK = 64
"""The best of each block of trials are found only once."""


def posterior(view: View, column: int, candidates: Floats) -> Posterior:
    """Of one column of the losses: an objective, or the excess over the constraints."""
    count = len(view.history.losses)
    points, values = evidence(view, column, count)
    stretch = 1 + math.exp(-count / (SPARSE * len(view.space)))
    # The trials left out were the worst. Their regions must not look untried and promising again.
    level = values.max() if len(values) < count else None
    refit = 1 + math.floor(math.log(count / (2 * WARM_UP), REFIT_GROWTH))
    return Posterior(
        _kernel(view, column, refit).stretched(stretch), points, values, candidates, level
    )


def evidence(view: View, column: int, count: int) -> tuple[Floats, Floats]:
    """The points that the model sees, with ranks in place of their values. Zero keeps its place."""
    rows = remembered(view, count)
    points, values = view.space.snap(view.history.points[rows]), view.history.losses[rows, column]
    if column == view.n_objectives:
        # A dropped trial was not held to the constraints, and counts as just inside them.
        ranks = _ranks(np.append(np.nan_to_num(values), 0))
        return points, ranks[:-1] - ranks[-1]
    return points, _ranks(values)


def remembered(view: View, count: int) -> Ints:
    """The best and the latest of the first `count` trials.

    The latest tell the model of attempts that failed, so that it does not make them again.
    """
    memory = min(max(MEMORY_PER_COORDINATE * len(view.space), LEAST_MEMORY), MOST_MEMORY)
    if count <= memory:
        return np.arange(count)
    latest = memory // 4
    older, most = count - latest, memory - latest
    settled = older - older % BLOCK
    best = view.cache.get(
        ("best", older),
        lambda: _best(view, most, _best_between(view, most, 0, settled), np.arange(settled, older)),
    )
    return np.concatenate([best, np.arange(older, count)])


def _best(view: View, most: int, *parts: Ints) -> Ints:
    rows = np.concatenate(parts)
    # Among equals the newest win, which keeps a search moving across a plateau.
    order = np.lexsort((-rows, ranking.places(view.history.losses[rows])))
    return rows[order[:most]]


def _best_between(view: View, most: int, start: int, end: int) -> Ints:
    if end - start <= BLOCK:
        return np.arange(start, end)
    # Cut at a power of two, so that later turns find the first part in the cache.
    cut = start + (1 << (end - start - 1).bit_length() - 1)
    parts = (_best_between(view, most, *span) for span in ((start, cut), (cut, end)))
    return view.cache.get(("best", start, end), lambda: _best(view, most, *parts))


def _ranks(values: Floats) -> Floats:
    """From 0 to 1. Equal values share one."""
    ordered = np.sort(values)
    return (ordered.searchsorted(values) + ordered.searchsorted(values, "right")) / 2 / len(values)


def _kernel(view: View, column: int, refit: int) -> Kernel:
    """Each refit starts from the one before, on a schedule that a rebuilt island can repeat."""
    if refit < 1:
        # High values matter as much as low ones along a front or a constraint.
        slack = SLACK if (column, view.n_objectives) == (0, 1) else 0.0
        # Two options are a scale already.
        return Kernel.prior(view.space.categories > 2, slack)
    seen = int(2 * WARM_UP * REFIT_GROWTH ** (refit - 1))
    return view.cache.get(
        ("kernel", column, refit),
        lambda: _kernel(view, column, refit - 1).refined(*evidence(view, column, seen)),
    )
