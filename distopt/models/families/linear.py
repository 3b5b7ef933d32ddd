"""Bagged ordinary least squares."""

from typing import Any

from sklearn.linear_model import LinearRegression

from distopt.models.base import spaces
from distopt.models.base.bootstrap import Bootstrap
from distopt.models.base.on_terms import BaggedOnTerms, TermsModel
from distopt.models.base.terms import MAX_TERMS
from distopt.models.family import Family, Fold, Shape
from distopt.models.kernels.design import Design
from distopt.spaces.dimensions import Choice, Dimension
from distopt.spaces.space import Params


class BaggedLinear(BaggedOnTerms):
    """`BaggingRegressor(LinearRegression())`.

    `n_estimators`, `max_samples`, `max_features` and `random_state` are `BaggingRegressor`'s. With
    `log_target`, it fits log y and corrects the predictions back to the mean.
    """

    def __init__(
        self,
        *,
        log_target: bool = False,
        n_estimators: int = 10,
        max_samples: float = 1.0,
        max_features: float = 1.0,
        random_state: Any = None,
    ) -> None:
        self.log_target = log_target
        self.n_estimators = n_estimators
        self.max_samples = max_samples
        self.max_features = max_features
        self.random_state = random_state

    def _fit_members(self, design: Design, bootstrap: Bootstrap) -> TermsModel:
        return self._least_squares(design, bootstrap, 0.0)

    def _sklearn_regressor(self, fold: Fold) -> Any:
        return self._sklearn_bagging(LinearRegression(), fold)


def _space(shape: Shape) -> dict[str, Dimension]:
    spaces.require_columns(shape, MAX_TERMS)
    space = spaces.bagging_space() | spaces.log_target_space(shape)
    if shape.columns > 1 and shape.rows < 200 * shape.columns:
        space["max_features"] = Choice(spaces.COLUMN_SHARES)
    return space | spaces.many_levels_space(shape)


def _starts(shape: Shape) -> list[Params]:
    return spaces.starts_within(_space(shape), {}, {}, {"log_target": True}, {"max_features": 0.5})


LINEAR = Family("bagged linear regression", BaggedLinear, _space, _starts)
