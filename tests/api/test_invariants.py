"""The invariants of a table's run, over both tasks and every family."""

import pickle
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from threadpoolctl import threadpool_limits

import distopt
from distopt import InputError
from distopt.models.catalogue import BY_TASK
from distopt.tuning.settings import Settings
from distopt.tuning.studies import study_of
from tests.helpers import assert_same_trials, make_classes, make_table, python, quick_tune

SMALL = {"tree": {"n_estimators": 3}, "boosting": {"max_iter": 5}, "mlp": {"epochs": 3}}


@dataclass
class Case:
    task: str
    table: pd.DataFrame

    def tune(self, table, **options):
        families = list(BY_TASK[self.task])
        return quick_tune(table, models=families, spaces=SMALL, n_trials=3, cv=4, **options)

    def splits(self):
        return study_of(self.table, Settings.of({"cv": 4})).outer_splits[0]

    def values(self, model, table):
        return model.predict(table) if self.task == "regression" else model.predict_proba(table)


@pytest.fixture(scope="module", params=BY_TASK)
def case(request, tmp_path_factory):
    make = make_table if request.param == "regression" else make_classes
    case = Case(request.param, make(220))
    case.folder = tmp_path_factory.mktemp("run")
    case.run = case.tune(case.table, out=case.folder)
    assert set(case.run.models) == {*BY_TASK[case.task], "blend"}
    return case


def rows_of(run, split):
    return run.predictions.query("split == @split")


def test_a_resumed_run_is_the_same_run(case, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        case.tune(case.table, out=tmp_path, callbacks=interrupt_after(9))
    run = case.tune(case.table, out=tmp_path)
    assert_same_trials(run.trials, case.run.trials)
    pd.testing.assert_frame_equal(run.predictions, case.run.predictions, check_exact=True)


def interrupt_after(count):
    seen = []

    def callback(trial):
        seen.append(trial)
        if len(seen) == count:
            raise KeyboardInterrupt

    return callback


def test_the_model_scored_is_the_model_delivered(case):
    table, run = case.table, case.run
    train, test = (table.iloc[rows_of(run, split)["row"] - 1] for split in ("train", "test"))
    folds = [table.iloc[fold.train] for fold in case.splits().folds]

    def scored(member, model):
        """The mean of the fold models where they are the bag, else a fit to the training rows."""
        family, searched = (run.members[member][key] for key in ("model", "searched"))
        own = clone(model).set_params(shares={member: 1.0})
        own.estimators = {member: run.family(family).candidate(searched, 0)}
        fits = (
            clone(own).fit(rows, rows["y"])
            for rows in (folds if run.family(family).bag else [train])
        )
        return np.mean([case.values(fit, test) for fit in fits], axis=0)

    def recorded(split, name):
        rows = rows_of(run, split)
        return rows.filter(like=f"{name}:p_") if case.task == "classification" else rows[name]

    for name, model in run.models.items():
        with threadpool_limits(1):  # as in a run; more threads round differently
            tested = sum(share * scored(member, model) for member, share in model.shares.items())
            delivered = clone(model).fit(table, table["y"])
        delivered.calibration_ = model.calibration_
        tested = model.calibration_.apply(tested).values
        np.testing.assert_allclose(tested, recorded("test", name), 1e-6, err_msg=name)
        np.testing.assert_allclose(case.values(delivered, table), case.values(model, table), 1e-9)
        np.testing.assert_allclose(case.values(model, train), recorded("train", name), 1e-9)


def test_held_out_rows_influence_no_choice(case):
    """Wreck the test rows, and only the test scores move. Labels stay, as they stratify."""
    table, run = case.table.copy(), case.run
    held_out = rows_of(run, "test")["row"] - 1
    table.loc[held_out, table.select_dtypes("number").columns] *= 1000
    table.loc[held_out, "kind"] = "ultraviolet"

    wrecked = case.tune(table)

    assert_same_trials(wrecked.trials, run.trials)
    assert rows_of(wrecked, "out_of_fold").equals(rows_of(run, "out_of_fold"))
    assert wrecked.summary["best"]["params"] == run.summary["best"]["params"]
    assert wrecked.summary["best"]["test"] != run.summary["best"]["test"]


def test_the_units_of_inputs_do_not_matter(case):
    scaled = case.tune(case.table.assign(a=case.table["a"] * 1e7, b=case.table["b"] * 1e-7))
    plain, scaled = (
        run.leaderboard.set_index("model").filter(regex="^(cv|test)_(rmse|log_loss)$")
        for run in (case.run, scaled)
    )
    pd.testing.assert_frame_equal(scaled, plain, rtol=1e-4)


def test_one_wild_cell_is_only_a_missing_one(case):
    wild, missing = case.table.copy(), case.table.copy()
    row = rows_of(case.run, "test")["row"].iloc[0] - 1
    wild.loc[row, "a"], missing.loc[row, "a"] = 1000 * wild.loc[row, "a"], np.nan
    wild_run, missing_run = case.tune(wild), case.tune(missing)
    assert wild_run.summary["leaderboard"] == missing_run.summary["leaderboard"]
    np.testing.assert_array_equal(
        case.values(wild_run.model, case.table), case.values(missing_run.model, case.table)
    )


def test_a_budget_is_so_many_distinct_candidates(case):
    distinct = case.run.trials.groupby("model")["params"].agg(["size", "nunique"])
    for family, search in case.run.summary["searches"].items():
        assert set(distinct.loc[family]) == {min(3, search["size"] or 3)}


def test_a_stored_run_predicts_the_same(case):
    for name, model in distopt.load(case.folder).models.items():
        expected = case.values(case.run.models[name], case.table)
        np.testing.assert_array_equal(case.values(model, case.table), expected)


def test_exports_predict_the_same_without_distopt(case, tmp_path):
    new = case.table.drop(columns="y").round(1)
    new.loc[:3] = [[50, 2, "red"], [np.nan, 2, "pink"], [2, -1e300, None], [np.nan, np.nan, None]]
    new.to_csv(tmp_path / "new.csv", index=False)
    exports = {name: case.run.export(name, include_rows=True) for name in case.run.models}
    (tmp_path / "models.pkl").write_bytes(pickle.dumps(exports))
    code = """
import json, pickle, sys, warnings, pandas
sys.modules["distopt"] = None
frame, models = pandas.read_csv(sys.argv[2]), pickle.load(open(sys.argv[1], "rb"))
warnings.simplefilter("error", UserWarning)
print(json.dumps({n: getattr(m, "predict_proba", m.predict)(frame).tolist() for n, m in models.items()}))
"""  # noqa: E501
    for name, exported in python(code, tmp_path / "models.pkl", tmp_path / "new.csv").items():
        expected = case.values(case.run.models[name], tmp_path / "new.csv")
        np.testing.assert_allclose(exported, expected, rtol=1e-6, atol=1e-9, err_msg=name)


def test_an_export_holds_training_rows_only_on_request(case):
    """Rows are looked for also standardised. A tree may split at a few of their values."""
    run, refused = case.run, []
    for name, model in run.models.items():
        try:
            exported = pickle.dumps(run.export(name))
        except InputError as error:
            assert "--include-rows" in str(error) and "--without-rows" in str(error)
            refused.append(name)
        else:
            column = model.preprocessor_.transform(run.table.X)[:, 0]
            assert sum(value.tobytes() in exported for value in [*column, *run.table.X[:, 0]]) < 24
    assert set(refused) - {"blend"} == {"knn", "gpr", "svr"} & set(run.models)
    best = next(model for name, model in run.models.items() if name not in refused)
    exported = run.export(without_rows=True)
    np.testing.assert_allclose(
        case.values(exported, case.table), case.values(best, case.table), 1e-6
    )
