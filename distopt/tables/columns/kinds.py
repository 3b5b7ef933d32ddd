"""Decides whether a column holds numbers, dates or categories, and reads it as such."""

import contextlib
import re
import shlex
from collections.abc import Collection
from typing import Literal, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distopt.arrays import Bools, Floats
from distopt.errors import InputError
from distopt.tables.columns.dates import looks_like_date, parse_dates, to_days
from distopt.tables.columns.marks import AMONG_NUMBERS, is_missing
from distopt.tables.columns.numbers import looks_numeric, parse_numbers, to_floats
from distopt.tables.read.table import Cells
from distopt.tables.wording import quoted

Kind: TypeAlias = Literal["number", "category", "date"]

_SAMPLE = 200
_MEASUREMENT = re.compile(r"[<>~]?\s*[-+]?\d[\d.,]*(?P<unit>\D*|\D*m-?[123])")
_FEWEST_MEASUREMENTS = 6  # fewer, such as "36 months" and "60 months", make a fine category


def infer_kind(cells: Cells) -> Kind:
    """The kind of most cells. Reading the column then names any cell that does not fit."""
    if not cells.is_text:
        return "date" if pa.types.is_timestamp(cells.values.type) else "number"
    tally = _tally(cells)
    if not tally or all(word.lower() in ("true", "false") for word in tally):
        return "number"
    if _mostly(tally, [word for word in tally if looks_like_date(word)]):
        return "date"
    if _mostly(tally, [word for word in tally if looks_numeric(word)]):
        return "number"
    return "number" if _are_measurements(tally) else "category"


def read_quantities(cells: Cells, kind: Kind, may_be_text: bool = False) -> Floats:
    """A column of numbers or dates, with NaN for missing cells. Any other cell is an error."""
    if cells.is_text:
        values = _parse(cells, kind, may_be_text)
    elif infer_kind(cells) == kind:
        values = (to_days if kind == "date" else to_floats)(cells.values)
    elif cells.values.null_count == len(cells.values):
        values = np.full(len(cells.values), np.nan)
    else:
        raise cells.error(cells.values.is_valid().to_numpy(), f"is not a {kind}")

    if kind == "number" and (marks := numeric_marks(cells.table.options.missing)):
        values = np.where(np.isin(values, marks), np.nan, values)
    infinite = np.isinf(values)
    if infinite.any():
        raise cells.error(
            infinite, "is infinite. Correct the cell, or take it as missing with --missing inf"
        )
    return values


def numeric_marks(marks: tuple[str, ...]) -> list[float]:
    """The marks that are numbers, so that -200 also stands for -200.0, and inf for -inf."""
    numbers = []
    for mark in marks:
        with contextlib.suppress(ValueError):
            numbers.append(float(mark.replace(",", ".")))
    return numbers + [-number for number in numbers if np.isinf(number)]


def _tally(cells: Cells) -> dict[str, int]:
    """How often each word occurs, for a sample of the words that are not missing marks."""
    counts = pc.value_counts(pc.utf8_trim_whitespace(cells.values).drop_null())
    if len(counts) > _SAMPLE:
        counts = counts.take(np.linspace(0, len(counts) - 1, _SAMPLE, dtype=int))
    pairs = zip(counts.field(0).to_pylist(), counts.field(1).to_pylist(), strict=True)
    extra = cells.table.options.missing
    return {word: count for word, count in pairs if not is_missing(word, extra)}


def _mostly(tally: dict[str, int], some: list[str]) -> bool:
    """By distinct words too, since one word such as <LOD can fill most of a numeric column."""
    return 2 * len(some) > len(tally) or 2 * sum(map(tally.__getitem__, some)) > sum(tally.values())


def _are_measurements(words: Collection[str]) -> bool:
    """Whether these are numbers with units, such as 12 kg, rather than codes, such as 2a and 3b."""
    units = [found["unit"] for word in words if (found := _MEASUREMENT.fullmatch(word))]
    if len(units) < max(_FEWEST_MEASUREMENTS, 0.9 * len(words)):
        return False
    distinct = set(units) - {""}
    return len(distinct) <= (3 if all(unit[0].isspace() for unit in distinct) else 1)


def _parse(cells: Cells, kind: Kind, may_be_text: bool) -> Floats:
    words = pc.utf8_trim_whitespace(cells.values)
    marks = AMONG_NUMBERS.union(mark.strip().lower() for mark in cells.table.options.missing)
    words = pc.if_else(pc.is_in(pc.utf8_lower(words), pa.array(marks)), None, words)
    values = (parse_dates if kind == "date" else parse_numbers)(words, cells)
    stray = np.isnan(values) & words.is_valid().to_numpy()
    if stray.any():
        raise _stray_word(cells, stray, kind, may_be_text)
    return values


def _stray_word(cells: Cells, stray: Bools, kind: Kind, may_be_text: bool) -> InputError:
    word = cells.values[int(np.argmax(stray))].as_py().strip()
    mark = shlex.quote(word) if word.isprintable() and len(word) < 40 else quoted(word)
    fixes = f"Correct the cell, or take it as missing with --missing={mark}"
    if re.fullmatch(r"[-+]?[\d.,]+\s*[^\d\s]+\d?", word):
        fixes = f"A unit belongs in the column's name. {fixes}"
    if may_be_text:
        fixes += f", or the column as text with --categories {shlex.quote(cells.name)}"
    return cells.error(stray, f"is not a {kind}. {fixes}")
