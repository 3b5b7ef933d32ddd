"""The scales on which a group's effect adds to a prediction: numbers, or log-probabilities."""

from abc import ABC, abstractmethod
from operator import methodcaller
from typing import ClassVar

import numpy as np

from distopt.arrays import Floats
from distopt.evaluation.metrics import Targets
from distopt.evaluation.tasks.probabilities import softmax
from distopt.steps import Step

PENALTY = 1.0
"""In rows' worth of evidence, towards leaving the predictions as they are."""
LEAST_SIZE = 0.01
"""In log-odds. A term that hardly varies is not scaled up any further."""


class Link(ABC):
    """Scores have a row for each row, and one column or one for each class."""

    steps: ClassVar[list[Step]]
    """From predictions to scores."""

    @abstractmethod
    def perfect(self, targets: Targets) -> Floats:
        """The predictions that have no error, in the shape of scores."""

    @abstractmethod
    def mean_errors(self, observed: Floats, expected: Floats, rows: Floats, pull: float) -> Floats:
        """From groups' totals of `perfect` and of actual predictions, drawn towards zero."""

    @abstractmethod
    def spreads(self, rows: Floats, pull: float) -> Floats:
        """By how much the doubt about a group's offset raises its errors."""

    @abstractmethod
    def fit(self, scores: Floats, terms: Floats, targets: Targets) -> tuple[Floats, Floats]:
        """The factors for the `terms`, and the intercepts, that are best added to the `scores`."""


class IdentityLink(Link):
    steps = [methodcaller("reshape", -1, 1)]  # noqa: RUF012 (a ClassVar)

    def perfect(self, targets: Targets) -> Floats:
        return targets.y[:, None]

    def mean_errors(self, observed: Floats, expected: Floats, rows: Floats, pull: float) -> Floats:
        return (observed - expected) / (rows + pull)

    def spreads(self, rows: Floats, pull: float) -> Floats:
        return np.sqrt(1 + 1 / (rows + pull))

    def fit(self, scores: Floats, terms: Floats, targets: Targets) -> tuple[Floats, Floats]:
        columns = np.column_stack([terms[:, 0], targets.y - scores[:, 0]])
        means, weights = targets.mean(columns.T), targets.relative_weights
        centred = (columns - means) / (targets.spread or 1.0) * np.sqrt(weights)[:, None]
        X, errors = centred[:, :-1], centred[:, -1]
        # What a row is worth depends on the error that the terms cannot explain.
        noise = np.mean((errors - X @ np.linalg.lstsq(X, errors)[0]) ** 2)
        ridge = PENALTY * noise * np.eye(X.shape[1])
        factors = np.linalg.lstsq(X.T @ X + ridge, X.T @ errors)[0]
        return factors, means[-1:] - means[:-1] @ factors


class LogLink(Link):
    steps = [np.log]  # noqa: RUF012 (a ClassVar)

    def perfect(self, targets: Targets) -> Floats:
        return (targets.y[:, None] == np.arange(len(targets.shares))).astype(float)

    def mean_errors(self, observed: Floats, expected: Floats, rows: Floats, pull: float) -> Floats:
        """Each class's rate beside the expected one, under a gamma prior."""
        return np.log((observed + pull) / (expected + pull))

    def spreads(self, rows: Floats, pull: float) -> Floats:
        return np.ones(len(rows))

    def fit(self, scores: Floats, terms: Floats, targets: Targets) -> tuple[Floats, Floats]:
        from scipy.optimize import minimize

        truth, weights = self.perfect(targets), targets.relative_weights[:, None]
        means, count = terms.mean(axis=0), terms.shape[2]
        # Scaled by how far they move the odds, the terms are all held back alike.
        sizes = np.sqrt((np.ptp(terms - means, axis=1) ** 2).mean(axis=0)).clip(LEAST_SIZE)
        centred = ((terms - means) / sizes).reshape(-1, count)

        def loss(point: Floats) -> tuple[float, Floats]:
            p = softmax(scores + (centred @ point[:count]).reshape(scores.shape) + point[count:])
            errors = weights * (p - truth)
            value = -np.vdot(weights * truth, np.log(np.maximum(p, 1e-300)))
            gradient = np.append(errors.ravel() @ centred, errors.sum(axis=0))
            return float(value + PENALTY * point @ point / 2), gradient + PENALTY * point

        point = minimize(loss, np.zeros(count + scores.shape[1]), jac=True, method="L-BFGS-B").x
        factors = point[:count] / sizes
        return factors, point[count:] - means @ factors
