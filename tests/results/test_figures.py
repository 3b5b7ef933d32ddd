import io
import json
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.inspection import permutation_importance

import distopt
from distopt import InputError, Run, figures
from distopt.results.analysis import insights, searches
from distopt.results.figures.accuracy import MOST_POINTS
from distopt.results.figures.scales import Scale, date_axis, length_of
from distopt.results.figures.styled import new_figure
from distopt.results.figures.text import fonts_for, shortened, shortened_apart, width_of
from distopt.results.text.names import Names
from distopt.tables import csv_bytes

pytestmark = pytest.mark.filterwarnings("error")

SVG = "{http://www.w3.org/2000/svg}"


def tuned(table, **options):
    return distopt.tune(table, **{"n_trials": 4, "n_jobs": 1, "report": False} | options)


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    strong, weak, idle, noise = rng.normal(size=(4, 300))
    kind = rng.integers(2, size=300)
    y = 1e-5 * (4 * strong + 2 * weak + kind + 0.05 * noise)
    names = np.array(["a", "b"])[kind]
    return pd.DataFrame({"idle": idle, "weak": weak, "$s_$": strong, "kind": names, "y": y})


@pytest.fixture(scope="module")
def run(table):
    return tuned(table, models="linear,ard,knn")


def edited(run, name, frame):
    return Run({**run.files, name: csv_bytes(frame)})


def labelled(axes, label):
    return next(line for line in axes.lines if line.get_label() == label).get_xydata()


def test_predictions_show_each_models_training_and_test_rows(run):
    for name, axes in zip(run.models, figures.predictions(run).axes, strict=True):
        assert " ".join(axes.get_title("left").split()) == Names(run).model(name)
        for split, label in [("train", "Training"), ("test", "Test")]:
            rows = run.predictions[run.predictions["split"] == split]
            np.testing.assert_array_equal(labelled(axes, label), rows[["reference", name]])


def test_residuals_are_reference_minus_predicted(run):
    test = run.predictions[run.predictions["split"] == "test"]
    drawn = labelled(figures.residuals(run, "knn").axes[0], "Test")
    np.testing.assert_allclose(drawn.T, [test["knn"], test["reference"] - test["knn"]])


def test_a_target_that_spans_decades_gets_log_axes_and_ratios(run):
    frame = run.predictions.copy()
    frame["reference"] = np.random.default_rng(0).permutation(np.logspace(-8, -2, len(frame)))
    frame["knn"] = frame["reference"] / 10
    frame.loc[0, "knn"] = -1.0
    wide = edited(run, "predictions.csv", frame)
    assert figures.predictions(wide, "knn").axes[0].get_yscale() == "log"
    np.testing.assert_allclose(labelled(figures.residuals(wide, "knn").axes[0], "Test")[:, 1], 1)


def test_a_wild_prediction_is_marked_and_does_not_squash_the_rest(run):
    frame = run.predictions.copy()
    frame.loc[0, "knn"] = 1e200
    figure = figures.predictions(edited(run, "predictions.csv", frame), "knn")
    assert figure.axes[0].get_ylim()[1] < 2 * frame["reference"].max()
    assert b"Off the scale" in figure.to_bytes("svg")


def test_a_long_table_is_sampled(run):
    long = edited(run, "predictions.csv", pd.concat([run.predictions] * 20))
    assert len(labelled(figures.predictions(long, "knn").axes[0], "Training")) == MOST_POINTS


def test_convergence_counts_only_trials_that_were_scored_in_full(run):
    trials = run.trials.copy()
    outcomes = {"loss": [np.inf, 3.0, 1.0, 2.0], "status": ["failed", "ok", "dropped", "ok"]}
    for column, values in outcomes.items():
        trials.loc[trials["model"] == "knn", column] = values
    changed = edited(run, "trials.csv", trials)
    (curve,) = searches.best_so_far(searches.by_family(changed)["knn"])["mvo"]
    assert curve.tolist() == [np.inf, 3, 3, 2]
    assert labelled(figures.convergence(changed).axes[0], "knn")[-1].tolist() == [4, 2]


def test_a_wild_trial_is_marked_and_does_not_squash_the_rest(run):
    trials = run.trials.copy()
    knn = trials.loc[trials["model"] == "knn", "loss"]
    trials.loc[knn.idxmax(), "loss"] = 1e300
    figure = figures.hyperparameters(edited(run, "trials.csv", trials), "knn")
    assert figure.axes[0].get_ylim()[1] < 2 * knn.max()
    assert set(labelled(figure.axes[0], "Chosen")[:, 1]) == {knn.min()}
    assert b"Off the scale" in figure.to_bytes("svg")


def test_every_hyperparameter_that_varied_has_a_band(run):
    params = pd.DataFrame(map(json.loads, run.trials.loc[run.trials["model"] == "knn", "params"]))
    texts = [text for axes in figures.hyperparameters(run, "knn").axes for text in axes.texts]
    names = {text.get_text().replace("\n", "").removesuffix("(log)").strip() for text in texts}
    assert set(params.columns[params.nunique() > 1]) <= names


def test_importance_agrees_with_scikit_learn(run, table):
    train, test = table.iloc[run.table.train], table.iloc[run.table.test]
    model = clone(run.models["linear"]).fit(train, train["y"])
    scoring = "neg_root_mean_squared_error"
    expected = permutation_importance(
        model, test.drop(columns="y"), test["y"], scoring=scoring, n_repeats=10, random_state=0
    ).importances_mean
    found = insights.permutation_importance(run, "linear")
    assert found.rises.mean(axis=1) == pytest.approx(expected, rel=0.15, abs=1e-8)
    labels = figures.importance(run, "linear").axes[0].get_yticklabels()
    assert [label.get_text() for label in labels] == ["idle", "kind", "weak", "$s_$"]


def test_a_model_gets_no_credit_for_what_it_memorised():
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(500, 3)), columns=["a", "b", "y"])
    run = tuned(noise, models="knn", spaces={"knn": {"n_neighbors": 1}}, n_trials=1)
    # The saved model, which has seen the test rows, would lose about 0.7.
    assert insights.permutation_importance(run).rises.mean() < 0.2


def test_partial_dependence_recovers_the_true_effects(run):
    weak, kind = figures.partial_dependence(run, ["weak", "kind"], "linear").axes
    assert np.polyfit(*weak.lines[0].get_data(), 1)[0] == pytest.approx(2e-5, rel=0.02)
    assert np.diff(kind.lines[0].get_ydata()) == pytest.approx(1e-5, rel=0.05)


def test_the_surface_is_the_prediction_for_a_typical_row(run, table):
    across, up = insights.sweeps(run, None, None, most=2, points=5)
    row = {"$s_$": across.values[3], "weak": up.values[1], "kind": table["kind"].mode()[0]}
    row["idle"] = table["idle"].quantile(0.5, "nearest")
    expected = run.model.predict(pd.DataFrame([row]))[0]
    assert insights.surface(run, None, across, up)[1, 3] == pytest.approx(expected, rel=1e-9)
    axes = figures.response_surface(run).axes[0]
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("$s_$", "weak")


def test_a_surface_takes_a_category(run):
    svg = ElementTree.fromstring(figures.response_surface(run, ["kind", "weak"]).to_bytes("svg"))
    assert {"a", "b", "kind", "weak"} <= {node.text for node in svg.iter(f"{SVG}text")}


def test_relevances_rank_the_true_terms_first(run):
    labels = figures.relevances(run).axes[0].get_yticklabels()
    assert [label.get_text() for label in labels[-2:]] == ["weak", "$s_$"]


def test_the_users_settings_are_neither_used_nor_changed(run):
    import matplotlib

    plain = figures.importance(run).to_bytes("png")
    with matplotlib.rc_context({"font.size": 30, "text.usetex": True, "axes.grid": True}):
        before = dict(matplotlib.rcParams.copy())
        figure = figures.importance(run)
        assert figure.to_bytes("png") == plain
        out = io.BytesIO()
        figure.savefig(out, format="pdf", bbox_inches="tight")
        assert out.getvalue().startswith(b"%PDF")
        assert dict(matplotlib.rcParams.copy()) == before


@pytest.mark.parametrize(
    "ends", [(0, 1), (1e-5, 9e-5), (-3e7, 1e8), (1e6, 1e6 + 3), (5, 5), (0, 0)]
)
def test_ticks_times_their_unit_are_the_values(run, ends):
    with new_figure(run) as figure:
        (axes,) = figure.panels(1, 2)
        Scale.around(ends).apply(axes.yaxis, "y")
    power = re.findall("×10([^,)]+)", axes.get_ylabel()) or ["0"]
    offset = re.findall(r"\+([^)]+)", axes.get_ylabel()) or ["0"]
    unit = 10.0 ** int(power[0].translate(str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789")))
    texts = [label.get_text().replace("\N{MINUS SIGN}", "-") for label in axes.get_yticklabels()]
    read = np.array(texts, float) * unit + float(offset[0])
    np.testing.assert_allclose(read, axes.get_yticks(), rtol=1e-12, atol=1e-15)
    assert max(map(len, texts)) <= 5


def test_dates_get_labels_that_fit_over_any_span(run):
    with new_figure(run, 2.3) as figure:
        (axes,) = figure.panels(1, 1)
        for days in np.geomspace(1e-4, 2e5, 120):
            date_axis(axes.xaxis, "day", 18_000.3, 18_000.3 + days)
            labels = [label.get_text() for label in axes.get_xticklabels()]
            inches = np.diff(axes.get_xticks()) / days * length_of(axes.xaxis)
            widths = np.array([width_of(label) for label in labels])
            assert len(labels) >= 1
            assert (inches > (widths[1:] + widths[:-1]) / 2).all(), (days, labels)


def test_long_names_keep_both_ends_and_fit():
    name = "concentration of the dissolved drug in sample 17"
    short = shortened(name, 1.5)
    assert re.fullmatch("concentr.*….*17", short)
    assert width_of(short) <= 1.5
    assert shortened(name, 1.5, lines=2).replace("\n", " ") == name
    assert shortened("a\x00b\nc", 1.5) == "a b c"


def test_shortened_names_stay_distinct():
    spouses = shortened_apart(["Married-AF-spouse", "Married-civ-spouse"], 0.85)
    assert [name[:10] for name in spouses] == ["Married-AF", "Married-ci"]
    padded = [f"{'x' * 50}{middle}{'x' * 50}" for middle in "ab"]
    assert len(set(shortened_apart(padded, 0.85))) == 2


def test_another_font_supplies_what_the_usual_one_lacks():
    families, lacking = fonts_for(frozenset("a\N{MATHEMATICAL SCRIPT CAPITAL A}"))
    assert (len(families), lacking) == (2, False)


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda run: figures.residuals(run, "svm"), "no model 'svm'"),
        (lambda run: figures.hyperparameters(run, "blend"), "not 'blend'"),
        (lambda run: figures.partial_dependence(run, ["height"]), "no feature 'height'"),
        (lambda run: figures.response_surface(run, ["weak"]), "two different features"),
    ],
)
def test_bad_requests_name_their_cause(run, draw, message):
    with pytest.raises(InputError, match=message):
        draw(run)
