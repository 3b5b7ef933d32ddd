import csv
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest

from distopt.errors import InputError
from distopt.tables import table_bytes, writing

TEXT = ["007", "=1+1", "{=1+1}", "https://example.org", "TRUE", "Al₂O₃\t2"]
FRAME = pd.DataFrame({"=id": TEXT, "prediction": np.arange(6) - 1.25})


def test_a_workbook_holds_text_as_text():
    zoned = FRAME.assign(at=pd.Timestamp("2024-01-31 10:00+01:00"))
    sheet = openpyxl.load_workbook(io.BytesIO(table_bytes(zoned, "out.XLSX"))).active
    assert [(cell.value, cell.data_type) for cell in sheet["A"]] == [
        (text, "s") for text in ["=id", *TEXT]
    ]
    assert not any(cell.hyperlink for cell in sheet["A"])
    assert [cell.value for cell in sheet["B"][1:]] == FRAME["prediction"].tolist()
    assert sheet["C2"].value == "2024-01-31 10:00:00+01:00"


def test_parquet():
    read = pd.read_parquet(io.BytesIO(table_bytes(FRAME, "out.parquet")))
    pd.testing.assert_frame_equal(read, FRAME)


@pytest.mark.parametrize(("name", "delimiter"), [("a.csv", ","), ("a.tsv", "\t"), ("stdout", ",")])
def test_delimited_text(name, delimiter):
    rows = list(csv.reader(io.StringIO(table_bytes(FRAME, name).decode()), delimiter=delimiter))
    assert rows[:3] == [["'=id", "prediction"], ["007", "-1.25"], ["'=1+1", "-0.25"]]
    assert rows[-1][0] == TEXT[-1]


@pytest.mark.parametrize("name", ["out.xls", "out.json", "out.csv.gz"])
def test_other_extensions_are_refused(name):
    with pytest.raises(InputError, match=r"Use \.csv, \.tsv, \.xlsx or \.parquet"):
        table_bytes(FRAME, name)


@pytest.mark.parametrize("limit", ["_SHEET_ROWS", "_CELL_CHARACTERS"])
def test_what_a_sheet_would_cut_off_is_refused(monkeypatch, limit):
    monkeypatch.setattr(writing, limit, 5)
    with pytest.raises(InputError, match="a sheet holds"):
        table_bytes(FRAME, "out.xlsx")


def test_text_is_quoted_only_where_it_must_be():
    frame = pd.DataFrame({"label": ["yes", '"a', "b,c"], "caution": ["", "x", 'x"']})
    assert table_bytes(frame, "a.csv") == b'label,caution\nyes,\n"""a",x\n"b,c","x"""\n'
