import io
import itertools
import math
from functools import partial

import numpy as np
import pandas as pd
import pytest

import distopt
from distopt import InputError
from distopt.evaluation import contributions
from distopt.evaluation.contributions import representatives, shapley_values
from distopt.progress import Progress
from distopt.tables import Column, Schema, table_bytes
from tests.helpers import ROOT, command, make_classes, make_table, quick_tune

FIXTURES = ROOT / "tests/fixtures/format-3"


def by_definition(predict, row, background):
    """Shapley's formula, over every set of inputs."""
    count = len(row)

    def worth(members):
        mixed = background.copy()
        mixed[:, list(members)] = row[list(members)]
        return predict(mixed).mean()

    return [
        sum(
            (worth((*others, at)) - worth(others)) / (count * math.comb(count - 1, size))
            for size in range(count)
            for others in itertools.combinations(set(range(count)) - {at}, size)
        )
        for at in range(count)
    ]


def explained(predict, X, background):
    return shapley_values(predict, X, np.zeros(len(X), int), background, Progress())


def parts(table, prefix=""):
    return table[[name for name in table if name.startswith(f"{prefix}contribution_")]]


@pytest.mark.parametrize(
    ("inputs", "predict", "tolerance"),
    [
        (1, lambda X: X[:, 0] ** 2, 1e-12),
        (4, lambda X: np.exp(X.prod(axis=1)) + X.max(axis=1), 1e-12),
        (7, lambda X: np.sin(X[:, :3] * X[:, 3:6]).sum(axis=1) + X[:, 0] * X[:, 1], 1e-12),
        (6, lambda X: np.tanh(X.sum(axis=1) - 3) + X[:, :3].prod(axis=1), 0.02),
    ],
    ids=["one input", "few inputs", "pairs of many", "an estimate"],
)
def test_contributions_are_shapley_values(inputs, predict, tolerance):
    X, background = np.split(np.random.default_rng(0).random((23, inputs)), [3])
    baseline, found = explained(predict, X, background)
    expected = [by_definition(predict, row, background) for row in X]
    np.testing.assert_allclose(found, expected, atol=tolerance)
    np.testing.assert_allclose(baseline + found.sum(axis=1), predict(X), atol=1e-12)


def test_the_work_grows_in_step_with_rows_and_inputs(monkeypatch):
    monkeypatch.setattr(contributions, "CELLS_PER_CALL", 50_000)
    slopes, sizes = np.arange(60.0), []
    X, background = np.split(np.random.default_rng(0).random((38, 60)), [30])

    def predict(rows):
        sizes.append(rows.size)
        return rows @ slopes

    _, found = explained(predict, X, background)
    np.testing.assert_allclose(found, slopes * (X - background.mean(axis=0)), atol=1e-9)
    assert max(sizes) <= 50_000
    assert sum(sizes) / 60 <= len(X) * len(background) * 2 * 60


def test_the_background_is_more_like_the_table_than_random_rows_are():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=(500, 5)), rng.random(500) < 0.25])
    columns = [Column(str(at), "category" if at == 5 else "number") for at in range(6)]
    rows = representatives(X, Schema("y", tuple(columns)), X.sum(axis=1), 16)

    def error(rows):
        return np.linalg.norm((X[rows].mean(axis=0) - X.mean(axis=0)) / X.std(axis=0))

    assert len(set(rows)) == 16
    assert error(rows) < 0.5 * np.mean([error(rng.permutation(500)[:16]) for _ in range(50)])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Of two targets: a number that is linear in the inputs, and one of three classes."""
    table = make_table().dropna().rename(columns={"a": "=a"})
    table["y"] = 3 * table["=a"] - 2 * table["b"] + 5 * (table["kind"] == "red")
    table["grade"] = make_classes()["y"]
    folder = tmp_path_factory.mktemp("targets")
    table.assign(id=[f"{n:03}" for n in range(len(table))]).to_csv(folder / "t.csv", index=False)
    options = {"models": "poly", "n_trials": 1, "drop": "id", "cv": 2}
    quick_tune(folder / "t.csv", target=["y", "grade"], out=folder / "run", **options)
    return folder


def test_a_linear_models_contributions_are_its_terms_less_their_means(folder):
    table = pd.read_csv(folder / "t.csv").drop(columns=["grade", "id"])
    model = quick_tune(table, models="linear", n_trials=1).model
    found = model.predict_table(table, explain=True, background=500)
    terms = pd.DataFrame([3 * table["=a"], -2 * table["b"], 5.0 * (table["kind"] == "red")]).T
    assert list(parts(found)) == ["contribution_=a", "contribution_b", "contribution_kind"]
    np.testing.assert_allclose(parts(found), terms - terms.mean(), atol=1e-3)
    np.testing.assert_allclose(found["baseline"], table["y"].mean(), atol=1e-3)


def test_a_rows_explanation_does_not_depend_on_the_others(folder):
    table, model = pd.read_csv(folder / "t.csv"), distopt.load(folder / "run/grade").model
    whole, alone = (model.predict_table(rows, explain=True) for rows in (table, table[7:8]))
    np.testing.assert_allclose(parts(alone), parts(whole)[7:8], atol=1e-9)


@pytest.mark.parametrize("label", [None, "mid"])
def test_a_classifiers_contributions_add_up_to_a_probability(folder, label):
    table = pd.read_csv(folder / "t.csv")[:20]
    table.loc[0, "b"], table.loc[1, "kind"] = np.nan, "new"
    found = distopt.load(folder / "run/grade").model.predict_table(table, explain=True, label=label)
    assert (found["explained_class"] == (label or found["prediction"])).all()
    expected = [row[f"p_{row['explained_class']}"] for _, row in found.iterrows()]
    np.testing.assert_allclose(found["baseline"] + parts(found).sum(axis=1), expected, atol=1e-9)


def test_exposures_and_known_groups_are_part_of_the_sum():
    table = make_table().assign(years=lambda rows: rows["a"] / 2)
    model = quick_tune(table, target="y", exposure="years", models="linear", n_trials=1).model
    grouped = distopt.load(FIXTURES / "groups/run").model
    for each, rows in [(model, table[:9]), (grouped, FIXTURES / "groups/table.csv")]:
        found = each.predict_table(rows, explain=True)
        np.testing.assert_allclose(
            found["baseline"] + parts(found).sum(axis=1), found["prediction"]
        )
    assert found[f"contribution_{grouped.groups_.column.name}"].abs().max() > 0.1


def test_predict_writes_every_target(folder, capsysbinary):
    options = ["--interval", 0.9, "--keep", "id", "--explain", "--class", "top"]
    assert command("predict", folder / "run", folder / "t.csv", *options) == 0
    found = pd.read_csv(io.BytesIO(capsysbinary.readouterr().out), dtype={"id": str})
    own = {"y": {"interval": 0.9}, "grade": {"label": "top"}}
    assert [name.partition(":")[0] for name in found][::8] == ["id", "grade", "grade"]
    assert (found["id"][7], list(found)[-1]) == ("007", "caution")
    for target, given in own.items():
        model = distopt.load(folder / f"run/{target}").model
        alone = model.predict_table(folder / "t.csv", explain=True, **given).drop(columns="caution")
        pd.testing.assert_frame_equal(
            found.filter(like=f"{target}:"), alone.add_prefix(f"{target}:")
        )


@pytest.mark.parametrize(
    ("name", "read"),
    [("out.csv", pd.read_csv), ("out.xlsx", partial(pd.read_excel, engine="openpyxl"))],
)
def test_an_earlier_output_is_replaced_unless_the_user_added_to_it(folder, tmp_path, name, read):
    arguments = ["predict", folder / "run", folder / "t.csv", "--out", tmp_path / name]
    assert [command(*arguments, "--explain", "--keep", "id"), command(*arguments)] == [0, 0]
    table = read(tmp_path / name)
    assert "id" not in table
    table.insert(1, "my notes", "x")
    (tmp_path / name).write_bytes(table_bytes(table, name))
    assert command(*arguments) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": "top"}, "go with --explain"),
        ({"explain": True, "label": "best"}, "no class 'best'"),
        ({"explain": True, "background": 0}, "at least 1, got 0"),
    ],
)
def test_bad_requests_name_their_cause(folder, options, message):
    with pytest.raises(InputError, match=message):
        distopt.load(folder / "run/grade").model.predict_table(folder / "t.csv", **options)


def test_a_batch_says_what_it_cannot_predict(table_file, tmp_path, capsys):
    options = {"models": "linear", "n_trials": 1, "n_jobs": 1, "report": False}
    tables = {"one": table_file, "bad": pd.DataFrame({"y": [1.0]})}
    distopt.batch(tables, out=tmp_path / "run", **options)
    assert command("predict", tmp_path / "run", table_file) == 0
    assert "bad is not predicted" in capsys.readouterr().err
    distopt.batch(tables | {"two": make_table(seed=1)}, out=tmp_path / "run", **options)
    assert command("predict", tmp_path / "run", table_file) == 1
    assert "several runs for 'y'; name one of its runs: 'one', 'two'" in capsys.readouterr().err
