"""A column's cells as category levels, spelled the same however the table was saved."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from decimal import Context
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distopt.arrays import Floats, Ints
from distopt.tables.columns.values.marks import AMONG_WORDS, given_marks
from distopt.tables.read.table import Cells

# What word processors put in place of the keyboard's punctuation.
TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")
# Any space but one between digits: 1 1/2 is not 11/2.
IDLE_SPACE = r"(?<!\d) | (?!\d)"

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?", re.ASCII)
# What distopt's own CSV files put before text that could start a formula.
_GUARD = re.compile(r"^'(?=[=+\-@])")
_LONG_ENOUGH_FOR_ANY_ID = Context(prec=100)


class Words(NamedTuple):
    """The level name of each distinct cell, and each row's place in that list."""

    names: list[str]
    places: Ints
    marks: set[str]  # the user's marks for a missing value


def level_name(word: str) -> str:
    """One spelling for 1, 1.0 and 01, for True and TRUE, and for any spacing or Unicode form."""
    word = " ".join(unicodedata.normalize("NFC", word).translate(TYPOGRAPHY).split())
    if _NUMBER.fullmatch(word):
        number = _LONG_ENOUGH_FOR_ANY_ID.create_decimal(word)
        return f"{number.normalize(_LONG_ENOUGH_FOR_ANY_ID):f}" if number else "0"
    return word.lower() if word.lower() in ("true", "false") else word


def level_key(name: str) -> str:
    """A level's name without its letter case and spacing."""
    return re.sub(IDLE_SPACE, "", _GUARD.sub("", name)).casefold()


def distinct_words(cells: Cells, marks: Iterable[str] = ()) -> Words:
    distinct, places = _distinct(cells.values)
    texts = distinct if cells.is_text else distinct.cast(pa.string())
    words = [word or "" for word in texts.to_pylist()]
    if pa.types.is_timestamp(cells.values.type):  # as a CSV file would spell them
        words = [re.sub(r"( 00:00:00)?(\.0+)?$", "", word) for word in words]
    elif cells.table.options.decimal == ",":
        words = [re.sub(r"^(\s*-?\d+),(\d+\s*)$", r"\1.\2", word) for word in words]
    marks = set(map(level_name, [*marks, *given_marks(cells)]))
    names = list(map(level_name, words))
    # Rows of such a file may have been appended to the table that they came from.
    if guarded := set(filter(_GUARD.match, names)):
        guarded &= {f"'{name}" for name in names}
        names = [name[1:] if name in guarded else name for name in names]
    return Words(names, places, marks)


def _distinct(values: pa.ChunkedArray) -> tuple[pa.Array | pa.ChunkedArray, Ints]:
    if len(values) == 1:
        return values, np.zeros(1, np.int32)
    encoded = pc.dictionary_encode(values, null_encoding="encode").combine_chunks()
    return encoded.dictionary, encoded.indices.to_numpy()


def find_levels(words: Words, gaps: Collection[str], merge: bool) -> tuple[str, ...]:
    """The levels in order. With `merge`, the commonest of Low, low and LOW stands for all."""
    names = sorted(set(words.names).difference(gaps))
    spellings = _by_key(names).values()
    if not merge or not _are_careless([names for names in spellings if len(names) > 1]):
        return tuple(names)
    rows: Counter[str] = Counter()
    for name, count in zip(words.names, np.bincount(words.places).tolist(), strict=True):
        rows[name] += count
    return tuple(sorted(max(names, key=rows.__getitem__) for names in spellings))


def loose_codes(levels: Sequence[str]) -> dict[str, int]:
    """The place of each level by its key, for the keys that belong to one level alone."""
    places = {level: place for place, level in enumerate(levels)}
    return {key: places[names[0]] for key, names in _by_key(levels).items() if len(names) == 1}


class LevelCodes:
    """Gives each cell its place in `levels`: NaN if it is missing, len(levels) if it is new."""

    def __init__(self, levels: Sequence[str], exact: bool = False) -> None:
        self._levels, self._exact = levels, exact
        self._places = {level: place for place, level in enumerate(levels)}

    def __call__(self, words: Words) -> Floats:
        codes = [self._code(name, words.marks) for name in words.names]
        return np.array(codes, dtype=float)[words.places]

    def _code(self, name: str, marks: set[str]) -> float:
        if name in self._places:
            return self._places[name]
        if name in AMONG_WORDS or name in marks:
            return np.nan
        return self._loose.get(level_key(name), len(self._levels))

    @cached_property
    def _loose(self) -> dict[str, int]:
        return {} if self._exact else loose_codes(self._levels)


def _by_key(names: Iterable[str]) -> dict[str, list[str]]:
    spellings = defaultdict(list)
    for name in names:
        spellings[level_key(name)].append(name)
    return spellings


def _are_careless(clashes: list[list[str]]) -> bool:
    """Whether these spellings differ as words do. In symbols (Co and CO, Aa and aa) case counts."""
    has_word = any(len(set(filter(str.isalpha, level_key(names[0])))) >= 3 for names in clashes)
    recased = [names for names in clashes if len({name.replace(" ", "") for name in names}) > 1]
    words = [word for names in recased for name in names for word in name.split()]
    return has_word and all(
        word in (word.lower(), word.upper(), word.title(), word.capitalize()) for word in words
    )
