from functools import partial

import numpy as np
import pytest
from sklearn import metrics

from distopt.evaluation.metrics import METRICS, Estimates, Targets
from distopt.evaluation.metrics.classes import CLASS_METRICS
from distopt.evaluation.metrics.errors import ERROR_METRICS
from distopt.evaluation.tasks import Classification


def oracle(name, y, probabilities, weights):
    labels, binary = probabilities.argmax(axis=1), probabilities.shape[1] == 2
    scores = probabilities[:, 1] if binary else probabilities
    score, given = {
        "log_loss": (metrics.log_loss, probabilities),
        "roc_auc": (partial(metrics.roc_auc_score, multi_class="ovr"), scores),
        "average_precision": (metrics.average_precision_score, scores),
        "accuracy": (metrics.accuracy_score, labels),
        "balanced_accuracy": (metrics.balanced_accuracy_score, labels),
        "f1": (partial(metrics.f1_score, average="binary" if binary else "macro"), labels),
        "mcc": (metrics.matthews_corrcoef, labels),
    }[name]
    return score(y, given, sample_weight=weights)


@pytest.mark.parametrize("name", CLASS_METRICS)
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("weighted", [False, True])
def test_class_metrics_equal_scikit_learns_with_ties_and_weights(name, classes, weighted):
    rng = np.random.default_rng(0)
    y = rng.integers(classes, size=200)
    votes = rng.integers(1, 5, (2, 200, classes)) + 2 * np.eye(classes)[y]
    stack = votes / votes.sum(axis=2, keepdims=True)
    weights = rng.uniform(0.1, 3, 200) if weighted else None
    targets = Classification.of(tuple(range(classes)), y, False).targets(y.astype(float), weights)
    metric = METRICS[name]

    loss = metric.loss_of(targets, Estimates(stack[0], stack[0].argmax(axis=1)))
    assert metric.from_loss(loss) == pytest.approx(oracle(name, y, stack[0], weights))
    np.testing.assert_allclose(
        metric.loss(targets, stack), [metric.loss(targets, p) for p in stack]
    )


@pytest.mark.parametrize("name", CLASS_METRICS)
def test_a_fold_of_one_class_has_a_finite_loss(name):
    targets = Targets(np.zeros(4), None, shares=np.array([0.9, 0.1]))
    assert np.isfinite(METRICS[name].loss(targets, np.tile([0.8, 0.2], (4, 1))))


@pytest.mark.parametrize("name", ERROR_METRICS)
@pytest.mark.parametrize("unit", [1e-170, 1e170])
def test_errors_neither_overflow_nor_vanish(name, unit):
    y, predicted = np.random.default_rng(0).uniform(1, 2, (2, 50))
    power = {"r2": 0, "mape": 0, "log_rmse": 0, "tweedie_deviance": 0.5}.get(name, 1)
    plain, scaled = (METRICS[name].loss(Targets.of(y * u, None), predicted * u) for u in (1, unit))
    assert scaled / unit**power == pytest.approx(plain)


@pytest.mark.parametrize(
    ("classes", "counts", "positive"),
    [(("fraud", "ok"), [1, 9], 0), (("no", "yes"), [1, 9], 1), ((False, True), [1, 9], 1)],
)
def test_the_positive_class_is_the_one_that_says_so_or_else_the_rarer(classes, counts, positive):
    assert Classification.of(classes, np.repeat([0.0, 1.0], counts), False).positive == positive
