"""Bagged automatic relevance determination (MacKay, 1994; Tipping, 2001)."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import ARDRegression
from sklearn.preprocessing import StandardScaler

from distopt.arrays import Floats
from distopt.models.base import spaces
from distopt.models.base.bootstrap import BLOCK, Bootstrap
from distopt.models.base.on_terms import BaggedOnTerms, TermsModel, cached_members
from distopt.models.base.rules import NOT_NEGATIVE, Rule
from distopt.models.family import Family, Fold, Shape
from distopt.models.kernels.design import Design
from distopt.models.kernels.evidence import Priors, maximise_evidence
from distopt.spaces.dimensions import Choice, Dimension
from distopt.spaces.space import Params

MAX_COLUMNS = 600
SEARCH_LIMITS = spaces.TermLimits(most=230, work=4e8, on_long_tables=70)
WIDE = 70
PRIORS = {
    "alpha_1": [1e-6, 1.0],
    "alpha_2": [1e-6, 1e-2],
    "lambda_1": [1e-6, 0.5],
    "lambda_2": [1e-6, 1e-2],
    "threshold_lambda": [1e3, 1e4],
}
WIDE_PRIORS = {"lambda_1": [0.02, 0.5], "lambda_2": [1e-6, 1e-4], "threshold_lambda": [1e3]}
"""An iteration costs the cube of the terms left, so wide tables get priors that prune early."""


class BaggedARD(BaggedOnTerms):
    """`BaggingRegressor(ARDRegression())` on the terms of `BaggedPolynomial`.

    The priors `alpha_1`, `alpha_2`, `lambda_1` and `lambda_2`, and the pruning `threshold_lambda`,
    are `ARDRegression`'s. They apply to the standardised target, so its units do not matter.
    `degree`, `interaction_only`, `n_knots`, `indicators`, `log_target`, `n_estimators`,
    `max_samples`, `max_features` and `random_state` are as in `BaggedPolynomial`.
    """

    _rules: ClassVar[dict[str, Rule]] = BaggedOnTerms._rules | dict.fromkeys(
        Priors._fields, NOT_NEGATIVE
    )

    def __init__(
        self,
        degree: int = 1,
        *,
        alpha_1: float = 1e-6,
        alpha_2: float = 1e-6,
        lambda_1: float = 1e-6,
        lambda_2: float = 1e-6,
        threshold_lambda: float = 1e4,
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
        self.alpha_1 = alpha_1
        self.alpha_2 = alpha_2
        self.lambda_1 = lambda_1
        self.lambda_2 = lambda_2
        self.threshold_lambda = threshold_lambda
        self.interaction_only = interaction_only
        self.n_knots = n_knots
        self.indicators = indicators
        self.log_target = log_target
        self.n_estimators = n_estimators
        self.max_samples = max_samples
        self.max_features = max_features
        self.random_state = random_state

    def relevances(self, names: Sequence[str]) -> dict[str, float]:
        """How far each term moves the target, both in standard deviations; largest first.

        It is the root mean square over members, so zero means that they all pruned the term.
        A column's splines count as one term.
        """
        self._check_columns(names=names)
        squares: dict[str, float] = defaultdict(float)
        relevances = np.asarray(self.model_.relevances).tolist()
        for name, relevance in zip(self.model_.terms.names(names), relevances, strict=True):
            squares[name] += relevance**2
        return {name: squares[name] ** 0.5 for name in sorted(squares, key=lambda n: -squares[n])}

    @property
    def _priors(self) -> Priors:
        return Priors(*(float(getattr(self, name)) for name in Priors._fields))

    def _fit_members(self, design: Design, bootstrap: Bootstrap) -> TermsModel:
        priors = self._priors
        if 1 + 2 * priors.lambda_1 < 2 * priors.lambda_2 * priors.threshold_lambda:
            # No precision can reach the threshold, so all such thresholds share their members.
            priors = priors._replace(threshold_lambda=np.inf)

        def fit(block: bytes) -> Floats:
            sums = design.sums(bootstrap, block)
            return maximise_evidence(sums, bootstrap.column_masks(block), priors)

        members = cached_members(design, bootstrap, ("ard", priors), fit)
        squares = np.square(members[:, 1:]).sum(axis=0) / len(members)
        return self._average(design, members, np.sqrt(squares * design.variances))

    def _member_work(self, shape: Shape, terms: int) -> float:
        return super()._member_work(shape, terms) + 0.25 * (terms + 25) ** 3

    def _sklearn_regressor(self, fold: Fold) -> Any:
        bagging = self._sklearn_bagging(ARDRegression(**self._priors._asdict()), fold)
        return TransformedTargetRegressor(
            bagging, transformer=StandardScaler(), check_inverse=False
        )


def _space(shape: Shape) -> dict[str, Dimension]:
    spaces.require_columns(shape, MAX_COLUMNS)
    priors = WIDE_PRIORS if shape.columns > WIDE else PRIORS
    # Splines are nearly collinear with the products, which slows the iteration tenfold.
    space = spaces.terms_space(shape, SEARCH_LIMITS, splines=False)
    space |= {name: Choice(values) for name, values in priors.items()}
    return space | spaces.log_target_space(shape) | spaces.bagging_space()


def _starts(shape: Shape) -> list[Params]:
    return spaces.starts_within(
        _space(shape),
        {"threshold_lambda": 1e4},
        {},
        {"degree": 2, "indicators": "cross", "log_target": True, "n_estimators": BLOCK},
        {"degree": spaces.MOST, "lambda_2": 1e-2, "n_estimators": BLOCK},
    )


ARD = Family("bagged automatic relevance determination", BaggedARD, _space, _starts)
