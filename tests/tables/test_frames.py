"""A DataFrame or an array gives the same columns by every way in."""

import datetime
import decimal

import numpy as np
import pandas as pd
import pytest

from distopt.tables import Column, ReadOptions, Schema
from distopt.tables.read.sources import read_table

NOON = datetime.datetime(2024, 1, 31, 12)
CASES = {
    "float": (pd.Series([1.5, np.nan], dtype="float32"), [1.5, None]),
    "nullable": (pd.Series([3, None], dtype="Int8"), [3, None]),
    "flag": (pd.Series([True, None], dtype="boolean"), [True, None]),
    "text": (pd.Series(["a", None]), ["a", None]),
    "python text": (pd.Series(["a", None], dtype="string[python]"), ["a", None]),
    "objects": (pd.Series(["a", np.nan], dtype=object), ["a", None]),
    "mixed": (pd.Series(["a", 1]), ["a", "1"]),
    "category": (pd.Series(["a", None], dtype="category"), ["a", None]),
    "time": (pd.Series([NOON, None]), [NOON, None]),
    "zoned": (
        pd.Series([NOON, None]).dt.tz_localize("Etc/GMT-1"),
        [NOON.replace(hour=11, tzinfo=datetime.UTC), None],
    ),
    "day": (pd.Series([NOON.date(), None]), [NOON.replace(hour=0), None]),
    "duration": (pd.Series([5400, None], dtype="timedelta64[s]"), ["1:30:00", None]),
    "month": (pd.Series(["2024-01", None], dtype="period[M]"), ["2024-01", None]),
    "band": (pd.Series(pd.arrays.IntervalArray.from_breaks([0, 1, 2])), ["(0, 1]", "(1, 2]"]),
    "bands": (pd.cut(pd.Series([1, 9]), [0, 2]), ["(0, 2]", None]),
    "decimal": (pd.Series([decimal.Decimal("1.5"), None]), ["1.5", None]),
    "sparse": (pd.Series([0.0, 2.0], dtype="Sparse[float]"), ["0.0", "2.0"]),
    "arrow": (pd.Series([2.5, None], dtype="double[pyarrow]"), [2.5, None]),
}


@pytest.mark.parametrize("by_series", [False, True])
def test_every_type_of_column(monkeypatch, by_series):
    frame = pd.DataFrame({name: cells for name, (cells, _) in CASES.items()})
    # If this fails, pandas has dropped a private name: reading still works, but more slowly.
    assert hasattr(frame, "_iter_column_arrays")
    if by_series:
        monkeypatch.setattr(pd.DataFrame, "_iter_column_arrays", None)

    table = read_table(frame, ReadOptions(), every_row=True)

    found = {name: table[name].values.to_pylist() for name in table.names}
    assert found == {name: cells for name, (_, cells) in CASES.items()}


def test_lists_and_arrays_are_read_as_a_frame_is():
    features = Column("a", "number"), Column("k", "category", ("1", "red")), Column("d", "date")
    schema = Schema("y", features)
    rows = [[1, "red", NOON], [None, 1, "2024-02-01"], ["2.5", np.nan, None], [True, "new", NOON]]
    expected = [[1, 1, 19753.5], [np.nan, 0, 19754], [2.5, np.nan, np.nan], [1, 2, 19753.5]]
    for source in (rows, np.array(rows, object), pd.DataFrame(rows, columns=schema.inputs)):
        np.testing.assert_array_equal(schema.encode(source)[0], expected)
        for at in range(len(rows)):
            one = source[at : at + 1]
            np.testing.assert_array_equal(schema.encode(one)[0], expected[at : at + 1])

    masked = np.ma.masked_array([[1.0, 1.0], [2.0, 5.0]], [[False, False], [True, False]])
    np.testing.assert_array_equal(
        Schema("y", features[:2]).encode(masked)[0], [[1, 0], [np.nan, 2]]
    )
