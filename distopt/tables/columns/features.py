"""Chooses the features among a table's columns, and reads them."""

import contextlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow.compute as pc

from distopt.arrays import Floats, Ints
from distopt.errors import InputError
from distopt.tables.columns import identifiers
from distopt.tables.columns.column import Column, read_column
from distopt.tables.columns.roles import candidate_features, named_columns
from distopt.tables.columns.structure import MIN_GROUPS, Structure
from distopt.tables.columns.values.dates import looks_like_date
from distopt.tables.columns.values.kinds import describe_bounds, infer_kind
from distopt.tables.columns.values.marks import own_marks
from distopt.tables.options import Roles
from distopt.tables.read.table import Cells, Table
from distopt.wording import as_option, listed, quoted

_LABELS = "counters or identifiers (--keep overrides this)"
_SAMPLE = 200


class FeatureReader:
    """Reads a training table's inputs. Identifiers and dates come first: they shape the splits."""

    def __init__(self, table: Table, roles: Roles) -> None:
        self._table, self._roles = table, roles
        self._names = candidate_features(roles, table)
        self._insisted = {*roles.features, *roles.categories, *roles.keep, roles.time}
        # A column that is left out still tells which rows belong together.
        taken, counts = named_columns(roles).values(), Counter(table.names)
        self._free = [n for n in table.names if n not in taken and counts[n] == 1]
        self._identifiers = {name for name in self._free if identifiers.is_identifier(table[name])}
        self._dated: dict[str, tuple[Column, Floats]] = {}

    def repeated_identifiers(self) -> dict[str, Ints]:
        """The group numbers of each identifier that has some value twice and is no feature."""
        names = [n for n in self._free if n in self._identifiers and n not in self._insisted]
        numbered = {name: identifiers.group_numbers(self._table[name]) for name in names}
        return {name: n for name, n in numbered.items() if 0 < n.max() < len(n) - 1}

    def dates_and_clocks(self) -> list[tuple[Column, Floats]]:
        for name in self._free:
            if name not in self._identifiers and _may_be_dated(self._table[name]):
                with contextlib.suppress(InputError):  # a feature is read again, and stops then
                    if read := self._read(name):
                        self._dated[name] = read
        return [(c, values) for c, values in self._dated.values() if c.kind != "category"]

    def readers(self) -> Iterator[Callable[[], object]]:
        names = (n for n in self._names if n in self._insisted or n not in self._identifiers)
        return (partial(self._read, name) for name in names)

    def read(
        self, structure: Structure, rows: Ints
    ) -> tuple[tuple[Column, ...], Floats, list[str]]:
        """The features, their values, and notes on how they were read and what was left out."""
        features: list[Column] = []
        X = np.empty((len(self._table), len(self._names)), order="F")
        notes, left_out = [], defaultdict(list)
        for name in self._names:
            if name in structure.categories:
                read = read_column(self._table[name], "category")
                notes.append(_identifier_note(read[0]))
            elif name == structure.group and name in self._identifiers:
                continue
            elif name in self._identifiers and name not in self._insisted:
                read = None
            else:
                read = self._dated.pop(name, None) or self._read(name)

            if read is None or self._is_counter(*read, rows):
                left_out[_LABELS].append(name)
            elif name not in self._roles.features and (reason := _why_uninformative(*read)):
                left_out[reason].append(name)
            else:
                column, X[:, len(features)] = read
                features.append(replace(column, private=self._is_private(column)))
                notes += _reading_notes(self._table[name], *read)

        notes += [f"Left out as {reason}: {listed(names)}." for reason, names in left_out.items()]
        if not features:
            problem = (
                f"{self._table.source} has no features to predict {self._roles.target!r} from."
            )
            raise InputError(" ".join([problem, *structure.notes, *notes]))
        return tuple(features), X[:, : len(features)], notes

    def _read(self, name: str) -> tuple[Column, Floats] | None:
        """None stands for a column of row labels that need not, or cannot, be read."""
        cells, insisted = self._table[name], name in self._insisted
        if identifiers.is_unnamed(name) and not insisted:
            return None
        kind = "category" if name in self._roles.categories else infer_kind(cells)
        if kind == "category" and not insisted and _labels_rows(cells):
            return None
        is_label = kind == "number" and name in (*self._identifiers, self._roles.time)
        return read_column(cells, kind, as_is=is_label or name in self._roles.keep)

    def _is_counter(self, column: Column, values: Floats, rows: Ints) -> bool:
        """The only input of a table is what it varies, even in steps of one."""
        if column.name in self._insisted or column.kind != "number" or len(self._names) == 1:
            return False
        return not column.notation.unit and identifiers.counts_rows(column.name, values, rows)

    def _is_private(self, column: Column) -> bool:
        is_named = column.name in self._identifiers or column.name == self._roles.group
        return is_named or identifiers.labels_rows(len(column.levels), len(self._table))


def _may_be_dated(cells: Cells) -> bool:
    if not cells.is_text:
        return infer_kind(cells) == "date"
    words = cells.values[:_SAMPLE].unique().drop_null()[:5].to_pylist()
    return any(looks_like_date(word.strip()) for word in words)


def _labels_rows(cells: Cells) -> bool:
    # A column that repeats itself early on needs no count of all its values.
    rows = len(cells.values)
    return all(
        identifiers.labels_rows(pc.count_distinct(cells.values[:end]).as_py() + rows - end, rows)
        for end in (rows // 5, rows)
    )


def _why_uninformative(column: Column, values: Floats) -> str | None:
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    if np.isnan(low):
        return "empty"
    if low < high or (column.kind == "category" and np.isnan(values).any()):
        return None
    return "constant"


def _identifier_note(column: Column) -> str:
    note = f"The identifier {quoted(column.name)} is used as a category"
    if len(column.levels) < MIN_GROUPS:
        return f"{note}: it has too few values to hold any out, so the score holds for these only."
    return (
        f"{note}, so the score holds for the same ones only. To test on new ones, give "
        f"{as_option('--group', column.name)}."
    )


def _reading_notes(cells: Cells, column: Column, values: Floats) -> Iterator[str]:
    name = quoted(column.name)
    if codes := column.missing[len(own_marks(cells)) :]:
        yield (
            f"In {name}, {' and '.join(codes)} stands far from the rest and counts as missing "
            f"({as_option('--keep', column.name)} overrides this)."
        )
    if column.notation.unit:
        yield f"Read {name} as numbers in {quoted(column.notation.unit)}."
    if column.kind == "number":
        yield from describe_bounds(cells, values)
