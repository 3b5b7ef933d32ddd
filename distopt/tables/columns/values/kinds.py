"""Decides whether a column holds numbers, dates or categories, and reads it as such."""

import contextlib
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Literal, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distopt.arrays import Bools, Floats
from distopt.errors import InputError
from distopt.tables.columns.values import dates, units
from distopt.tables.columns.values.doubts import DoubtfulMarks
from distopt.tables.columns.values.marks import AMONG_NUMBERS, given_marks, is_missing
from distopt.tables.columns.values.notation import Notation
from distopt.tables.columns.values.numbers import (
    Parsed,
    matches,
    parse_numbers,
    split_number,
    to_floats,
)
from distopt.tables.read.table import Cells
from distopt.wording import listed, quoted

Kind: TypeAlias = Literal["number", "category", "date"]

_SAMPLE = 200
_MOST_MARKS = 20
_BOUNDED = "^ *[<>≤≥]"


def infer_kind(cells: Cells) -> Kind:
    """The kind of most cells. Reading the column then names any cell that does not fit."""
    if pa.types.is_timestamp(cells.values.type):
        return "date"
    if not cells.is_text:
        return "date" if _are_compact_dates(cells) else "number"
    tally = _tally(cells.values, given_marks(cells))
    if all(word.lower() in ("true", "false") for word in tally) or dates.are_clocks(tally):
        return "number"
    if _mostly(tally, list(filter(dates.is_date, tally))):
        return "date"
    numbers = {word: number for word in tally if (number := split_number(word))}
    if all(number.bound for number in numbers.values()):  # bands, such as <18, 18-65 and >65
        return "category"
    certain = [w for w, n in numbers.items() if n.is_certain and w.lower() not in ("true", "false")]
    if _mostly(tally, certain):
        return "number"
    rows = sum(tally.values())
    is_measured = len(numbers) > 0.75 * len(tally) and units.are_measurements(
        list(numbers.values()), rows
    )
    return "number" if is_measured else "category"


def read_quantities(
    cells: Cells, kind: Kind, trained: Notation | None = None, marks: tuple[str, ...] = ()
) -> Floats:
    """A column of numbers or dates, with NaN for missing cells. Any other cell is an error."""
    return _read(cells, kind, trained, marks, "")[0]


def read_notated(cells: Cells, kind: Kind, advice: str = "") -> tuple[Floats, Notation]:
    """The values and how they were written. `advice` is a further way out of a stop."""
    values, notation = _read(cells, kind, None, (), advice)
    peak = np.fmax(-np.fmin.reduce(values, initial=0), np.fmax.reduce(values, initial=0))
    notation = notation or Notation(cells.table.options.decimal, unit="")
    return values, replace(notation, fractions=bool(peak <= 1))


def _read(
    cells: Cells, kind: Kind, trained: Notation | None, marks: tuple[str, ...], advice: str
) -> tuple[Floats, Notation | None]:
    marks += given_marks(cells)
    notation, is_dated = None, pa.types.is_timestamp(cells.values.type)
    if cells.is_text or (kind == "date" and not is_dated):
        values, notation = _parse(cells, kind, trained, marks, advice)
    elif is_dated and kind != "date":
        raise cells.error(cells.values.is_valid().to_numpy(), "is not a number")
    else:
        values = dates.to_days(cells.values) if is_dated else to_floats(cells.values)

    if marks and kind == "number" and (numbers := numeric_marks(marks)):
        values = np.where(np.isin(values, numbers), np.nan, values)
    if trained and trained.unit == "%" and not cells.is_text:
        _check_units(cells, Parsed(values, None), "%", trained, advice)
    if np.count_nonzero(infinite := np.isinf(values)):
        raise DoubtfulMarks(str(cells.error(infinite, "is infinite")), ["inf"])
    return values, notation


def numeric_marks(marks: Iterable[str]) -> list[float]:
    """The marks that are numbers, so that -200 also stands for -200.0, and inf for -inf."""
    numbers = []
    for mark in marks:
        with contextlib.suppress(ValueError):
            numbers.append(float(mark.replace(",", ".")))
    return numbers + [-number for number in numbers if np.isinf(number)]


def describe_bounds(cells: Cells, values: Floats) -> list[str]:
    """A note on the cells, such as <0.05, that were read from a limit."""
    if not cells.is_text:
        return []
    bounded = cells.values.filter(matches(cells.values, _BOUNDED) & ~np.isnan(values))
    limits = pc.utf8_trim_whitespace(bounded).unique()[:100].to_pylist()
    note = (
        f"In {quoted(cells.name)}, read {listed(limits)} as half the limit where the value lies "
        "below one, and as the limit where it lies above."
    )
    return [note] if limits else []


def _tally(words: pa.ChunkedArray, marks: Collection[str]) -> dict[str, int]:
    """How often each word occurs, for a sample of the words that are not missing marks."""
    counts = pc.value_counts(words.drop_null())
    if len(counts) > _SAMPLE:
        counts = counts.take(np.linspace(0, len(counts) - 1, _SAMPLE, dtype=int))
    tally = Counter[str]()
    trimmed = pc.utf8_trim_whitespace(counts.field(0))
    for word, count in zip(trimmed.to_pylist(), counts.field(1).to_pylist(), strict=True):
        tally[word] += count
    return {word: count for word, count in tally.items() if not is_missing(word, marks)}


def _mostly(tally: dict[str, int], some: list[str]) -> bool:
    """By distinct words too, since one word such as n.d. can fill most of a numeric column."""
    return 2 * len(some) > len(tally) or 2 * sum(map(tally.__getitem__, some)) > sum(tally.values())


def _are_compact_dates(cells: Cells) -> bool:
    """Whether numbers such as 20240131 are dates, as the first two hundred show."""
    first = to_floats(cells.values[:_SAMPLE].drop_null())
    first = first[~np.isin(first, numeric_marks(given_marks(cells)))]
    return bool(len(first)) and all(n.is_integer() and dates.is_date(f"{n:.0f}") for n in first)


def _parse(
    cells: Cells, kind: Kind, trained: Notation | None, marks: tuple[str, ...], advice: str
) -> tuple[Floats, Notation]:
    words = pc.utf8_trim_whitespace(cells.values) if cells.is_text else _as_digits(cells)
    gaps = AMONG_NUMBERS.union(mark.strip().lower() for mark in marks)
    words = pc.if_else(pc.is_in(pc.utf8_lower(words), pa.array(gaps)), None, words)
    parsed = None
    if kind == "date":
        values, dayfirst = dates.parse_dates(words, cells, trained.dayfirst if trained else None)
        notation = Notation(dayfirst=dayfirst)
    elif trained.clock if trained else _are_clocks(words):
        values, notation = dates.parse_clocks(words, cells), Notation(clock=True)
    else:
        decimal = (trained and trained.decimal) or cells.table.options.decimal
        parsed = parse_numbers(words, cells, decimal)
        unit = (trained.unit or "") if trained else units.common_unit(parsed)
        values, notation = parsed.values, Notation(parsed.decimal, unit)

    stray = np.isnan(values) & words.is_valid().to_numpy()
    if (values < 0).any():  # then zero is not a low value
        stray |= matches(words, r"^< *[A-Za-z]") & (trained is None)
    if stray.any():
        raise _stray_words(cells, words, stray, "time" if notation.clock else kind, advice)
    if parsed:
        _check_units(cells, parsed, notation.unit or "", trained, advice)
    return values, notation


def _as_digits(cells: Cells) -> pa.ChunkedArray:
    numbers = pa.chunked_array([pa.array(to_floats(cells.values), from_pandas=True)])
    return numbers.cast(pa.int64(), safe=False).cast(pa.string())


def _are_clocks(words: pa.ChunkedArray) -> bool:
    may_be = bool(matches(words.drop_null()[:_SAMPLE], r":|\..*\.").any())
    return may_be and dates.are_clocks(_tally(words, ()))


def _check_units(
    cells: Cells, parsed: Parsed, unit: str, trained: Notation | None, advice: str
) -> None:
    if parsed.units is None and unit != "%":
        return
    wrong = units.in_another_unit(parsed, unit, trained)
    if wrong.any():
        usual = f"in {quoted(unit)}" if unit else "as plain numbers"
        others = "the training rows" if trained else "most of its column"
        raise cells.error(
            wrong, f"is not written like {others}, {usual}. Write the column in one unit{advice}"
        )


def _stray_words(
    cells: Cells, words: pa.ChunkedArray, stray: Bools, noun: str, advice: str
) -> InputError:
    found = words.filter(stray).unique()[: _MOST_MARKS + 1].to_pylist()
    others = found[1:]
    problem = f"is not a {noun}" + (f", nor is {listed(others, _MOST_MARKS)}" if others else "")
    if limits := words.filter(matches(words, _BOUNDED) & ~stray).unique()[:100].to_pylist():
        problem += f" (limits such as {listed(limits)} are read, and so is <LOD for a low value)"
    error = cells.error(stray, f"{problem}. Correct the cells{advice}")
    if len(found) > _MOST_MARKS or not all(len(w) <= 40 and w.isprintable() for w in found):
        return error
    return DoubtfulMarks(str(error), found)
