"""Gradient-boosted trees (Friedman, 2001), grown on histograms."""

import copy
from typing import Any, ClassVar

from sklearn.ensemble import HistGradientBoostingRegressor

from distopt.errors import InputError
from distopt.models.base import spaces
from distopt.models.base.rules import COUNT, NOT_NEGATIVE, Rule, is_number, is_whole, one_of
from distopt.models.family import Family, Fold, Shape
from distopt.models.wrapped import POSITIVE, Wrapped, fit_quietly
from distopt.spaces.dimensions import Choice, Dimension
from distopt.spaces.space import Params

STAGES = (25, 50, 100, 200, 400, 800)
"""Numbers of trees. Each is twice the last, so all of them together cost as much as the last."""
NODE_BYTES = 56


class BoostedTrees(Wrapped):
    """`HistGradientBoostingRegressor`, with its parameters and without early stopping.

    With `log_target`, it fits log y and corrects the predictions back to the mean.
    """

    _rules: ClassVar[dict[str, Rule]] = Wrapped._rules | {
        "loss": one_of("squared_error", "poisson"),
        "max_iter": COUNT,
        "learning_rate": POSITIVE,
        "max_leaf_nodes": Rule(lambda n: is_whole(n) and n >= 2, "a whole number, 2 or more"),
        "min_samples_leaf": COUNT,
        "max_features": Rule(lambda x: is_number(x) and 0 < x <= 1, "above 0 and up to 1"),
        "l2_regularization": NOT_NEGATIVE,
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
        return "passthrough", HistGradientBoostingRegressor(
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
        if not is_whole(self.random_state):
            return super()._fitted(fold)
        return self._stage(fold, self.max_iter).regressor

    def _stage(self, fold: Fold, trees: int) -> "_Stage":
        """Grows on from half as many trees, so candidates that differ in `max_iter` share them."""

        def grow() -> _Stage:
            if trees < STAGES[1]:
                regressor = self._assembled(fold)
            else:
                regressor = copy.deepcopy(self._stage(fold, trees // 2).regressor)
            return _Stage(fit_quietly(regressor.set_params(max_iter=trees, warm_start=True), fold))

        return fold.cache.get(("stage", self._key(max_iter=trees)), grow)


class _Stage:
    """A fitted regressor, with its size for the cache."""

    def __init__(self, regressor: HistGradientBoostingRegressor) -> None:
        self.regressor = regressor
        self.nbytes = 2 * regressor.max_iter * regressor.max_leaf_nodes * NODE_BYTES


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


BOOSTING = Family(
    "gradient-boosted trees", BoostedTrees, _space, _starts, lambda shape: len(_starts(shape))
)
