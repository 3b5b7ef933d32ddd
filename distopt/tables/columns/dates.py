"""Dates as days since 1970-01-01 UTC. A date that names no time zone is taken as UTC."""

import re
import warnings

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distopt.arrays import Floats
from distopt.tables.columns.numbers import matches, to_floats
from distopt.tables.read.table import Cells

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_YEAR = r"(?:1[6-9]|2[0-2])\d\d"
_YEAR_FIRST = rf"{_YEAR}[-/.]\d\d?[-/.]\d\d?|{_YEAR}-(?:0[1-9]|1[0-2])$"
_YEAR_LAST = rf"\d\d?[-/.]\d\d?[-/.]{_YEAR}|\d\d?/\d\d?/\d\d|\d\d[-.]\d\d[-.]\d\d"
_MONTH_NAMED = rf"\d\d?[-. /]*{_MONTH}[-., /]*(?:{_YEAR}|\d\d)|{_MONTH}[-. ]+(?:\d\d?,? )?{_YEAR}"
_CLOCK = r"(?:(?:T|,? +)\d\d?:\d\d.*)?"
_DATE = rf"(?i)^(?:{_YEAR_FIRST}|{_YEAR_LAST}|{_MONTH_NAMED}){_CLOCK}$"

MICROSECONDS_PER_DAY = 86_400e6


def looks_like_date(cell: str) -> bool:
    return re.match(_DATE, cell) is not None


def to_days(timestamps: pa.ChunkedArray) -> Floats:
    microseconds = timestamps.cast(pa.timestamp("us", timestamps.type.tz), safe=False)
    return to_floats(microseconds.cast(pa.int64())) / MICROSECONDS_PER_DAY


def parse_dates(words: pa.ChunkedArray, cells: Cells) -> Floats:
    """The date in each trimmed word; NaN where there is none."""
    days = np.full(len(words), np.nan)
    dates = matches(words, _DATE)
    if not dates.any():
        return days
    year_last = dates & matches(words, f"^(?:{_YEAR_LAST})")
    others = dates & ~year_last
    if others.any():
        days[others] = _parse(words.filter(others), dayfirst=False)
    if year_last.any():
        dayfirst = _day_comes_first(pc.if_else(year_last, words, None), cells)
        days[year_last] = _parse(words.filter(year_last), dayfirst)
    return days


def _day_comes_first(words: pa.ChunkedArray, cells: Cells) -> bool:
    parts = pc.extract_regex(words, r"^(?P<first>\d+)\D(?P<second>\d+)")
    first, second = (to_floats(pc.struct_field(parts, name)) for name in ("first", "second"))
    dayfirst = cells.table.options.dayfirst
    if dayfirst is None:
        ambiguous = (first < second) | (first > second)
        if ambiguous.any() and not ((first > 12) | (second > 12)).any():
            raise cells.error(
                ambiguous,
                "may have its day or its month first. Say which with --dayfirst or --monthfirst",
            )
        dayfirst = bool(np.count_nonzero(first > 12) > np.count_nonzero(second > 12))
    # The parser would quietly swap day and month in these cells alone.
    no_such_month = (second if dayfirst else first) > 12
    if no_such_month.any():
        order = "day" if dayfirst else "month"
        raise cells.error(no_such_month, f"is not a date with its {order} first. Correct the cell")
    return dayfirst


def _parse(words: pa.ChunkedArray, dayfirst: bool) -> Floats:
    import pandas as pd

    text = words.to_pandas()
    # The first date's format, applied to all, is fast. Only what it leaves is parsed one by one.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        stamps = pd.to_datetime(text, dayfirst=dayfirst, utc=True, errors="coerce")
    days = to_days(pa.chunked_array([stamps]))
    left = np.isnan(days)
    if left.any():
        stamps = pd.to_datetime(
            text[left], format="mixed", dayfirst=dayfirst, utc=True, errors="coerce"
        )
        days[left] = to_days(pa.chunked_array([stamps]))
    return days
