"""Bagged ridge regression on polynomial and spline terms."""

from typing import Any, ClassVar

from sklearn.linear_model import LinearRegression, Ridge

from distopt.models.base import spaces
from distopt.models.base.bootstrap import Bootstrap
from distopt.models.base.on_terms import BaggedOnTerms, TermsModel
from distopt.models.base.rules import NOT_NEGATIVE, Rule
from distopt.models.base.terms import MAX_TERMS
from distopt.models.family import Family, Fold, Shape
from distopt.models.kernels.design import Design
from distopt.spaces.dimensions import Choice, Dimension
from distopt.spaces.space import Params

SEARCH_LIMITS = spaces.TermLimits(most=230, work=4e8, on_long_tables=70)
FEW_ROWS = 150
"""Only below this does a share of the terms add to what the penalty does."""


class BaggedPolynomial(BaggedOnTerms):
    """`BaggingRegressor(Ridge(alpha))` on `PolynomialFeatures(degree, interaction_only)`.

    `n_estimators`, `max_samples` and `random_state` are `BaggingRegressor`'s, and `max_features`
    is a share of the terms. `n_knots` adds cubic splines of each column. `indicators` says what
    becomes of 0/1 columns: "expand" treats them like the others, "add" makes each one term, and
    "cross" also multiplies each by every other kind of column. With `log_target`, it fits log y
    and corrects the predictions back to the mean.
    """

    _rules: ClassVar[dict[str, Rule]] = BaggedOnTerms._rules | {"alpha": NOT_NEGATIVE}

    def __init__(
        self,
        degree: int = 2,
        *,
        alpha: float = 1.0,
        interaction_only: bool = False,
        n_knots: int = 0,
        indicators: str = "expand",
        log_target: bool = False,
        n_estimators: int = 10,
        max_samples: float = 1.0,
        max_features: float = 1.0,
        random_state: Any = None,
    ) -> None:
        self.degree = degree
        self.alpha = alpha
        self.interaction_only = interaction_only
        self.n_knots = n_knots
        self.indicators = indicators
        self.log_target = log_target
        self.n_estimators = n_estimators
        self.max_samples = max_samples
        self.max_features = max_features
        self.random_state = random_state

    @property
    def _member_takes_seed(self) -> bool:
        return bool(self.alpha)

    def _fit_members(self, design: Design, bootstrap: Bootstrap) -> TermsModel:
        return self._least_squares(design, bootstrap, self.alpha)

    def _sklearn_regressor(self, fold: Fold) -> Any:
        return self._sklearn_bagging(Ridge(self.alpha) if self.alpha else LinearRegression(), fold)


def _space(shape: Shape) -> dict[str, Dimension]:
    spaces.require_columns(shape, MAX_TERMS)
    space = spaces.terms_space(shape, SEARCH_LIMITS)
    if space["degree"].code(2) and shape.columns - shape.indicators > 1:
        space["interaction_only"] = Choice([False, True])
    space["alpha"] = Choice([1e-6, 1e-4, 1e-2, 0.1, 1.0, 10.0, 100.0, 1000.0])
    if shape.rows < FEW_ROWS:
        space["max_features"] = Choice(spaces.COLUMN_SHARES)
    return space | spaces.log_target_space(shape) | spaces.bagging_space()


def _starts(shape: Shape) -> list[Params]:
    return spaces.starts_within(
        _space(shape),
        {"degree": 2, "alpha": 0.1},
        {"degree": spaces.MOST},
        {"n_knots": spaces.MOST},
        {"n_knots": spaces.MOST, "indicators": "cross", "log_target": True},
        {"degree": 1, "alpha": 10.0},
    )


POLY = Family("bagged polynomial regression", BaggedPolynomial, _space, _starts)
