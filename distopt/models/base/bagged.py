"""The parameters that the fast bagged estimators share. `Bootstrap` turns them into draws."""

from typing import Any, ClassVar

from sklearn.ensemble import BaggingClassifier, BaggingRegressor

from distopt.models.base.bootstrap import share_of
from distopt.models.base.rules import COUNT, SHARE, Rule
from distopt.models.base.trained import M, Trained, TrainedClassifier, TrainedRegressor
from distopt.models.family import Fold


class Bagging(Trained[M]):
    n_estimators: int
    max_samples: float
    max_features: float

    _rules: ClassVar[dict[str, Rule]] = Trained._rules | {
        "n_estimators": COUNT,
        "max_samples": SHARE,
        "max_features": SHARE,
    }
    _bagging_parameters = frozenset({"n_estimators", "max_samples", "max_features"})

    def _sklearn_bagging(self, member: Any, fold: Fold) -> Any:
        return (BaggingClassifier if fold.classes else BaggingRegressor)(
            member,
            n_estimators=self.n_estimators,
            # As a count: scikit-learn would take a share of the weights' sum, which has units.
            max_samples=share_of(len(fold.y), self.max_samples),
            max_features=self.max_features,
            random_state=self.random_state,
        )


class Bagged(Bagging[M], TrainedRegressor[M]):
    """The base of a fast bagged regressor."""


class BaggedClassifier(Bagging[M], TrainedClassifier[M]):
    """The base of a fast bagged classifier, which averages its members' probabilities."""
