"""Numbers as people write them: 1,234.5 and 1.234,5, (12), 45%, $3, true."""

import contextlib
import re
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distopt.arrays import Bools, Floats
from distopt.errors import InputError
from distopt.tables.read.table import Cells


def _pattern(decimal: str, thousands: str) -> str:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{thousands} ']\d{{3}})+)"
    return rf"^[+-]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][+-]?\d+)?$"


_WITH_POINT = _pattern(".", ",")
_WITH_COMMA = _pattern(",", ".")

# Applied in order.
_REWRITES = (
    ("[\u2212\u2013]", "-"),
    ("\u2019", "'"),
    (r"^([+-]?)[$€£¥] ?| ?[$€£¥]$", r"\1"),
    (r"^\([$€£¥]?([\d.,' ]+)\)$", r"-\1"),  # accountants' negatives
    (r"^([\d.,' ]+)-$", r"-\1"),
    (r"(\d) ?%$", r"\1e-2"),  # the value that a spreadsheet stores for a percentage
    (r"^([+-]?\d*\.\d+)[dD]([+-]\d+)$", r"\1e\2"),  # Fortran's exponent
    (r"(?i)^true$", "1"),
    (r"(?i)^false$", "0"),
)

_is_point_number = re.compile(_WITH_POINT).match
_is_comma_number = re.compile(_WITH_COMMA).match
_looks_numeric = re.compile(
    r"[-+\u2212(]?[$€£¥]?[.,]?\d[\d.,'\s]*([ed][-+]?\d+)?[-)%$€£¥]?|[-+]?inf(inity)?", re.IGNORECASE
)


def looks_numeric(cell: str) -> bool:
    """A quick look at one cell, enough to tell data from a header."""
    return _looks_numeric.fullmatch(cell) is not None


def decimal_mark(cells: Iterable[str], usual: str | None = ".") -> str | None:
    """The decimal mark that a sample of cells proves, or else `usual`. None leaves it open."""
    proved, commas = set(), False
    for cell in cells:
        if "." in cell or "," in cell:
            point, comma = bool(_is_point_number(cell)), bool(_is_comma_number(cell))
            commas |= comma and "," in cell
            if point != comma:
                proved.add("." if point else ",")
    if len(proved) == 1:
        return proved.pop()
    return None if commas else usual


def parse_numbers(words: pa.ChunkedArray, cells: Cells) -> Floats:
    """The value of each trimmed word, correctly rounded; NaN where it is not a number."""
    decimal = cells.table.options.decimal
    if decimal == ".":
        with contextlib.suppress(pa.ArrowInvalid):
            return to_floats(words)

    words = pc.utf8_normalize(words, "NFKC")
    for pattern, replacement in _REWRITES:
        words = pc.replace_substring_regex(words, pattern, replacement)
    by_point = _values(words, _WITH_POINT, "[, ']")
    by_comma = _values(words, _WITH_COMMA, "[. ']")

    point_lead = np.count_nonzero(np.isnan(by_comma)) - np.count_nonzero(np.isnan(by_point))
    if point_lead:
        return by_point if point_lead > 0 else by_comma
    ambiguous = (by_point < by_comma) | (by_point > by_comma)
    if decimal is None and ambiguous.any():
        first = np.argmax(ambiguous)
        raise cells.error(
            ambiguous,
            f"is {by_point[first]:g} with a decimal point and {by_comma[first]:g} with a decimal "
            "comma. Say which with --decimal . or --decimal ,",
        )
    return by_comma if decimal == "," else by_point


def numbers_or_nan(cells: Cells) -> Floats:
    """The cells that are plainly numbers, and NaN for the others."""
    with contextlib.suppress(InputError, pa.ArrowException):
        if cells.is_text:
            return parse_numbers(pc.utf8_trim_whitespace(cells.values), cells)
        return to_floats(cells.values)
    return np.full(len(cells.values), np.nan)


def to_floats(values: pa.ChunkedArray) -> Floats:
    floats: Floats = values.cast(pa.float64(), safe=False).to_numpy()
    return floats


def matches(words: pa.ChunkedArray, pattern: str) -> Bools:
    found: Bools = pc.match_substring_regex(words, pattern).fill_null(False).to_numpy()
    return found


def _values(words: pa.ChunkedArray, pattern: str, thousands: str) -> Floats:
    valid = pc.match_substring_regex(words, rf"{pattern}|(?i)^[+-]?inf(?:inity)?$")
    plain = pc.replace_substring_regex(pc.if_else(valid, words, None), thousands, "")
    return to_floats(pc.replace_substring(plain, ",", "."))
