"""Gaussian process regression, with a warp and a length scale for each column."""

import math
from typing import Any, ClassVar

from sklearn.frozen import FrozenEstimator
from sklearn.gaussian_process.kernels import Matern
from sklearn.kernel_ridge import KernelRidge
from sklearn.preprocessing import PowerTransformer

from distopt.models.base import spaces
from distopt.models.base.rules import POSITIVE, Rule, one_of
from distopt.models.family import Family, Fold, Shape
from distopt.models.kernels.marginal_likelihood import fit_covariance
from distopt.models.wrapped import Wrapped
from distopt.spaces.dimensions import Choice, Dimension
from distopt.spaces.space import Params

MAX_ROWS = 5_000
SMOOTHNESS = {"matern32": 1.5, "matern52": 2.5, "rbf": math.inf}


class GaussianProcess(Wrapped):
    """The mean of `GaussianProcessRegressor` on columns that `PowerTransformer` has warped.

    Warps, length scales and noise maximise the marginal likelihood; `length_factor` and
    `noise_factor` multiply the last two. A row's noise is divided by its weight. With
    `log_target`, it fits log y and corrects the predictions back to the mean.
    """

    _has_plain_form = True
    _rules: ClassVar[dict[str, Rule]] = Wrapped._rules | {
        "kernel": one_of(*SMOOTHNESS),
        "length_factor": POSITIVE,
        "noise_factor": POSITIVE,
    }

    def __init__(
        self,
        kernel: str = "matern52",
        *,
        length_factor: float = 1.0,
        noise_factor: float = 1.0,
        log_target: bool = False,
        random_state: Any = None,
    ) -> None:
        self.kernel = kernel
        self.length_factor = length_factor
        self.noise_factor = noise_factor
        self.log_target = log_target
        self.random_state = random_state

    def _sklearn_parts(self, fold: Fold) -> tuple[Any, Any]:
        nu = SMOOTHNESS[self.kernel]
        found = fold.cache.get(
            ("covariance", nu), lambda: fit_covariance(fold.X, fold.y, fold.weights, nu)
        )
        warp = PowerTransformer(standardize=False)
        warp.lambdas_, warp.n_features_in_ = found.powers, len(found.powers)
        # Kernel ridge is the same mean in half the time, takes weights, and keeps no n by n factor.
        return FrozenEstimator(warp), KernelRidge(
            self.noise_factor * found.noise / found.signal,
            kernel=Matern(self.length_factor * found.lengths, nu=nu),
        )


def _space(shape: Shape) -> dict[str, Dimension]:
    spaces.require_rows(shape, MAX_ROWS)
    return {
        "kernel": Choice(SMOOTHNESS),
        "length_factor": Choice([0.7, 1.0, 1.4]),
        "noise_factor": Choice([0.3, 1.0, 3.0]),
        **spaces.log_target_space(shape),
    }


def _starts(shape: Shape) -> list[Params]:
    usual = {"kernel": "matern32", "length_factor": 1.0, "noise_factor": 1.0}
    smoother = {"kernel": "matern52"}
    changes: list[Params] = [{}, smoother | {"log_target": True}, smoother, {"log_target": True}]
    return spaces.starts_within(_space(shape), usual, *changes)


def _trials(shape: Shape) -> int:
    """The likelihood has done the tuning; what is left is the kernel and the target's form."""
    return len(_starts(shape)) if shape.rows < 500 else 2


GPR = Family("Gaussian process regression", GaussianProcess, _space, _starts, _trials)
