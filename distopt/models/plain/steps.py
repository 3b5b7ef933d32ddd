"""Parts that turn values into other values, before or after a predictor."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from sklearn.preprocessing import PowerTransformer

from distopt.arrays import Floats
from distopt.models.base.terms import Recipe, Terms
from distopt.models.family import State
from distopt.models.kernels.marginal_likelihood import warp
from distopt.models.plain.part import Part
from distopt.models.plain.sklearn_parts import fitted

FUNCTIONS: dict[str, Any] = {
    each.__name__: each for each in (np.add, np.multiply, np.minimum, np.rint)
}


@dataclass(frozen=True)
class Elementwise(Part, kind="elementwise"):
    function: str
    """One of FUNCTIONS."""
    operand: Floats | float | None = None

    def __call__(self, X: Floats) -> Floats:
        function = FUNCTIONS[self.function]
        return function(X) if self.operand is None else function(self.operand, X)

    def export(self, columns: int = 0) -> Any:
        function = FUNCTIONS[self.function]
        return function if self.operand is None else partial(function, self.operand)


@dataclass(frozen=True)
class Warp(Part, kind="yeo-johnson"):
    powers: Floats

    def __call__(self, X: Floats) -> Floats:
        return warp(X, self.powers)

    def export(self, columns: int) -> Any:
        transformer = PowerTransformer(standardize=False)
        return fitted(transformer, lambdas_=self.powers, n_features_in_=columns)


@dataclass(frozen=True)
class Expansion(Part, kind="terms"):
    recipe: dict[str, Any]
    terms: State

    def __call__(self, X: Floats) -> Floats:
        return self._terms.expand(X).T

    def export(self, columns: int) -> Any:
        return self._terms.export(Recipe(**self.recipe), columns)

    @cached_property
    def _terms(self) -> Terms:
        return Terms.load(self.terms)
