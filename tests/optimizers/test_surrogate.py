import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import norm
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern

from distopt.optimizers.screening import acquisition, gaussian_process, surrogate
from distopt.optimizers.screening.gaussian_process import Kernel, Posterior
from tests.optimizers.searches import view_of

POINTS, CANDIDATES = np.random.default_rng(0).random((2, 40, 3))
VALUES = np.sin(5 * POINTS[:, 0]) + POINTS[:, 1] ** 2 + np.random.default_rng(1).normal(0, 0.05, 40)
SCALES = np.zeros(3, bool)
KERNEL = Kernel(SCALES, np.array([9.0, 2.0, 0.5]), 0.01)


def sklearn_posterior(points, values):
    kernel = Matern(KERNEL.weights**-0.5, nu=2.5)
    model = GaussianProcessRegressor(kernel, alpha=KERNEL.noise, optimizer=None)
    return model.fit(points, values).predict(CANDIDATES, return_std=True)


def test_the_posterior_is_scikit_learns_around_the_likeliest_level():
    gram = Matern(KERNEL.weights**-0.5, nu=2.5)(POINTS) + KERNEL.noise * np.eye(40)
    misfit = minimize(lambda level: (VALUES - level) @ np.linalg.solve(gram, VALUES - level), 0)
    means, deviations = sklearn_posterior(POINTS, VALUES - misfit.x)
    posterior = Posterior(KERNEL, POINTS, VALUES, CANDIDATES)
    np.testing.assert_allclose(posterior.means, means + misfit.x, atol=1e-5)
    np.testing.assert_allclose(posterior.deviations**2, deviations**2 * misfit.fun / 40, rtol=1e-5)


def test_an_assumed_result_shrinks_the_deviations_as_a_real_one_would():
    posterior = Posterior(KERNEL, POINTS, VALUES, CANDIDATES)
    before = posterior.deviations / sklearn_posterior(POINTS, VALUES)[1]
    for index in (5, 9, 2):
        posterior.assume_scored(index)
    _, deviations = sklearn_posterior(np.vstack([POINTS, CANDIDATES[[5, 9, 2]]]), np.zeros(43))
    np.testing.assert_allclose(posterior.deviations, deviations * before, rtol=1e-6)


def test_expected_improvement_is_the_normal_laws():
    view = view_of(POINTS, VALUES, individuals=8)
    posterior = surrogate.posterior(view, 0, CANDIDATES)
    deviations = acquisition.BOLDNESS * posterior.deviations
    values = acquisition.Acquisition(view, CANDIDATES, np.random.default_rng(0)).values()
    results = norm.ppf((np.arange(20_000)[:, None] + 0.5) / 20_000, posterior.means, deviations)
    expected = (posterior.fitted.min() - results).clip(0).mean(axis=0)
    np.testing.assert_allclose(values, expected, atol=1e-5)


def test_refining_reaches_the_most_probable_kernel():
    prior = Kernel.prior(SCALES)
    centre = np.log([*prior.weights, prior.noise])
    doubts = [gaussian_process.WEIGHT_DOUBT] * 3 + [gaussian_process.NOISE_DOUBT]

    def improbability(logs):
        gram = Matern(np.exp(-logs[:3] / 2), nu=2.5)(POINTS) + np.exp(logs[3]) * np.eye(40)
        contrasts = np.diff(np.eye(40), axis=0)
        gram, values = contrasts @ gram @ contrasts.T, contrasts @ VALUES
        fit = 39 * np.log(values @ np.linalg.solve(gram, values)) + np.linalg.slogdet(gram)[1]
        return fit / 2 - norm.logpdf(logs, centre, doubts).sum()

    kernel = prior
    for _ in range(30):
        kernel = kernel.refined(POINTS, VALUES)
    expected = np.exp(minimize(improbability, centre).x)
    np.testing.assert_allclose([*kernel.weights, kernel.noise], expected, rtol=0.01)
    assert kernel.weights[2] < kernel.weights[1] < kernel.weights[0]


def test_all_options_of_a_choice_are_equally_far_apart():
    kernel = Kernel(np.array([True]), np.array([4.0]), 0.01)
    first, second, third = kernel.embed(np.array([[1 / 6], [1 / 2], [5 / 6]]))
    for gap in (first - second, first - third, second - third):
        assert gap @ gap == pytest.approx(4 * gaussian_process.MISMATCH)


@pytest.mark.parametrize("count", [41, 522, 523, 5000])
def test_the_model_sees_the_best_and_the_latest_trials_however_long_the_history(count):
    rng = np.random.default_rng(0)
    points, losses = rng.random((count, 2)), rng.random(count)
    seen, values = surrogate.evidence(view_of(points, losses, individuals=8), 0, count)
    rows = [*losses[:-10].argsort()[:30], *range(count - 10, count)]
    np.testing.assert_array_equal(seen, points[rows])
    np.testing.assert_array_equal(values.argsort(), losses[rows].argsort())
