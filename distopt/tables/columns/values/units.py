"""Tells numbers with a unit from codes, and finds the cells of a column in another unit."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distopt.arrays import Bools
from distopt.tables.columns.values.notation import Notation
from distopt.tables.columns.values.numbers import MONEY, Parsed, Written, is_money

_FEWEST_VALUES = 3  # 36 months and 60 months make a fine category
_MOST_UNITS = 3  # with more, such as seats 12A to 12F, the letters are no units
_MOST_COUNTS = 30


def are_measurements(numbers: Sequence[Written], rows: int) -> bool:
    """Whether a column's distinct cells, which fill `rows` rows, are amounts of something."""
    units = {number.unit for number in numbers} - {""}
    if len(numbers) < _FEWEST_VALUES or len(units) > _MOST_UNITS:
        return False
    whole = all(number.is_whole for number in numbers)
    if prefixes := {number.prefix for number in numbers if not is_money(number.prefix)} - {""}:
        # Letters before a number make a code (lot 7, v1.2), unless they read as a currency.
        return min(map(len, prefixes)) > 1 and (not whole or _are_prices(numbers, prefixes))
    if not whole or all(_agree(unit, max(units, key=len)) for unit in units):
        return True
    # A few counts of several things, such as 2 beds and 3 rooms, lose nothing as levels.
    return len(numbers) > min(_MOST_COUNTS, rows / 2)


def common_unit(parsed: Parsed) -> str:
    if parsed.units is None:
        return ""
    counts = pc.value_counts(parsed.units.filter(parsed.values != 0).drop_null()).to_pylist()
    rows = Counter({count["values"]: count["counts"] for count in counts})
    if any(map(is_money, rows)):
        del rows[""]
    return str(max(rows, key=rows.__getitem__, default=""))


def in_another_unit(parsed: Parsed, unit: str, trained: Notation | None) -> Bools:
    """The cells that cannot be taken as in `unit`. New rows may leave the trained unit out."""
    values = parsed.values
    units = parsed.units or pa.chunked_array([pa.repeat("", len(values))])
    wrong = np.zeros(len(values), dtype=bool)
    for other in units.unique().drop_null().to_pylist()[:1000]:
        fits = _agree(other, unit)
        if trained and trained.unit is None:  # a model that did not record its units
            fits = other in ("", "%") or is_money(other)
        elif trained and not fits:
            fits = not other or (other == "%" and not unit and trained.fractions)
        if not fits:
            wrong |= pc.equal(units, other).fill_null(False).to_numpy()
    if trained and trained.fractions and unit == "%":
        wrong |= pc.equal(units, "").fill_null(False).to_numpy() & (np.abs(values) > 1)
    found: Bools = wrong & (np.abs(values) > 0)  # zero is zero in any unit
    return found


def unit_pattern(unit: str) -> str:
    """A regular expression for the spellings of a unit that `_agree` accepts."""
    if not unit:
        return MONEY
    if len(unit) < 3 or not unit.isalpha():
        return re.escape(unit)
    singulars = [unit[:-cut] for cut in (1, 2) if len(unit) - cut >= 3]
    return "|".join([rf"{unit}[^\W\d]{{0,2}}", *singulars])


def _agree(one: str, other: str) -> bool:
    short, long = sorted((one, other), key=len)
    is_plural = len(short) >= 3 and long.isalpha() and short in (long[:-1], long[:-2])
    return short == long or is_plural or (not short and is_money(long))


def _are_prices(numbers: Sequence[Written], prefixes: set[str]) -> bool:
    """EUR 120 and EUR 4500 are; serial numbers such as LOT 7 are dense or of one width."""
    digits = ["".join(filter(str.isdecimal, number.number)) for number in numbers]
    return (
        all(len(prefix) == 3 and prefix.isupper() for prefix in prefixes)
        and all(number.space for number in numbers)
        and len(set(map(len, digits))) > 1
        and max(map(int, digits)) > 10 * len(digits)
    )
