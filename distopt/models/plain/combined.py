"""Parts that are made of other parts."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from sklearn.ensemble import AdaBoostRegressor

from distopt.arrays import Floats
from distopt.models.plain.layers import NetworkStack
from distopt.models.plain.part import Part
from distopt.models.plain.sklearn_parts import bagging_of, chain, classifier_of, fitted, then
from distopt.models.plain.trees import Boosted, BoostedStack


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
        return self._stack.total(X) / len(self.members)

    @cached_property
    def _stack(self) -> BoostedStack | NetworkStack | None:
        """Predicts with all the members at once."""
        boosted = [member for member in self.members if isinstance(member, Boosted)]
        if len(boosted) == len(self.members):
            return BoostedStack.of(boosted)
        chains = [each for each in self.members if isinstance(each, Chain) and not each.after]
        if len(chains) == len(self.members):
            return NetworkStack.of([[*each.before, each.predictor] for each in chains])
        return None

    def export(self, columns: int) -> Any:
        members = [member.export(columns) for member in self.members]
        return bagging_of(members, [np.arange(columns)] * len(members), self.classes)

    @property
    def holds_rows(self) -> bool:
        return any(member.holds_rows for member in self.members)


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
