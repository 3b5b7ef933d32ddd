"""The next experiments: those that promise most towards the goals, or that would teach most."""

from collections.abc import Callable, Iterable

import numpy as np
from scipy.special import erfcx, ndtr

from distopt.arrays import Floats
from distopt.design.experiments.uncertainty import Belief, Uncertainty
from distopt.design.fitted import Fitted, Response
from distopt.design.problem import Candidates, Problem, Separation
from distopt.design.request import Goal

REACH = 2.0
"""How much further from the rows an experiment may lie than a recommended setting."""
APART = 0.05
REFERENCES = 200
MOST_CLASSES = 5
REPEAT = 1e6
"""Added to the loss of a setting that has been measured, which is then the last resort."""

Loss = Callable[[Candidates], Floats]


def next_settings(problem: Problem, count: int, seed: int) -> Floats:
    """In order of priority: each takes those before it as planned. There may be fewer."""
    goals = problem.request.goals
    responses = [goal.quantity for goal in goals if isinstance(goal.quantity, Response)]
    doubts = {each: Uncertainty(problem, each) for each in responses or _all(problem.fitted)}
    chosen = problem.region.distances.numbers + problem.region.distances.levels
    measured = {row.tobytes() for rows in problem.fitted.rows.values() for row in rows[:, chosen]}
    rng = np.random.default_rng(seed)

    taken: list[Floats] = []
    while len(taken) < count:
        if goals:
            weights = rng.dirichlet(np.ones(len(goals)))
            loss = _improvement(problem, doubts, weights, taken)
        else:
            loss = _learning(problem, doubts.values())

        def unless_repeated(candidates: Candidates, loss: Loss = loss) -> Floats:
            repeats = [row.tobytes() in measured for row in candidates.settings[:, chosen]]
            return loss(candidates).clip(max=REPEAT / 2) + REPEAT * np.array(repeats)

        found = problem.best(unless_repeated, taken, Separation(APART))
        if not len(found):
            break
        taken.append(found[0])
        for doubt in doubts.values():
            doubt.plan(problem.at(found[:1]).settings)
    return problem.at(np.array(taken)).settings


def _all(fitted: Fitted) -> list[Response]:
    responses = []
    for target in fitted.targets:
        if classes := target.rows.schema.classes:
            commonest = np.argsort(-np.bincount(target.rows.y.astype(int)), kind="stable")
            labels = commonest[: 1 if len(classes) == 2 else MOST_CLASSES]
            responses += [Response(target, int(label)) for label in labels]
        else:
            responses.append(Response(target))
    return responses


def _learning(problem: Problem, doubts: Iterable[Uncertainty]) -> Loss:
    """Minus the share of the variance over the region that an experiment removes (Cohn, 1996)."""
    excess = problem.excess(problem.pool)
    # The pool ends with the points that are spread most evenly.
    references = problem.at(problem.pool.points[excess == excess.min()][-REFERENCES:])
    parts = []
    for doubt in doubts:
        features = doubt.features(references.settings)
        variances = doubt.at(references).variances * doubt.ambiguity(references)
        weights = variances / doubt.process.at(features)[2] / variances.sum()
        parts.append((doubt, doubt.process.covariances_with(features), weights))

    def loss(candidates: Candidates) -> Floats:
        removed = np.zeros(len(candidates.points))
        for doubt, covariances, weights in parts:
            features = doubt.features(candidates.settings)
            spreads = doubt.process.at(features)[2] + doubt.process.noise
            removed += covariances(features) ** 2 @ weights / spreads
        return -removed

    return loss


def _improvement(
    problem: Problem, doubts: dict[Response, Uncertainty], weights: Floats, taken: list[Floats]
) -> Loss:
    """Minus the logarithm of the expected improvement on the rows and the planned experiments.

    Several goals become one as in ParEGO (Knowles, 2006), with other `weights` for each pick.
    """
    goals, pool = problem.request.goals, problem.pool

    def beliefs(candidates: Candidates) -> Floats:
        return np.array([_loss_of(goal, doubts, candidates) for goal in goals]).transpose(1, 2, 0)

    usual = beliefs(pool)[0]
    least, width = usual.min(axis=0), np.ptp(usual, axis=0)
    factors = weights / np.where(width > 0, width, 1)

    def combined(candidates: Candidates) -> Belief:
        means, variances = beliefs(candidates)
        means = (means - least) * factors
        return Belief(means.max(axis=1) + 0.05 * means.mean(axis=1), variances @ factors**2 + 1e-24)

    done = problem.at(np.vstack([pool.points[: len(problem.region.rows)], *taken]))
    best = combined(done).means[np.lexsort([combined(done).means, problem.excess(done)])[0]]

    def loss(candidates: Candidates) -> Floats:
        means, variances = combined(candidates)
        spreads = np.sqrt(variances)
        return -np.log(spreads) - _log_improvement((best - means) / spreads)

    return loss


def _loss_of(goal: Goal, doubts: dict[Response, Uncertainty], candidates: Candidates) -> Belief:
    if not isinstance(goal.quantity, Response):
        values = candidates[goal.quantity]
        return Belief(goal.loss(values), np.zeros(len(values)))
    doubt = doubts[goal.quantity]
    if goal.wanted is not None:
        goal = goal._replace(wanted=doubt.scale.apply(np.array([goal.wanted]))[0])
    means, variances = doubt.at(candidates)
    return Belief(goal.loss(means), variances)


def _log_improvement(z: Floats) -> Floats:
    """log(z Φ(z) + φ(z)), in a form that keeps its slope far below zero (Ament et al., 2023)."""
    low, high = z.clip(-1e3, 0), z.clip(0)
    tail = (
        np.log(1 / np.sqrt(2 * np.pi) + low * erfcx(-low / np.sqrt(2)) / 2) - z.clip(max=0) ** 2 / 2
    )
    return np.where(
        z < 0, tail, np.log(high * ndtr(high) + np.exp(-(high**2) / 2) / np.sqrt(2 * np.pi))
    )
