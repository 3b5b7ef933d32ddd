"""Parts that turn values into other values, before or after a predictor."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.stats import yeojohnson
from sklearn.preprocessing import PowerTransformer

from distopt.arrays import Floats
from distopt.models.base.terms import Recipe, Terms
from distopt.models.family import State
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
        return self.export()(X)

    def export(self, columns: int = 0) -> Any:
        function = FUNCTIONS[self.function]
        return function if self.operand is None else partial(function, self.operand)


@dataclass(frozen=True)
class Warp(Part, kind="yeo-johnson"):
    powers: Floats

    def __call__(self, X: Floats) -> Floats:
        return np.column_stack([yeojohnson(*pair) for pair in zip(X.T, self.powers, strict=True)])

    def export(self, columns: int) -> Any:
        warp = PowerTransformer(standardize=False)
        return fitted(warp, lambdas_=self.powers, n_features_in_=columns)


@dataclass(frozen=True)
class Expansion(Part, kind="terms"):
    recipe: dict[str, Any]
    terms: State

    def __call__(self, X: Floats) -> Floats:
        return Terms.load(self.terms).expand(X).T

    def export(self, columns: int) -> Any:
        return Terms.load(self.terms).export(Recipe(**self.recipe), columns)
