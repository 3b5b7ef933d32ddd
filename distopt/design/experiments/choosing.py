"""The next experiments: those that promise most towards the goals, or that would teach most."""

from collections.abc import Callable, Iterable

import numpy as np

from distopt.arrays import Floats
from distopt.design.experiments.uncertainty import Moments, Uncertainty
from distopt.design.fitted import Fitted, Response
from distopt.design.problem import Candidates, DesignProblem, Separation
from distopt.design.request import DesignGoal
from distopt.optimizers.screening.improvement import log_expected_improvement

REACH = 2.0
"""How much further from the rows an experiment may lie than a recommended setting."""
APART_FOR_GOALS, APART_TO_LEARN, LEAST_APART = 0.05, 0.1, 0.004
"""As shares of an input's range. The first two are halved for as long as there is no room."""
INPUT_SPREAD = 0.02
"""An input is known exactly, and would leave no slope where it improves on nothing."""
WANTED_SPREAD = 0.1
"""An error can carry a result past a wanted value, so it only decides between near misses."""
REFERENCES = 200
MOST_CLASSES = 5
REPEAT = 1e6
"""Added to the loss of a setting that has been measured, which is then the last resort."""

Loss = Callable[[Candidates], Floats]


def next_settings(problem: DesignProblem, count: int, seed: int) -> Floats:
    """In order of priority: each takes those before it as planned. There may be fewer."""
    goals = problem.request.goals
    responses = [goal.quantity for goal in goals if isinstance(goal.quantity, Response)]
    uncertainties = {each: Uncertainty(problem, each) for each in responses or _all(problem.fitted)}
    chosen = problem.region.distances.numbers + problem.region.distances.levels
    measured = {row.tobytes() for rows in problem.fitted.rows.values() for row in rows[:, chosen]}
    rng = np.random.default_rng(seed)

    taken: list[Floats] = []
    apart = APART_FOR_GOALS if goals else APART_TO_LEARN
    while len(taken) < count and apart > LEAST_APART:
        if goals:
            weights = rng.dirichlet(np.ones(len(goals)))
            loss = _improvement(problem, uncertainties, weights, taken)
        else:
            loss = _learning(problem, uncertainties.values())

        def unless_repeated(candidates: Candidates, loss: Loss = loss) -> Floats:
            repeats = [row.tobytes() in measured for row in candidates.settings[:, chosen]]
            return loss(candidates).clip(max=REPEAT / 2) + REPEAT * np.array(repeats)

        found = problem.best(unless_repeated, taken, Separation(apart))
        if not len(found):
            apart /= 2
            continue
        taken.append(found[0])
        for uncertainty in uncertainties.values():
            uncertainty.plan(problem.at(found[:1]).settings)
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


def _learning(problem: DesignProblem, uncertainties: Iterable[Uncertainty]) -> Loss:
    """Minus the share of the variance over the region that an experiment removes (Cohn, 1996)."""
    excess = problem.excess(problem.pool)
    # The pool ends with the points that are spread most evenly.
    references = problem.at(problem.pool.points[excess == excess.min()][-REFERENCES:])
    parts = []
    for uncertainty in uncertainties:
        features = uncertainty.features(references.settings)
        variances = uncertainty.at(references).variances * uncertainty.ambiguity(references)
        weights = variances / uncertainty.process.at(features)[2] / variances.sum()
        parts.append((uncertainty, uncertainty.process.covariances_with(features), weights))

    def loss(candidates: Candidates) -> Floats:
        removed = np.zeros(len(candidates.points))
        for uncertainty, covariances, weights in parts:
            features = uncertainty.features(candidates.settings)
            spreads = uncertainty.process.at(features)[2] + uncertainty.process.noise
            removed += covariances(features) ** 2 @ weights / spreads
        return -removed

    return loss


def _improvement(
    problem: DesignProblem,
    uncertainties: dict[Response, Uncertainty],
    weights: Floats,
    taken: list[Floats],
) -> Loss:
    """Minus the logarithm of the expected improvement on the rows and the planned experiments.

    Several goals become one as in ParEGO (Knowles, 2006), with other `weights` for each pick.
    """
    goals, pool = problem.request.goals, problem.pool

    def moments(candidates: Candidates) -> Floats:
        return np.array(
            [_loss_of(problem, goal, uncertainties, candidates) for goal in goals]
        ).transpose(1, 2, 0)

    usual = moments(pool)[0]
    least, width = usual.min(axis=0), np.ptp(usual, axis=0)
    factors = weights / np.where(width > 0, width, 1)

    def combined(candidates: Candidates) -> Moments:
        means, variances = moments(candidates)
        means = (means - least) * factors
        return Moments(
            means.max(axis=1) + 0.05 * means.mean(axis=1), variances @ factors**2 + 1e-24
        )

    done = problem.at(np.vstack([pool.points[: len(problem.region.rows)], *taken]))
    best = combined(done).means[np.lexsort([combined(done).means, problem.excess(done)])[0]]

    def loss(candidates: Candidates) -> Floats:
        means, variances = combined(candidates)
        return -log_expected_improvement(best - means, np.sqrt(variances))

    return loss


def _loss_of(
    problem: DesignProblem,
    goal: DesignGoal,
    uncertainties: dict[Response, Uncertainty],
    candidates: Candidates,
) -> Moments:
    if not isinstance(goal.quantity, Response):
        values, spread = candidates[goal.quantity], np.ptp(problem.pool[goal.quantity])
        return Moments(goal.loss(values), np.full(len(values), (INPUT_SPREAD * spread) ** 2))
    uncertainty = uncertainties[goal.quantity]
    means, variances = uncertainty.at(candidates)
    if goal.wanted is not None:
        goal = goal._replace(wanted=uncertainty.scale.apply(np.array([goal.wanted]))[0])
        variances = variances * WANTED_SPREAD**2
    return Moments(goal.loss(means), variances)
