"""Dates as days since 1970-01-01, in UTC unless they name a zone, and clock times as hours."""

import re
import warnings
from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distopt.arrays import Floats
from distopt.tables.columns.values.numbers import matches, to_floats
from distopt.tables.read.table import Cells

_SHORT_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_MONTH = f"{_SHORT_MONTH}[a-z]*"
_YEAR = r"(?:1[6-9]|2[0-2])\d\d"
_YEAR_FIRST = rf"{_YEAR}[-/.]\d\d?[-/.]\d\d?|{_YEAR}-(?:0[1-9]|1[0-2])$"
_YEAR_LAST = rf"\d\d?[-/.]\d\d?[-/.]{_YEAR}|\d\d?/\d\d?/\d\d|\d\d[-.]\d\d[-.]\d\d"
_MONTH_NAMED = rf"\d\d?[-. /]*{_MONTH}[-., /]*(?:{_YEAR}|\d\d)|{_MONTH}[-. ]+(?:\d\d?,? )?{_YEAR}"
_TIME = r"(?:(?:T|,? +)\d\d?:\d\d.*)?"
_DATE = rf"(?i)^(?:{_YEAR_FIRST}|{_YEAR_LAST}|{_MONTH_NAMED}){_TIME}$"
_COMPACT = r"((?:19|20)\d\d)(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])"

# Applied in order, they turn other ways to write a date into one that pandas reads.
DATE_REWRITES = (
    (rf"^{_COMPACT}$", r"\1-\2-\3"),
    (rf"^{_COMPACT}[:T_ ]?([01]\d|2[0-3])$", r"\1-\2-\3 \4:00"),
    (rf"^{_COMPACT}[:T_ ]?([01]\d|2[0-3]):?([0-5]\d)Z?$", r"\1-\2-\3 \4:\5"),
    (rf"^{_COMPACT}[:T_ ]?([01]\d|2[0-3]):?([0-5]\d):?([0-5]\d)Z?$", r"\1-\2-\3 \4:\5:\6"),
    (r"(\d[T ]\d\d?)\.(\d\d)\.(\d\d)$", r"\1:\2:\3"),
    (rf"(?i)^({_SHORT_MONTH})-(\d\d)$", r"1 \1 \2"),  # a spreadsheet's month and year
)
CLOCK = (
    r"(?i)^(?:(?P<days>\d+) days?,? )?(?P<hours>\d{1,3})[:.](?P<minutes>[0-5]\d)"
    r"(?:[:.](?P<seconds>[0-5]\d(?:\.\d+)?))? ?(?P<half>[ap]m)?$"
)
_FEWEST_CLOCKS = 6  # fewer, such as the dilutions 1:10 and 1:20, make a fine category

MICROSECONDS_PER_DAY = 86_400e6


def looks_like_date(cell: str) -> bool:
    """Whether a cell is a date or a time."""
    return is_date(cell) or _is_clock(cell)


def is_date(cell: str) -> bool:
    if re.match(_DATE, cell):
        return True
    for pattern, replacement in DATE_REWRITES:
        cell = re.sub(pattern, replacement, cell)
    return re.match(_DATE, cell) is not None


def are_clocks(words: Collection[str]) -> bool:
    """Whether a column's distinct words are times. 18.05.20 is one if 18.00.00 stands beside it."""
    clocks = list(filter(_is_clock, words))
    if len(clocks) < max(_FEWEST_CLOCKS, len(words) / 2):
        return False
    if any(":" in word for word in clocks):
        return True
    first, second, _ = np.array([re.findall(r"\d+", word)[:3] for word in clocks], dtype=int).T
    may_be_date = (np.minimum(first, second) >= 1) & (np.minimum(first, second) <= 12)
    return len(clocks) > 0.9 * len(words) and (may_be_date & (second <= 31)).mean() < 0.9


def parse_clocks(words: pa.ChunkedArray, cells: Cells) -> Floats:
    """The hours in each trimmed word; NaN where there are none."""
    *digits, half = pc.extract_regex(pc.utf8_lower(words), CLOCK).flatten()
    days, hours, minutes, seconds = (to_floats(pc.utf8_lpad(part, 1, "0")) for part in digits)
    has_seconds = matches(digits[-1], ".")
    if has_seconds.any() and (doubtful := ~has_seconds & (hours > 24)).any():
        raise cells.error(doubtful, "may be hours or minutes. Write all such cells as h:mm:ss")
    hours = np.where(matches(half, "m"), hours % 12 + 12 * matches(half, "p"), hours)
    total: Floats = 24 * days + hours + minutes / 60 + seconds / 3600
    return total


def to_days(timestamps: pa.ChunkedArray) -> Floats:
    microseconds = timestamps.cast(pa.timestamp("us", timestamps.type.tz), safe=False)
    return to_floats(microseconds.cast(pa.int64())) / MICROSECONDS_PER_DAY


def parse_dates(
    words: pa.ChunkedArray, cells: Cells, dayfirst: bool | None
) -> tuple[Floats, bool | None]:
    """The date in each trimmed word, NaN where there is none, and whether the day came first.

    `dayfirst` settles what neither the options nor the words do.
    """
    days = np.full(len(words), np.nan)
    dates = matches(words, _DATE)
    if np.count_nonzero(~dates) > words.null_count:
        for pattern, replacement in DATE_REWRITES:
            words = pc.replace_substring_regex(words, pattern, replacement)
        dates = matches(words, _DATE)
    year_last = dates & matches(words, f"^(?:{_YEAR_LAST})")
    others = dates & ~year_last
    if others.any():
        days[others] = _parse(words.filter(others), dayfirst=False)
    if year_last.any():
        dayfirst = _day_comes_first(pc.if_else(year_last, words, None), cells, dayfirst)
        days[year_last] = _parse(words.filter(year_last), bool(dayfirst))
    return days, dayfirst


def _is_clock(cell: str) -> bool:
    return (":" in cell or cell.count(".") == 2) and re.match(CLOCK, cell) is not None


def _day_comes_first(words: pa.ChunkedArray, cells: Cells, usual: bool | None) -> bool | None:
    parts = pc.extract_regex(words, r"^(?P<first>\d+)\D(?P<second>\d+)")
    first, second = (to_floats(pc.struct_field(parts, name)) for name in ("first", "second"))
    dayfirst = cells.table.options.dayfirst
    if dayfirst is None and ((first > 12) | (second > 12)).any():
        dayfirst = bool(np.count_nonzero(first > 12) > np.count_nonzero(second > 12))
    elif dayfirst is None:
        dayfirst, ambiguous = usual, (first < second) | (first > second)
        if usual is None and ambiguous.any():
            raise cells.error(
                ambiguous,
                "may have its day or its month first. Say which with --dayfirst or --monthfirst",
            )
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
