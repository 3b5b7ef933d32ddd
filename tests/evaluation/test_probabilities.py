import numpy as np
import pytest
from scipy.special import softmax
from sklearn import metrics
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression

from distopt.evaluation.metrics import METRICS
from distopt.evaluation.tasks import Classification
from distopt.evaluation.tasks.baselines import linear_discriminant
from distopt.models.family import Fold


def drawn(rows, offsets, seed=0):
    """Rows' true log-odds, and classes drawn by them."""
    rng = np.random.default_rng(seed)
    logits = 1.5 * rng.normal(size=(rows, len(offsets))) + offsets
    return logits, (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)


def calibration(y, probabilities, metric="log_loss", weights=None):
    task = Classification.of(tuple(range(probabilities.shape[1])), y, False)
    return task.calibrate(METRICS[metric], task.targets(y.astype(float), weights), probabilities)


@pytest.mark.parametrize("confidence", [0.02, 1, 4])
@pytest.mark.parametrize("offsets", [[0, -2], [0, 1, -1, 0]])
def test_distorted_probabilities_are_set_right(confidence, offsets):
    logits, y = drawn(20_000, offsets)
    distorted = softmax(confidence * (logits + np.arange(len(offsets)) / 2), axis=1)
    restored = calibration(y, distorted).apply(distorted).values
    assert np.abs(restored - softmax(logits, axis=1)).mean() < 0.01


def test_two_weighted_classes_get_platts_scaling():
    logits, y = drawn(20_000, [0, -1])
    weights, distorted = 1.0 + 2 * y, softmax(2 * logits, axis=1)
    odds = np.diff(logits, axis=1)
    expected = LogisticRegression(C=1e6).fit(odds, y, weights).predict_proba(odds)
    found = calibration(y, distorted, weights=weights).apply(distorted).values
    np.testing.assert_allclose(found, expected, atol=0.003)


def test_a_backward_model_is_flattened_and_not_turned_round():
    logits, y = drawn(2_000, [0, 0])
    backward = softmax(-logits, axis=1)
    found = calibration(y, backward).apply(backward).values
    assert np.ptp(found[:, 1]) < 0.1
    assert metrics.roc_auc_score(y, found[:, 1]) < 0.5


@pytest.mark.parametrize(
    ("name", "score"), [("f1", metrics.f1_score), ("mcc", metrics.matthews_corrcoef)]
)
def test_the_tuned_threshold_is_as_good_as_any_on_fresh_rows(name, score):
    (logits, y), (fresh_logits, fresh) = (drawn(10_000, [0, -4], seed) for seed in (0, 1))
    probabilities = softmax(fresh_logits, axis=1)
    chosen = calibration(y, softmax(logits, axis=1), name).apply(probabilities).decisions
    scores = [score(fresh, probabilities[:, 1] > cut) for cut in np.arange(0.1, 0.55, 0.05)]
    assert score(fresh, chosen) > max(scores) - 0.015 > scores[-1]


def test_balanced_accuracy_leans_to_the_rare_ones_of_many_classes():
    logits, y = drawn(5_000, [0, -3, -4])
    probabilities = softmax(logits, axis=1)
    chosen = calibration(y, probabilities, "balanced_accuracy").apply(probabilities).decisions
    plain, tuned = (metrics.balanced_accuracy_score(y, c) for c in (logits.argmax(axis=1), chosen))
    assert tuned > plain + 0.1


def test_the_baseline_is_scikit_learns_linear_discriminant():
    X, y = drawn(500, [0, 1, -1])
    expected = LinearDiscriminantAnalysis(solver="lsqr").fit(X, y).predict_proba(X[:50])
    found = linear_discriminant(Fold(X, y.astype(float), None, X[:50], classes=4))
    np.testing.assert_allclose(found, np.pad(expected, [(0, 0), (0, 1)]), atol=1e-5)
