"""A value that the user types for a column, as in --fix COL=VALUE."""

import contextlib
import math
from numbers import Real
from typing import Any

import pandas as pd

from distopt.errors import InputError
from distopt.tables import Column, ReadOptions
from distopt.tables.read.sources import read_table
from distopt.wording import listed, quoted


def typed_value(option: str, column: Column, given: Any) -> float:
    """As the column encodes it. Text is read as a cell of the column would be."""
    value = math.nan
    if column.kind == "number" and isinstance(given, Real):
        value = float(given)
    else:
        with contextlib.suppress(InputError):
            frame = pd.DataFrame({"value": [str(given)]})
            table = read_table(frame, ReadOptions(), ["value"], every_row=True)
            value = float(column.encode(table["value"], as_trained=True)[0])
    if column.kind == "category" and not value < len(column.levels):
        raise InputError(
            f"{option}: {quoted(column.name)} has no {quoted(str(given))}; "
            f"it has {listed(column.levels, 40)}"
        )
    if not math.isfinite(value):
        unit = f" in {column.notation.unit}" * bool(column.notation.unit)
        raise InputError(
            f"{option}: {quoted(column.name)} takes a {column.kind}{unit}, got {given!r}"
        )
    return value
