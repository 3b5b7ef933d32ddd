"""Tells columns that label rows, or the things that rows belong to, from those that measure."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distopt.arrays import Floats, Ints
from distopt.tables.columns.values.kinds import infer_kind
from distopt.tables.columns.values.marks import AMONG_NUMBERS, given_marks, is_missing
from distopt.tables.columns.values.numbers import numbers_or_nan
from distopt.tables.read.table import Cells

_IDENTIFIER_WORDS = frozenset({"id", "uuid", "guid"})
_INDIVIDUAL = re.compile(
    r"(patient|subject|participant|person|customer|user|specimen|sample)"
    r" ?(id|no|nr|num|number|code|name)?"
)
_UNIT = re.compile(r"[(\[]")
_HASH = re.compile(r"(?=.*\d)(?=.*[a-f])[-\da-f]{16,}", re.IGNORECASE)
_NEARLY_ALL = 0.9
_SAMPLE = 200
_FEWEST_UNNAMED = 10  # with fewer distinct values, only its name can show an identifier
_BALANCED = 0.7  # the share of individuals that a study measures equally often
_LONGEST_SWEEP = 1000
_NO_CHANCE = 30  # measurements this many are never both dense and all distinct


def is_unnamed(name: str) -> bool:
    """pandas calls a blank header cell 'Unnamed: 0'."""
    return name in ("", "Unnamed: 0")


def labels_rows(distinct: int, rows: int) -> bool:
    """Whether a column has another value in nearly every row."""
    return distinct >= _NEARLY_ALL * rows


def is_identifier(cells: Cells) -> bool:
    """Whether a column says whom or what each row is about, by its name or by its values."""
    if _UNIT.search(cells.name) or pa.types.is_timestamp(cells.values.type):
        return False
    first = replace(cells, values=cells.values[:_SAMPLE])
    kind = infer_kind(first)
    numbers = numbers_or_nan(first) if kind == "number" else None
    if numbers is not None and (numbers > np.floor(numbers)).any():
        return False
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z][a-zD])", " ", cells.name).lower())
    is_individual = _INDIVIDUAL.fullmatch(" ".join(words))
    if _IDENTIFIER_WORDS.intersection(words[:1] + words[-1:]):
        return True
    if kind != "category":
        return bool(is_individual) or (numbers is not None and _numbers_blocks(cells, numbers))
    labels = [w.strip() for w in first.values.unique().drop_null().to_pylist()]
    labels = [label for label in labels if not is_missing(label, ())]
    coded = all(re.search(r"\d", label) for label in labels)
    if is_individual:  # but a school has a few subjects too
        return coded or len(labels) >= 2 * _FEWEST_UNNAMED
    if all(map(_HASH.fullmatch, labels)):
        return True
    # Codes of one or two patterns, such as P01 to P48, each in its own block of rows.
    patterns = {re.sub(r"\d+", "0", label) for label in labels}
    lettered = any(map(str.isalpha, "".join(patterns)))  # unlike the bands 10-19 and 20-29
    if not (coded and lettered and len(patterns) <= 2 and _are_blocks(group_numbers(first), 1)):
        return False
    return _are_blocks(group_numbers(cells), _FEWEST_UNNAMED)


def group_numbers(cells: Cells) -> Ints:
    """Numbers an identifier's values as they first appear. A row without one stands alone."""
    values, marks = cells.values, given_marks(cells)
    if cells.is_text:
        values = pc.utf8_lower(pc.utf8_trim_whitespace(values))
    encoded = pc.dictionary_encode(values, null_encoding="encode").combine_chunks()
    words = encoded.dictionary.cast(pa.string()).fill_null("")
    gaps = pc.is_in(words, pa.array(AMONG_NUMBERS.union(map(str.lower, marks))))
    numbers: Ints = encoded.indices.to_numpy().astype(np.int64)
    blank = gaps.to_numpy(zero_copy_only=False)[numbers]
    if blank.any():
        numbers[blank] = len(words) + np.arange(np.count_nonzero(blank))
        numbers = pa.array(numbers).dictionary_encode().indices.to_numpy().astype(np.int64)
    return numbers


def counts_rows(name: str, values: Floats, rows: Ints) -> bool:
    """Whether whole numbers count the rows, even if these were since sorted or thinned out.

    Years, sweeps such as 20 to 60 degrees, and columns with a unit measure something.
    """
    first = values[:_SAMPLE]
    if _UNIT.search(name) or (first % 1 != 0).any() or len(np.unique(first)) < len(first):
        return False
    low, span = values.min(), np.ptp(values) + 1
    if not low >= 0 or (span > 2 * len(values) and np.ptp(values - rows) > 0):
        return False
    steps = np.diff(np.sort(values))
    if (steps < 1).any() or (steps % 1).any() or (steps.min() > 1 and np.ptp(values - rows) > 0):
        return False
    if low >= 1500 and low + span <= 2200:
        return False
    is_full = span == len(values)
    if low in (0, 100, rows[0]) or low % 100 == 1 or low >= 1000:  # where counts start
        in_order = len(np.unique(np.sign(np.diff(first)))) == 1
        return bool(in_order or is_full or len(values) >= _NO_CHANCE)
    return len(values) > _LONGEST_SWEEP if is_full else len(values) >= _NO_CHANCE


def _are_blocks(numbers: Ints, fewest: int) -> bool:
    """Whether group numbers repeat, and only in adjacent rows."""
    count = numbers[-1] + 1
    return bool((np.diff(numbers) >= 0).all() and fewest <= count < _NEARLY_ALL * len(numbers))


def _numbers_blocks(cells: Cells, first: Floats) -> bool:
    """Whether 1, 1, 2, 2, ... numbers individuals, each with a trait or a treatment."""
    if first[0] not in (0, 1) or not np.isin(np.diff(first), (0, 1)).all() or first[0] != first[1]:
        return False
    numbers = numbers_or_nan(cells)
    steps = np.diff(numbers)
    if not np.isin(steps, (0, 1)).all() or steps.sum() + 1 < _FEWEST_UNNAMED:
        return False
    sizes = np.bincount(numbers.astype(np.int64))
    is_balanced = np.bincount(sizes)[1:].max() >= _BALANCED * np.count_nonzero(sizes)
    for other in map(cells.table.__getitem__, cells.table.names):
        if other.values[0] != other.values[1]:  # settles most columns without reading them
            continue
        changes = np.diff(group_numbers(other)) != 0
        if changes[steps == 0].any() or not changes.any():
            continue
        # A trait goes up and down from one block to the next.
        between = np.diff(numbers_or_nan(other))[steps == 1]
        if min((between > 0).mean(), (between < 0).mean()) > 0.2:
            return True
        # Several share a treatment. So do sorted ages a band, but in blocks of every size.
        if is_balanced and not changes[steps == 1].all():
            return True
    return False
