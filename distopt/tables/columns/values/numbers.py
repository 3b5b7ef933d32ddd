"""Numbers as people write them: 1,234.5 and 1.234,5, (12), 45%, US$3, 1.4 kg, <0.05, true."""

import contextlib
import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distopt.arrays import Bools, Floats
from distopt.errors import InputError
from distopt.tables.read.table import Cells


def _pattern(decimal: str, thousands: str) -> str:
    groups = rf"(?:[{thousands} ']\d{{3}})+|(?:[{thousands}]\d\d)+[{thousands}]\d{{3}}"  # or lakhs
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{groups}))"
    return rf"^[+-]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][+-]?\d+)?$"


_WITH_POINT = _pattern(".", ",")
_WITH_COMMA = _pattern(",", ".")

# These patterns mean the same to Python and to Arrow.
_CURRENCY = "[$¢-¥֏৳฿៛\u20a0-\u20cf]"
MONEY = f"[A-Z]{{0,3}}{_CURRENCY}"
_LETTER = r"[^\d\s.,+\-()<>≤≥=~:/_#]"
_PREFIX = rf"{_LETTER}{{1,4}}\.?"
_DIGITS = r"[.,]?\d(?:[\d.,' ]*\d)?[.,]?(?:[eE][+-]?\d+)?"

# Applied in order, to text in the Unicode form NFKC.
REWRITES = (
    ("[\u2212\u2013]", "-"),
    ("\u2019", "'"),
    (rf"(\d) *(?:(?:±|\+/?-) *{_DIGITS}|\(\d+\))", r"\1"),  # an uncertainty, before the unit
    (r" *(?:±|\+/-).*", ""),  # or after it
    (rf"^({MONEY}) *-$|^- *({MONEY})$", r"\1\2 0"),  # accountants' zeros
    (rf"^({_PREFIX})? *\(([^()]*\d[^()]*)\)$", r"-\1\2"),  # and their negatives
    (rf"^((?:{MONEY} *)?{_DIGITS})-$", r"-\1"),
    (r"^([+-]?\d*\.\d+)[dD]([+-]\d+)$", r"\1e\2"),  # Fortran's exponent
    (r"(?i)^true$", "1"),
    (r"(?i)^false$", "0"),
    (r"^< *[A-Za-z]{2,4}$", "<0"),  # below a limit that is only named, as in <LOD
)
PARTS = (
    rf"^(?P<bound>[<>≤≥~]?)=? *(?P<sign>[+-]?)(?P<prefix>(?:{_PREFIX})?)(?P<space> *)"
    rf"(?P<number>[+-]?{_DIGITS}) *(?P<suffix>(?:/?{_LETTER}.{{0,19}})?)$"
)
BELOW = ("<", "≤")

_is_point_number = re.compile(_WITH_POINT).match
_is_comma_number = re.compile(_WITH_COMMA).match
_is_plain = re.compile(rf"[+-]?{_DIGITS}|[+-]?(?i:inf(?:inity)?)").fullmatch


class Written(NamedTuple):
    """The parts of one cell that holds a number."""

    bound: str
    sign: str
    prefix: str
    space: str
    number: str
    suffix: str

    @property
    def unit(self) -> str:
        return self.prefix + self.suffix

    @property
    def is_whole(self) -> bool:
        return not re.search(r"[.,]\d", self.number)

    @property
    def is_certain(self) -> bool:
        """Whether no letters make it look like a code, as in B12 or 3rd."""
        return self.unit in ("", "%") or is_money(self.unit)


class Parsed(NamedTuple):
    values: Floats  # NaN where a cell is no number
    decimal: str | None
    units: pa.ChunkedArray | None = None  # None if all cells are plain


def split_number(cell: str) -> Written | None:
    if _is_plain(cell):
        return Written("", "", "", "", cell, "")
    cell = unicodedata.normalize("NFKC", cell[:100])
    for pattern, replacement in REWRITES:
        cell = re.sub(pattern, replacement, cell)
    found = re.match(PARTS, cell)
    return Written(**found.groupdict()) if found else None


def is_money(unit: str) -> bool:
    return re.fullmatch(MONEY, unit) is not None


def looks_numeric(cell: str) -> bool:
    """A look at one cell, enough to tell data from a header."""
    if _is_plain(cell):
        return True
    written = split_number(cell) if any(map(str.isdecimal, cell)) else None
    if written is None:
        return False
    is_name = written.is_whole or (written.prefix and not written.space)  # 400nm, PM2.5
    return written.is_certain or not is_name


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


def parse_numbers(words: pa.ChunkedArray, cells: Cells, decimal: str | None) -> Parsed:
    """Reads trimmed words, correctly rounded. `decimal` holds unless they prove the other mark."""
    if decimal == ".":
        with contextlib.suppress(pa.ArrowInvalid):
            return Parsed(to_floats(words), decimal)
    if not matches(words, r"[^-+\d.,eE]|[-+]$").any():
        return Parsed(*_by_decimal_mark(words, cells, decimal))

    words = pc.utf8_normalize(words, "NFKC")
    for pattern, replacement in REWRITES:
        words = pc.replace_substring_regex(words, pattern, replacement)
    bound, sign, prefix, _, number, suffix = pc.extract_regex(words, PARTS).flatten()
    # Moving the exponent gives exactly the value that a spreadsheet stores for a percentage.
    exponent = pc.if_else(pc.equal(suffix, "%"), "e-2", "")
    number = pc.coalesce(pc.binary_join_element_wise(sign, number, exponent, ""), words)
    values, decimal = _by_decimal_mark(number, cells, decimal)
    below = pc.is_in(bound, pa.array(BELOW)).to_numpy() & (values > 0)
    units = pc.binary_join_element_wise(prefix, suffix, "")
    return Parsed(np.where(below, values / 2, values), decimal, units)


def numbers_or_nan(cells: Cells) -> Floats:
    """The cells that are plainly numbers, and NaN for the others."""
    with contextlib.suppress(InputError, pa.ArrowException):
        if not cells.is_text:
            return to_floats(cells.values)
        words = pc.utf8_trim_whitespace(cells.values)
        values, _, units = parse_numbers(words, cells, cells.table.options.decimal)
        if units is None:
            return values
        return np.where(matches(units, f"^(?:%?|{MONEY})$"), values, np.nan)
    return np.full(len(cells.values), np.nan)


def to_floats(values: pa.ChunkedArray) -> Floats:
    if not (pa.types.is_floating(values.type) or pa.types.is_integer(values.type)):
        values = values.cast(pa.float64(), safe=False)
    floats: Floats = values.to_numpy().astype(np.float64, copy=False)
    return floats


def matches(words: pa.ChunkedArray, pattern: str) -> Bools:
    found: Bools = pc.match_substring_regex(words, pattern).fill_null(False).to_numpy()
    return found


def _by_decimal_mark(
    words: pa.ChunkedArray, cells: Cells, decimal: str | None
) -> tuple[Floats, str | None]:
    by_point = _values(words, _WITH_POINT, "[, ']")
    by_comma = _values(words, _WITH_COMMA, "[. ']")
    point_lead = np.count_nonzero(np.isnan(by_comma)) - np.count_nonzero(np.isnan(by_point))
    if point_lead:
        decimal = "." if point_lead > 0 else ","
    ambiguous = (by_point < by_comma) | (by_point > by_comma)
    if decimal is None and ambiguous.any():
        first = np.argmax(ambiguous)
        raise cells.error(
            ambiguous,
            f"is {by_point[first]:g} with a decimal point and {by_comma[first]:g} with a decimal "
            "comma. Say which with --decimal . or --decimal ,",
        )
    return by_comma if decimal == "," else by_point, decimal


def _values(words: pa.ChunkedArray, pattern: str, thousands: str) -> Floats:
    valid = pc.match_substring_regex(words, rf"{pattern}|(?i)^[+-]?inf(?:inity)?$")
    plain = pc.replace_substring_regex(pc.if_else(valid, words, None), thousands, "")
    return to_floats(pc.replace_substring(plain, ",", "."))
