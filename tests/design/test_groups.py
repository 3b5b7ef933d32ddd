"""Settings for one of the table's groups."""

import pandas as pd
import pytest

from distopt import InputError, figures
from tests.design.tables import fit
from tests.helpers import make_visits

TABLE = make_visits(range(30), 6, effect=3.0)
PATIENT = TABLE[TABLE["patient"] == "P0007"]


@pytest.fixture(scope="module")
def run():
    return fit(TABLE, "linear", target="y")


def test_a_wanted_value_is_reached_for_the_group_with_its_own_traits(run):
    found = run.optimize(reach={"y": PATIENT["y"].mean()}, fix="Patient=P0007", count=1)
    assert found.loc[0, ["patient", "age"]].tolist() == ["P0007", PATIENT["age"].iloc[0]]
    # The generated y rises with x alone within a patient.
    assert found["x"][0] == pytest.approx(PATIENT["x"].mean(), abs=0.4)
    assert found["y"][0] == pytest.approx(PATIENT["y"].mean(), abs=0.02)
    assert abs(run.model.predict(found.drop(columns="patient"))[0] - found["y"][0]) > 1
    assert found.attrs["notes"] == []


def test_a_sheet_names_the_group(run):
    sheet = run.suggest(fix={"patient": "P0007"}, count=2)
    assert set(sheet["patient"]) == {"P0007"} and set(sheet["age"]) == set(PATIENT["age"])
    assert [name for name in sheet if sheet[name].isna().all()] == ["y"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fix": "patient=P9"}, "'patient' has no 'P9'"),
        ({"fix": ["patient=P0001", "patient=P0002"]}, "fixed twice"),
        ({"fix": ["patient=P0001", "age=40"]}, "'age' of 'P0001' comes from the table"),
        ({"range": "patient=P0001,P0002"}, "choose one with --fix"),
    ],
)
def test_a_bad_group_is_explained(run, options, message):
    with pytest.raises(InputError, match=message):
        run.optimize(maximize="y", **options)


def test_a_model_that_does_not_know_its_groups_says_so():
    run = fit(make_visits(range(30), 6, effect=0.0), "linear", target="y")
    with pytest.raises(InputError, match="predicts the same for every 'patient'"):
        run.optimize(maximize="y", fix="patient=P0007")


def test_a_curve_for_the_group_runs_through_its_own_rows(run):
    (axes,) = figures.curves(run, fix={"patient": "P0007"}).axes
    curve, points = axes.lines
    assert axes.get_title("left") == "patient = P0007"
    assert sorted(points.get_ydata()) == pytest.approx(sorted(PATIENT["y"]))
    along = pd.DataFrame(
        {"patient": "P0007", "age": PATIENT["age"].iloc[0], "x": curve.get_xdata()}
    )
    assert curve.get_ydata() == pytest.approx(run.model.predict(along))
