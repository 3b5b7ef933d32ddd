"""What an island's history says about untried points, at a cost that does not grow with it."""

import math

import numpy as np

from distopt.arrays import Floats, Ints
from distopt.optimizers.base import View
from distopt.optimizers.screening.gaussian_process import Kernel, Posterior

WARM_UP = 12
"""The fewest trials worth modelling."""
MEMORY_PER_COORDINATE, LEAST_MEMORY, MOST_MEMORY = 4, 32, 96
"""How many trials the model sees: a quarter are the latest, and the rest the best."""
REFIT_GROWTH = 1.15
"""The kernel is refitted each time that the history has grown by this factor."""
BLOCK = 512
"""The whole history is sorted only once in this many trials."""
WARP = 0.9


def posterior(view: View, candidates: Floats) -> Posterior:
    count = len(view.history.losses)
    return Posterior(_kernel(view, count), *evidence(view, count), candidates)


def evidence(view: View, count: int) -> tuple[Floats, Floats]:
    """The best and the latest of the first `count` trials, with ranks in place of losses.

    The latest tell the model of attempts that failed, so that it does not make them again.
    """
    losses = view.history.losses[:, 0]
    memory = min(max(MEMORY_PER_COORDINATE * len(view.space), LEAST_MEMORY), MOST_MEMORY)
    latest = memory // 4

    def best_of(rows: Ints) -> Ints:
        # Among equals the newest win, which keeps a search moving across a plateau.
        return rows[np.lexsort((-rows, losses[rows]))[: memory - latest]]

    older = max(0, count - latest)
    settled = older - older % BLOCK
    leaders = view.cache.get(("best", settled), lambda: best_of(np.arange(settled)))
    leaders = best_of(np.concatenate([leaders, np.arange(settled, older)]))
    rows = np.concatenate([leaders, np.arange(older, count)])
    return view.space.snap(view.history.points[rows]), _warped_ranks(losses[rows])


def _warped_ranks(losses: Floats) -> Floats:
    """Spaced as the first `WARP` of an exponential law's quantiles: good trials differ least."""
    ordered = np.sort(losses)
    ranks = (ordered.searchsorted(losses) + ordered.searchsorted(losses, side="right")) / 2
    return -np.log1p(-WARP * ranks / len(losses))


def _kernel(view: View, count: int) -> Kernel:
    """Each refit starts from the one before, on a schedule that a rebuilt island can repeat."""

    def after(refit: int) -> Kernel:
        if refit < 0:
            # Two options are a scale already.
            return Kernel.prior(unordered=view.space.categories > 2)
        seen = int(WARM_UP * REFIT_GROWTH**refit)
        return view.cache.get(
            ("kernel", refit), lambda: after(refit - 1).refined(*evidence(view, seen))
        )

    return after(int(math.log(count / WARM_UP, REFIT_GROWTH)))
