"""`Schema.encode` for a DataFrame, as pandas calls that run without distopt."""

import re
import unicodedata
from collections import defaultdict
from functools import partial
from operator import methodcaller

import numpy as np
import pandas as pd

from distopt.steps import Branches, Step
from distopt.tables.columns.kinds import numeric_marks
from distopt.tables.columns.levels import TYPOGRAPHY
from distopt.tables.columns.marks import AMONG_NUMBERS, AMONG_WORDS
from distopt.tables.columns.schema import Column, Schema

# `levels.level_name`, as far as regular expressions can say it. Applied in order.
_SPELLING = (
    {r"\s+": " ", **{chr(fancy): chr(plain) for fancy, plain in TYPOGRAPHY.items()}},
    {r"^ | $": "", "\u00a0": " "},
    {r"^(-?\d+)\.0*$": r"\1", r"^(-?\d+\.\d*[1-9])0+$": r"\1"},
    {r"^0+(\d+)$": r"\1", r"(?i)^true$": "true", r"(?i)^false$": "false"},
)
_TINY = r"-?0\.0000\d+"


def input_steps(schema: Schema) -> list[Step]:
    """From the user's frame to the encoded features, and then the exposure if there is one."""
    columns = [*schema.features, *[Column(str(schema.exposure), "number")] * bool(schema.exposure)]
    branches: list[list[Step]] = [
        [
            methodcaller("__getitem__", column.name),
            methodcaller("astype", object),
            *(_codes if column.kind == "category" else _quantities)(column, schema),
            methodcaller("to_numpy", dtype=float, na_value=np.nan),
            methodcaller("reshape", -1, 1),
        ]
        for column in columns
    ]
    return [
        methodcaller("rename", columns=str),
        methodcaller("rename", columns=str.strip),
        Branches(branches),
    ]


def _quantities(column: Column, schema: Schema) -> list[Step]:
    gaps = methodcaller("replace", sorted({*AMONG_NUMBERS, *AMONG_WORDS, *schema.missing}), np.nan)
    if column.kind == "date":
        return [
            gaps,
            partial(pd.to_datetime, format="ISO8601", utc=True),
            methodcaller("sub", pd.Timestamp(0, unit="s", tz="UTC")),
            methodcaller("div", pd.Timedelta(days=1)),
        ]
    return [
        gaps,
        pd.to_numeric,
        methodcaller("astype", float),
        methodcaller("replace", numeric_marks(schema.missing), np.nan),
    ]


def _codes(column: Column, schema: Schema) -> list[Step]:
    codes: dict[str, float] = defaultdict(partial(int, len(column.levels)))
    codes.update(dict.fromkeys([*sorted(AMONG_WORDS), *schema.missing], np.nan))
    codes.update((level, code) for code, level in enumerate(column.levels))
    # Python writes very small floats with an exponent.
    codes.update({str(float(v)): codes[v] for v in column.levels if re.fullmatch(_TINY, v)})
    return [
        methodcaller("astype", "str"),
        methodcaller("fillna", ""),
        methodcaller("map", partial(unicodedata.normalize, "NFC")),
        *(methodcaller("replace", regex=rules) for rules in _SPELLING),
        methodcaller("map", codes),
    ]
