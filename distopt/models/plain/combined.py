"""Parts that are made of other parts."""

from dataclasses import astuple, dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from sklearn.ensemble import AdaBoostRegressor

from distopt.arrays import Floats
from distopt.models.plain.layers import Embedding, Layer
from distopt.models.plain.part import Part
from distopt.models.plain.predictors import Linear
from distopt.models.plain.sklearn_parts import bagging_of, chain, classifier_of, fitted, then
from distopt.models.plain.trees import Boosted, BoostedStack

STACKED_ROWS = 1024
"""Rows times networks whose layers stay in the processor's cache."""


@dataclass(frozen=True)
class Chain(Part, kind="chain"):
    before: list[Part]
    predictor: Part
    after: list[Part]

    def __call__(self, X: Floats) -> Floats:
        for part in (*self.before, self.predictor, *self.after):
            X = part(X)
        return X

    def export(self, columns: int) -> Any:
        steps = []
        row: Floats = np.zeros((1, columns))
        for part in self.before:
            steps.append(part.export(row.shape[1]))
            row = part(row)
        after = (part.export(1) for part in self.after)
        return chain(*steps, then(self.predictor.export(row.shape[1]), *after))

    @property
    def holds_rows(self) -> bool:
        return self.predictor.holds_rows


@dataclass(frozen=True)
class Average(Part, kind="average"):
    members: list[Part]
    classes: int = 0

    def __call__(self, X: Floats) -> Floats:
        if self._stack is None:
            return np.mean([member(X) for member in self.members], axis=0)
        rows = max(32, STACKED_ROWS // len(self.members))
        rows = rows if isinstance(self._stack, Chain) else max(1, len(X))
        sums = [self._stack(X[at : at + rows]).sum(axis=0) for at in range(0, len(X), rows)]
        return np.concatenate(sums) / len(self.members)

    @cached_property
    def _stack(self) -> BoostedStack | Chain | None:
        """Predicts with all the members at once, along a first axis."""
        boosted = [member for member in self.members if isinstance(member, Boosted)]
        if len(boosted) == len(self.members):
            return BoostedStack.of(boosted)
        return _stacked_networks(self.members)

    def export(self, columns: int) -> Any:
        members = [member.export(columns) for member in self.members]
        return bagging_of(members, [np.arange(columns)] * len(members), self.classes)

    @property
    def holds_rows(self) -> bool:
        return any(member.holds_rows for member in self.members)


def _stacked_networks(members: list[Part]) -> Chain | None:
    """None unless they are networks that share their embedding."""
    networks: list[list[Any]] = []
    for member in members:
        match member:
            case Chain([Embedding() as embedding, *layers], Linear() as last, []):
                networks.append([embedding, *layers, last])
            case _:
                return None
    embeddings, *hidden, lasts = zip(*networks, strict=True)
    for embedding in embeddings[1:]:
        if not all(map(np.array_equal, astuple(embedding), astuple(embeddings[0]))):
            return None

    def joined(parts: Any, matrix: str, vector: str) -> tuple[Floats, Floats]:
        matrices, vectors = ([getattr(part, name) for part in parts] for name in (matrix, vector))
        return np.stack(matrices), np.stack(vectors)[:, None]

    layers = [Layer(*joined(each, "weights", "biases")) for each in hidden]
    last = Linear(*joined(lasts, "coefficients", "intercepts"), lasts[0].link)
    return Chain([embeddings[0], *layers], last, [])


@dataclass(frozen=True)
class WeightedMedian(Part, kind="weighted median"):
    members: list[Part]
    weights: Floats

    def __call__(self, X: Floats) -> Floats:
        values = np.column_stack([member(X) for member in self.members])
        order = values.argsort(axis=1)
        below = self.weights[order].cumsum(axis=1)
        middle, rows = (below >= below[:, -1:] / 2).argmax(axis=1), np.arange(len(X))
        return values[rows, order[rows, middle]]

    def export(self, columns: int) -> Any:
        members = [member.export(columns) for member in self.members]
        boosted = AdaBoostRegressor(n_estimators=len(members))
        return fitted(boosted, estimators_=members, estimator_weights_=self.weights)

    @property
    def holds_rows(self) -> bool:
        return any(member.holds_rows for member in self.members)


@dataclass(frozen=True)
class SomeClasses(Part, kind="some classes"):
    """A classifier that saw only the classes `seen`. The others get no probability."""

    classifier: Part | None
    """None if it saw just one."""
    seen: list[int]
    classes: int

    def __call__(self, X: Floats) -> Floats:
        return (self.classifier(X) if self.classifier else np.ones((len(X), 1))) @ self._places

    def export(self, columns: int) -> Any:
        inner = self.classifier.export(columns) if self.classifier else classifier_of([], 1)
        spread = partial(np.tensordot, b=self._places, axes=1)
        return classifier_of([inner.predict_proba, spread], self.classes)

    @property
    def holds_rows(self) -> bool:
        return self.classifier is not None and self.classifier.holds_rows

    @property
    def _places(self) -> Floats:
        return np.eye(self.classes)[self.seen]
