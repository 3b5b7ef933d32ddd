import re

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn import metrics
from sklearn.calibration import calibration_curve

import distopt
from distopt import InputError, figures
from distopt.results.analysis import insights
from distopt.results.analysis.classes import ClassResults, OneVsRest
from distopt.results.figures.classes import MOST_CLASSES
from distopt.results.report import index_page, report_files
from distopt.results.report.run_page import run_page
from tests.helpers import make_table, quick_tune
from tests.results.pages import Page, drawn_text

pytestmark = pytest.mark.filterwarnings("error")

LABELS = ["$5 to $10", "007", "<b>bold</b>", "_низкий"]


def classified(labels, cuts, rows=400, **options):
    """The class follows from `strong`, with some noise."""
    strong, idle, noise, weight = np.random.default_rng(0).uniform(size=(4, rows))
    y = np.array(labels)[np.searchsorted(cuts, strong + 0.3 * (noise - 0.5))]
    table = pd.DataFrame({"idle": idle, "strong": strong, "y": y})
    if "weight" in options:
        table.insert(0, "w", 0.5 + weight)
    return quick_tune(table, **{"models": "knn", "n_trials": 2, "cv": 3} | options)


@pytest.fixture(scope="module")
def binary():
    """The positive class is the first."""
    return classified(["well", "ill"], [0.75], scoring="f1", weight="w")


@pytest.fixture(scope="module")
def multiclass():
    return classified(LABELS, [0.25, 0.5, 0.75], models="knn,logistic,poly")


def held_out(run):
    return run.predictions[run.predictions["split"] == "test"]


def area(line):
    return abs(np.trapezoid(line.get_ydata(), line.get_xdata()))


def test_the_curves_enclose_the_areas_that_the_run_reports(binary):
    test, scores = held_out(binary), binary.summary["best"]["test"]
    given = test["reference"] == "ill", test["knn:p_ill"]
    for draw, name, oracle in [
        (figures.roc, "roc_auc", metrics.roc_auc_score),
        (figures.precision_recall, "average_precision", metrics.average_precision_score),
    ]:
        axes = draw(binary).axes[0]
        assert area(axes.lines[0]) == pytest.approx(oracle(*given, sample_weight=test["weight"]))
        assert (
            axes.get_legend().get_texts()[0].get_text()
            == f"Bagged k-nearest neighbours ({scores[name]:.3f})"
        )


def test_each_of_many_classes_has_its_curve(multiclass):
    test, axes = held_out(multiclass), figures.roc(multiclass, "knn").axes[0]
    for label, line, text in zip(LABELS, axes.lines, axes.get_legend().get_texts(), strict=False):
        expected = metrics.roc_auc_score(test["reference"] == label, test[f"knn:p_{label}"])
        assert area(line) == pytest.approx(expected)
        assert text.get_text() == f"{label} ({expected:.3f})"


def test_the_confusion_matrix_has_true_classes_down_and_predicted_across(multiclass):
    test, axes = held_out(multiclass), figures.confusion_matrix(multiclass, "knn").axes[0]
    printed = np.zeros((4, 4))
    for text in axes.texts:
        printed[text.get_position()[::-1]] = int(text.get_text())
    expected = metrics.confusion_matrix(test["reference"], test["knn"], labels=LABELS)
    assert (expected != expected.T).any()
    np.testing.assert_array_equal(printed, expected)
    assert [label.get_text() for label in axes.get_yticklabels()] == LABELS


def test_calibration_agrees_with_scikit_learn_and_scipy(multiclass):
    test, curve = held_out(multiclass), figures.calibration(multiclass, "knn").axes[0]
    right, sureness = test["knn"] == test["reference"], test.filter(like="knn:p_").max(axis=1)
    frequency, probability = calibration_curve(right, sureness, n_bins=4)
    rest = sureness <= 0.75  # too few are below a half for a bin of their own
    expected = [[sureness[rest].mean(), probability[-1]], [right[rest].mean(), frequency[-1]]]
    np.testing.assert_allclose(curve.lines[1].get_data(), expected)
    top = right[sureness > 0.75]
    wilson = binomtest(top.sum(), len(top)).proportion_ci(method="wilson")
    np.testing.assert_allclose(curve.collections[0].get_segments()[-1][:, 1], wilson, atol=1e-4)


def test_calibration_has_no_point_that_rests_on_a_row_or_two():
    probability = np.repeat([0.05, 0.35, 0.45, 0.55, 0.85, 0.95], [90, 2, 2, 2, 8, 1])
    curve = OneVsRest(1 * (probability > 0.5), probability, np.ones(105)).calibration(10)
    np.testing.assert_allclose(curve["frequency"], [0, 1 / 3, 1])


def test_the_page_gives_weighted_scores_for_each_class_and_the_threshold(binary):
    test, page = held_out(binary), Page(run_page(binary, {}))
    expected = metrics.classification_report(
        test["reference"], test["knn"], sample_weight=test["weight"], output_dict=True
    )
    for label in ("ill", "well"):
        scores = " ".join(f"{expected[label][n]:.4f}" for n in ("precision", "recall", "f1-score"))
        assert f"{label} {(test['reference'] == label).sum()} {scores}" in page.text("class-scores")
    threshold = re.search(r"“ill” above a probability of ([\d.]+\d)", page.text("methods-text"))
    assert ((test["knn:p_ill"] > float(threshold[1])) == (test["knn"] == "ill")).all()


def test_effects_are_on_the_probability_of_the_class_named(binary, multiclass):
    assert list(insights.permutation_importance(binary).by_name) == ["strong", "idle"]
    rising = figures.partial_dependence(binary, "strong").axes[0].lines[0].get_ydata()
    assert rising[0] < 0.1 < 0.8 < rising[-1]
    peaked = figures.partial_dependence(multiclass, "strong", label="007").axes[0].lines[0]
    assert 0.25 < peaked.get_xdata()[peaked.get_ydata().argmax()] < 0.5


def test_the_whole_report_suits_classes_and_keeps_labels_as_text(multiclass):
    files = report_files(multiclass)
    page = Page(files["report.html"])
    names = "confusion_matrix class_scores roc precision_recall partial_dependence response_surface"
    for name in names.split():
        drawn = " ".join(drawn_text(files[f"figures/{name}.svg"]))
        assert all(label in drawn for label in LABELS), name
    assert all(label in page.text("class-scores") for label in LABELS)
    assert b"<b>bold" not in files["report.html"]
    assert not re.search("R²|RMSE|Regression|conformal|Residual|Equation", page.text())


def test_very_many_classes_are_pooled_and_untested_ones_have_no_recall():
    labels = [f"c{number}" for number in range(50)]
    run = classified(labels, np.linspace(-0.1, 1.1, 49), rows=300, n_trials=1)
    axes = figures.confusion_matrix(run).axes[0]
    assert len(axes.get_xticks()) == MOST_CLASSES
    assert sum(int(text.get_text()) for text in axes.texts) == len(held_out(run))
    scores = ClassResults.of(run, "knn").scores()
    assert 0 < scores["Recall"].isna().sum() == (scores["Test rows"] == 0).sum()
    assert len(figures.roc(run).axes[0].get_legend().get_texts()) == 7


def test_a_figure_of_the_other_task_is_refused(binary):
    regression = quick_tune(make_table(), models="linear", n_trials=1)
    with pytest.raises(InputError, match=r"residuals is a figure of regression.*try .*roc"):
        figures.residuals(binary)
    with pytest.raises(InputError, match=r"roc is a figure of classification.*try .*residuals"):
        figures.roc(regression)
    with pytest.raises(InputError, match="no class 'dead'; it has 'ill', 'well'"):
        figures.response_surface(binary, label="dead")


def test_a_batch_of_both_tasks_lists_each_with_its_own_scores():
    table = make_table()
    tables = {"amounts": table, "answers": table.assign(y=table["y"] > 6)}
    batch = distopt.batch(tables, models="knn", n_trials=1, cv=2, n_jobs=1, report=False)
    page = Page(index_page(batch.leaderboard))
    for name, task, metric in [
        ("amounts", "regression", "r2"),
        ("answers", "classification", "roc_auc"),
    ]:
        assert f"{batch.runs[name].summary['best']['test'][metric]:.4f}" in page.text(task)
        assert "–" not in page.text(task)
