"""How much each parameter matters: total Sobol indices of a Gaussian process fitted to the trials.

The trials crowd around the best, so the indices come from fresh draws that cover the space evenly.
"""

import warnings

import numpy as np
import pandas as pd
from scipy.linalg import cho_solve
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from threadpoolctl import threadpool_limits

from distopt.arrays import Floats
from distopt.results.analysis.sampling import sample
from distopt.results.search.arrays import losses_of, ordinary_loss, params_of
from distopt.results.search.encoding import SpaceEncoding
from distopt.results.search.result import Result

FEWEST_TRIALS, MOST_TRIALS = 8, 300
FIRST_TRIALS = 100
"""These are fitted whatever follows, since they say most about the space as a whole."""
DRAWS = 2048
WILD = 5
"""A loss counts as at most this many times as far from the best as an ordinary one."""


def importances(result: Result) -> pd.DataFrame:
    """A row for each parameter that is searched, and a column for each objective that sums to 1.

    A column is NaN if too few trials have a value, and zero if all have the same. For each,
    `attrs["r2"]` says how well the model predicts trials that it has not seen.
    """
    encoding = SpaceEncoding(result.parameters)
    features = encoding.of_trials(params_of(result))
    shares, r2 = {}, {}
    # More threads would change the order of sums, and with it the last digits.
    with threadpool_limits(1):
        for name in result.objectives:
            shares[name], r2[name] = _shares(encoding, features, losses_of(result, name))
    table = pd.DataFrame(shares, index=pd.Index(encoding.names, name="parameter"), dtype=float)
    table = table.sort_values(list(shares), ascending=False, kind="stable")
    table.attrs["r2"] = r2
    return table


def _shares(encoding: SpaceEncoding, features: Floats, losses: Floats) -> tuple[Floats, float]:
    count, known = len(encoding.names), np.flatnonzero(~np.isnan(losses))
    if len(known) < FEWEST_TRIALS or not count:
        return np.full(count, np.nan), np.nan
    first, later = known[:FIRST_TRIALS], known[FIRST_TRIALS:]
    rows = np.append(first, later[sample(len(later), MOST_TRIALS - FIRST_TRIALS)])
    targets = _clipped(losses[rows])
    if not targets.any():
        return np.zeros(count), np.nan
    model = _fitted(features[rows], targets)
    effects = _total_effects(model, encoding)
    return effects / (effects.sum() or 1), _left_out_r2(model)


def _clipped(losses: Floats) -> Floats:
    """From 0 to 1. One trial that diverged would otherwise be all that there is to explain."""
    gaps = losses - losses.min()
    gaps = gaps.clip(max=WILD * ordinary_loss(gaps) or None)
    return gaps / (gaps.max() or 1)


def _fitted(features: Floats, targets: Floats) -> GaussianProcessRegressor:
    shape = kernels.Matern(np.ones(features.shape[1]), (0.05, 100), nu=2.5)
    kernel = kernels.ConstantKernel(1, (0.1, 100)) * shape + kernels.WhiteKernel(0.05, (1e-4, 2))
    with warnings.catch_warnings():
        # The length scale of a parameter that does not matter is meant to reach its bound.
        warnings.simplefilter("ignore", ConvergenceWarning)
        return GaussianProcessRegressor(kernel, normalize_y=True).fit(features, targets)


def _total_effects(model: GaussianProcessRegressor, encoding: SpaceEncoding) -> Floats:
    """Jansen's estimator: the mean squared change when one parameter alone is drawn anew."""
    points, others = np.random.default_rng(0).random((2, DRAWS, len(encoding.names)))
    before = model.predict(encoding.of_points(points))
    redrawn = (np.where(column, others, points) for column in np.eye(points.shape[1], dtype=bool))
    return np.array(
        [np.mean((model.predict(encoding.of_points(each)) - before) ** 2) for each in redrawn]
    )


def _left_out_r2(model: GaussianProcessRegressor) -> float:
    """Rasmussen and Williams's equation 5.12. The targets have a variance of one."""
    inverse = cho_solve((model.L_, True), np.eye(len(model.L_)))
    return float(1 - np.mean((model.alpha_ / np.diag(inverse)) ** 2))
