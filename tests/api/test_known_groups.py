"""Rows of the groups that were in training are predicted better, and no other row changes."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss, root_mean_squared_error

import distopt
from distopt.errors import InputError
from tests.helpers import make_visits, quick_tune

PATIENTS = range(150)
TRAINING = make_visits(PATIENTS)
LATER = make_visits(PATIENTS, 20, seed=1)
STRANGERS = make_visits(range(1000, 1500), 2, seed=2)


def tune(table, **options):
    return quick_tune(table, **{"models": ["linear"], "n_trials": 2} | options)


def graded(table, labels):
    noisy = table["y"] + np.random.default_rng(0).logistic(0, 0.3, len(table))
    edges = np.linspace(19, 21, len(labels) - 1)
    return table.assign(y=np.array(labels)[np.digitize(noisy, edges)])


def known_groups(run):
    return run.summary["evaluation"]["known_groups"]


def error(model, table):
    return root_mean_squared_error(table["y"], model.predict(table))


def coverage(model, table):
    _, lower, upper = model.predict_interval(table, 0.9)
    return table["y"].between(lower, upper).mean()


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    tune(TRAINING, models=["linear", "poly"], out=folder)
    return distopt.load(folder)


def mixed_model(train, new):
    """Henderson's equations, with the true variances."""

    def design(table):
        indicators = pd.get_dummies(table["patient"], dtype=float)
        return np.column_stack([np.ones(len(table)), table[["age", "x"]], indicators])

    X = design(train)
    pulls = np.diag([0] * 3 + [0.3**2] * len(PATIENTS))
    return design(new) @ np.linalg.solve(X.T @ X + pulls, X.T @ train["y"])


def test_known_groups_are_predicted_as_by_a_mixed_model_and_scored_honestly(run):
    best = root_mean_squared_error(LATER["y"], mixed_model(TRAINING, LATER))
    assert error(run.model, LATER) < 1.03 * best
    assert known_groups(run)["scores"]["rmse"] == pytest.approx(error(run.model, LATER), rel=0.1)
    assert run.summary["best"]["test"]["rmse"] > 2 * best
    assert "The test scores make no use of 'patient'" in run.summary["evaluation"]["note"]


@pytest.mark.parametrize("family", ["knn", "boosting"])
def test_what_a_model_has_memorised_of_a_group_is_not_added_twice(family):
    model = tune(TRAINING, models=[family], n_trials=1).model
    assert error(model, LATER) < 0.6 * error(model, LATER.drop(columns="patient"))


def test_a_group_may_multiply_an_amount():
    def sales(table):
        size = np.exp(table["patient"].str[1:].astype(int) % 7 / 3)
        return table[["patient", "x"]].assign(y=size * (5 + table["x"]))

    later = sales(LATER)
    spread_within = (later["y"] - later.groupby("patient")["y"].transform("mean")).std()
    assert error(tune(sales(TRAINING)).model, later) < 0.1 * spread_within


def test_intervals_cover_both_kinds_of_row_and_small_groups_too():
    training = pd.concat([make_visits(range(300), 1), make_visits(range(300, 400), 10, seed=3)])
    model = tune(training).model
    for rows in (make_visits(range(300), 5, seed=4), make_visits(range(300, 400), 20, seed=5)):
        assert coverage(model, rows) == pytest.approx(0.9, abs=0.04)
    assert coverage(model, STRANGERS) > 0.85


def test_other_rows_are_predicted_as_by_a_run_that_drops_the_column(run):
    plain = tune(TRAINING, models=["linear", "poly"], drop="patient")
    assert known_groups(plain) is None
    assert plain.summary["best"] == run.summary["best"]
    namesakes = STRANGERS.assign(patient=LATER["patient"])  # Their ages give them away.
    bare = LATER[["age", "x"]]
    for rows in (STRANGERS, namesakes, LATER.assign(patient=None), bare, bare.to_numpy()):
        assert not run.model.in_known_group(rows).any()
        pd.testing.assert_frame_equal(
            run.model.predict_table(rows, 0.9), plain.model.predict_table(rows, 0.9)
        )
    assert run.model.in_known_group(LATER.assign(age=np.nan)).all()


def test_groups_without_an_effect_are_not_kept():
    run = tune(make_visits(PATIENTS, effect=0))
    assert not known_groups(run)["used"]
    assert b"P0007" not in pickle.dumps(run.export())


@pytest.mark.parametrize("labels", [("no", "yes"), ("a", "b", "c")])
def test_probabilities_are_better_and_calibrated_and_exported(labels):
    run, later = tune(graded(TRAINING, labels), models=["logistic"]), graded(LATER, labels)
    known, as_new = map(run.model.predict_proba, (later, later.drop(columns="patient")))
    assert log_loss(later["y"], known) < 0.85 * log_loss(later["y"], as_new)
    is_right = later["y"] == run.model.predict(later)
    assert is_right.mean() == pytest.approx(known.max(axis=1).mean(), abs=0.03)
    both = pd.concat([later[:50], STRANGERS[:50]])
    exported = run.export(include_rows=True)
    np.testing.assert_allclose(exported.predict_proba(both), run.model.predict_proba(both))


def test_an_export_holds_the_ids_only_on_request_and_finds_them_as_predict_does(run):
    with pytest.raises(InputError, match=r"each 'patient'.*--include-rows.*--drop patient"):
        run.export()
    assert b"P0007" not in pickle.dumps(run.export(without_rows=True))
    exported = pickle.loads(pickle.dumps(run.export(include_rows=True)))
    rows = pd.concat([LATER[::100], STRANGERS[:5], LATER[:1].assign(age=1.0)])
    for table in (
        rows,
        rows.drop(columns="patient"),
        rows.assign(patient=np.nan),
        rows.rename(columns={"patient": "PATIENT "}),
        rows.rename(columns={"y": "Patient"}).iloc[:, ::-1],
    ):
        np.testing.assert_allclose(exported.predict(table), run.model.predict(table), rtol=1e-9)


def test_a_named_group_with_weights_an_exposure_and_other_units():
    def claims(table, factor=1.0):
        years = np.random.default_rng(0).uniform(0.5, 4, len(table))
        named = table.rename(columns={"patient": "ward"}).sample(frac=1, random_state=0)
        return named.assign(years=years, w=1 + years % 1, y=factor * named["y"] * years)

    options = {"group": "ward", "exposure": "years", "weight": "w", "target": "y"}
    run, tiny = (tune(claims(TRAINING, factor), **options) for factor in (1.0, 1e-170))
    later = claims(LATER)
    predicted = run.model.predict(later)
    assert np.std((predicted - later["y"]) / later["years"]) < 0.36
    np.testing.assert_allclose(tiny.model.predict(later) * 1e170, predicted, rtol=1e-6)
    np.testing.assert_allclose(run.export(include_rows=True).predict(later), predicted)


def test_a_test_table_is_scored_without_its_groups():
    run = tune(TRAINING, test_data=LATER[::10])
    assert run.summary["best"]["test"]["rmse"] > 0.8
    assert error(run.model, LATER) < 0.36


def test_renamed_groups_are_another_run(run):
    renamed = TRAINING.assign(patient="Q" + TRAINING["patient"])
    with pytest.raises(InputError, match="group ids"):
        tune(renamed, models=["linear", "poly"], out=run.location)
