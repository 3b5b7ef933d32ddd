"""Gaussian process regression, with a warp and a length scale for each column."""

import math
from typing import Any, ClassVar

from sklearn.frozen import FrozenEstimator
from sklearn.gaussian_process.kernels import Matern
from sklearn.kernel_ridge import KernelRidge
from sklearn.preprocessing import PowerTransformer

from distopt.arrays import Floats, random_rows
from distopt.models.base import spaces
from distopt.models.base.rules import COUNT, POSITIVE, Rule, one_of
from distopt.models.base.trained import MemberFitter
from distopt.models.family import Family, Fold, Shape
from distopt.models.kernels.kernel_ridge import fit_exactly, fit_low_rank
from distopt.models.kernels.marginal_likelihood import MOST_ROWS, Covariance, fit_covariance
from distopt.models.plain.combined import Chain
from distopt.models.plain.part import Part
from distopt.models.plain.predictors import KernelSum
from distopt.models.plain.steps import Warp
from distopt.models.wrapped import Wrapped
from distopt.spaces.dimensions import Choice, Dimension, Real
from distopt.spaces.space import Params

EXACT_ROWS = 3_000
MAX_COLUMNS = 1_000
SMOOTHNESS = {"matern12": 0.5, "matern32": 1.5, "matern52": 2.5, "rbf": math.inf}


class GaussianProcess(Wrapped):
    """The mean of `GaussianProcessRegressor` on columns that `PowerTransformer` has warped.

    Warps, length scales and noise maximise the marginal likelihood; `length_factor` and
    `noise_factor` multiply the last two. A row's noise is divided by its weight. With
    `log_target`, it fits log y and corrects the predictions back to the mean. Past 3,000 rows the
    kernels sit on `rank` of them, and all rows fit their coefficients.
    """

    _has_plain_form = True
    _rules: ClassVar[dict[str, Rule]] = Wrapped._rules | {
        "kernel": one_of(*SMOOTHNESS),
        "length_factor": POSITIVE,
        "noise_factor": POSITIVE,
        "rank": COUNT,
    }

    def __init__(
        self,
        kernel: str = "matern52",
        *,
        length_factor: float = 1.0,
        noise_factor: float = 1.0,
        rank: int = 1_000,
        log_target: bool = False,
        random_state: Any = None,
    ) -> None:
        self.kernel = kernel
        self.length_factor = length_factor
        self.noise_factor = noise_factor
        self.rank = rank
        self.log_target = log_target
        self.random_state = random_state

    def work(self, shape: Shape) -> float:
        rows, judged = shape.rows, min(shape.rows, MOST_ROWS)
        rank = rows if rows <= EXACT_ROWS else min(rows, self.rank)
        # Several candidates share the likelihood's steps.
        likelihood = 12 * (300_000 + judged * (60 * judged + 150 * shape.columns))
        products = rows * rank**2 / 45 * (rank < rows) + rank**3 / 80
        return likelihood + rows * rank * (15 + shape.columns / 10) + products

    def _covariance(self, fold: Fold) -> Covariance:
        # The roughest kernel has no gradient where rows coincide, so it borrows from the next.
        nu = max(SMOOTHNESS[self.kernel], 1.5)
        key = ("covariance", nu, self.log_target)
        return fold.cache.get(key, lambda: fit_covariance(fold.X, fold.y, fold.weights, nu))

    def _predictor(self, fold: Fold, plain: bool) -> Part:
        if not plain:
            return super()._predictor(fold, plain)
        inputs, fit, _ = self._member_fitter(fold)
        weights: Any = fold.weights_or_ones
        return Chain(inputs, fit(weights, 0), [])

    def _member_fitter(self, fold: Fold) -> MemberFitter:
        found, nu = self._covariance(fold), SMOOTHNESS[self.kernel]
        warp, smoothness = Warp(found.powers), nu if math.isfinite(nu) else None
        warped, lengths = warp(fold.X), self.length_factor * found.lengths
        noise = self.noise_factor * found.noise / found.signal

        def fit(weights: Any, seed: int) -> Part:
            rows: Floats = warped[weights > 0]
            data = rows / lengths, fold.y[weights > 0], weights[weights > 0], noise, smoothness
            if len(rows) <= max(EXACT_ROWS, self.rank):
                return KernelSum(rows, fit_exactly(*data), 0.0, lengths, smoothness)
            centres = rows[random_rows(len(rows), self.rank)]
            coefficients = fit_low_rank(centres / lengths, *data)
            return KernelSum(centres, coefficients, 0.0, lengths, smoothness)

        return MemberFitter([warp], fit)

    def _sklearn_parts(self, fold: Fold) -> tuple[Any, Any]:
        found, nu = self._covariance(fold), SMOOTHNESS[self.kernel]
        warp = PowerTransformer(standardize=False)
        warp.lambdas_, warp.n_features_in_ = found.powers, len(found.powers)
        # Kernel ridge is the same mean in half the time, takes weights, and keeps no n by n factor.
        return FrozenEstimator(warp), KernelRidge(
            self.noise_factor * found.noise / found.signal,
            kernel=Matern(self.length_factor * found.lengths, nu=nu),
        )


def _space(shape: Shape) -> dict[str, Dimension]:
    spaces.require_columns(shape, MAX_COLUMNS)
    # The likelihood saw a sample. All the rows may bear shorter scales, and show less noise.
    reach = 1.4 if shape.rows <= MOST_ROWS else 3.0
    space: dict[str, Dimension] = {
        "kernel": Choice(SMOOTHNESS),
        "length_factor": Real(1 / reach, reach, log=True),
        "noise_factor": Real(1 / reach**3, 3.0, log=True),
    }
    if shape.rows > EXACT_ROWS:
        space["rank"] = Choice([500, 1_000, 2_000])
    space |= spaces.distances_space(shape)
    return space | spaces.log_target_space(shape)


def _starts(shape: Shape) -> list[Params]:
    usual = {"kernel": "matern32", "length_factor": 1.0, "noise_factor": 1.0}
    smoother = {"kernel": "matern52", "rank": 1_000}
    rough = {"kernel": "matern12", "length_factor": 3.0, "noise_factor": 0.3, "rank": 1_000}
    logged = {"log_target": True}
    changes: list[Params] = [{}, rough, smoother | logged, smoother, logged]
    return spaces.starts_within(_space(shape), usual, *changes)


GPR = Family(
    "Gaussian process regression",
    GaussianProcess,
    _space,
    _starts,
    lambda shape: 24,
    promise=0.15,
    tunability=0.5,
)
