"""AdaBoost.R2 (Drucker, 1997), with the same draws as scikit-learn's `AdaBoostRegressor`."""

from collections.abc import Callable

import numpy as np

from distopt import steps
from distopt.arrays import Floats
from distopt.models.base.trained import MemberFitter
from distopt.models.family import Fold
from distopt.models.plain.combined import WeightedMedian
from distopt.models.plain.part import Part

LOSSES: dict[str, Callable[[Floats], Floats]] = {
    "linear": np.asarray,
    "square": np.square,
    "exponential": lambda errors: 1 - np.exp(-errors),
}


def adaboost(
    fitter: MemberFitter, fold: Fold, most: int, rate: float, loss: str, rng: np.random.RandomState
) -> WeightedMedian:
    """It ends early with a member that is perfect, or before one that is no better than chance."""
    X, rows = steps.run(fitter.inputs, fold.X), len(fold.y)
    chances = fold.weights_or_ones
    members: list[Part] = []
    votes = []
    for _ in range(most):
        chances = np.maximum(chances / chances.sum(), np.finfo(float).eps)
        seed = rng.randint(2**31 - 1) if fitter.takes_seed else 0
        member = fitter.fit(np.bincount(rng.choice(rows, rows, p=chances), minlength=rows), seed)
        errors = np.abs(member(X) - fold.y)
        losses = LOSSES[loss](errors / (errors.max() or 1))
        mean = chances @ losses
        if not 0 < mean < 0.5:
            if mean == 0 or not members:
                members.append(member)
                votes.append(1.0)
            break
        odds = mean / (1 - mean)
        members.append(member)
        votes.append(-rate * np.log(odds))
        chances = chances * odds ** ((1 - losses) * rate)
    return WeightedMedian(members, np.array(votes))
