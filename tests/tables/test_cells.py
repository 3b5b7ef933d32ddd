"""What a column's cells are taken to mean."""

import json

import numpy as np
import pandas as pd
import pytest

from distopt.errors import InputError
from distopt.steps import run
from distopt.tables import ReadOptions, Roles, Schema, load_dataset
from distopt.tables.encode.export import input_steps
from distopt.tables.read.frames import arrow_column

NAN = float("nan")


@pytest.fixture
def read(save):
    """The Column and the values of one feature that repeats these cells.

    With `again`, a stored schema must read each cell alike on its own, and so must an export.
    """

    def read(cells, separator="\t", categories=(), again=False, **options):
        rows = [f"{cell}{separator}{y}" for y, cell in enumerate(cells * 12)]
        path = save("\n".join([f"x{separator}y", *rows]))
        dataset = load_dataset(path, Roles(categories=categories), ReadOptions(**options))
        if again:
            schema = Schema.from_json(json.loads(json.dumps(dataset.schema.to_json())))
            for row, values in zip(rows[: len(cells)], dataset.X, strict=False):
                np.testing.assert_array_equal(schema.encode(save(f"x\ty\n{row}"))[0], [values])
            frame = pd.read_csv(path, sep="\t", dtype=str, keep_default_na=False)
            np.testing.assert_allclose(run(input_steps(schema), frame), dataset.X, rtol=1e-14)
        return dataset.schema.features[0], dataset.X[: len(cells), 0]

    return read


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "12"], [1234.5, 12]),
        (["1.234,5", "1.000"], [1234.5, 1000]),
        (["1\u00a0234,5", "2'000"], [1234.5, 2000]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["(12.5)", "3-", "\u22124", "+5"], [-12.5, -3, -4, 5]),
        (["$3.50", "-$2", "7"], [3.5, -2, 7]),
        (["US$32,370.00", "US$ 5"], [32370, 5]),
        (["₹1,23,456.50", "₹7"], [123456.5, 7]),
        (["R$ 4.929,43", "R$ 12"], [4929.43, 12]),
        (["EUR 4929.43", "EUR 12", "EUR -3"], [4929.43, 12, -3]),
        (["CHF 120", "CHF 4500", "CHF 80"], [120, 4500, 80]),
        ([" $-   ", " $(3,034.55)", "($2)", "$8.50 "], [0, -3034.55, -2, 8.5]),
        (["7,5 €", "- €", "1.200 €"], [7.5, 0, 1200]),
        (["1.37kg", "2 kg", "-3.5kg", "0"], [1.37, 2, -3.5, 0]),
        (["12 m²", "1 200 m²", "7.5 m²"], [12, 1200, 7.5]),
        (["3 µg/L", "<0.5 µg/L", "4.5 µg/L"], [3, 0.25, 4.5]),
        (["1 day", "2 days", "14 days"], [1, 2, 14]),
        (["12.3 ± 0.4", "7+/-1", "1.234(5)"], [12.3, 7, 1.234]),
        (["12 ± 1 K", "13 K ± 1 K", "14 K"], [12, 13, 14]),
        (["<0.05", "1.5", "> 8", "<=2", "<LOD"], [0.025, 1.5, 8, 1, 0]),
        (["<-5", "1.5", "2"], [-5, 1.5, 2]),
        (["00:00", "5:30", "14:45", "23:00:36", "6:00", "7:00"], [0, 5.5, 14.75, 23.01, 6, 7]),
        (["12:30 AM", "12:30 PM", "1:00 pm", "2:00 am", "3:00", "4:00"], [0.5, 12.5, 13, 2, 3, 4]),
        ([f"{hour}.30.00" for hour in range(13, 19)], [13.5, 14.5, 15.5, 16.5, 17.5, 18.5]),
        (["12.3%", "7 %"], [0.123, 0.07]),
        (["1.5D+02", "2e-1"], [150, 0.2]),
        (["TRUE", "false"], [1, 0]),
        (["1", "n/a", "2", "?", "3", "-", "NULL", " "], [1, NAN, 2, NAN, 3, NAN, NAN, NAN]),
    ],
)
def test_numbers(read, cells, values):
    np.testing.assert_array_equal(read(cells, again=True)[1], values)


@pytest.mark.parametrize(
    ("cell", "point", "comma"), [("1,234", 1234, 1.234), ("1.234", 1.234, 1234)]
)
def test_an_ambiguous_number_needs_the_decimal_mark(read, cell, point, comma):
    with pytest.raises(InputError, match=f"line 2.*'{cell}'.*--decimal"):
        read([cell, "7"], separator=";")
    assert read([cell, "7"], separator=";", decimal=".")[1][0] == point
    assert read([cell, "7"], separator=";", decimal=",")[1][0] == comma


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1", "2", "two", "4"], "line 4.*column 'x': 'two' is not a number.*--categories x"),
        (["two", "1", "2", "4"], "line 2.*'two' is not a number"),
        (["1", "2", *["n.d."] * 5], "line 4.*--missing=n.d."),
        (["1", "-2", "<LOD"], "line 4.*'<LOD' is not a number"),
        (["45%", "50%", "45"], "line 4.*'45' is not written like most of its column, in '%'"),
        (["$3", "$4", "7 €"], "line 4.*in one unit"),
        (["1.5 kg", "2 kg", "500 g"], "line 4.*in one unit"),
        (["500", "700", "5k"], "line 4.*in one unit"),
        ([*(f"5{n}:30" for n in range(6)), "1:02:33"], "line 2.*hours or minutes"),
        (["1.5", "2.5", "3,5"], "line 4.*'3,5' is not a number"),
        (["1", "-inf"], "line 3.*is infinite"),
        (["1", "1e999"], "line 3.*is infinite"),
        (["2024-01-01", "2024-01-02", "soon"], "line 4.*'soon' is not a date"),
        (["2024-01-01", "2024-02-30"], "line 3.*is not a date"),
        (["01/02/2024", "03/04/2024"], "line 2.*--dayfirst or --monthfirst"),
        (["13/02/2024", "14/02/2024", "02/15/2024"], "line 4.*with its day first"),
    ],
)
def test_a_doubtful_cell_is_named(read, cells, message):
    with pytest.raises(InputError, match=message):
        read(cells)


def test_further_missing_marks(read):
    _, values = read(["1", "-200", "2", "-200.0", "<LOD", "-inf"], missing=("-200", "<LOD", "inf"))
    np.testing.assert_array_equal(values, [1, NAN, 2, NAN, NAN, NAN])


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["01/02/2024", "03/04/2024"], {"dayfirst": True}, ["2024-02-01", "2024-04-03"]),
        (["01/02/2024", "03/04/2024"], {"dayfirst": False}, ["2024-01-02", "2024-03-04"]),
        (["2024-01-02", "2024-03-04"], {"dayfirst": True}, ["2024-01-02", "2024-03-04"]),
        (["2024-01-02", "2024-01-02 06:00"], {}, ["2024-01-02", "2024-01-02T06"]),
        (
            ["2024-01-02T06:00+01:00", "2024-07-02T06:00+02:00"],
            {},
            ["2024-01-02T05", "2024-07-02T04"],
        ),
        (["1/2/2024 6:00 PM", "1/13/2024 6:00 AM"], {}, ["2024-01-02T18", "2024-01-13T06"]),
        (["May 5, 2024", "Jun 6, 2024"], {}, ["2024-05-05", "2024-06-06"]),
        (["20180101:0000", "20180102:0600"], {}, ["2018-01-01", "2018-01-02T06"]),
        (["20180101", "20181231"], {}, ["2018-01-01", "2018-12-31"]),
        (["2018010106", "2018123118"], {}, ["2018-01-01T06", "2018-12-31T18"]),
        (["2018-01-01 18.00.00", "2018-01-02 06.00.00"], {}, ["2018-01-01T18", "2018-01-02T06"]),
        (["Jan-20", "Dec-21"], {}, ["2020-01-01", "2021-12-01"]),
        ([f"{d}.05.23" for d in range(10, 16)], {}, [f"2023-05-{d}" for d in range(10, 16)]),
        (["2024-05", "2024-06"], {}, ["2024-05-01", "2024-06-01"]),
    ],
)
def test_dates(read, cells, options, expected):
    column, days = read(cells, again=True, **options)
    assert column.kind == "date"
    np.testing.assert_array_equal(days, np.array(expected, "datetime64[h]").astype(int) / 24)


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["brick", "None"], ("brick",)),
        (["brick", "None", "NA"], ("None", "brick")),
        (["ZA", "NA", ""], ("NA", "ZA")),
        (["K", "Na", "?"], ("K", "Na")),
        (["+", "-"], ("+", "-")),
        (["lot 1", "NAN", "lot 2", "lot 30"], ("lot 1", "lot 2", "lot 30")),
        (["v1.2", "v1.3", "v2.0"], ("v1.2", "v1.3", "v2.0")),
        (["1 bed", "2 rooms", "3 beds"], ("1 bed", "2 rooms", "3 beds")),
        (["<18", "18-65", ">65"], ("18-65", "<18", ">65")),
        (["1:10", "1:20", "1:50"], ("1:10", "1:20", "1:50")),
        (["Low", "low", "low", "LOW", "No", "no", "no"], ("low", "no")),
        (["New York", "New York", "NewYork", "Oslo"], ("New York", "Oslo")),
        (["CO", "Co", "Nickel"], ("CO", "Co", "Nickel")),
        (["AABBCC", "AaBbCc", "aabbcc"], ("AABBCC", "AaBbCc", "aabbcc")),
        ([" a  b", "a\u00a0b", "c"], ("a b", "c")),
        (["36 months", "60 months"], ("36 months", "60 months")),
        (["1a", "1b", "2a", "2b", "3a", "3b"], ("1a", "1b", "2a", "2b", "3a", "3b")),
    ],
)
def test_levels(read, cells, levels):
    assert read(cells, again=True)[0].levels == levels


@pytest.mark.parametrize(
    "cells", [["a", 1, None], [pd.Period("2024-01"), pd.Period("2024-02"), None]]
)
def test_a_gap_among_objects_stays_a_gap(cells):
    assert arrow_column(pd.Series(cells)).to_pylist() == [*map(str, cells[:2]), None]


def test_numbers_as_categories(read):
    cells = ["1", "1.0", "4+", "12345678901234567890", "12345678901234567891"]
    column, codes = read(cells, categories=["x"])
    assert [column.levels[int(code)] for code in codes] == ["1", "1", *cells[2:]]


@pytest.mark.parametrize(
    "convert",
    [
        lambda f: f.convert_dtypes(),
        lambda f: f.convert_dtypes(dtype_backend="pyarrow"),
        lambda f: f.astype(object),
        lambda f: f.astype("category"),
        lambda f: f.astype("str"),
        lambda f: f.assign(day=f["day"].dt.date),
        lambda f: f.assign(day=f["day"].dt.to_period("D")),
        lambda f: f.assign(day=f["day"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")),
        lambda f: f.assign(gap=f["gap"].astype(object).fillna("n/a")),
        lambda f: f.assign(gap=pd.arrays.SparseArray(f["gap"])),
        lambda f: f.set_axis(f.index[::-1]),
    ],
)
def test_a_frame_of_any_dtypes_equals_its_csv_and_is_left_alone(frame, save, convert):
    converted = convert(frame)
    before = converted.copy()
    dataset = load_dataset(converted)
    assert dataset.digest() == load_dataset(save(frame)).digest()
    dataset.X[:], dataset.y[:] = 0, 0
    pd.testing.assert_frame_equal(converted, before)
