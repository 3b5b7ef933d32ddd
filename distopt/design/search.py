"""Runs the engine's coordinator and an island in this process, scoring a generation at a time."""

from collections.abc import Callable

import numpy as np

from distopt.arrays import Floats, Ints
from distopt.engine.search.in_process import InProcessSearch
from distopt.engine.search.plan import Plan
from distopt.engine.search.trial import Outcome
from distopt.fold_output import EXCESS
from distopt.optimizers import ClassicMVO
from distopt.spaces.dimensions import Real
from distopt.spaces.space import Space

POPULATION = 60
MOST_GENERATIONS = 60
TRACE = 0.02
"""Nobody weighs out less than this share of a range, if none at all does as well."""
NEGLIGIBLE = 0.005

Score = Callable[[Floats], tuple[Floats, Floats]]
"""From points to their losses, and their excess over the constraints."""


def search(score: Score, pool: Floats, name: str, seed: int) -> tuple[Floats, Floats]:
    """Starts from the best of `pool`. Returns the points, the best first, and their excess."""
    losses, excess = score(pool)
    best = _best_first(losses, excess)[:POPULATION]
    if not (coordinates := pool.shape[1]):
        return pool[best], excess[best]
    tolerance = NEGLIGIBLE * np.subtract(*np.quantile(losses, [0.5, 0.1]))
    names = [f"x{at}" for at in range(coordinates)]
    plan = Plan(
        name,
        Space(dict.fromkeys(names, Real(0, 1))),
        # A surrogate would cost more than the model that it stands in for.
        ClassicMVO(population=POPULATION, islands=1),
        n_trials=POPULATION * min(12 + 2 * coordinates, MOST_GENERATIONS),
        seed=seed,
        starts=tuple(dict(zip(names, start, strict=True)) for start in pool[best].tolist()),
    )
    running, scored = InProcessSearch(plan), []
    for proposal in running.proposals():
        losses, excess = score(proposal.scored.points)
        scored.append((proposal.scored.points, losses, excess))
        for each, loss, over in zip(proposal.candidates, losses, excess, strict=True):
            running.coordinator.record(each, Outcome.of([{"loss": loss, EXCESS: over}]))
    points, losses, excess = map(np.concatenate, zip(*scored, strict=True))
    best = _best_first(losses, excess)
    tidy = _without_traces(score, points[best[0]], losses[best[0]] + tolerance)
    return np.vstack([tidy, points[best]]), np.append(np.zeros(len(tidy)), excess[best])


def _without_traces(score: Score, point: Floats, bearable: float) -> Floats:
    """The point, moved to the ends that it is close to where that costs nothing; or no row."""
    tidy = point[None]
    for at in np.flatnonzero((point % 1 > 0) & (np.abs(point - point.round()) < TRACE)):
        moved = np.where(np.arange(len(point)) == at, tidy.round(), tidy)
        (loss,), (excess,) = score(moved)
        tidy = moved if loss <= bearable and not excess else tidy
    return tidy[(tidy != point).any(axis=1)]


def _best_first(losses: Floats, excess: Floats) -> Ints:
    return np.lexsort([losses, excess])
