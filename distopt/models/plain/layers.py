"""The parts of a neural network that come before its last, linear layer."""

from dataclasses import dataclass
from functools import cached_property
from operator import methodcaller
from typing import Any

import numpy as np
from scipy.special import expit

from distopt.arrays import Floats, Ints
from distopt.models.plain.part import Part
from distopt.steps import Branches, Step, as_transformer


@dataclass(frozen=True)
class Embedding(Part, kind="embedding"):
    """asinh(slope (x - centre)) of every column, then tanh of the same for each step."""

    centres: Floats
    slopes: Floats
    step_columns: Ints
    step_centres: Floats
    step_slopes: Floats

    def __call__(self, X: Floats) -> Floats:
        return self._branches(X)

    def export(self, columns: int) -> Any:
        return as_transformer([self._branches])

    @cached_property
    def _branches(self) -> Branches:
        def scaled(centres: Floats, slopes: Floats) -> list[Step]:
            return [methodcaller("__sub__", centres), methodcaller("__mul__", slopes)]

        stepped = methodcaller("take", self.step_columns, axis=1)
        steps: list[Step] = [stepped, *scaled(self.step_centres, self.step_slopes), np.tanh]
        wide: list[Step] = [*scaled(self.centres, self.slopes), np.arcsinh]
        return Branches([wide, steps] if len(self.step_columns) else [wide])


@dataclass(frozen=True)
class Layer(Part, kind="layer"):
    """z / (1 + e^-z) of a linear map."""

    weights: Floats
    """Inputs by units."""
    biases: Floats

    def __call__(self, X: Floats) -> Floats:
        sums = X @ self.weights
        sums += self.biases
        # By tanh, which NumPy vectorises: z (1 + tanh(z / 2)) / 2.
        sums *= 0.5
        gates = np.tanh(sums)
        gates += 1
        gates *= sums
        return gates

    def export(self, columns: int) -> Any:
        return as_transformer(
            [
                methodcaller("__matmul__", self.weights),
                methodcaller("__add__", self.biases),
                Branches([[np.asarray], [expit]]),
                methodcaller("reshape", -1, 2, len(self.biases)),
                methodcaller("prod", axis=1),
            ]
        )
