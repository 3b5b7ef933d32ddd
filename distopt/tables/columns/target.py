"""Reads the target: numbers to regress on, or classes."""

import re
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import pyarrow.compute as pc

from distopt.arrays import Floats
from distopt.errors import InputError
from distopt.tables.columns.values.codes import as_mark, find_codes
from distopt.tables.columns.values.doubts import DoubtfulMarks
from distopt.tables.columns.values.kinds import infer_kind, read_notated
from distopt.tables.columns.values.levels import (
    LevelCodes,
    distinct_words,
    find_levels,
    level_name,
)
from distopt.tables.columns.values.marks import is_missing, missing_words
from distopt.tables.columns.values.numbers import looks_numeric
from distopt.tables.options import Roles
from distopt.tables.read.table import Cells
from distopt.wording import as_option, counted, listed, quoted

Label: TypeAlias = str | int | bool

MAX_CLASSES = 1000
_FEW_VALUES = 10
_SAMPLE = 1000


def read_target(cells: Cells, roles: Roles) -> tuple[Floats, tuple[Label, ...]]:
    """The values, NaN where there is none, and the labels if the values are class numbers."""
    task, as_is = roles.task, cells.name in roles.keep
    if task not in (None, "regression", "classification"):
        raise InputError(f"--task must be regression or classification, not {task!r}")
    kind = infer_kind(cells)
    if task == "classification" or (task is None and kind == "category" and _is_text(cells)):
        return _read_classes(cells, kind == "number", as_is)
    if kind == "date" or (kind == "category" and task):
        examples = [str(value) for value in cells.values.unique().drop_null()[:3].to_pylist()]
        raise InputError(
            f"{_subject(cells)} must be numeric for a regression, but it holds "
            f"{'dates' if kind == 'date' else 'text'} such as {listed(examples)}. "
            "Name another column with --target, or give --task classification"
        )
    y = _read_numbers(cells, as_is)
    if task is None and _few_values(y) == [0, 1]:
        return _read_classes(cells, True, as_is)
    return y, ()


def read_known_target(cells: Cells, classes: Sequence[Label], as_is: bool) -> Floats:
    """The target of further rows, in the terms that the training rows set."""
    if not classes:
        return _read_numbers(cells, as_is)
    words = distinct_words(cells)
    levels = [level_name(str(label)) for label in classes]
    if _all_numeric(levels):
        words.marks.update(name for name in words.names if is_missing(name, ()))
    y = LevelCodes(levels)(words)
    if (y == len(classes)).any():
        raise cells.error(y == len(classes), "is a class that the training table does not have")
    return y


def describe_task(y: Floats, classes: Sequence[Label], task: str | None) -> list[str]:
    """Notes on what is predicted, with the way to the other task where that could be meant."""
    if classes:
        labels = [str(label) for label in classes]
        numeric = task is None and _all_numeric(labels)
        other = " To predict it as a number, give --task regression." if numeric else ""
        return [f"Classifying into {len(classes):,} classes: {listed(labels)}.{other}"]
    values = _few_values(y)
    if task or not values or not all(map(float.is_integer, values)):
        return []
    return [
        f"The target takes only {counted(len(values), 'whole number')}, and is predicted as a "
        "number. If they are classes, give --task classification."
    ]


def _subject(cells: Cells) -> str:
    return f"{cells.table.source}: the target {quoted(cells.name)}"


def _all_numeric(words: Sequence[str]) -> bool:
    return all(map(looks_numeric, words))


def _is_text(cells: Cells) -> bool:
    """Classes are not written 2.75, so that is a measurement, however many words surround it."""
    words = cells.values.unique().drop_null()[:_SAMPLE].to_pylist()
    return sum(bool(re.fullmatch(r"\s*-?\d*[.,]\d+\s*", word)) for word in words) < 2


def _few_values(y: Floats) -> list[float]:
    """The distinct values, or none if there are many."""
    for part in (y[:_SAMPLE], y):
        values = np.unique(part[~np.isnan(part)])
        if len(values) > _FEW_VALUES:
            return []
    return list(values.tolist())


def _read_numbers(cells: Cells, as_is: bool) -> Floats:
    advice = ", or take the column as classes with --task classification"
    y, _ = read_notated(cells, "number", advice=advice)
    if not as_is and (codes := find_codes(y)):
        marks = list(map(as_mark, codes))
        problem = (
            f"stands far from the target's other values, like a code for a missing one "
            f"({' and '.join(marks)}). If it is real, give {as_option('--keep', cells.name)}"
        )
        error = cells.error(np.isin(y, codes), problem)
        raise DoubtfulMarks(str(error), [f"{cells.name}={mark}" for mark in marks])
    return y


def _read_classes(cells: Cells, numeric: bool, as_is: bool) -> tuple[Floats, tuple[Label, ...]]:
    _check_count(cells)
    words = distinct_words(cells)
    if numeric:
        words.marks.update(name for name in words.names if is_missing(name, ()))
    gaps = missing_words(words.names, words.marks)
    if "None" not in words.marks:  # as an outcome, it is a class
        gaps.discard("None")
    levels = list(find_levels(words, gaps, merge=not as_is))
    if _all_numeric(levels):
        levels.sort(key=_numeric_order)
    y = LevelCodes(levels)(words)
    first_rows = [int(np.argmax(words.places == words.names.index(level))) for level in levels]
    written = cells.as_written().take(first_rows).to_pylist() if levels else []
    return y, _as_labels(written)


def _check_count(cells: Cells) -> None:
    distinct, rows = pc.count_distinct(cells.values).as_py(), len(cells.values)
    if distinct > MAX_CLASSES:
        cause = f"and the limit for classes is {MAX_CLASSES:,}"
    elif distinct > max(rows / 2, 5):
        cause = "too few rows for each to learn them as classes"
    else:
        return
    raise InputError(
        f"{_subject(cells)} has {distinct:,} distinct values in {counted(rows, 'row')}, {cause}. "
        "If it holds identifiers or free text, name another column with --target"
    )


def _numeric_order(level: str) -> float:
    try:
        return float(level)
    except ValueError:
        return np.inf


def _as_labels(written: list[object]) -> tuple[Label, ...]:
    """Labels of one type, since an array of mixed ones would turn them all into text."""
    words = [
        str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()
        for cell in written
    ]
    if set(words) <= {"False", "True"}:
        return tuple(word == "True" for word in words)
    if all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", word) for word in words):
        return tuple(map(int, words))
    return tuple(words)
