"""A table as plain arrays, ready to be split into folds."""

import hashlib
import json
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from distopt.arrays import Floats, Ints
from distopt.tables.columns.schema import Column, Schema
from distopt.tables.columns.structure import IN_TIME_ORDER
from distopt.tables.columns.values.levels import level_name
from distopt.tables.options import Roles
from distopt.tables.read.table import folded


@dataclass(frozen=True, eq=False)
class Dataset:
    schema: Schema
    X: Floats  # (rows, features): numbers, category codes and days since 1970; NaN is missing
    y: Floats  # numbers, or places in `schema.classes`
    weights: Floats | None
    exposure: Floats | None
    groups: Ints | None
    times: Floats | None
    rows: Ints  # each row's number, from 1, among its source's data rows
    notes: tuple[str, ...]  # what was read, and what was left out and why
    test_rows: int = 0  # how many of the last rows came from a separate test table
    roles: Roles = field(default_factory=Roles)  # with the columns that were chosen by default
    id_column: Column | None = None  # the one that names the groups, if predictions may use it
    ids: Floats | None = None  # places in its levels; NaN for none, and in a separate test table
    parts: Ints | None = None  # of the groups, such as a patient's visits
    ids_are_private: bool = True  # they identify people or samples, unlike the names of drugs
    lines: Ints | None = None  # where each row is in its source, headers and skipped rows counted
    line_words: tuple[str, ...] = ("row",)  # "line" or "row", for the table and for a test table

    def place(self, row: int) -> str:
        """Where the user finds a row, such as "line 18"."""
        line = (self.rows if self.lines is None else self.lines)[row]
        if row < len(self.y) - self.test_rows:
            return f"{self.line_words[0]} {line}"
        return f"{self.line_words[-1]} {line} of the test table"

    def without_time_order(self) -> Self:
        """For times too uneven to split by. Unless there are groups, each time becomes one."""
        assert self.times is not None
        groups = self.groups
        if groups is None:
            groups = np.unique(self.times, return_inverse=True)[1]
        note = "Too few rows come early to test on the latest: groups or dates are held out."
        return replace(
            self,
            groups=groups,
            times=None,
            notes=tuple(note if old.startswith(IN_TIME_ORDER) else old for old in self.notes),
            roles=replace(
                self.roles, group=self.roles.group or self.roles.time, time=None, time_order=False
            ),
        )

    def digest(self) -> str:
        """A hash of what a search can see, whatever the file's name, format or untidiness."""
        features = [(folded(c.name), c.kind, c.levels) for c in self.schema.features]
        described = [folded(self.schema.target), features, len(self.y), self.test_rows]
        if self.schema.classes:
            described.append([level_name(str(label)) for label in self.schema.classes])
        digest = hashlib.sha256(json.dumps(described).encode())
        for values in (*self.X.T, self.y, self.weights, self.exposure, self.groups, self.times):
            digest.update(b"-" if values is None else b"+")
            if values is not None:
                # NaN and zero each have more than one bit pattern.
                digest.update(np.where(np.isnan(values), np.nan, values + 0.0).data)
        return digest.hexdigest()
