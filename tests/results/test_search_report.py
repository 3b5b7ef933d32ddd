"""The figures and the page of `minimize` and `SearchCV`."""

import json

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.tree import DecisionTreeClassifier

from distopt import Choice, InputError, Integer, Real, SearchCV, SearchFailed, figures, minimize
from distopt.storage import Folder
from tests.helpers import command
from tests.results.pages import Page, drawn_text

MARKUP = "<i>$x$"
SPACE = {
    "rate": Real(1e-3, 1, log=True),
    MARKUP: Choice({MARKUP: {"depth": Integer(1, 30)}, "flat": {}}),
    "epochs": 8,
}

pytestmark = pytest.mark.filterwarnings("ignore:.*trials failed")


def train(params):
    if params.get("depth", 0) > 22:
        raise ValueError(f"{MARKUP} at depth {params['depth']}")
    for epoch in range(1, 1 + params["epochs"]):
        yield {"accuracy": 1 - params["rate"] - 0.1 / epoch, "cost": 1 / params["rate"]}


def search(n_trials=40, function=train, **options):
    options = {"objectives": {"accuracy": "max"}, "optimizer": "random"} | options
    return minimize(function, SPACE, n_trials=n_trials, random_state=0, **options)


@pytest.fixture(scope="module")
def result():
    found = search()
    assert set(found.trials["status"]) == {"ok", "dropped", "failed"}
    return found


def points(axes, label):
    [line] = [line for line in axes.lines if line.get_label() == label]
    return line.get_xydata()


def page_of(folder):
    assert command("report", str(folder)) == 0
    return Page((folder / "report.html").read_bytes())


def test_the_best_so_far_has_the_users_sign_and_follows_finished_trials(result):
    [axes] = figures.convergence(result).axes
    finished = result.trials["accuracy"].where(result.trials["status"] == "ok")
    np.testing.assert_allclose(points(axes, "Best so far")[:, 1], finished.cummax().ffill())
    failed = result.trials.query("status == 'failed'")["trial"]
    assert points(axes, "Failed").tolist() == [[n + 1, axes.get_ylim()[0]] for n in failed]


def test_a_trial_is_drawn_once_for_each_parameter_that_it_had(result):
    figure = figures.hyperparameters(result)
    [axes], finished = figure.axes, result.trials.query("status == 'ok'")
    x, y = points(axes, "Trial").T
    assert len(x) == 2 * len(finished) + finished["param_depth"].count()
    in_first_band = x < axes.collections[0].get_segments()[0][0, 0]
    rates = 1 - 0.1 / 8 - y[in_first_band]
    assert np.corrcoef(x[in_first_band], np.log(rates))[0, 1] == pytest.approx(1)
    texts = drawn_text(figure.to_bytes("svg"))
    assert {"rate (log)", MARKUP, "flat", "depth"} <= set(texts)
    assert "epochs" not in texts


def test_many_options_take_a_row_of_their_own_and_a_narrow_range_keeps_its_digits():
    space = dict.fromkeys("abc", Real(0.999, 0.9999)) | {"d": [f"option {n}" for n in range(40)]}
    found = minimize(lambda params: params["a"], space, n_trials=40, optimizer="random")
    narrow, _ = figures.hyperparameters(found).axes
    assert {"0.999", "0.9999"} <= {text.get_text() for text in narrow.texts}


def test_a_learning_curve_ends_where_its_trial_was_stopped(result):
    [axes] = figures.learning_curves(result).axes
    stopped = result.trials.query("status == 'dropped'")["trial"]
    assert points(axes, "Stopped early")[:, 0].tolist() == [len(result.steps[n]) for n in stopped]
    assert points(axes, "Best")[:, 1].tolist() == result.steps[result.best_trial]


def test_the_front_is_drawn_and_listed(tmp_path):
    goals = {"objectives": {"accuracy": "max", "cost": "min"}, "constraints": {"cost": (None, 99)}}
    found = search(16, **goals)
    drawn = points(figures.pareto(found).axes[0], "Pareto front")
    assert sorted(drawn.tolist()) == sorted(found.pareto[["cost", "accuracy"]].to_numpy().tolist())
    found.report(tmp_path / "front.html")
    page = Page((tmp_path / "front.html").read_bytes())
    assert [path.name for path in tmp_path.iterdir()] == ["front.html"]
    assert all(link.startswith(("#", "data:")) for link in page.values("href"))
    assert page.text("leading").count("rate=") == len(found.pareto)
    assert "cost, minimised (at most 99)" in page.text()


def test_the_page_of_a_journal_shows_users_text_as_text(result, tmp_path):
    search(journal=tmp_path)
    page = page_of(tmp_path)
    assert f"trial {result.best_trial} " in page.text("outcome")
    assert json.loads(page.text("exact")) == result.best_params
    assert page.text("causes").count("Traceback") == 1
    assert 'in train raise ValueError(f"{MARKUP}' in page.text("causes")
    assert f"depth 1 to 30, whole numbers {MARKUP}={MARKUP}" in page.text("space")
    assert "i" not in {tag for tag, _ in page.tags}
    files = [link for link in page.values("href") if link.startswith("figures/")]
    assert len(files) == 8
    assert all((tmp_path / name).exists() for name in files)
    assert len(search(41, journal=tmp_path).trials) == 41


def test_a_page_can_be_drawn_before_the_first_trial_ends(tmp_path):
    pages = []

    def look(params):
        pages.append(page_of(tmp_path))
        return 0.5

    look.journal_key = "look"
    search(1, look, journal=tmp_path)
    assert pages[0].text("count").startswith("0 of 1 trial.")
    assert "no best trial" in pages[0].text("outcome")


def test_a_journal_that_has_only_been_claimed_says_so(tmp_path, capsys):
    with Folder(tmp_path).claimed():
        assert command("report", str(tmp_path)) == 1
    assert "holds nothing yet" in capsys.readouterr().err


def test_a_search_that_only_failed_shows_why(tmp_path):
    with pytest.raises(SearchFailed):
        search(3, lambda params: params["missing"], journal=tmp_path)
    page = page_of(tmp_path)
    assert "all 3 trials failed" in page.text("outcome")
    assert 'params["missing"]' in page.text("causes")


def test_figures_take_a_fitted_search_and_say_what_they_cannot_draw():
    cv = SearchCV(DecisionTreeClassifier(), {"max_depth": [1, 2, 3]}, cv=2)
    with pytest.raises(InputError, match="fitted SearchCV"):
        figures.convergence(cv)
    cv.fit(*load_iris(return_X_y=True))
    assert points(figures.convergence(cv).axes[0], "Best so far")[-1, 1] == cv.best_score_
    for draw, why in [
        (figures.residuals, "is a search; try .*convergence"),
        (figures.pareto, "needs two objectives"),
        (figures.learning_curves, "no trial has steps"),
        (figures.importance, "8 trials"),
    ]:
        with pytest.raises(InputError, match=why):
            draw(cv)
