"""`Schema.encode` for a DataFrame, as pandas calls that run without distopt."""

import re
import unicodedata
from collections import defaultdict
from functools import partial
from operator import attrgetter, methodcaller

import numpy as np
import pandas as pd

from distopt.steps import Branches, Step
from distopt.tables.columns.column import Column
from distopt.tables.columns.schema import Schema
from distopt.tables.columns.values.dates import CLOCK, DATE_REWRITES
from distopt.tables.columns.values.kinds import numeric_marks
from distopt.tables.columns.values.levels import IDLE_SPACE, TYPOGRAPHY, level_name, loose_codes
from distopt.tables.columns.values.marks import AMONG_NUMBERS, AMONG_WORDS
from distopt.tables.columns.values.notation import Notation
from distopt.tables.columns.values.numbers import BELOW, REWRITES
from distopt.tables.columns.values.units import unit_pattern

# `levels.level_name`, as far as regular expressions can say it. Applied in order.
_SPELLING = (
    {r"\s+": " ", **{chr(fancy): chr(plain) for fancy, plain in TYPOGRAPHY.items()}},
    {r"^ | $": "", "\u00a0": " "},
    {r"^(-?\d+)\.0*$": r"\1", r"^(-?\d+\.\d*[1-9])0+$": r"\1"},
    {r"^0+(\d+)$": r"\1", r"(?i)^true$": "true", r"(?i)^false$": "false"},
)
_TINY = r"-?0\.0000\d+"
_AS_TEXT: list[Step] = [
    methodcaller("astype", "string"),  # In pandas 2, "str" turns a gap into a word such as "None".
    methodcaller("fillna", ""),
    methodcaller("astype", "str"),
]
_AS_COLUMN: tuple[Step, ...] = (
    methodcaller("to_numpy", dtype=float, na_value=np.nan),
    methodcaller("reshape", -1, 1),
)


def input_steps(schema: Schema, id_column: Column | None = None) -> list[Step]:
    """From the user's frame to the encoded features, then any exposure, then any ids."""
    columns = [*schema.features, *[Column(str(schema.exposure), "number")] * bool(schema.exposure)]
    branches: list[list[Step]] = [
        [*_select(column, schema), *_encode(column, (*schema.missing, *column.missing))]
        for column in columns
    ]
    if id_column:
        marks = (*schema.missing, *id_column.missing)
        branches.append([*_select_if_there(id_column.name, schema), *_codes(id_column, marks)])
    return [
        methodcaller("rename", columns=str),
        methodcaller("rename", columns=str.strip),
        Branches(branches),
    ]


def _select(column: Column, schema: Schema) -> list[Step]:
    if column.kind != "date" or column is not schema.features[0]:
        return [methodcaller("__getitem__", column.name)]
    # These dates may be the frame's index, or the unnamed column that pandas saves it as.
    unnamed = ("index", "", "Unnamed: 0") if column.name not in schema.reading.names else ()
    return [
        methodcaller("reset_index", allow_duplicates=True),
        methodcaller("rename", columns=dict.fromkeys(unnamed, column.name)),
        methodcaller("__getitem__", [column.name]),
        methodcaller("take", [-1], axis=1),
        methodcaller("squeeze", axis=1),
    ]


def _select_if_there(name: str, schema: Schema) -> list[Step]:
    """Blank if the frame lacks it. A miss is silent, so names match as loosely as in `predict`."""
    plain = name.lstrip("#%").replace("_", "").replace(" ", "")
    spelling = r"[\s_]*".join(["(?i)^[#%]*", *map(re.escape, plain), "$"])
    return [
        methodcaller("drop", columns=sorted(set(schema.inputs) - {name}), errors="ignore"),
        methodcaller("filter", regex=spelling),
        methodcaller("sort_index", axis=1, key=methodcaller("__ne__", name)),
        methodcaller("assign", **{"": ""}),
        methodcaller("take", [0], axis=1),
        methodcaller("squeeze", axis=1),
    ]


def _encode(column: Column, marks: tuple[str, ...]) -> list[Step]:
    if column.kind == "category":
        return _codes(column, marks)
    gaps = "|".join(re.escape(mark.strip()) for mark in sorted({*AMONG_NUMBERS, *marks}))
    # A regular expression leaves alone what is not text, and skips a typed column at no cost.
    tidy: list[Step] = [
        methodcaller("astype", object),
        methodcaller("infer_objects"),
        *_rewriting((r"\s+", " "), ("^ | $", ""), (f"(?i)^(?:{gaps})$", np.nan)),
    ]
    if column.kind == "date":
        return [*tidy, *_days(column.notation, marks), *_AS_COLUMN]
    if column.notation.clock:
        return [*tidy, *_hours(), *_AS_COLUMN]
    below = f"^[{''.join(BELOW)}](?!=? *[-\u2212])"
    halved: list[Step] = [
        *_rewriting((below, np.nan)),
        methodcaller("isna"),
        methodcaller("map", {True: 0.5, False: 1.0}),
    ]
    values: list[Step] = [
        *_numbers(column.notation),
        methodcaller("replace", numeric_marks(marks), np.nan),
    ]
    return [
        *tidy,
        Branches([[*values, *_AS_COLUMN], [*halved, *_AS_COLUMN]]),
        methodcaller("prod", axis=1, keepdims=True),
    ]


def _rewriting(*rules: tuple[str, object]) -> list[Step]:
    return [methodcaller("replace", regex=pattern, value=value) for pattern, value in rules]


def _numbers(notation: Notation) -> list[Step]:
    """A cell in another unit stays text, so that it raises an error."""
    unit, thousands = notation.unit or "", "." if notation.decimal == "," else ","
    affix = unit_pattern(unit)
    return [
        *_rewriting(
            *_compatibility_forms(unit),
            *REWRITES,
            (r"^[<>≤≥~]=? *", ""),
            *[(r"(\d) *%$", r"\1e-2")] * (notation.unit in ("%", None) or notation.fractions),
            (rf"^([+-]?)(?:{affix}) *| *(?:{affix})$", r"\1"),
            (rf"(?<=\d)[{thousands}' ](?=(\d\d[{thousands}])*\d{{3}}(?!\d))", ""),
            (",", "."),
        ),
        methodcaller("astype", float),
    ]


def _compatibility_forms(unit: str) -> list[tuple[str, str]]:
    """What the Unicode form NFKC does to this unit, such as m² to m2."""
    signs: dict[str, str] = defaultdict(str)
    for sign in map(chr, range(0xA1, 0x3400 if unit else 0)):
        form = unicodedata.normalize("NFKC", sign)
        if form != sign and form in unit:
            signs[form] += sign
    return [(f"[{signs[form]}]", form) for form in signs]


def _days(notation: Notation, marks: tuple[str, ...]) -> list[Step]:
    # pandas takes the month first. Where training did not show the order, it must raise an error.
    order = {True: r"\2/\1/", False: r"\1/\2/", None: r"\1 or \2 first in "}[notation.dayfirst]
    return [
        *_AS_TEXT,
        *_rewriting((r"^(-?\d+)\.0$", r"\1")),
        methodcaller("replace", list(marks), np.nan),
        *_rewriting(*DATE_REWRITES, (r"^(\d\d?)[-/.](\d\d?)[-/.]", order)),
        partial(pd.to_datetime, format="mixed", utc=True),
        methodcaller("sub", pd.Timestamp(0, unit="s", tz="UTC")),
        methodcaller("div", pd.Timedelta(days=1)),
    ]


def _hours() -> list[Step]:
    return [
        *_AS_TEXT,
        *_rewriting((r"(?i)^12(?=[:.].*m$)", "0")),
        attrgetter("str"),
        methodcaller("extract", CLOCK),
        methodcaller("replace", regex={"(?i)am": "0", "(?i)pm": "1"}),
        methodcaller("astype", float),
        methodcaller("fillna", {"days": 0, "seconds": 0, "half": 0}),
        methodcaller("dot", [24, 1, 1 / 60, 1 / 3600, 12]),
    ]


def _codes(column: Column, marks: tuple[str, ...]) -> list[Step]:
    new = partial(int, len(column.levels))
    codes: dict[str, float] = defaultdict(new)
    codes.update(dict.fromkeys([*sorted(AMONG_WORDS), *map(level_name, marks)], np.nan))
    codes.update((level, code) for code, level in enumerate(column.levels))
    # Python writes very small floats with an exponent.
    codes.update({str(float(v)): codes[v] for v in column.levels if re.fullmatch(_TINY, v)})
    by_key: list[Step] = [
        *_rewriting((IDLE_SPACE, "")),
        methodcaller("map", str.casefold),
        methodcaller("map", defaultdict(new, {} if column.exact else loose_codes(column.levels))),
    ]
    return [
        methodcaller("astype", object),
        *_AS_TEXT,
        methodcaller("map", partial(unicodedata.normalize, "NFC")),
        *(methodcaller("replace", regex=rules) for rules in _SPELLING),
        Branches([[methodcaller("map", codes), *_AS_COLUMN], [*by_key, *_AS_COLUMN]]),
        methodcaller("min", axis=1, keepdims=True),  # a new level has the highest code
    ]
