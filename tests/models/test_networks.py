"""The networks' gradients, stages and accuracy."""

import numpy as np
import pytest
from scipy.special import expit, log_softmax
from sklearn.base import clone
from sklearn.metrics import root_mean_squared_error

from distopt.models import FAMILIES, BaggedNetworks, BaggedNetworksClassifier, BoostedTrees
from distopt.models.family import Shape
from distopt.models.networks import training
from tests.models.samples import assert_close, make_fold, outputs, with_classes

pytestmark = pytest.mark.filterwarnings("error")

LOSSES = {
    "identity": lambda scores, targets: ((scores - targets) ** 2 / 2).sum(axis=0),
    "log": lambda scores, targets: (np.exp(scores) - targets * scores).sum(axis=0),
    "logit": lambda scores, targets: -(targets * log_softmax(scores, axis=0)).sum(axis=0),
}


@pytest.mark.parametrize("link", LOSSES)
def test_the_gradient_is_the_slope_of_the_loss(link):
    fold = make_fold(24, weighted=True)
    fold = with_classes(fold) if link == "logit" else fold
    trainer = training.Trainer(fold, 3, training.Schedule(2, 5, 24, 1, 0.0, 0.0, 0.0), link, 0)
    learner = trainer._learner
    learner.values[:] = np.random.default_rng(0).normal(0, 0.5, len(learner.values))
    trainer.advance(1)

    def loss(values):
        units = (trainer._X * values[: trainer._X.shape[1]]).T
        for start, rows, columns in learner.shapes:
            scores = values[start : start + rows * columns].reshape(rows, columns) @ units
            units = np.vstack([(scores * expit(scores))[:-1], np.ones(24)])
        return (LOSSES[link](scores, trainer._targets) * fold.weights).mean()

    point = learner.values.astype(float)
    slopes = [
        (loss(point + step) - loss(point - step)) / 2e-6 for step in 1e-6 * np.eye(len(point))
    ]
    assert_close(learner.gradients, slopes, 1e-4)


@pytest.mark.parametrize(
    "estimator",
    [
        BaggedNetworks(steps=4, dropout=0.1, n_estimators=2),
        BaggedNetworks(layers=1, loss="poisson"),
        BaggedNetworks(log_target=True),
        BaggedNetworksClassifier(layers=3),
    ],
    ids=["bag", "poisson", "logged", "classes"],
)
def test_each_stage_is_the_fit_that_stops_there(estimator):
    fold = make_fold(weighted=True)
    fold = with_classes(fold) if hasattr(estimator, "predict_proba") else fold
    estimator = clone(estimator).set_params(width=8, epochs=20, batch_size=32, random_state=1)
    stages = list(estimator.stages(fold))
    for stage in stages[2], stages[-1]:
        fitted = estimator.set_params(max_iter=stage.rounds).fit(fold.X, fold.y, fold.weights)
        # The stages are in single precision, and the stored model is not.
        assert_close(stage.predictions, outputs(fitted, fold.X_valid), 1e-4)
        assert_close(outputs(fitted.export(), fold.X_valid), outputs(fitted, fold.X_valid), 1e-9)


def test_a_smooth_surface_gets_under_half_the_error_of_trees():
    X = np.random.default_rng(0).uniform(-1, 1, (1500, 4))
    y = np.sin(2 * X[:, 0] + X[:, 1]) * np.exp(X[:, 2]) + X[:, 3] * X[:, 0]
    network, trees = (
        root_mean_squared_error(y[1000:], model.fit(X[:1000], y[:1000]).predict(X[1000:]))
        for model in (BaggedNetworks(random_state=0), BoostedTrees(max_iter=600, random_state=0))
    )
    assert network < trees / 2


def test_a_very_long_table_is_searched_without_the_steps_that_would_not_fit_in_memory():
    def most_steps(rows):
        shape = Shape(80_000, 10, 0, -1, table_rows=rows)
        return max(FAMILIES["mlp"].space(shape)["steps"].options)

    assert [most_steps(rows) for rows in (500_000, 1_000_000, 10_000_000)] == [32, 12, 0]
