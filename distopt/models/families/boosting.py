"""Bagged gradient-boosted trees."""

import math
from typing import Any, ClassVar

from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from distopt.models.base import spaces
from distopt.models.base.links import Linked, LinkedClassifier
from distopt.models.base.rules import FRACTION, NOT_NEGATIVE, POSITIVE, Rule
from distopt.models.base.stepwise import Stepwise
from distopt.models.family import FOLD_WORK, Family, Fold, Shape
from distopt.models.trees.bins import MOST_BINS, bins_of
from distopt.models.trees.boosting import Booster
from distopt.models.trees.growing import SPLITTERS, Growth
from distopt.models.trees.on_bins import OnBins
from distopt.spaces.dimensions import Choice, Dimension, Integer, Real
from distopt.spaces.space import Params

MOST_ROUNDS = 3000
FASTEST_RATE = 0.2
WIDE = 20
USUAL_PATH = 25.0
"""The learning rate times the rounds, where a fit stops early on a typical table."""


class _Boosting(OnBins, Stepwise):
    learning_rate: float
    max_leaf_nodes: int
    max_features: float
    max_samples: float
    l2_regularization: float
    _link: str

    _rules: ClassVar[dict[str, Rule]] = (Stepwise._rules | OnBins._rules) | {
        "learning_rate": POSITIVE,
        "max_features": FRACTION,
        "max_samples": FRACTION,
        "l2_regularization": NOT_NEGATIVE,
    }

    def for_final_fit(
        self, rounds: float | None, growth: float, members: int, thinning: float = 1.0
    ) -> Params:
        """More rows bear a longer path. Those beyond a sample get it in longer steps, for speed."""
        faster = max(1.0, min(thinning**0.5, FASTEST_RATE / self.learning_rate))
        changes = super().for_final_fit(rounds and rounds * growth**0.5 / faster, growth, members)
        return changes | ({"learning_rate": faster * self.learning_rate} if faster > 1 else {})

    def work(self, shape: Shape) -> float:
        rounds = min(self.max_iter, USUAL_PATH / self.learning_rate) * shape.scores
        each = self._tree_work(shape, self.max_leaf_nodes, self.max_features, self.max_samples)
        return self.n_estimators * (FOLD_WORK + rounds * each)

    def _stride(self, done: int) -> int:
        return math.ceil(max(0.6 / self.learning_rate, 0.09 * done))

    def _begin(self, fold: Fold, seed: int) -> Booster:
        bins = bins_of(fold, self.max_bins)
        growth = Growth(
            SPLITTERS.index(self.splitter),
            int(self.max_leaf_nodes),
            int(self.min_samples_leaf),
            float(self.l2_regularization),
            math.ceil(self.max_features * len(bins.sizes)),
            1.0,
        )
        shares = float(self.learning_rate), float(self.max_samples)
        return Booster(fold, bins, growth, self._link, *shares, seed)

    def _sklearn_parts(self, fold: Fold) -> tuple[Any, Any]:
        """One member, with the best splits of all rows: scikit-learn has no others."""
        kind = HistGradientBoostingClassifier if fold.classes else HistGradientBoostingRegressor
        return "passthrough", kind(
            getattr(self, "loss", "log_loss"),
            max_iter=self.max_iter,
            learning_rate=self.learning_rate,
            max_leaf_nodes=self.max_leaf_nodes,
            min_samples_leaf=self.min_samples_leaf,
            max_features=float(self.max_features),
            max_bins=self.max_bins,
            l2_regularization=self.l2_regularization,
            early_stopping=False,
            random_state=self.random_state,
        )


class BoostedTrees(_Boosting, Linked):
    """The mean of `n_estimators` fits of `max_iter` trees each.

    The parameters are `HistGradientBoostingRegressor`'s, but each tree draws its own share
    `max_features` of the columns, and about `max_samples` of the rows. `splitter` is "best",
    "random" or "symmetric". With `log_target`, it fits log y and corrects the predictions back
    to the mean.
    """

    _rules: ClassVar[dict[str, Rule]] = Linked._rules | _Boosting._rules

    def __init__(
        self,
        *,
        loss: str = "squared_error",
        max_iter: int = 100,
        learning_rate: float = 0.08,
        splitter: str = "best",
        max_leaf_nodes: int = 31,
        min_samples_leaf: int = 4,
        max_features: float = 0.5,
        max_samples: float = 1.0,
        max_bins: int = MOST_BINS,
        l2_regularization: float = 1.0,
        log_target: bool = False,
        n_estimators: int = 1,
        random_state: Any = None,
    ) -> None:
        self.loss = loss
        self.max_iter = max_iter
        self.learning_rate = learning_rate
        self.splitter = splitter
        self.max_leaf_nodes = max_leaf_nodes
        self.min_samples_leaf = min_samples_leaf
        self.max_features = max_features
        self.max_samples = max_samples
        self.max_bins = max_bins
        self.l2_regularization = l2_regularization
        self.log_target = log_target
        self.n_estimators = n_estimators
        self.random_state = random_state


class BoostedTreesClassifier(_Boosting, LinkedClassifier):
    """`BoostedTrees` for classes. With more than two, each round has a tree for every class.

    `max_iter`, `learning_rate`, `splitter`, `max_leaf_nodes`, `min_samples_leaf`, `max_features`,
    `max_samples`, `max_bins`, `l2_regularization`, `n_estimators` and `random_state` are as there.
    """

    def __init__(
        self,
        *,
        max_iter: int = 100,
        learning_rate: float = 0.08,
        splitter: str = "best",
        max_leaf_nodes: int = 31,
        min_samples_leaf: int = 4,
        max_features: float = 0.5,
        max_samples: float = 1.0,
        max_bins: int = MOST_BINS,
        l2_regularization: float = 1.0,
        n_estimators: int = 1,
        random_state: Any = None,
    ) -> None:
        self.max_iter = max_iter
        self.learning_rate = learning_rate
        self.splitter = splitter
        self.max_leaf_nodes = max_leaf_nodes
        self.min_samples_leaf = min_samples_leaf
        self.max_features = max_features
        self.max_samples = max_samples
        self.max_bins = max_bins
        self.l2_regularization = l2_regularization
        self.n_estimators = n_estimators
        self.random_state = random_state


def _pace(shape: Shape) -> float:
    """A factor on learning rates, where each round costs much."""
    return (1 if shape.scores == 1 else 2) * (1 if shape.rows < 50_000 else 2)


def _space(shape: Shape) -> dict[str, Dimension]:
    pace = _pace(shape)
    most_rounds = max(100, int(MOST_ROUNDS / pace / shape.scores**0.5))
    space: dict[str, Dimension] = {
        "splitter": Choice(SPLITTERS),
        "max_iter": Choice([most_rounds]) if shape.stops_early else Integer(40, 600, log=True),
        "learning_rate": Real(0.015 * pace, 0.07 * pace, log=True),
        "max_leaf_nodes": Integer(3, max(4, min(256, int(1.2 * shape.rows**0.5))), log=True),
        "min_samples_leaf": Integer(1, max(2, min(40, shape.rows // 15)), log=True),
        "max_features": Real(
            0.08 if shape.columns > WIDE else 0.25, 0.6 if shape.columns > WIDE else 1.0, log=True
        ),
        "max_samples": Real(0.4, 1.0),
        "max_bins": Choice([63, MOST_BINS]),
        "l2_regularization": Real(0.1, 20.0, log=True),
    }
    space |= spaces.number_pairs_space(shape)
    ways = spaces.categories_space(shape, "means", "both", "pairs", "indicators")
    return space | ways | spaces.loss_space(shape)


def _starts(shape: Shape) -> list[Params]:
    """Unlike one another, and in the order in which they added most to blends."""
    few = 0.5 if shape.columns > WIDE else 1.0

    def kind(splitter: str, leaves: float, rows: int, columns: float, **more: Any) -> Params:
        sizes = {"max_leaf_nodes": int(leaves), "min_samples_leaf": rows}
        return {"splitter": splitter, **sizes, "max_features": columns * few, **more}

    root, paired = shape.rows**0.5, {"number_pairs": True, "categories": "pairs"}
    growing = {"log_target": True, "loss": "poisson"}
    usual = {"learning_rate": 0.05 * _pace(shape), "max_iter": 250, "max_samples": 0.7}
    usual |= {"max_bins": MOST_BINS, "l2_regularization": 1.0}
    return spaces.starts_within(
        _space(shape),
        usual,
        kind("symmetric", root / 2, 1, 0.5, l2_regularization=3.0, **paired),
        kind("random", root / 2, 3, 0.7),
        kind("symmetric", root, 1, 0.6, categories="both", max_iter=400, **growing),
        kind("best", 1.2 * root, 2, 0.4, categories="indicators", max_iter=100),
        kind("random", root, 8, 0.5, **paired, **growing),
        kind("best", 6, 8, 0.5, categories="both", max_bins=63, max_iter=150),
        kind("best", root / 2, 8, 0.5, **paired),
        kind("best", root / 3, 20, 0.4, l2_regularization=10.0),
    )


def _family(estimator: type[_Boosting]) -> Family:
    return Family(
        "bagged gradient-boosted trees",
        estimator,
        _space,
        _starts,
        lambda shape: 24,
        "raw",
        promise=0.45,
        tunability=1.0,
        bag=4,
    )


BOOSTING, BOOSTING_CLASSIFIER = _family(BoostedTrees), _family(BoostedTreesClassifier)
