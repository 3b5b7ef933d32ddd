"""Bagged trees: random forests (Breiman, 2001) and extra trees (Geurts, 2006)."""

from typing import Any, ClassVar

from sklearn.ensemble import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)

from distopt.models.base import spaces
from distopt.models.base.bootstrap import share_of
from distopt.models.base.rules import COUNT, SHARE, Rule, one_of
from distopt.models.family import Family, Fold, Shape
from distopt.models.wrapped import Wrapped, WrappedClassifier, Wrapping
from distopt.spaces.dimensions import Choice, Dimension
from distopt.spaces.space import Params

FORESTS = {
    "best": (RandomForestRegressor, RandomForestClassifier),
    "random": (ExtraTreesRegressor, ExtraTreesClassifier),
}
MOST_DRAWS = 50_000
MOST_LEAVES = 5_000
"""Of one tree, roughly, which bounds a forest's size. Fewer where each holds many classes."""


class _Forest(Wrapping):
    splitter: str
    min_samples_leaf: int
    max_features: float
    n_estimators: int
    max_samples: float

    _has_plain_form = True
    _bagging_parameters = frozenset({"n_estimators", "max_samples"})
    _rules: ClassVar[dict[str, Rule]] = Wrapping._rules | {
        "splitter": one_of(*FORESTS),
        "min_samples_leaf": COUNT,
        "max_features": SHARE,
        "n_estimators": COUNT,
        "max_samples": SHARE,
    }

    def _sklearn_parts(self, fold: Fold) -> tuple[Any, Any]:
        regressor, classifier = FORESTS[self.splitter]
        return "passthrough", (classifier if fold.classes else regressor)(
            self.n_estimators,
            min_samples_leaf=self.min_samples_leaf,
            max_features=self.max_features,
            bootstrap=True,
            max_samples=share_of(len(fold.y), self.max_samples),
            random_state=self.random_state,
        )


class BaggedTrees(_Forest, Wrapped):
    """`RandomForestRegressor`, or with `splitter="random"` a bagged `ExtraTreesRegressor`.

    `max_features` is the share of the columns that each split may choose from. With `log_target`,
    it fits log y and corrects the predictions back to the mean.
    """

    def __init__(
        self,
        *,
        splitter: str = "best",
        min_samples_leaf: int = 1,
        max_features: float = 1.0,
        log_target: bool = False,
        n_estimators: int = 50,
        max_samples: float = 1.0,
        random_state: Any = None,
    ) -> None:
        self.splitter = splitter
        self.min_samples_leaf = min_samples_leaf
        self.max_features = max_features
        self.log_target = log_target
        self.n_estimators = n_estimators
        self.max_samples = max_samples
        self.random_state = random_state


class BaggedTreesClassifier(_Forest, WrappedClassifier):
    """`RandomForestClassifier`, or with `splitter="random"` a bagged `ExtraTreesClassifier`.

    `max_features` is the share of the columns that each split may choose from.
    `min_samples_leaf`, `n_estimators`, `max_samples` and `random_state` are the forest's.
    """

    def __init__(
        self,
        *,
        splitter: str = "best",
        min_samples_leaf: int = 1,
        max_features: float = 1.0,
        n_estimators: int = 50,
        max_samples: float = 1.0,
        random_state: Any = None,
    ) -> None:
        self.splitter = splitter
        self.min_samples_leaf = min_samples_leaf
        self.max_features = max_features
        self.n_estimators = n_estimators
        self.max_samples = max_samples
        self.random_state = random_state


def _space(shape: Shape) -> dict[str, Dimension]:
    least = 1 + min(shape.rows, MOST_DRAWS) * max(1, shape.classes // 8) // MOST_LEAVES
    space: dict[str, Dimension] = {
        "splitter": Choice(FORESTS),
        "min_samples_leaf": Choice([least, 3 * least, 10 * least]),
        "max_features": Choice([0.33, 0.8]),
    }
    if shape.rows > MOST_DRAWS:
        space["max_samples"] = Choice([MOST_DRAWS])
    return space | spaces.log_target_space(shape)


def _starts(shape: Shape) -> list[Params]:
    extra = {"splitter": "random", "max_features": 0.8}
    return spaces.starts_within(_space(shape), {}, extra, {}, extra | {"log_target": True})


def _class_starts(shape: Shape) -> list[Params]:
    """Leaves of several rows keep probabilities away from 0 and 1."""
    space = _space(shape)
    several = {"min_samples_leaf": space["min_samples_leaf"].value(1)}
    return spaces.starts_within(space, {}, {"splitter": "random", "max_features": 0.8}, several)


TREE = Family(
    "bagged regression trees",
    BaggedTrees,
    _space,
    _starts,
    lambda shape: 2,
    alone="a single regression tree",
)
TREE_CLASSIFIER = Family(
    "bagged classification trees",
    BaggedTreesClassifier,
    _space,
    _class_starts,
    lambda shape: 2,
    alone="a single classification tree",
)
