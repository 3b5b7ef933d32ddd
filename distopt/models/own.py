"""A user's own scikit-learn estimator as a family.

It has no plain form, so its state is a pickle, which a run opens only when it is trusted.
"""

import pickle
from dataclasses import dataclass, replace
from typing import Any, Self

import cloudpickle
import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.utils import Tags, get_tags

from distopt.errors import InputError
from distopt.models.base.trained import Trained, TrainedClassifier, TrainedRegressor
from distopt.models.family import Family, Fold, NotApplicable, Shape, State
from distopt.models.plain.sklearn_parts import bagging_of
from distopt.models.wrapped import Unconverted, WrappedModel, fit_quietly, seeded
from distopt.spaces.dimensions import Dimension
from distopt.spaces.space import Params

BAG = 5
TRIALS = 24


@dataclass(frozen=True)
class OwnModel(WrappedModel):
    unfitted: Any

    def state(self) -> State:
        content = cloudpickle.dumps((self.unfitted, self.part.export(0)))
        return {"pickle": np.frombuffer(content, np.uint8)}


class _Own(Trained[OwnModel]):
    """The mean of `bag_size` fits, each without its own share of the rows; one fit has them all."""

    def __init__(self, estimator: Any, bag_size: int = 1, random_state: Any = None) -> None:
        self.estimator = estimator
        self.bag_size = bag_size
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def searchable(self) -> Params:
        return self.estimator.get_params()

    def for_final_fit(
        self, rounds: float | None, growth: float, members: int, thinning: float = 1.0
    ) -> Params:
        return {"bag_size": BAG}

    def work(self, shape: Shape) -> float:
        """Nothing is known of it, so it counts as a modest fit of boosted trees."""
        return self.bag_size * (2e7 + 1_000 * shape.rows * (shape.columns + 10))

    def restore(self, state: State) -> Self:
        self.estimator = super().restore(state).model_.unfitted
        return self

    def _train(self, fold: Fold) -> OwnModel:
        y = fold.y.astype(np.intp) if fold.classes else fold.y
        # In order of the target, so that each share has some of every class.
        shares = y.argsort(kind="stable").argsort() % self.bag_size
        members = []
        for member in range(self.bag_size):
            rows = (shares != member) | (self.bag_size == 1)
            weights = None if fold.weights is None else fold.weights[rows]
            own = replace(fold, X=fold.X[rows], y=y[rows], weights=weights)
            members.append(fit_quietly(seeded(clone(self.estimator), self.random_state), own))
        columns = [np.arange(fold.X.shape[1])] * len(members)
        return OwnModel(Unconverted(bagging_of(members, columns, fold.classes)), self.estimator)

    def _load(self, state: State) -> OwnModel:
        try:
            unfitted, bag = pickle.loads(state["pickle"].tobytes())
        except Exception as error:  # It runs the user's code, which can fail in any way.
            raise InputError(f"your own estimator cannot be loaded here: {error}") from error
        return OwnModel(Unconverted(bag), unfitted)

    def _sklearn_parts(self, fold: Fold) -> tuple[Any, Any]:
        return "passthrough", clone(self.estimator)


class OwnRegressor(_Own, TrainedRegressor[OwnModel]):
    pass


class OwnClassifier(_Own, TrainedClassifier[OwnModel]):
    pass


def own_family(name: str, estimator: Any, task: str) -> Family:
    """Without an `estimator`, one that can only be restored."""
    classifies = task == "classification"

    def build(*, random_state: Any = None, bag_size: int = 1, **params: Any) -> _Own:
        own = None if estimator is None else clone(clone(estimator).set_params(**params))
        return (OwnClassifier if classifies else OwnRegressor)(own, bag_size, random_state)

    def space(shape: Shape) -> dict[str, Dimension]:
        if is_classifier(estimator) != classifies:
            raise NotApplicable(f"it is no estimator for {task}")
        if classifies and not hasattr(estimator, "predict_proba"):
            raise NotApplicable("it has no predict_proba; wrap it in CalibratedClassifierCV")
        return {}

    takes_missing = estimator is not None and get_tags(estimator).input_tags.allow_nan
    return Family(
        f"the user's own estimator {name}, bagged",
        build,
        space,
        lambda shape: [{}],
        lambda shape: TRIALS,
        "raw" if takes_missing else "scaled",
        promise=0.3,
        tunability=1.0,
        bag=BAG,
    )
