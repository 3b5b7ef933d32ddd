"""Bagged trees: random forests (Breiman, 2001) and extra trees (Geurts, 2006)."""

from dataclasses import replace
from typing import Any, ClassVar

from sklearn.ensemble import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.utils import check_random_state

from distopt.models.base import spaces
from distopt.models.base.bootstrap import share_of
from distopt.models.base.rules import COUNT, SHARE, Rule, one_of
from distopt.models.base.trained import MemberFitter
from distopt.models.family import Family, Fold, Shape
from distopt.models.plain.part import Part
from distopt.models.trees.bins import MOST_BINS, bins_of
from distopt.models.trees.forest import grow_forest
from distopt.models.trees.growing import SPLITTERS, Growth
from distopt.models.trees.on_bins import OnBins
from distopt.models.wrapped import Wrapped, WrappedClassifier, resampled
from distopt.spaces.dimensions import Choice, Dimension, Integer, Real
from distopt.spaces.space import Params

FORESTS = {
    "best": (RandomForestRegressor, RandomForestClassifier),
    "random": (ExtraTreesRegressor, ExtraTreesClassifier),
}
MOST_DRAWS = 50_000
MOST_LEAVES = 4096


class _Forest(OnBins):
    max_leaf_nodes: int
    max_features: float
    n_estimators: int
    max_samples: float

    _bagging_parameters = frozenset({"n_estimators", "max_samples"})
    _rules: ClassVar[dict[str, Rule]] = OnBins._rules | {
        "splitter": one_of(*FORESTS),
        "max_features": SHARE,
        "n_estimators": COUNT,
        "max_samples": SHARE,
    }

    def work(self, shape: Shape) -> float:
        rows = min(1.0, share_of(shape.rows, self.max_samples) / shape.rows) * 0.63
        return self.n_estimators * self._tree_work(shape, self.max_leaf_nodes, 1.0, rows)

    def _predictor(self, fold: Fold, plain: bool) -> Part:
        if not plain:
            return super()._predictor(fold, plain)
        seed = check_random_state(self.random_state).randint(2**31)
        return self._grown(fold, self.n_estimators, share_of(len(fold.y), self.max_samples), seed)

    def _member_fitter(self, fold: Fold) -> MemberFitter:
        return MemberFitter(
            [], lambda counts, seed: self._grown(resampled(fold, counts), 1, 0, seed), True
        )

    def _grown(self, fold: Fold, trees: int, draws: int, seed: int) -> Part:
        bins, columns = bins_of(fold, self.max_bins), fold.X.shape[1]
        growth = Growth(
            SPLITTERS.index(self.splitter),
            int(self.max_leaf_nodes),
            int(self.min_samples_leaf),
            0.0,
            len(bins.sizes),
            min(1.0, share_of(columns, self.max_features) / columns),
        )
        return grow_forest(fold, bins, growth, int(trees), draws, seed)

    def _sklearn_parts(self, fold: Fold) -> tuple[Any, Any]:
        regressor, classifier = FORESTS[self.splitter]
        return "passthrough", (classifier if fold.classes else regressor)(
            self.n_estimators,
            max_leaf_nodes=self.max_leaf_nodes,
            min_samples_leaf=self.min_samples_leaf,
            max_features=self.max_features,
            bootstrap=True,
            max_samples=share_of(len(fold.y), self.max_samples),
            random_state=self.random_state,
        )


class BaggedTrees(_Forest, Wrapped):
    """A random forest, or with `splitter="random"` bagged extra trees, on `max_bins` bins.

    `max_features` is the share of the columns that each split may choose from. With `log_target`,
    it fits log y and corrects the predictions back to the mean.
    """

    def __init__(
        self,
        *,
        splitter: str = "best",
        max_leaf_nodes: int = MOST_LEAVES,
        min_samples_leaf: int = 1,
        max_features: float = 1.0,
        max_bins: int = MOST_BINS,
        log_target: bool = False,
        n_estimators: int = 50,
        max_samples: float = 1.0,
        random_state: Any = None,
    ) -> None:
        self.splitter = splitter
        self.max_leaf_nodes = max_leaf_nodes
        self.min_samples_leaf = min_samples_leaf
        self.max_features = max_features
        self.max_bins = max_bins
        self.log_target = log_target
        self.n_estimators = n_estimators
        self.max_samples = max_samples
        self.random_state = random_state


class BaggedTreesClassifier(_Forest, WrappedClassifier):
    """`BaggedTrees` for classes.

    `splitter`, `max_leaf_nodes`, `min_samples_leaf`, `max_features`, `max_bins`, `n_estimators`,
    `max_samples` and `random_state` are as there.
    """

    def __init__(
        self,
        *,
        splitter: str = "best",
        max_leaf_nodes: int = MOST_LEAVES,
        min_samples_leaf: int = 1,
        max_features: float = 1.0,
        max_bins: int = MOST_BINS,
        n_estimators: int = 50,
        max_samples: float = 1.0,
        random_state: Any = None,
    ) -> None:
        self.splitter = splitter
        self.max_leaf_nodes = max_leaf_nodes
        self.min_samples_leaf = min_samples_leaf
        self.max_features = max_features
        self.max_bins = max_bins
        self.n_estimators = n_estimators
        self.max_samples = max_samples
        self.random_state = random_state


def _space(shape: Shape) -> dict[str, Dimension]:
    space: dict[str, Dimension] = {
        "splitter": Choice(FORESTS),
        "min_samples_leaf": Integer(1, max(2, min(30, shape.rows // 15)), log=True),
        "max_features": Real(0.15, 1.0),
        "max_bins": Choice([63, MOST_BINS]),
    }
    if shape.classes > 8:  # Each leaf holds a share for every class.
        space["max_leaf_nodes"] = Choice([max(64, 8 * MOST_LEAVES // shape.classes)])
    if shape.rows > MOST_DRAWS:
        space["max_samples"] = Choice([MOST_DRAWS])
    ways = spaces.categories_space(shape, "means", "indicators")
    return space | ways | spaces.log_target_space(shape)


def _starts(shape: Shape) -> list[Params]:
    extra = {"splitter": "random", "max_features": 0.8}
    several = {"min_samples_leaf": 3}
    changes: list[Params] = [extra, several, {}, extra | several | {"log_target": True}]
    return spaces.starts_within(_space(shape), {"max_features": 0.35}, *changes)


TREE = Family(
    "bagged regression trees",
    BaggedTrees,
    _space,
    _starts,
    lambda shape: 24,
    "raw",
    alone="a single regression tree",
)
TREE_CLASSIFIER = replace(
    TREE,
    description="bagged classification trees",
    estimator=BaggedTreesClassifier,
    alone="a single classification tree",
)
