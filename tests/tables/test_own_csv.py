import csv
import io

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from distopt.tables import csv_bytes, read_own_csv

AWKWARD = ["", "007", "-1", "NA", "nan", "True", "inf", "2024-01-01", "=1", "'", '"', "a\r\nb", " "]
TEXT = st.sampled_from(AWKWARD) | st.text("'\"=+-@,;\n\r\t 1.eé<x", max_size=6)
ROW = st.tuples(st.floats(), st.integers(-(2**63), 2**63 - 1), st.booleans(), TEXT)


@settings(derandomize=True, max_examples=50, deadline=None, database=None)
@given(st.lists(ROW, min_size=1, max_size=3), st.lists(TEXT, min_size=4, max_size=4, unique=True))
def test_reading_inverts_writing(rows, names):
    frame = pd.DataFrame(rows, columns=names)
    read = read_own_csv(csv_bytes(frame))
    assert read.iloc[:, 0].dtype.kind in "if"
    pd.testing.assert_frame_equal(read.astype({names[0]: float}), frame, check_exact=True)


def test_formulas_stay_text_and_negative_numbers_stay_numbers():
    frame = pd.DataFrame({"=1+1": ["+x", "-x", "@x", " =1", "<script>"], "n": -1.5})
    cells = list(csv.reader(io.StringIO(csv_bytes(frame).decode())))
    assert [row[0] for row in cells] == ["'=1+1", "'+x", "'-x", "'@x", "' =1", "<script>"]
    assert {row[1] for row in cells[1:]} == {"-1.5"}


def test_format_1_quoted_only_the_text_that_needed_it():
    read = read_own_csv(b'split,label,x\ntest,"007",1.0\ntrain,"TRUE",\ntest,\'=1,NaN\n')
    expected = {"split": ["test", "train", "test"], "label": ["007", "TRUE", "=1"]}
    pd.testing.assert_frame_equal(read, pd.DataFrame(expected).assign(x=[1.0, np.nan, np.nan]))


def test_missing_text_and_no_rows():
    frame = pd.DataFrame({"cause": [None, "", "timeout"], "loss": [np.nan, np.inf, 1.0]})
    pd.testing.assert_frame_equal(read_own_csv(csv_bytes(frame)), frame)
    assert read_own_csv(csv_bytes(frame[:0])).columns.tolist() == ["cause", "loss"]


def test_text_stays_text_however_far_down_it_starts():
    frame = pd.DataFrame({"early": ["007", 'a\n"b', ""] * 100, "n": [1] * 299 + [1.5]})
    for each in (frame, frame.assign(late=[None] * 299 + ["1"])):
        pd.testing.assert_frame_equal(read_own_csv(csv_bytes(each)), each)
