"""Chooses the features among a table's columns, and reads them."""

from collections import defaultdict

import numpy as np
import pyarrow.compute as pc

from distopt.arrays import Floats
from distopt.errors import InputError
from distopt.tables import limits
from distopt.tables.columns import identifiers
from distopt.tables.columns.kinds import infer_kind, read_quantities
from distopt.tables.columns.levels import find_levels, level_codes
from distopt.tables.columns.roles import candidate_features
from distopt.tables.columns.schema import Column
from distopt.tables.options import Roles
from distopt.tables.read.table import Cells, Table
from distopt.tables.wording import listed, quoted

_LABELS = "counters or identifiers (--features overrides this)"


def read_features(
    table: Table, roles: Roles, last_row: int
) -> tuple[tuple[Column, ...], Floats, list[str]]:
    """The features, their values, and notes on the columns that were left out."""
    names = candidate_features(roles, table)
    insisted = {*roles.features, *roles.categories, roles.time}
    features: list[Column] = []
    X = np.empty((len(table), len(names)), order="F")
    left_out = defaultdict(list)
    for name in names:
        read = _read(table[name], as_text=name in roles.categories, insisted=name in insisted)
        is_first = name == table.names[0] and len(names) > 1
        if read is None or (
            name not in insisted
            and read[0].kind == "number"
            and identifiers.numbers_rows(name, read[1], last_row, is_first)
        ):
            left_out[_LABELS].append(name)
        elif name not in roles.features and (reason := _why_uninformative(*read)):
            left_out[reason].append(name)
        else:
            X[:, len(features)] = read[1]
            features.append(read[0])

    notes = [f"Left out as {reason}: {listed(names)}." for reason, names in left_out.items()]
    if not features:
        raise InputError(
            " ".join([f"{table.source} has no features to predict {roles.target!r} from.", *notes])
        )
    return tuple(features), X[:, : len(features)], notes


def _read(cells: Cells, as_text: bool, insisted: bool) -> tuple[Column, Floats] | None:
    """None stands for a column of row labels that need not, or cannot, be read."""
    if identifiers.is_unnamed(cells.name) and not insisted:
        return None
    kind = "category" if as_text else infer_kind(cells)
    if kind != "category":
        return Column(cells.name, kind), read_quantities(cells, kind, may_be_text=True)

    distinct = pc.count_distinct(cells.values).as_py()
    if not insisted and identifiers.labels_rows(distinct, len(cells.values)):
        return None
    if distinct > limits.MAX_LEVELS:
        raise InputError(
            f"{cells.table.source}: column {quoted(cells.name)} has {distinct:,} levels; the limit "
            f"is {limits.MAX_LEVELS:,}. Leave it out with --drop"
        )
    levels = find_levels(cells)
    return Column(cells.name, kind, levels), level_codes(cells, levels)


def _why_uninformative(column: Column, values: Floats) -> str | None:
    missing = np.isnan(values)
    if missing.all():
        return "empty"
    if column.kind == "category" and missing.any():
        return None
    return "constant" if np.nanmin(values) == np.nanmax(values) else None
