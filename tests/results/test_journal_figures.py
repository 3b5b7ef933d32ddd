"""Labels, formats, the 3-D surface, curves and the workbook."""

import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from PIL import Image

import distopt
from distopt import InputError, Run, figures
from distopt.results.analysis import insights, slices
from distopt.results.figures.searches.bands import Band
from distopt.results.report import ReportOptions
from distopt.results.report.images import images
from distopt.results.report.run_page import run_page
from distopt.results.report.workbook import workbook
from distopt.tables import Column, csv_bytes
from tests.helpers import command, contents, quick_tune
from tests.results.pages import Page, drawn_text

pytestmark = pytest.mark.filterwarnings("error")

LABELS = {"p": "Pressure (bar)", "t=": "$T_1$ (K)", "y": "Solubility (g/L)", "poly": "PR"}


@pytest.fixture(scope="module")
def table():
    levels = {
        "drug": [f"={n:02}+" for n in range(12)],
        "t=": [308, 318, 328],
        "p": range(100, 350, 50),
    }
    table = pd.MultiIndex.from_product(levels.values(), names=levels).to_frame(index=False)
    return table.assign(y=table["p"] * (table["t="] - 300) / 100 + 4 * (table.index // 15))


@pytest.fixture(scope="module")
def run(table, tmp_path_factory):
    options = {"models": "poly", "spaces": {"poly": {"degree": 2}}, "n_trials": 2, "cv": 2}
    return quick_tune(table, nested=False, out=tmp_path_factory.mktemp("runs") / "run", **options)


@pytest.fixture(scope="module")
def drawn(run):
    labels = [f"--label={name}={text}" for name, text in LABELS.items()]
    options = ["--dpi", 60, "--format", "svg,TIF", "--fix", "drug==03+"]
    assert command("report", run.location, *labels, *options) == 0
    return {path.name: content for path, content in contents(run.location).items()}


def test_labels_replace_names_in_every_figure_and_stay_text(drawn):
    texts = {name: drawn_text(drawn[name]) for name in drawn if name.endswith(".svg")}
    assert not {text for each in texts.values() for text in each} & {*LABELS, "Predicted y"}
    for name in ("importance", "partial_dependence", "response_surface", "surface_3d", "curves"):
        assert {LABELS["p"], LABELS["t="]} <= {*texts[f"{name}.svg"]}
    assert {"PR", "drug = =03+", LABELS["y"]} <= {*texts["curves.svg"]}


def test_files_have_the_format_and_the_resolution(run, drawn):
    assert not [name for name in drawn if name.endswith(".png")]
    assert "figures/curves.tiff" in Page(drawn["report.html"]).values("href")
    image = Image.open(io.BytesIO(drawn["residuals.tiff"]))
    assert (image.format, image.mode, image.width, image.info["dpi"]) == (
        "TIFF",
        "RGB",
        420,
        (60, 60),
    )
    figure = figures.importance(run)
    pdf = figure.to_bytes("pdf")
    assert (pdf[:4], b"/Type3" in pdf, b"CreationDate" in pdf) == (b"%PDF", False, False)
    assert Image.open(io.BytesIO(figure.to_bytes("jpg", 50))).format == "JPEG"


def test_models_have_their_full_names(run):
    for draw in (figures.convergence, figures.hyperparameters):
        assert "Bagged polynomial regression" in drawn_text(draw(run).to_bytes("svg"))


def test_curves_are_the_predictions_over_the_rows_of_each_value(run, table):
    lines = figures.curves(run, fix={"drug": "=03+"}).axes[0].lines
    for kelvin, curve, points in zip([308, 318, 328], lines[::2], lines[1::2], strict=True):
        rows = table[(table["drug"] == "=03+") & (table["t="] == kelvin)]
        np.testing.assert_array_equal(points.get_xydata(), rows[["p", "y"]])
        grid = pd.DataFrame({"drug": "=03+", "t=": kelvin, "p": curve.get_xdata()})
        np.testing.assert_allclose(curve.get_ydata(), run.model.predict(grid))
        assert (curve.get_label(), *curve.get_xdata()[[0, -1]]) == (str(kelvin), 100, 300)


def test_a_curve_may_lie_between_the_measured_ones(run):
    axes = figures.curves(run, ["p", "t="], at=["313"], fix={"drug": "=00+"}).axes[0]
    curve, points = axes.lines
    np.testing.assert_allclose(curve.get_ydata(), 0.13 * curve.get_xdata(), atol=1.5)
    assert not len(points.get_xdata())


@pytest.mark.parametrize(
    ("values", "expected", "among"),
    [
        (np.repeat(range(12), [3, 4] * 6), [(at, at) for at in range(1, 12, 2)], 12),
        (np.add.outer([300, 310], np.arange(6) / 8).ravel(), [(300, 300.625), (310, 310.625)], 2),
        (np.arange(40), [(0, 9), (10, 19), (20, 29), (30, 39)], 4),
    ],
    ids=["many levels", "readings near two levels", "no levels"],
)
def test_which_values_get_a_curve(values, expected, among):
    assert slices._bands(Column("t", "number"), values.astype(float), None) == (expected, among)


def test_the_3d_surface_has_the_predictions_and_the_measured_points(run, table):
    axes = figures.surface_3d(run, ["p", "t="], fix={"drug": "=03+"}).axes[0]
    rows = table[table["drug"] == "=03+"]
    np.testing.assert_array_equal(np.transpose(axes.lines[0].get_data_3d()), rows[["p", "t=", "y"]])
    heights = axes.collections[0].get_array()
    ends = run.model.predict(rows)[[0, -1]]
    # A tile's height is the mean of its corners.
    assert (heights.min(), heights.max()) == pytest.approx(ends, abs=np.ptp(ends) / 20)
    assert not figures.surface_3d(run).axes[0].lines[0].get_data_3d()[0].size


@pytest.mark.parametrize("signs", [(1, 1), (1, -1), (-1, 1), (-1, -1)])
def test_the_3d_surfaces_labels_stay_inside_whichever_way_it_slopes(run, monkeypatch, signs):
    def slope(run, model, across, up, fixed):
        return 1e-5 * np.add.outer(signs[0] * up.values, signs[1] * across.values)[..., None]

    monkeypatch.setattr(insights, "surface", slope)
    figure = figures.surface_3d(run, labels=dict.fromkeys(["p", "t=", "y"], "A long label " * 3))
    pixels = np.asarray(Image.open(io.BytesIO(figure.to_bytes("png", 100))))
    assert pixels[[0, -1]].min() == pixels[:, [0, -1]].min() == 255
    assert figure.axes[0].zaxis.label.get_window_extent().overlaps(figure.bbox)


def test_a_figure_of_some_levels_says_so(run):
    some = [
        figures.partial_dependence(run, "drug"),
        figures.response_surface(run, ["p", "drug"]),
        figures.curves(run, ["p", "drug"]),
    ]
    for figure in some:
        assert "(10 of 12 levels)" in " ".join(drawn_text(figure.to_bytes("svg")))
    assert b" of " not in figures.curves(run, ["p", "t="]).to_bytes("svg")


def test_an_identifier_gets_no_curves_unless_it_is_named(table):
    rows = table[table["t="] == 308].drop(columns="t=")
    rows = rows.assign(patient_id="Smith" + rows.pop("drug").str[1:3])
    run = quick_tune(
        rows, target="y", features=["p", "patient_id"], models="linear", n_trials=1, nested=False
    )
    assert b"Smith" not in figures.curves(run).to_bytes("svg")
    assert b"Smith" in figures.curves(run, ["p", "patient_id"]).to_bytes("svg")


def test_inputs_that_are_never_given_together_get_no_curves():
    values = np.random.default_rng(0).random(60)
    a, b = (np.where(np.arange(60) % 2 == side, values, np.nan) for side in (0, 1))
    table = pd.DataFrame({"a": a, "b": b, "y": np.sin(6 * values)})
    run = quick_tune(table, models="linear", n_trials=1, nested=False)
    drawn = images(run, ReportOptions(formats=()))
    assert ("surface_3d" in drawn, "curves" in drawn) == (True, False)


def test_a_hyperparameters_name_breaks_between_words():
    names = ["l2_regularization", "min_impurity_decrease", "model__n_estimators", "C"]
    for name in names:
        lines = Band(name, [{name: 1}]).name.split("\n")
        assert "".join(lines) == name
        assert all(line.endswith("_") for line in lines[:-1])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--label", "q=Heat"], "no 'q' to label; choose from 'y', 'drug'"),
        (["--label", "Heat"], "--label takes NAME=VALUE"),
        (["--dpi", "9000"], "from 50 to 1200, got 9000"),
        (["--format", "bmp"], "--format takes png, svg"),
        (["--fix", "drug=salt"], "--fix: 'drug' has no 'salt'; it has '=00+'"),
        (["--fix", "p=high"], "--fix: 'p' takes a number, got 'high'"),
        (["--fix", "p=100", "--surface", "p,drug"], "both fixed and varied"),
        (["--curves", "drug,p"], "curves run along a number"),
        (["--class", "yes"], "none, since it is a regression"),
    ],
)
def test_bad_options_name_their_cause_and_change_nothing(run, options, message, capsys):
    before = contents(run.location)
    assert command("report", run.location, *options) == 1
    assert message in capsys.readouterr().err
    assert contents(run.location) == before


def sheets(content):
    book = openpyxl.load_workbook(io.BytesIO(content))
    assert not [cell for sheet in book for row in sheet for cell in row if cell.data_type == "f"]
    return {sheet.title: [*sheet.values] for sheet in book}


def test_the_workbook_has_every_table_with_exact_numbers(run, drawn):
    book = sheets(drawn["report.xlsx"])
    tables = sum(tag == "table" for tag, _ in Page(drawn["report.html"]).tags)
    assert [row[0] for row in book["Contents"][1:]] == list(book)[1:]
    assert len(book) == 1 + tables
    numbers = [
        value for rows in book.values() for row in rows for value in row if type(value) is float
    ]
    for kind in ("test", "cv", "cv_std"):
        assert np.isclose(numbers, run.summary["best"][kind]["rmse"], rtol=1e-14, atol=0).any()


def test_the_workbook_keeps_text_as_text_and_unfolds_spans():
    page = """<table data-sheet="a/b"><thead>
        <tr><th rowspan="2">=Name</th><th colspan="2">Test</th></tr>
        <tr><th>R²</th><th>Rows</th></tr>
        </thead><tbody>
        <tr><th>{=1+1}</th><td class="number"><data value="0.123">0.1</data> <small>±
            <data value="0.25">0.2</data></small></td><td class="number">1,200</td></tr>
        <tr><th>007</th><td class="number">–</td><td class="number">007</td></tr>
        </tbody></table><p class="note">A &lt;note&gt;</p><table id="a-b"></table>"""
    book = sheets(workbook(page.encode()))
    assert book["Contents"][1:] == [("a b", "A <note>"), ("A b 2", None)]
    assert book["a b"] == [
        ("=Name", "Test R²", "Test R² ±", "Test Rows"),
        ("{=1+1}", 0.123, 0.25, 1200),
        ("007", None, None, "007"),
    ]


@pytest.mark.parametrize(("seeds", "verdict"), [(3, "0.1 too few repeats"), (4, "0.029 better")])
def test_the_page_tests_optimizers_or_says_that_it_cannot(run, seeds, verdict):
    first = run.trials.iloc[0].to_dict() | {"trial": 0, "status": "ok", "origin": "move"}
    trials = [
        first | {"optimizer": name, "seed": seed, "loss": loss + seed / 10}
        for name, loss in [("mvo", 2), ("jellyfish", 1)]
        for seed in range(seeds)
    ]
    compared = Run({**run.files, "trials.csv": csv_bytes(pd.DataFrame(trials))})
    settings = compared.summary["settings"]
    settings["optimizer"]["jellyfish"], settings["search_seeds"] = (
        settings["optimizer"]["mvo"],
        seeds,
    )
    page = Page(run_page(compared, {}))
    assert f"Jellyfish Search Multi-Verse Optimizer 1 {verdict}" in page.text("optimizer-test")
    assert ("at least --search-seeds 4" in page.text()) == (seeds == 3)
    median = figures.optimizers(compared).axes[0].lines[1].get_ydata()
    assert median == pytest.approx([1 + (seeds - 1) / 20])


def test_a_page_replaces_only_an_earlier_one(tmp_path):
    result = distopt.minimize(lambda p: p["x"], {"x": distopt.Real(0, 1)}, n_trials=1, n_jobs=1)
    page = tmp_path / "page.html"
    assert result.report(page) == result.report(page)
    page.write_text("<title>My paper</title>")
    with pytest.raises(InputError, match="would overwrite"):
        result.report(page)


def test_a_searchs_figures_take_labels_but_no_options_of_a_table(tmp_path):
    result = distopt.minimize(lambda p: p["x"], {"x": distopt.Real(0, 1)}, n_trials=3, n_jobs=1)
    assert b"Rate (1/s)" in figures.hyperparameters(result, labels={"x": "Rate (1/s)"}).to_bytes(
        "svg"
    )
    with pytest.raises(InputError, match="--curves is for a table's run"):
        result.report(tmp_path, curves=["x"])
