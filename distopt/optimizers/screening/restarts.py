"""Starts a swarm afresh once it has settled, so that a long search sees more than one basin."""

from dataclasses import replace

import numpy as np

from distopt.optimizers import ranking
from distopt.optimizers.base import Population, Scored, View
from distopt.optimizers.screening import surrogate

SPAN_PER_COORDINATE, LEAST_SPAN, LEAST_GENERATIONS = 40, 200, 20
"""Between two looks at the best point."""
SETTLED = 0.01
"""Along every coordinate, it has moved by less than this since the last look."""


def since_restart(view: View, in_flight: int) -> View:
    """As if the search had begun at the last restart. A Pareto front is never given up.

    Up to `in_flight` trials after a look were picked before it. They would lead straight back to
    the old basin, so they are left out too.
    """
    span = max(SPAN_PER_COORDINATE * len(view.space), LEAST_SPAN, LEAST_GENERATIONS * in_flight)
    end = len(view.history.losses) // span * span
    if view.n_objectives > 1 or end < 2 * span:
        return view
    start = view.cache.get(("restart", end), lambda: _first_kept(view, span, end, in_flight))
    if not start:
        return view
    history = Scored._make(column[start:] for column in view.history)
    view = replace(view, history=history, cache=view.cache.within("since", start))
    return _with_best_as_population(view) if len(history.losses) else view


def _first_kept(view: View, span: int, end: int, in_flight: int) -> int:
    points, losses = view.history.points, view.history.losses
    start = 0
    best: list[int] = []
    for look in range(span, end + 1, span):
        rows = np.array([*best, *range(max(start, look - span), look)])
        before, best = best, [rows[ranking.places(losses[rows]).argmin()]]
        if before and np.ptp(view.space.snap(points[before + best]), axis=0).max() < SETTLED:
            start, best = look + in_flight, []
    return start


def _with_best_as_population(view: View) -> View:
    """In the order of the individuals that they replace, for which the wheel was spun."""
    rows = surrogate.remembered(view, len(view.history.losses))
    points, places = view.history.points[rows], ranking.places(view.history.losses[rows])
    best_first = places.argsort(kind="stable")
    standing = view.population.losses.argsort(kind="stable").argsort()
    taken = best_first[np.minimum(standing, len(rows) - 1)]
    return replace(
        view, population=Population(points[taken], places[taken]), best=points[best_first[0]]
    )
