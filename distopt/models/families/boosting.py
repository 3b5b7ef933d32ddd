"""Gradient-boosted trees (Friedman, 2001), grown on histograms."""

import copy
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from distopt.errors import InputError
from distopt.models.base import spaces
from distopt.models.base.rules import (
    COUNT,
    NOT_NEGATIVE,
    POSITIVE,
    Rule,
    is_number,
    is_whole,
    one_of,
)
from distopt.models.family import Family, Fold, Shape
from distopt.models.wrapped import Wrapped, WrappedClassifier, Wrapping, fit_quietly
from distopt.spaces.dimensions import Choice, Dimension
from distopt.spaces.space import Params

STAGES = (25, 50, 100, 200, 400, 800)
"""Numbers of trees. Each is twice the last, so all of them together cost as much as the last."""
MOST_CLASS_ROUNDS, MOST_CLASS_TREES = 200, 800
FEW_ROWS = 500
"""Below this, leaves of 20 rows leave a classifier's trees too few splits."""
LEAST_KNOWN = 1e-4
"""A column with values in a smaller share of the rows is left out."""
NODE_BYTES = 56


class _Boosting(Wrapping):
    loss: str
    max_iter: int
    learning_rate: float
    max_leaf_nodes: int
    min_samples_leaf: int
    max_features: float
    l2_regularization: float

    _has_plain_form = True
    _rules: ClassVar[dict[str, Rule]] = Wrapping._rules | {
        "max_iter": COUNT,
        "learning_rate": POSITIVE,
        "max_leaf_nodes": Rule(lambda n: is_whole(n) and n >= 2, "a whole number, 2 or more"),
        "min_samples_leaf": COUNT,
        "max_features": Rule(lambda x: is_number(x) and 0 < x <= 1, "above 0 and up to 1"),
        "l2_regularization": NOT_NEGATIVE,
    }

    @property
    def n_iter_(self) -> int:
        """The rounds that were grown: all of them."""
        check_is_fitted(self, "model_")
        return self.max_iter

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _sklearn_parts(self, fold: Fold) -> tuple[Any, Any]:
        kind = HistGradientBoostingClassifier if fold.classes else HistGradientBoostingRegressor
        return "passthrough", kind(
            self.loss,
            max_iter=self.max_iter,
            learning_rate=self.learning_rate,
            max_leaf_nodes=self.max_leaf_nodes,
            min_samples_leaf=self.min_samples_leaf,
            max_features=float(self.max_features),
            l2_regularization=self.l2_regularization,
            early_stopping=False,
            random_state=self.random_state,
        )

    def _fitted(self, fold: Fold) -> Any:
        # scikit-learn fails on a column of which the sample that it bins by has no value.
        blank = np.isnan(fold.X).mean(axis=0) > 1 - LEAST_KNOWN
        fold = replace(fold, X=np.where(blank, 0.0, fold.X)) if blank.any() else fold
        if not is_whole(self.random_state):
            return super()._fitted(fold)
        return self._stage(fold, self.max_iter).estimator

    def _stage(self, fold: Fold, trees: int) -> "_Stage":
        """Grows on from half as many trees, so candidates that differ in `max_iter` share them."""

        def grow() -> _Stage:
            if trees < STAGES[1]:
                estimator = self._assembled(fold)
            else:
                estimator = copy.deepcopy(self._stage(fold, trees // 2).estimator)
            return _Stage(fit_quietly(estimator.set_params(max_iter=trees, warm_start=True), fold))

        return fold.cache.get(("stage", self._key(max_iter=trees)), grow)


class BoostedTrees(_Boosting, Wrapped):
    """`HistGradientBoostingRegressor`, with its parameters and without early stopping.

    With `log_target`, it fits log y and corrects the predictions back to the mean.
    """

    _rules: ClassVar[dict[str, Rule]] = _Boosting._rules | {
        "loss": one_of("squared_error", "poisson")
    }

    def __init__(
        self,
        *,
        loss: str = "squared_error",
        max_iter: int = 100,
        learning_rate: float = 0.08,
        max_leaf_nodes: int = 31,
        min_samples_leaf: int = 4,
        max_features: float = 0.5,
        l2_regularization: float = 1.0,
        log_target: bool = False,
        random_state: Any = None,
    ) -> None:
        self.loss = loss
        self.max_iter = max_iter
        self.learning_rate = learning_rate
        self.max_leaf_nodes = max_leaf_nodes
        self.min_samples_leaf = min_samples_leaf
        self.max_features = max_features
        self.l2_regularization = l2_regularization
        self.log_target = log_target
        self.random_state = random_state

    @property
    def _has_log_link(self) -> bool:
        return self.loss == "poisson"

    def _sklearn_parts(self, fold: Fold) -> tuple[Any, Any]:
        if self._has_log_link and (self.log_target or fold.y.min() < 0 or not fold.y.any()):
            raise InputError(
                "Poisson loss needs a target that is never negative, nor always zero, nor logged"
            )
        return super()._sklearn_parts(fold)


class BoostedTreesClassifier(_Boosting, WrappedClassifier):
    """`HistGradientBoostingClassifier`, with its parameters and without early stopping.

    Those are `max_iter`, `learning_rate`, `max_leaf_nodes`, `min_samples_leaf`, `max_features`,
    `l2_regularization` and `random_state`.
    """

    loss = "log_loss"

    def __init__(
        self,
        *,
        max_iter: int = 100,
        learning_rate: float = 0.08,
        max_leaf_nodes: int = 31,
        min_samples_leaf: int = 4,
        max_features: float = 0.5,
        l2_regularization: float = 1.0,
        random_state: Any = None,
    ) -> None:
        self.max_iter = max_iter
        self.learning_rate = learning_rate
        self.max_leaf_nodes = max_leaf_nodes
        self.min_samples_leaf = min_samples_leaf
        self.max_features = max_features
        self.l2_regularization = l2_regularization
        self.random_state = random_state


class _Stage:
    """A fitted estimator, with its size for the cache."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator
        trees = estimator.max_iter * estimator.n_trees_per_iteration_
        self.nbytes = 2 * trees * estimator.max_leaf_nodes * NODE_BYTES


def _sizes(shape: Shape) -> tuple[int, int, int]:
    """Leaves in a small, a middling and a large tree."""
    return (4, 12, 32) if shape.rows < 2_000 else (8, 24, 64)


def _stages(shape: Shape) -> tuple[int, ...]:
    return STAGES if 2_000 <= shape.rows < 200_000 else STAGES[:-1]


def _space(shape: Shape) -> dict[str, Dimension]:
    space: dict[str, Dimension] = {
        "max_iter": Choice(_stages(shape)),
        "max_leaf_nodes": Choice(_sizes(shape)),
        "min_samples_leaf": Choice([4, 20]),
    }
    if shape.target_sign == 0:
        space["loss"] = Choice(["squared_error", "poisson"])
    return space | spaces.log_target_space(shape)


def _starts(shape: Shape) -> list[Params]:
    """A few kinds of tree at every stage. Later stages come later, when racing can cut them."""
    small, middling, large = _sizes(shape)
    multiplicative = {"log_target": True, "loss": "poisson"}
    kinds: list[Params] = [
        {"max_leaf_nodes": middling if shape.rows < 6_000 else large},
        {"max_leaf_nodes": small, "min_samples_leaf": 4 if shape.rows < 2_000 else 20},
        {"max_leaf_nodes": small if shape.rows < 2_000 else middling, **multiplicative},
    ]
    affordable = 3 if shape.rows < 15_000 else 2 if shape.rows < 100_000 else 1
    changes = [
        kind | {"max_iter": trees} for trees in _stages(shape) for kind in kinds[:affordable]
    ]
    return spaces.starts_within(_space(shape), {}, *changes)


def _class_space(shape: Shape) -> dict[str, Dimension]:
    """Past two classes, each has a tree in every round, so there are fewer and longer steps."""
    trees = shape.classes if shape.classes > 2 else 1
    most = min(MOST_CLASS_ROUNDS, max(STAGES[1], MOST_CLASS_TREES // trees))
    return {
        "max_iter": Choice([rounds for rounds in STAGES if rounds <= most]),
        "learning_rate": Choice([0.08 if most == MOST_CLASS_ROUNDS else 0.2]),
        "max_leaf_nodes": Choice(_sizes(shape)),
        "min_samples_leaf": Choice([4, 20]),
    }


def _class_starts(shape: Shape) -> list[Params]:
    small, middling, _ = _sizes(shape)
    sizes = [middling, small] if shape.rows * shape.classes < 10_000 else [middling]
    usual = {"min_samples_leaf": 4 if shape.rows < FEW_ROWS else 20}
    changes = [{"max_leaf_nodes": size, "max_iter": rounds} for rounds in STAGES for size in sizes]
    return spaces.starts_within(_class_space(shape), usual, *changes)


BOOSTING = Family(
    "gradient-boosted trees",
    BoostedTrees,
    _space,
    _starts,
    lambda shape: len(_starts(shape)),
    "raw",
)
BOOSTING_CLASSIFIER = Family(
    "gradient-boosted trees",
    BoostedTreesClassifier,
    _class_space,
    _class_starts,
    lambda shape: len(_class_starts(shape)),
    "raw",
)
