import itertools

import numpy as np
import pandas as pd
import pytest

import distopt
from distopt import InputError
from tests.design.tables import fit
from tests.helpers import ROOT, make_classes

INPUTS = ["heat", "passes", "stirring", "catalyst"]


@pytest.fixture(scope="module")
def best(run):
    return run.optimize(maximize="yield", count=3)


def test_it_finds_the_known_optimum(best):
    first = best.iloc[0]
    assert (first["passes"], first["catalyst"]) == (4, "B")
    assert first["heat"] == pytest.approx(70, abs=2)
    assert first["yield_lower"] < 90 < first["yield_upper"]
    assert best["passes"].dtype.kind == "i" and best["yield"].is_monotonic_decreasing


def test_it_beats_a_grid_over_the_same_model(run, best):
    grid = itertools.product(np.arange(41, 89, 0.5), range(1, 8), [200, 500, 800], "ABC")
    assert best["yield"][0] > run.model.predict(pd.DataFrame(grid, columns=INPUTS)).max() - 0.02


def test_the_numbers_are_those_of_predict_and_of_the_table(run, best, reactor):
    predicted = np.transpose(run.model.predict_interval(best[INPUTS], 0.9))
    assert best[["yield", "yield_lower", "yield_upper"]].to_numpy() == pytest.approx(predicted)
    for _, setting in best.iterrows():
        numbers = reactor[INPUTS[:3]]
        squares = (((numbers - setting[INPUTS[:3]]) / numbers.std(ddof=0)) ** 2).sum(axis=1)
        nearest = (squares + 4 * (reactor["catalyst"] != setting["catalyst"])).argmin()
        assert setting["nearest_row"] == nearest + 1
        assert setting["nearest_yield"] == reactor["yield"][nearest]


def test_alternatives_differ_in_an_input_that_matters(best):
    for (_, one), (_, other) in itertools.combinations(best.iterrows(), 2):
        same = one[["passes", "catalyst"]].equals(other[["passes", "catalyst"]])
        assert not same or abs(one["heat"] - other["heat"]) > 5


def test_the_seed_alone_decides(run, best):
    again = distopt.load(run.location).optimize(maximize="yield", count=3)
    pd.testing.assert_frame_equal(again, best, check_exact=True)


def test_fixed_and_bounded_inputs_are_kept_to(run):
    found = run.optimize(
        maximize="yield", fix={"passes": 2}, range={"heat": (None, 60), "catalyst": ["A", "C"]}
    )
    assert set(found["passes"]) == {2} and "B" not in set(found["catalyst"])
    assert found["heat"].max() == found["heat"][0] == 60


def test_it_leaves_the_measured_range_only_when_told(both, reactor):
    cost = both[1].runs["cost"]
    inside = cost.optimize(minimize="cost", count=1)
    assert inside["heat"][0] >= reactor["heat"].min() and inside["caution"][0] == ""
    outside = cost.optimize(minimize="cost", range="heat=30:", count=1)
    assert (outside["heat"][0], outside["caution"][0]) == (30, "heat out of range")


def test_a_wanted_value_is_reached_or_said_to_be_missed(run):
    assert run.optimize(reach={"yield": 80}, count=2)["yield"].to_numpy() == pytest.approx(80, 1e-3)
    (note,) = run.optimize(reach="yield=120", count=1).attrs["notes"]
    assert note.startswith("No allowed setting is predicted to reach 120")


def test_an_input_is_minimised_under_a_limit_on_the_target(run):
    first = run.optimize(minimize="heat", range="yield=86:", count=1).iloc[0]
    assert first["yield"] >= 86 and first["heat"] == pytest.approx(70 - 8 * 2, abs=1)


def test_several_targets_give_the_true_front(both):
    front = distopt.load(both[0]).optimize(
        maximize="yield", minimize="cost", count=6, extrapolate=True
    )
    heat, passes = np.meshgrid(np.linspace(40.1, 89, 500), np.arange(1, 8))
    yields, costs = 90 - ((heat - 70) / 8) ** 2 - (passes - 4) ** 2, heat + 3 * passes
    for _, setting in front.iterrows():
        assert setting["yield"] > yields[costs <= setting["cost"] + 0.3].max() - 1
    assert front["cost"].is_monotonic_decreasing and front["yield"].is_monotonic_decreasing
    assert len(front) == 6 and front["yield"][0] > 89.5 and front["cost"][5] < 44.5
    axes = distopt.figures.trade_offs(both[1], front, labels={"cost": "Cost (€)"}).axes[0]
    assert axes.get_xlabel() == "Cost (€)" and len(axes.lines[0].get_xdata()) == 80
    assert axes.lines[1].get_xydata() == pytest.approx(front[["cost", "yield"]].to_numpy())


def test_a_mixture_adds_up_and_a_ratio_holds():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(100 * rng.dirichlet([2, 2, 2], 50), columns=["oil", "wax", "water"])
    table["mass"], table["volume"] = rng.uniform(1, 5, (2, 50))
    table["density"] = (table["mass"] / table["volume"]).round(2)
    table["y"] = table["oil"] + 2 * table["wax"] + 10 * table["density"] + rng.normal(0, 1, 50)
    run = fit(table, "linear")
    for found in (
        run.optimize(maximize="y", count=2),
        run.optimize(maximize="y", fix={"wax": 20, "density": 2}, count=2),
        run.suggest(count=2),
    ):
        assert found[["oil", "wax", "water"]].sum(axis=1).to_numpy() == pytest.approx(100)
        assert (found["mass"] / found["volume"] / found["density"]).to_numpy() == pytest.approx(
            1, abs=0.02
        )
    free = run.optimize(maximize="y", extrapolate=True, count=1)
    assert free.loc[0, ["oil", "wax", "water"]].sum() > 110
    with pytest.raises(InputError, match="as a mixture's parts do"):
        run.optimize(maximize="y", fix={"oil": 60, "wax": 60})
    with pytest.raises(InputError, match="as a mixture's parts do"):
        run.optimize(maximize="y", fix={"oil": 30, "wax": 30, "water": 30})


def test_it_stays_out_of_a_gap_in_the_rows():
    rng = np.random.default_rng(0)
    a, b = rng.random((2, 300))
    table = pd.DataFrame({"a": a, "b": b, "y": a + b + rng.normal(0, 0.01, 300)})
    run = fit(table[(a < 0.4) | (b < 0.4)], "linear")
    assert run.optimize(maximize="y", count=1).loc[0, ["a", "b"]].min() < 0.5
    assert run.optimize(maximize="y", count=1, extrapolate=True).loc[0, ["a", "b"]].min() > 0.95
    for low, is_afar in ((0.3, False), (0.8, True)):
        notes = run.optimize(maximize="y", fix={"a": 0.9}, range={"b": (low, None)}).attrs["notes"]
        assert any(note.startswith("No row is near") for note in notes) == is_afar


def test_a_peak_far_above_every_row_is_doubted(best):
    x = np.concatenate([np.linspace(0, 0.2, 15), np.linspace(0.8, 1, 15)])
    run = fit(pd.DataFrame({"x": x, "y": 100 * x * (1 - x)}))
    (note,) = run.optimize(maximize="y", count=1, extrapolate=True).attrs["notes"]
    assert "far beyond the best row's 16." in note
    assert best.attrs["notes"] == []


def test_an_open_range_beyond_the_rows_is_told_what_was_measured(run, reactor):
    measured = f"from {reactor['heat'].min():g} to {reactor['heat'].max():g}. To go beyond"
    with pytest.raises(InputError, match=measured):
        run.optimize(maximize="yield", range="heat=200:")


def test_an_optimum_between_the_levels_of_a_grid_is_found():
    table = pd.DataFrame(itertools.product([20, 40, 60], np.linspace(1, 2, 15)), columns=["t", "p"])
    run = fit(table.assign(y=-(((table["t"] - 30) / 20) ** 2) - (table["p"] - 1.5) ** 2))
    first = run.optimize(maximize="y", count=1).iloc[0]
    assert [first["t"], first["p"]] == pytest.approx([30, 1.5], rel=0.04)


def test_a_dropped_outlier_is_nobodys_nearest_row():
    x = np.linspace(0, 1, 40)
    table = pd.DataFrame({"x": x, "y": 1 + x + 0.01 * np.sin(40 * x)})
    table.loc[20, "y"] *= 10
    found = fit(table, "linear", drop_outliers=True, nested=True).optimize(reach={"y": 1 + x[20]})
    assert found["nearest_row"][0] in (20, 22) and found["nearest_y"].max() < 2


def test_a_class_is_made_likely():
    run = fit(make_classes(120), "logistic")
    top, low = (run.optimize(maximize=goal, count=1) for goal in ({"y": "top"}, "p_low"))
    assert (top["y"][0], low["y"][0]) == ("top", "low")
    assert top["y_p_top"][0] == pytest.approx(run.model.predict_proba(top)[0, 2])
    assert top["y_p_top"][0] > 0.9 and top["nearest_y"][0] == "top"
    front = run.optimize(maximize=["p_top", "p_mid"], count=2)
    figure = distopt.figures.trade_offs(run, front)
    assert figure.axes[0].get_ylabel() == "Probability of top"
    assert figure.legends[0].get_texts()[-1].get_text() == "Predicted front"
    with pytest.raises(InputError, match="has the classes 'low', 'mid', 'top'; name one"):
        run.optimize(maximize="y")


def test_targets_that_were_measured_on_different_rows_share_their_settings(reactor):
    table = reactor.assign(cost=reactor["cost"].mask(reactor["catalyst"] == "A"))
    batch = fit(table, target=["yield", "cost"])
    found = batch.optimize(maximize="yield", range={"cost": (None, 70)}, count=2)
    assert "A" not in set(found["catalyst"]) and found["cost"].max() <= 70
    for target, run in batch.runs.items():
        assert found[target].to_numpy() == pytest.approx(run.model.predict(found))


@pytest.mark.parametrize(
    "folder",
    sorted((ROOT / "tests/fixtures").rglob("run")),
    ids=lambda path: str(path.parts[-3:-1]),
)
def test_runs_of_every_format_are_searched(folder):
    run, table = distopt.load(folder), pd.read_csv(folder.parent / "table.csv")
    goal = "p_top" if run.summary.get("classes") else "y"
    model = "logistic" if goal == "p_top" else "linear"
    found = run.optimize(maximize=goal, count=1, model=model)
    assert found["nearest_y"][0] == pytest.approx(table["y"][found["nearest_row"][0] - 1])
    assert found["day"][0] == table["day"].max()
    assert any("first row under the header" in note for note in found.attrs["notes"])
    assert run.suggest(count=1, model=model)["y"].isna().all()


def test_the_nearest_row_is_numbered_as_in_the_file(reactor, tmp_path):
    lines = ["Batch 7", "", *reactor.drop(columns="cost").to_csv(index=False).splitlines()]
    (tmp_path / "log.csv").write_text("\n".join(lines))
    found = fit(tmp_path / "log.csv", "poly", nested=False).optimize(maximize="yield", count=2)
    written = [float(lines[number - 1].rpartition(",")[2]) for number in found["nearest_row"]]
    assert written == list(found["nearest_yield"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"maximize": None}, "say what is wanted"),
        ({"maximize": "yeild"}, "Did you mean 'yield'"),
        ({"maximize": "yield=3"}, "has no classes"),
        ({"maximize": "catalyst"}, "is a category"),
        ({"minimize": "yield"}, "two goals"),
        ({"fix": "heat"}, "takes COL=VALUE"),
        ({"fix": "heat=warm"}, "takes a number, got 'warm'"),
        ({"fix": {"heat": np.nan}}, "takes a number"),
        ({"fix": "catalyst=D"}, "has no 'D'; it has 'A', 'B', 'C'"),
        ({"fix": "yield=3"}, "is a target"),
        ({"fix": "heat=50", "range": "heat=40:60"}, "twice"),
        ({"fix": dict(zip(INPUTS, [50, 2, 300, "A"], strict=True))}, "every input is fixed"),
        ({"range": "heat=60"}, "takes LOW:HIGH"),
        ({"range": "heat=60:50"}, "low end of 'heat' is above"),
        ({"range": "heat=200:"}, "give both ends"),
        ({"range": "yield=200:"}, "no setting is predicted to keep 'yield' in range"),
        ({"count": 0}, "count must be"),
        ({"model": "svr"}, "no model 'svr'"),
    ],
)
def test_a_bad_request_is_explained(run, options, message):
    with pytest.raises(InputError, match=message):
        run.optimize(**{"maximize": "yield"} | options)


def test_a_class_that_two_targets_have_needs_its_targets_name(reactor):
    marks = {"good": reactor["yield"] > 80, "cheap": reactor["cost"] < 75}
    table = reactor[INPUTS].assign(**{k: np.where(v, "yes", "no") for k, v in marks.items()})
    with pytest.raises(InputError, match=r"no input or target 'p_yes'. Did you mean .*_p_yes"):
        fit(table, "logistic", target=list(marks)).optimize(maximize="p_yes")
