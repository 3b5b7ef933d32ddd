"""The fitted models of one table, behind one set of columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from distopt.arrays import Floats
from distopt.errors import InputError
from distopt.evaluation.table_model import TableModel
from distopt.evaluation.training import Rows
from distopt.tables import Column
from distopt.wording import quoted


@dataclass(frozen=True, eq=False)
class FittedTarget:
    """What a run knows of its target."""

    model: TableModel
    rows: Rows
    numbers: Floats
    """Where each row is in the user's table, as messages count; NaN if it is from another."""
    out_of_fold: Floats
    """Shaped as the model's predictions; NaN for a row that has none."""
    roles: Mapping[str, str]
    """The table's `group`, `time` and `weight` columns, where it has them."""

    @property
    def name(self) -> str:
        return self.rows.schema.target

    @cached_property
    def columns(self) -> list[Column]:
        schema = self.rows.schema
        exposure = [Column(schema.exposure, "number")] if schema.exposure else []
        return [*schema.features, *exposure]

    @cached_property
    def cells(self) -> Floats:
        """The rows' values of `columns`."""
        X, exposure = self.rows.X, self.rows.exposure
        return X if exposure is None else np.column_stack([X, exposure])

    def split(self, cells: Floats) -> tuple[Floats, Floats | None]:
        """The features and the exposure."""
        return (cells[:, :-1], cells[:, -1]) if self.rows.schema.exposure else (cells, None)


class Response(NamedTuple):
    """A target's value, or the probability of one of its classes."""

    target: FittedTarget
    label: int | None = None

    @property
    def name(self) -> str:
        classes = self.target.rows.schema.classes
        return self.target.name + ("" if self.label is None else f"_p_{classes[self.label]}")

    @property
    def measured(self) -> Floats:
        y = self.target.rows.y
        return y if self.label is None else (y == self.label).astype(float)

    def of(self, predicted: Floats) -> Floats:
        return predicted if self.label is None else predicted[:, self.label]


class Fitted:
    """A setting is a row of values for `columns`, which are those that any of the models needs.

    Targets that were measured on different rows may have different columns and levels.
    """

    def __init__(self, targets: Sequence[FittedTarget]) -> None:
        self.targets = targets
        columns: dict[str, Column] = {}
        for column in (column for target in targets for column in target.columns):
            known = columns.setdefault(column.name, column)
            if known.kind != column.kind:
                raise InputError(f"{quoted(column.name)} is of another kind for each target")
            levels = tuple(dict.fromkeys(known.levels + column.levels))
            columns[column.name] = replace(known, levels=levels)
        if not set.intersection(*({column.name for column in each.columns} for each in targets)):
            raise InputError("these runs are of different tables; name the folder of one of them")
        self.columns = list(columns.values())
        self.rows = {target: self.settings(target, target.cells) for target in targets}
        """Each target's rows, as settings."""
        group = targets[0].roles.get("group")
        self.group_name = None if group in columns else group
        """The column of groups, unless it is an input."""

    def place(self, name: str) -> int:
        return [column.name for column in self.columns].index(name)

    def settings(self, target: FittedTarget, cells: Floats) -> Floats:
        return _recoded(cells, target.columns, self.columns)

    def predict(self, target: FittedTarget, settings: Floats, group: float | None) -> Floats:
        X, exposure = target.split(_recoded(settings, self.columns, target.columns))
        ids = None if group is None else np.full(len(X), group)
        return target.model.predict_encoded(X, exposure, ids)


def _recoded(cells: Floats, source: Sequence[Column], wanted: Sequence[Column]) -> Floats:
    """A column or a level that is not on both sides becomes blank."""
    places = {column.name: at for at, column in enumerate(source)}
    recoded = np.full((len(cells), len(wanted)), np.nan)
    for at, column in enumerate(wanted):
        if (place := places.get(column.name)) is None:
            continue
        recoded[:, at] = cells[:, place]
        if column.kind == "category":
            new = {level: code for code, level in enumerate(column.levels)}
            codes = np.array([*(new.get(level, np.nan) for level in source[place].levels), np.nan])
            recoded[:, at] = codes[np.nan_to_num(cells[:, place], nan=-1).astype(int)]
    return recoded
