"""A column's cells as category levels, spelled the same however the table was saved."""

import re
import unicodedata
from collections.abc import Sequence
from decimal import Context

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distopt.arrays import Floats, Ints
from distopt.tables.columns.marks import AMONG_WORDS, missing_words
from distopt.tables.read.table import Cells

# What word processors put in place of the keyboard's punctuation.
TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?", re.ASCII)
_LONG_ENOUGH_FOR_ANY_ID = Context(prec=100)


def level_name(word: str) -> str:
    """One spelling for 1, 1.0 and 01, for True and TRUE, and for any spacing or Unicode form."""
    word = " ".join(unicodedata.normalize("NFC", word).translate(TYPOGRAPHY).split())
    if _NUMBER.fullmatch(word):
        number = _LONG_ENOUGH_FOR_ANY_ID.create_decimal(word)
        return f"{number.normalize(_LONG_ENOUGH_FOR_ANY_ID):f}" if number else "0"
    return word.lower() if word.lower() in ("true", "false") else word


def distinct_words(cells: Cells) -> tuple[list[str], Ints]:
    """The level name of each distinct cell, and each row's place in that list."""
    encoded = pc.dictionary_encode(cells.values, null_encoding="encode").combine_chunks()
    words = encoded.dictionary.cast(pa.string()).fill_null("").to_pylist()
    if pa.types.is_timestamp(cells.values.type):  # as a CSV file would spell them
        words = [re.sub(r"( 00:00:00)?(\.0+)?$", "", word) for word in words]
    elif cells.table.options.decimal == ",":
        words = [re.sub(r"^(\s*-?\d+),(\d+\s*)$", r"\1.\2", word) for word in words]
    return [level_name(word) for word in words], encoded.indices.to_numpy()


def find_levels(cells: Cells) -> tuple[str, ...]:
    words = set(distinct_words(cells)[0])
    return tuple(sorted(words - missing_words(words, extra_marks(cells))))


def level_codes(cells: Cells, levels: Sequence[str]) -> Floats:
    """Each cell's place in `levels`: NaN if it is missing, len(levels) if it is new."""
    codes = dict.fromkeys(AMONG_WORDS | extra_marks(cells), np.nan)
    codes.update((level, code) for code, level in enumerate(levels))
    words, places = distinct_words(cells)
    return np.array([codes.get(word, len(levels)) for word in words], dtype=float)[places]


def extra_marks(cells: Cells) -> set[str]:
    return {level_name(mark) for mark in cells.table.options.missing}
