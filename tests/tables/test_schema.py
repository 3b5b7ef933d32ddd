"""Binding new rows to the columns that a model was trained on."""

import json

import numpy as np
import pandas as pd
import pytest

from distopt.errors import InputError
from distopt.steps import run
from distopt.tables import Column, ReadOptions, Roles, Schema, load_dataset
from distopt.tables.encode.export import input_steps

GRADES = Schema("y", (Column("grade", "category", ("1", "2.5", "top one")), Column("x", "number")))


def test_json_round_trip(frame):
    schema = load_dataset(frame, Roles(exposure="count"), ReadOptions(missing=["-200"])).schema
    assert Schema.from_json(json.loads(json.dumps(schema.to_json()))) == schema


def test_columns_bind_by_name_and_extras_are_ignored(frame, save):
    dataset = load_dataset(frame, Roles(exposure="count"))
    other = frame.iloc[:, ::-1].rename(columns=lambda name: f" {name.title()}").assign(Junk="=1")
    for source in (other, save(other)):
        X, exposure = dataset.schema.encode(source)
        np.testing.assert_array_equal(X, dataset.X)
        np.testing.assert_array_equal(exposure, frame["count"])


def test_every_row_encodes_alone(frame, save):
    dataset = load_dataset(frame)
    for row in range(8):
        X, _ = dataset.schema.encode(save(frame.iloc[[row], :-1]))
        np.testing.assert_array_equal(X, dataset.X[[row]])


def test_an_array_binds_by_position(frame):
    dataset = load_dataset(frame)
    np.testing.assert_array_equal(dataset.schema.encode(frame.to_numpy()[:, :-1])[0], dataset.X)
    with pytest.raises(InputError, match="rows of 6 columns"):
        dataset.schema.encode(np.zeros((3, 2)))


@pytest.mark.parametrize(
    ("cells", "codes"),
    [
        ([1, 7], [0, 3]),
        ([1.0, 2.5, np.nan], [0, 1, np.nan]),
        (["1", " 2.50", "top one", "new", "NA"], [0, 1, 2, 3, np.nan]),
        ([None, None], [np.nan, np.nan]),
    ],
)
def test_levels_whatever_their_type(save, cells, codes):
    frame = pd.DataFrame({"grade": cells, "x": 1})
    for source in (frame, save(frame)):
        np.testing.assert_array_equal(GRADES.encode(source)[0][:, 0], codes)


def test_a_row_of_missing_marks_is_still_a_row(save):
    X, _ = GRADES.encode(save("grade,x\n1,2\nNA,NA\n1,3\n"))
    np.testing.assert_array_equal(X[:, 1], [2, np.nan, 3])


@pytest.mark.parametrize(
    ("column", "text", "values"),
    [
        (GRADES.features[0], "grade\ntop one\ntop one\n", [2, 2]),
        (GRADES.features[1], "x\n1\n\n3\n\n", [1, np.nan, 3]),
        (GRADES.features[1], "x\n1,5\n2,5\n", [1.5, 2.5]),
    ],
)
def test_a_file_of_one_column(save, column, text, values):
    np.testing.assert_array_equal(Schema("y", (column,)).encode(save(text))[0][:, 0], values)


def test_missing_marks_from_training_still_apply(frame):
    schema = load_dataset(frame, options=ReadOptions(missing=["-200"])).schema
    assert np.isnan(schema.encode(frame.assign(count=-200))[0][:, 3]).all()


def test_one_column_cannot_stand_for_two():
    schema = Schema("y", (Column("T", "number"), Column("t", "number")))
    with pytest.raises(InputError, match="no column 't'"):
        schema.encode(pd.DataFrame({"T": [1]}))


def test_a_word_for_a_number_is_named(save):
    with pytest.raises(InputError, match="line 2, column 'x': 'warm' is not a number"):
        GRADES.encode(save("grade,x\n1,warm\n"))


def both_ways(schema, frame):
    """The rows as `predict` encodes them, which an export must do too."""
    X, _ = schema.encode(frame)
    np.testing.assert_allclose(run(input_steps(schema), frame), X, rtol=1e-14)
    return X


def test_levels_match_across_case_and_spacing_where_one_alone_fits():
    schema = Schema("y", (Column("x", "category", ("CO", "Co", "Na", "diazepam", "lot 1")),))
    frame = pd.DataFrame({"x": ["Diazepam", " LOT1", "Co", "co", "na", "NA", "lot 11"]})
    np.testing.assert_array_equal(both_ways(schema, frame)[:, 0], [3, 4, 1, 5, 2, np.nan, 5])


def test_a_schema_of_format_1_reads_as_it_did():
    features = [
        {"name": "drug", "kind": "category", "levels": ["diazepam"]},
        {"name": "x", "kind": "number", "levels": []},
    ]
    stored = {"target": "y", "features": features, "exposure": None, "missing": []}
    frame = pd.DataFrame({"drug": ["diazepam", "Diazepam", ""], "x": ["45%", "$3", "45"]})
    X = both_ways(Schema.from_json(stored), frame)
    np.testing.assert_array_equal(X, [[0, 0.45], [1, 3], [np.nan, 45]])


@pytest.mark.parametrize(
    ("trained", "cell", "value"),
    [
        ("{}.5 kg", 7.25, 7.25),
        ("{}.5 kg", "7 lb", None),
        ("${}.50", "€7", None),
        ("{}%", 0.45, 0.45),
        ("{}%", 45, None),
        ("0.{}", "45%", 0.45),
        ("{}.5", "45%", None),
    ],
)
def test_new_rows_may_leave_the_unit_out_but_not_change_it(trained, cell, value):
    frame = pd.DataFrame({"x": map(trained.format, range(20, 60)), "y": np.sin(range(40))})
    schema, new = load_dataset(frame).schema, pd.DataFrame({"x": [cell]})
    if value is None:
        with pytest.raises(InputError, match="not written like the training rows"):
            schema.encode(new)
    else:
        assert both_ways(schema, new).tolist() == [[value]]


def test_an_export_reads_a_file_as_pandas_gives_it(frame, save):
    frame["stamp"] = frame["day"].dt.strftime("%Y%m%d").mask(frame.index == 3)
    frame["due"] = frame["day"].dt.strftime("%d/%m/%Y")
    frame["cost"] = frame["count"].map("US${:,.2f}".format)
    path = save(frame.rename(columns={"day": ""}))
    dataset = load_dataset(path, Roles(target="price"))
    for options in ({}, {"index_col": 0, "parse_dates": True}):
        X = run(input_steps(dataset.schema), pd.read_csv(path, **options))
        np.testing.assert_allclose(X, dataset.X, rtol=1e-14)
