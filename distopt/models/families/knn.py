"""Bagged k-nearest neighbours."""

from functools import partial
from typing import Any, ClassVar

import numpy as np
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.preprocessing import FunctionTransformer

from distopt.arrays import Floats, Ints
from distopt.errors import InputError
from distopt.models.base import spaces
from distopt.models.base.bagged import Bagged, BaggedClassifier, Bagging
from distopt.models.base.bootstrap import Bootstrap, share_of
from distopt.models.base.rules import COUNT, FLAG, Rule, is_number, one_of
from distopt.models.base.trained import MemberFitter
from distopt.models.family import FOLD_WORK, Family, Fold, Shape, State
from distopt.models.neighbours.column_scales import learn_scales
from distopt.models.neighbours.model import NeighbourModel
from distopt.models.neighbours.search import MAX_ROWS, Vote
from distopt.models.plain.part import Part
from distopt.models.plain.predictors import NearestRowsOfFold
from distopt.spaces.dimensions import Choice, Dimension, Integer
from distopt.spaces.space import Params

MOST_NEIGHBOURS = 50
LISTED_ROWS = 600_000
"""So many rows' neighbour lists take about a third of the cache."""


class _Neighbours(Bagging[NeighbourModel]):
    n_neighbors: int
    weights: str
    p: int
    learn_scales: bool

    _rules: ClassVar[dict[str, Rule]] = Bagging._rules | {
        "n_neighbors": COUNT,
        "weights": one_of("uniform", "distance"),
        "p": Rule(lambda p: is_number(p) and p in (1, 2), "1 (Manhattan) or 2 (Euclidean)"),
        "learn_scales": FLAG,
    }

    @property
    def _vote(self) -> Vote:
        return Vote(int(self.n_neighbors), self.weights == "distance", bool(self.p == 1))

    def _train(self, fold: Fold) -> NeighbourModel:
        return self._model(fold, Bootstrap.of(self, fold, fold.X.shape[1]))

    def _member_fitter(self, fold: Fold) -> MemberFitter:
        def fit(counts: Ints, seed: int) -> Part:
            bootstrap = Bootstrap.of_one(counts, fold.X.shape[1], fold.cache)
            return NearestRowsOfFold(self._model(fold, bootstrap))

        return MemberFitter([], fit)

    def work(self, shape: Shape) -> float:
        rows, columns = shape.rows, shape.columns
        compared = min(rows, 150 * 2 ** min(columns / 2, 30))
        searching = rows / 4 * (4_000 + 0.12 * compared * (columns + 8))
        learning = self.learn_scales * min(rows, 1024) * (20_000 + 1_500 * min(columns, 100))
        return (
            FOLD_WORK
            + (searching + learning) / 2
            + self.n_estimators * rows * (4 + self.n_neighbors / 8)
        )

    def _model(self, fold: Fold, bootstrap: Bootstrap) -> NeighbourModel:
        if self.n_neighbors > bootstrap.draws:
            raise InputError(
                f"n_neighbors is {self.n_neighbors}, but each member draws only "
                f"{bootstrap.draws} of the rows (n_samples = {bootstrap.rows})"
            )
        counts = [bootstrap.counts(block) for block in bootstrap.blocks]
        masks = np.concatenate([bootstrap.column_masks(block) for block in bootstrap.blocks])
        return NeighbourModel(
            self._vote,
            fold.X,
            fold.cache.get(("writable y", self.log_target), lambda: fold.y.astype(np.float64)),
            self._scales(fold),
            counts,
            bootstrap.draws,
            masks[: bootstrap.members],
            fold.classes,
            fold.cache,
            [(block, bootstrap.draws, self.log_target) for block in bootstrap.blocks],
        )

    def _scales(self, fold: Fold) -> Floats:
        if not self.learn_scales:
            return np.ones(fold.X.shape[1])
        key = ("column scales", self.log_target)
        return fold.cache.get(key, lambda: learn_scales(fold.X, fold.y, fold.weights, fold.classes))

    def _load(self, state: State) -> NeighbourModel:
        return NeighbourModel.load(self._vote, state)

    def _sklearn_parts(self, fold: Fold) -> tuple[Any, Any]:
        kind = KNeighborsClassifier if fold.classes else KNeighborsRegressor
        member = kind(self.n_neighbors, weights=self.weights, p=self.p)
        stretch = FunctionTransformer(partial(np.multiply, self._scales(fold)), validate=True)
        return stretch if self.learn_scales else "passthrough", self._sklearn_bagging(member, fold)


class BaggedKNN(_Neighbours, Bagged[NeighbourModel]):
    """`BaggingRegressor(KNeighborsRegressor(n_neighbors, weights=weights, p=p))`; `p` is 1 or 2.

    `n_estimators`, `max_samples`, `max_features` and `random_state` are `BaggingRegressor`'s. Of
    rows at the same distance, the earlier is the nearer. `learn_scales` stretches each column by
    how much it tells of the target. With `log_target`, it averages log y and corrects the
    predictions back to the mean.
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        weights: str = "uniform",
        p: int = 2,
        learn_scales: bool = False,
        log_target: bool = False,
        n_estimators: int = 10,
        max_samples: float = 1.0,
        max_features: float = 1.0,
        random_state: Any = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.weights = weights
        self.p = p
        self.learn_scales = learn_scales
        self.log_target = log_target
        self.n_estimators = n_estimators
        self.max_samples = max_samples
        self.max_features = max_features
        self.random_state = random_state


class BaggedKNNClassifier(_Neighbours, BaggedClassifier[NeighbourModel]):
    """`BaggingClassifier(KNeighborsClassifier(n_neighbors, weights=weights, p=p))`; `p` is 1 or 2.

    `n_estimators`, `max_samples`, `max_features` and `random_state` are `BaggingClassifier`'s. A
    class's probability is its share of the neighbours' votes, averaged over the members. Of rows
    at the same distance, the earlier is the nearer. `learn_scales` stretches each column by how
    much it tells of the class.
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        weights: str = "uniform",
        p: int = 2,
        learn_scales: bool = False,
        n_estimators: int = 10,
        max_samples: float = 1.0,
        max_features: float = 1.0,
        random_state: Any = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.weights = weights
        self.p = p
        self.learn_scales = learn_scales
        self.n_estimators = n_estimators
        self.max_samples = max_samples
        self.max_features = max_features
        self.random_state = random_state

    def _load(self, state: State) -> NeighbourModel:
        return NeighbourModel.load(self._vote, state, len(self.classes_))


def _space(shape: Shape) -> dict[str, Dimension]:
    spaces.require_rows(shape, MAX_ROWS // 2)
    most = min(MOST_NEIGHBOURS, share_of(shape.rows, min(spaces.ROW_SHARES)))
    # Each way to measure distance has lists of its own, and all must fit in the cache together.
    ways = LISTED_ROWS // shape.rows
    space: dict[str, Dimension] = {
        "n_neighbors": Integer(1, most, log=True),
        "weights": Choice(["uniform", "distance"]),
        "p": Choice([1, 2] if ways >= 4 else [2]),
        "learn_scales": Choice([False, True] if ways >= 2 else [True]),
    }
    space |= spaces.distances_space(shape)
    return space | (spaces.log_target_space(shape) if ways >= 6 else {}) | spaces.bagging_space()


def _starts(shape: Shape) -> list[Params]:
    return spaces.starts_within(
        _space(shape),
        {"n_neighbors": 5, "weights": "distance", "p": 2, "learn_scales": True},
        {},
        {"learn_scales": False, "p": 1},
        {"n_neighbors": 2, "log_target": True},
        {"n_neighbors": spaces.MOST, "weights": "uniform"},
    )


KNN = Family("bagged k-nearest neighbours", BaggedKNN, _space, _starts)
KNN_VOTE = Family("bagged k-nearest neighbours", BaggedKNNClassifier, _space, _starts)
