"""The parts of a neural network that come before its last, linear layer, and stacks of networks."""

from dataclasses import astuple, dataclass
from functools import cached_property
from operator import methodcaller
from typing import Any, Self

import numpy as np
from scipy.special import expit

from distopt.arrays import Floats, Ints
from distopt.models.plain.part import Part
from distopt.models.plain.predictors import Linear
from distopt.steps import Branches, Step, as_transformer, run

STACKED_ROWS = 1024
"""Rows times networks whose layers stay in the processor's cache."""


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


@dataclass(frozen=True)
class NetworkStack:
    """Several networks as one, whose layers have a first axis for the members."""

    parts: list[Part]
    block_rows: int

    @classmethod
    def of(cls, members: list[list[Any]]) -> Self | None:
        """Each is its parts in order. None unless they are networks that share their embedding."""
        if not all(isinstance(each[0], Embedding) for each in members):
            return None
        (embedding, *others), *hidden, lasts = zip(*members, strict=True)
        if not all(all(map(np.array_equal, astuple(each), astuple(embedding))) for each in others):
            return None
        layers = [Layer(*_stacked(each, "weights", "biases")) for each in hidden]
        last = Linear(*_stacked(lasts, "coefficients", "intercepts"), lasts[0].link)
        return cls([embedding, *layers, last], max(32, STACKED_ROWS // len(members)))

    def total(self, X: Floats) -> Floats:
        """Of the members' predictions."""
        blocks = (X[at : at + self.block_rows] for at in range(0, len(X), self.block_rows))
        return np.concatenate([run(self.parts, block).sum(axis=0) for block in blocks])


def _stacked(parts: Any, matrix: str, vector: str) -> tuple[Floats, Floats]:
    matrices, vectors = ([getattr(part, name) for part in parts] for name in (matrix, vector))
    return np.stack(matrices), np.stack(vectors)[:, None]
