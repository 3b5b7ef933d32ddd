"""Bagged Tweedie regression: a generalised linear model whose variance is a power of its mean."""

import math
from functools import lru_cache, partial
from typing import Any, ClassVar

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import TweedieRegressor

from distopt.arrays import Floats
from distopt.errors import InputError
from distopt.models.base import spaces
from distopt.models.base.bootstrap import Bootstrap
from distopt.models.base.grid import spread
from distopt.models.base.log_target import ceiling_of
from distopt.models.base.on_terms import BaggedOnTerms, TermsModel, cached_members
from distopt.models.base.rules import FLAG, NOT_NEGATIVE, Rule, is_number
from distopt.models.family import Family, Fold, Shape
from distopt.models.kernels.bfgs import Goal, Problem
from distopt.models.kernels.design import Design
from distopt.models.kernels.glm import fit_members, fit_whole
from distopt.models.kernels.losses import Tweedie
from distopt.models.plain.sklearn_parts import followed_by
from distopt.spaces.dimensions import Choice, Dimension
from distopt.spaces.space import Params

MAX_COLUMNS = 1000
SEARCH_LIMITS = spaces.TermLimits(most=115, work=1e8, on_long_tables=30)
POWERS = {-1: [0.0], 0: [0.0, 1.0, 1.5, 1.8], 1: [0.0, 1.0, 1.5, 2.0]}
"""By the sign of the least target."""
SETTLED = 1e-13
ROUGHLY = Goal(1e-5)
"""For the whole fold's fit, which is only a starting point."""
FEW_DRAWS_PER_TERM = 4
COEFFICIENT_ERROR = 1e-5


class BaggedTweedie(BaggedOnTerms):
    """`BaggingRegressor(TweedieRegressor(power, alpha))` on the terms of `BaggedPolynomial`.

    Power 0 is least squares and takes any target. Powers from 1 use a log link and need y >= 0,
    and from 2, y > 0. `alpha` applies to y over its mean, so the target's units do not matter.
    With a log link, `capped` stops predictions at the ceiling that `log_target` has elsewhere.
    `degree`, `interaction_only`, `n_knots` and `indicators` decide the terms, and `max_features`
    is a share of them. `n_estimators`, `max_samples` and `random_state` are `BaggingRegressor`'s.
    """

    _rules: ClassVar[dict[str, Rule]] = BaggedOnTerms._rules | {
        "power": Rule(
            lambda power: is_number(power) and (power == 0 or power >= 1), "0, or 1 or more"
        ),
        "alpha": NOT_NEGATIVE,
        "capped": FLAG,
    }

    def __init__(
        self,
        degree: int = 1,
        *,
        power: float = 0.0,
        alpha: float = 0.01,
        capped: bool = False,
        interaction_only: bool = False,
        n_knots: int = 0,
        indicators: str = "expand",
        n_estimators: int = 10,
        max_samples: float = 1.0,
        max_features: float = 1.0,
        random_state: Any = None,
    ) -> None:
        self.degree = degree
        self.power = power
        self.alpha = alpha
        self.capped = capped
        self.interaction_only = interaction_only
        self.n_knots = n_knots
        self.indicators = indicators
        self.n_estimators = n_estimators
        self.max_samples = max_samples
        self.max_features = max_features
        self.random_state = random_state

    def _fit_members(self, design: Design, bootstrap: Bootstrap) -> TermsModel:
        if self.power == 0:
            return self._least_squares(design, bootstrap, self.alpha * bootstrap.draws)
        fold, settings = design.fold, ("tweedie", self.power, self.alpha)
        mean = fold.cache.get(("tweedie mean", self.power), lambda: self._checked_mean(fold.y))

        @lru_cache
        def problem() -> Problem:
            loss = Tweedie(float(self.power))
            return Problem.of(design.matrix, design.width, fold.y / mean, loss, self.alpha)

        def fit(block: bytes) -> Floats:
            start = design.target_cache.get(
                settings, lambda: fit_whole(problem(), fold.weights, ROUGHLY)
            )
            counts, masks = bootstrap.counts(block), bootstrap.column_masks(block)
            goal = self._goal(bootstrap.draws / design.width)
            return fit_members(problem(), start, counts, masks, goal)[:, 0]

        members = design.uncentred(cached_members(design, bootstrap, settings, fit))
        members[:, 0] += math.log(mean)
        ceiling = ceiling_of(fold.y) if self.capped else None
        return TermsModel(self._recipe, design.terms, members, log_link=True, ceiling=ceiling)

    def _member_work(self, shape: Shape, terms: int) -> float:
        return 2.5 * shape.rows * (terms + 16) + 0.02 * shape.rows * terms**2

    def _goal(self, draws_per_term: float) -> Goal:
        if draws_per_term >= FEW_DRAWS_PER_TERM or not self.alpha:
            return Goal(SETTLED)
        # Such a member leaves directions that only the penalty curves, far less than the fold's
        # Hessian supposes. The gradient over the penalty bounds the error along them.
        return Goal(SETTLED, max(self.alpha * COEFFICIENT_ERROR, 1e-10))

    def _sklearn_regressor(self, fold: Fold) -> Any:
        member = TweedieRegressor(
            power=self.power, alpha=self.alpha, solver="newton-cholesky", tol=1e-8
        )
        scale = self._checked_mean(fold.y) if self.power else float(spread(fold.y)) or 1.0
        regressor = TransformedTargetRegressor(
            self._sklearn_bagging(member, fold),
            func=partial(np.multiply, 1 / scale),
            inverse_func=partial(np.multiply, scale),
            check_inverse=False,
        )
        if self.power and self.capped:
            return followed_by(regressor, partial(np.minimum, ceiling_of(fold.y)))
        return regressor

    def _checked_mean(self, y: Floats) -> float:
        if y.min() < 0 or (self.power >= 2 and y.min() == 0) or y.max() == 0:
            needed = "above zero" if self.power >= 2 else "that is never negative, nor always zero"
            raise InputError(
                f"power {self.power} needs a target {needed}, but its least value is {y.min()}"
            )
        return float(y.mean())


def _space(shape: Shape) -> dict[str, Dimension]:
    spaces.require_columns(shape, MAX_COLUMNS)
    space = spaces.terms_space(shape, SEARCH_LIMITS)
    space["power"] = Choice(POWERS[shape.target_sign])
    space["alpha"] = Choice([1e-5, 1e-4, 1e-3, 1e-2, 0.1, 1.0])
    if shape.target_sign >= 0:
        space["capped"] = Choice([True])
    return space | spaces.bagging_space()


def _starts(shape: Shape) -> list[Params]:
    return spaces.starts_within(
        _space(shape),
        {"power": 1.0, "alpha": 1e-3, "degree": 2},
        {"degree": spaces.MOST},
        {"n_knots": spaces.MOST, "indicators": "cross", "alpha": 1e-4},
        {"degree": 1, "power": 1.5, "alpha": 0.1},
    )


TWEEDIE = Family("bagged Tweedie regression", BaggedTweedie, _space, _starts)
