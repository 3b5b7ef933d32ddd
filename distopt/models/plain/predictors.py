"""Parts that predict from coefficients or from training rows."""

import hashlib
import math
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.special import expit, softmax
from sklearn.gaussian_process.kernels import Matern
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression

from distopt.arrays import Floats
from distopt.cache import Cache, CacheScope
from distopt.models.family import State
from distopt.models.kernels.kernel_ridge import Centres
from distopt.models.neighbours.model import NeighbourModel, Vote
from distopt.models.plain.part import Part
from distopt.models.plain.sklearn_parts import fitted, linear_regressor, then

_SIGNS = np.array([-1.0, 1.0])


def undo_link(scores: Floats, link: str) -> Floats:
    """Predictions from rows by scores. Under "logit", two classes have just the second's score."""
    if link == "logit":
        return softmax(scores, axis=-1) if scores.shape[-1] > 1 else expit(scores * _SIGNS)
    if link == "log":
        with np.errstate(over="ignore"):
            return np.exp(scores[..., 0])
    return scores[..., 0]


@dataclass(frozen=True)
class Linear(Part, kind="linear"):
    coefficients: Floats
    """Scores by columns."""
    intercepts: Floats
    link: str = "identity"

    def __call__(self, X: Floats) -> Floats:
        return undo_link(X @ self.coefficients.mT + self.intercepts, self.link)

    def export(self, columns: int) -> Any:
        if self.link == "logit":
            classes = np.arange(max(2, len(self.intercepts)))
            weights = {"coef_": self.coefficients, "intercept_": self.intercepts}
            return fitted(LogisticRegression(), **weights, classes_=classes)
        regressor = linear_regressor(self.coefficients[0], self.intercepts[0])
        return then(regressor, np.exp) if self.link == "log" else regressor


@dataclass(frozen=True)
class KernelSum(Part, kind="kernel sum"):
    """A weighted sum of Matérn kernels around some of the training rows."""

    rows: Floats
    coefficients: Floats
    intercept: float
    lengths: Floats
    smoothness: float | None
    """0.5, 1.5, 2.5, or None for the Gaussian limit."""

    holds_rows = True

    def __call__(self, X: Floats) -> Floats:
        blocks = self._centres.correlations(X / self.lengths)
        return np.concatenate([block @ self.coefficients for block in blocks]) + self.intercept

    @cached_property
    def _centres(self) -> Centres:
        return Centres(self.rows / self.lengths, self.smoothness)

    def export(self, columns: int) -> Any:
        ridge = KernelRidge(kernel=Matern(self.lengths, nu=self.smoothness or math.inf))
        fitted(ridge, X_fit_=self.rows, dual_coef_=self.coefficients, n_features_in_=columns)
        return then(ridge, partial(np.add, self.intercept)) if self.intercept else ridge


@dataclass(frozen=True)
class NearestRows(Part, kind="neighbours"):
    vote: dict[str, Any]
    model: State
    classes: int

    holds_rows = True

    def __call__(self, X: Floats) -> Floats:
        return self._model.predict(X, CacheScope(Cache(0)))

    def export(self, columns: int) -> Any:
        return self._model.export(columns)

    @cached_property
    def _model(self) -> NeighbourModel:
        return NeighbourModel.load(Vote(**self.vote), self.model, self.classes)


class NearestRowsOfFold(NearestRows):
    """One of several members on the same rows, which look for a query's neighbours only once."""

    def __init__(self, model: NeighbourModel) -> None:
        super().__init__(model.vote._asdict(), model.state(), model.classes)
        vars(self)["_model"] = model

    def __call__(self, X: Floats) -> Floats:
        digest = hashlib.sha256(np.ascontiguousarray(X).data).digest()
        return self._model.predict(X, self._model.cache.within("queries", digest))
