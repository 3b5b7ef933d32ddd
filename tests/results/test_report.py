import base64
import json
import re
import subprocess
import sys
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pytest

import distopt
from distopt import InputError
from distopt.results.analysis import insights
from distopt.results.analysis.privacy import private_features
from distopt.results.report import index_page, report_files, write_report
from distopt.results.report.equations import formulas
from distopt.results.report.run_page import run_page
from tests.helpers import make_table, quick_tune
from tests.results.pages import Page, drawn_text

SCRIPT, FORMULA, MATHS = "<script>alert(1)</script>", "=1+1", r"$x$ \alpha _a"
LEVELS = ["_a", "$b$", "<i>&amp;"]
TARGET = "$y_$ давление \U00017000"  # The last letter, a Tangut one, is in hardly any font.


def tuned(table, **options):
    return distopt.tune(table, **{"n_trials": 3, "n_jobs": 1, "report": False} | options)


def straight_line(rows=40):
    x, noise = np.random.default_rng(0).normal(size=(2, rows))
    return pd.DataFrame({"x": x, "y": 2 * x + 0.1 * noise})


@pytest.fixture(scope="module")
def awkward_run():
    rng = np.random.default_rng(0)
    a, b, c = rng.normal(size=(3, 240))
    level = rng.integers(3, size=240)
    columns = {SCRIPT: a, MATHS: b, "z": c, FORMULA: np.array(LEVELS)[level], TARGET: a + b + level}
    return tuned(pd.DataFrame(columns), models="knn,ard,tweedie,linear")


@pytest.fixture(scope="module")
def files(awkward_run):
    return report_files(awkward_run)


@pytest.fixture(scope="module")
def page(files):
    return Page(files["report.html"])


def test_every_figure_is_saved_twice_and_the_page_comes_last(files):
    names = "predictions residuals convergence hyperparameters importance partial_dependence"
    names += " response_surface surface_3d relevances"
    figures = [f"figures/{name}.{kind}" for name in names.split() for kind in ("png", "svg")]
    assert list(files) == [*figures, "report.xlsx", "report.html"]


def test_the_page_needs_no_other_file(page, files):
    images = [base64.b64decode(url.split(";base64,")[1]) for url in page.values("src")]
    assert len(images) == 9
    assert all(image in files.values() for image in images)
    anchors = {f"#{name}" for name in page.values("id")}
    assert set(page.values("href")) <= {*anchors, *files, "data:,"}


def test_users_text_stays_text(page, files):
    assert not {"script", "i"} & {tag for tag, _ in page.tags}
    drawn = drawn_text(files["figures/partial_dependence.svg"])
    for text in (SCRIPT, FORMULA, MATHS, *LEVELS):
        assert text in page.text()
        assert text in drawn
    assert f"Predicted {TARGET}" in drawn


def test_the_leaderboard_holds_every_score_and_spread(awkward_run, page):
    entries = awkward_run.summary["leaderboard"]
    numbers = re.findall(r"-?\d[\d.]*(?:e-\d+)?", page.text("cv-scores"))
    shown = np.array(numbers, float).reshape(len(entries), -1, 2)
    for entry, row in zip(entries, shown, strict=True):
        assert row[:, 0] == pytest.approx(list(entry["cv"].values()), rel=1e-3, abs=1e-4)
        assert row[:, 1] == pytest.approx(list(entry["cv_std"].values()), rel=0.05)
    assert "Mean (baseline)" in page.text("test-scores")


def test_the_page_says_what_was_read_and_how_it_was_tested(awkward_run, page):
    summary = awkward_run.summary
    for line in (*summary["notes"], *summary["skipped"].values(), summary["evaluation"]["note"]):
        assert line in page.text()


def test_methods_cite_what_was_used_and_nothing_else(awkward_run, page):
    methods, references = page.text("methods-text"), page.text("references")
    cited = {n for numbers in re.findall(r"\[[\d, ]+\]", methods) for n in json.loads(numbers)}
    assert cited == set(range(1, len(re.findall(r"\(\d{4}\)\.", references)) + 1))
    assert "Mirjalili" not in references
    assert "jellyfish" not in references
    for library, version in awkward_run.summary["versions"].items():
        assert f"{library} {version}" in methods


def test_a_fresh_process_writes_the_same_bytes_quietly(awkward_run, files, tmp_path):
    folder = tmp_path / "run"
    for name, content in awkward_run.files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    script = """if True:
        import sys
        from distopt.results.report import write_report
        assert "matplotlib" not in sys.modules
        write_report(sys.argv[1])
        assert "matplotlib.pyplot" not in sys.modules
    """
    result = subprocess.run([sys.executable, "-c", script, folder], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    assert [name for name in files if (folder / name).read_bytes() != files[name]] == []


def test_a_nested_comparison_with_failures():
    spaces = {"linear": {"max_samples": [0.5, 1.0, -1.0], "n_estimators": [3, 4]}}
    comparing = {"optimizer": "mvo,random", "search_seeds": 2, "n_trials": 6, "cv": 2}
    run = tuned(straight_line(), models="linear", spaces=spaces, **comparing)
    files = report_files(run)
    page, trials = Page(files["report.html"]), run.trials
    assert "figures/optimizers.svg" in files
    assert "figures/response_surface.svg" not in files
    assert f"Whole procedure {run.summary['best']['test']['r2']:.4f}" in page.text("test-scores")
    assert trials.loc[trials["status"] == "failed", "cause"].iloc[0] in page.text("families")
    finals = trials[trials["status"] == "ok"].groupby(["optimizer", "seed"])["loss"].min()
    for optimizer, name in [("mvo", "Multi-Verse Optimizer"), ("random", "Random search")]:
        assert f"(linear) {name} {finals[optimizer].median():.4g}" in page.text("optimizers")


def test_a_batch_is_drawn_again_with_its_index(tmp_path):
    tables = {"good #1": straight_line(), "bad": pd.DataFrame({"y": [1.0]})}
    options = {"models": "linear", "n_trials": 1, "test_size": 0.25, "n_jobs": 1, "report": False}
    batch = distopt.batch(tables, out=tmp_path, **options)
    assert write_report(tmp_path) == str(tmp_path / "index.html")
    content = (tmp_path / "index.html").read_bytes()
    page = Page(content)
    (link,) = set(page.values("href")) - {"data:,"}
    assert "#" not in link
    assert (tmp_path / unquote(link)).is_file()
    assert batch.failures["bad"] in page.text()


def test_an_index_of_failures_alone_keeps_their_text():
    board = pd.DataFrame([{"table": FORMULA, "status": "failed", "cause": SCRIPT}])
    assert f"{FORMULA} {SCRIPT}" in Page(index_page(board)).text()


def test_a_winner_that_does_not_beat_the_baselines_is_not_called_the_best(tmp_path):
    noise = straight_line(240).assign(y=np.random.default_rng(1).normal(size=240))
    options = {"models": "knn", "n_trials": 1, "n_jobs": 1, "report": False}
    batch = distopt.batch({"noise": noise}, out=tmp_path, **options)
    beaten = Page(run_page(batch.runs["noise"], {}))
    for text in (beaten.text("outcome"), Page(index_page(batch.leaderboard)).text()):
        assert "does not beat the baseline “mean”" in text
    assert "did not beat the baseline “mean”" in beaten.text("methods-text")
    assert "Best" not in beaten.text()
    assert "winner" not in beaten.values("class")


def test_no_value_of_an_identifier_is_named():
    rng = np.random.default_rng(0)
    patient, batch = rng.integers(12, size=(2, 240))
    table = straight_line(240).assign(
        patient_id=[f"Smith{number}" for number in patient], lot_id=7_310_450 + batch
    )
    table["y"] += 5 * np.sin(patient) + batch
    features = ["patient_id", "lot_id", "x"]
    run = tuned(table, target="y", features=features, models="ard,linear", n_trials=1)
    assert insights.permutation_importance(run).by_name["patient_id"] > 1
    files = report_files(run)
    page = re.sub(r'src="[^"]*"', "", files["report.html"].decode())
    labels = [text for name in files if name.endswith("svg") for text in drawn_text(files[name])]
    assert not re.search(r"Smith|7,?310,?4|7\.310?4", " ".join([page, *labels]))
    assert "patient_id=(undisclosed level 1)" in page
    unmarked = distopt.Run(run.files)
    unmarked.summary["format"] = 1
    assert private_features(unmarked) == private_features(run) == ["patient_id", "lot_id"]
    assert "Smith3" in drawn_text(
        distopt.figures.partial_dependence(run, "patient_id").to_bytes("svg")
    )


def test_a_folder_without_a_run_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"no summary\.json"):
        write_report(tmp_path)


def evaluate(formula, table):
    """Computes the printed text as a reader would."""
    values = {name: table[name].fillna(formula.fills.get(name, np.nan)) for name in table}
    for name, limits in formula.clips.items():
        values[name] = values[name] if name == "day" else values[name].clip(*limits)
    known = values | {"sin": np.sin, "cos": np.cos, "pi": np.pi}
    known["days"] = (table["day"] - pd.Timestamp("1970-01-01")).dt.days
    for symbol, meaning in formula.meanings.items():
        if level := re.fullmatch("1 if (.+) is (.+), else 0", meaning):
            cells = table[level[1]]
            known[symbol] = 1.0 * (cells.isna() if level[2] == "missing" else cells == level[2])
        else:
            code = meaning.replace("days from 1970-01-01 to day", "days").replace("2π", "2 * pi")
            known[symbol] = eval(
                code.replace("mass (kg)", "mass"), known | {"mass": values["mass (kg)"]}
            )
    outcome, expression = "".join(formula.lines).split(" = ")
    result = eval(expression.replace("^", "**"), known)
    result = np.exp(result) if outcome.startswith("ln(") else result
    return np.clip(result, formula.floor, formula.ceiling)


def measurements(offset=0.0):
    rng = np.random.default_rng(1)
    mass, heat, noise = rng.uniform(1, 2, size=(3, 220))
    days, kind = rng.integers(0, 1000, 220), rng.integers(3, size=220)
    table = {
        "mass (kg)": 1e3 * mass,
        "x1": np.where(noise < 1.05, np.nan, heat + offset),
        "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D"),
        "kind": np.array(["a", "b * c", "d"])[kind],
        "y": 1e-5 * (mass * heat**3 + kind + days / 500 + 0.1 * noise),
    }
    return pd.DataFrame(table)


@pytest.mark.parametrize(
    ("family", "space", "offset"),
    [
        ("linear", {"log_target": False}, 0),
        ("linear", {"log_target": True}, 0),
        ("ard", {"degree": 2, "n_knots": 0}, 0),
        ("poly", {"degree": 3, "n_knots": 0, "indicators": "cross"}, 300),
        ("poly", {"degree": 3, "n_knots": 0}, 1e7),
    ],
)
def test_the_printed_equation_gives_the_models_predictions(family, space, offset):
    table = measurements(offset)
    run = tuned(table, models=family, spaces={family: space}, n_trials=1, cv=2)
    table.loc[:1, "mass (kg)"] = [1e9, -1e9]
    predicted = run.model.predict(table)
    computed = evaluate(formulas(run)[family], table)
    assert np.abs(computed - predicted).max() < 1e-3 * predicted.std()


def test_the_page_prints_the_equation(awkward_run, page):
    printed = " ".join(" ".join(formulas(awkward_run)["linear"].lines).split())
    assert printed in page.text("equation-linear")


def test_a_model_with_splines_gets_its_best_plain_trial_instead():
    x = np.linspace(0, 9, 220)
    spaces = {"poly": {"degree": 1, "n_knots": [0, 12], "alpha": 0.01}}
    run = tuned(pd.DataFrame({"x": x, "y": np.sin(x)}), models="poly", spaces=spaces, n_trials=8)
    knots = run.trials["params"].map(lambda text: json.loads(text)["n_knots"])
    assert run.summary["best"]["params"]["n_knots"] == 12
    assert formulas(run)["poly"].plain_trial.loss == run.trials["loss"][knots == 0].min()
    assert run.model.estimators["poly"].n_knots == 12


def test_importance_from_longer_boosting_steps_is_that_of_the_whole_path(monkeypatch):
    slow = {"max_iter": distopt.Choice([1200]), "learning_rate": distopt.Choice([0.01])}
    run = quick_tune(make_table(), models=["boosting"], spaces={"boosting": slow}, n_trials=1, cv=2)

    quick = insights._permute(run, "boosting").rises.mean(axis=1)
    monkeypatch.setattr(insights, "USUAL_ROUNDS", 1200)
    whole = insights._permute(run, "boosting").rises.mean(axis=1)

    assert (quick != whole).all()
    np.testing.assert_allclose(quick, whole, rtol=0.05)
