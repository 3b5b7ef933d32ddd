"""The settings that the models expect to be best: for one goal, or along the front of several."""

from functools import partial

import numpy as np

from distopt.arrays import Bools, Floats
from distopt.design.problem import Candidates, DesignProblem, Separation
from distopt.pareto import non_dominated

DISTINCT = 0.15
"""Alternatives differ by this share of the strongest input's range, or by more of a weaker one."""
TIE_BREAK = 0.01
"""The weight of all goals beside the one that counts, so that none is given away for nothing."""
SAME_TRADE_OFF = 1e-3


def best_settings(problem: DesignProblem, count: int) -> Floats:
    """The best first, each the best that differs from those before. There may be fewer."""
    (goal,) = problem.request.goals
    quantities = [goal.quantity, *problem.request.limits]
    apart = Separation(DISTINCT, problem.effects(quantities))
    taken: list[Floats] = []
    while len(taken) < count:
        found = problem.best(lambda each: goal.loss(each[goal.quantity]), taken, apart)
        if not len(found):
            break
        taken.append(found[0])
    chosen = problem.at(np.array(taken))
    return chosen.settings[np.argsort(goal.loss(chosen[goal.quantity]), kind="stable")]


def pareto_settings(problem: DesignProblem, count: int) -> Floats:
    """Each goal's best, and then the middles of the widest gaps in the front that is known."""
    goals = problem.request.goals

    def losses(candidates: Candidates) -> Floats:
        return np.column_stack([goal.loss(candidates[goal.quantity]) for goal in goals])

    def achievement(origin: Floats, scale: Floats, counted: Bools, each: Candidates) -> Floats:
        """Wierzbicki's function, whose least lies on the front."""
        gaps = (losses(each) - origin) / scale
        return gaps[:, counted].max(axis=1) + TIE_BREAK * gaps.mean(axis=1)

    known, front = problem.pool, losses(problem.pool)
    scale, places = _widths(front), list[int]()
    for step in range(len(goals) + 2 * count):
        if step < len(goals):
            origin, counted = front[0], np.arange(len(goals)) == step
        else:
            scale = _widths(front)
            gaps = np.linalg.norm((front[:, None] - front[places]) / scale, axis=2).min(axis=1)
            if len(places) >= count or gaps.max() < SAME_TRADE_OFF:
                break
            origin, counted = front[gaps.argmax()], np.ones(len(goals), bool)
        loss = partial(achievement, origin, scale, counted)
        starts = problem.at(np.vstack([problem.pool.points, known.points])) if step else known
        found = problem.at(problem.best(loss, [], Separation(0), starts))
        picks = np.vstack([front[places], losses(found)[:1]])

        allowed = problem.excess(known) == 0
        points = np.vstack([known.points[allowed], found.points])
        front = np.vstack([front[allowed], losses(found)])
        # A point that gains next to nothing on one goal for much on another is no trade-off.
        tilted = front / scale + TIE_BREAK * (front / scale).mean(axis=1, keepdims=True)
        distinct = np.unique(front, axis=0, return_index=True)[1]
        kept = distinct[non_dominated(tilted[distinct])]
        known, front = problem.at(points[kept]), front[kept]
        # A search may improve on an earlier pick, or on several at once.
        nearest = (int(((front - pick) / scale).max(axis=1).argmin()) for pick in picks)
        places = list(dict.fromkeys(nearest))
    return known.settings[sorted(places[:count], key=lambda place: front[place, 0])]


def _widths(losses: Floats) -> Floats:
    widths = np.ptp(losses, axis=0)
    return np.where(widths > 0, widths, 1.0)
