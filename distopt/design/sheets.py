"""Settings as tables for people: the inputs as their table writes them, then the predictions."""

from typing import Any

import numpy as np
import pandas as pd

from distopt.arrays import Floats
from distopt.design.fitted import Fitted, FittedTarget, Response
from distopt.design.problem import DesignProblem
from distopt.design.space.inputs import NumericInput
from distopt.errors import InputError
from distopt.evaluation.table_model import CAUTION, merged_cautions
from distopt.tables import Column
from distopt.tables.columns.suggested import PREDICTED
from distopt.tables.columns.values.units import is_money
from distopt.wording import quoted

NEAREST = "nearest_"
NEAREST_ROW = f"{NEAREST}row"
_Columns = list[tuple[str, Any]]


def optimum_sheet(problem: DesignProblem, settings: Floats, interval: float) -> pd.DataFrame:
    fitted, inputs = problem.fitted, _inputs(problem, settings)
    predicted = [_predictions(each, each.name, inputs, interval) for each in fitted.targets]
    cautions = merged_cautions(texts for _, texts in predicted)
    columns = [*inputs, *(column for own, _ in predicted for column in own)]
    columns += [*_nearest(problem, settings), (CAUTION, cautions)]
    return _frame(columns)


def experiment_sheet(problem: DesignProblem, settings: Floats, interval: float) -> pd.DataFrame:
    """With empty columns for what the researcher fills in."""
    targets, inputs = problem.fitted.targets, _inputs(problem, settings)
    names = [*targets[0].roles.values(), *(target.name for target in targets)]
    blank = [(name, np.nan) for name in dict.fromkeys(names) if name not in dict(inputs)]
    predicted = (_predictions(t, PREDICTED + t.name, inputs, interval)[0] for t in targets)
    return _frame([*inputs, *blank, *(column for own in predicted for column in own)])


def measured_rows(fitted: Fitted) -> pd.DataFrame:
    """The table's numbers by its rows' numbers, with 0 and 1 for each class."""
    measured = pd.DataFrame()
    for target, rows in fitted.rows.items():
        labels = range(len(target.rows.schema.classes)) or [None]
        responses = [Response(target, label) for label in labels]
        frame = pd.DataFrame(rows, target.numbers, [column.name for column in fitted.columns])
        frame = frame.assign(**{each.name: each.measured for each in responses})
        measured = measured.combine_first(frame[frame.index.notna()])
    return measured


def shown(sheet: pd.DataFrame) -> pd.DataFrame:
    """As text, with the predictions cut to four digits and without empty columns."""

    def texts(values: pd.Series) -> pd.Series:
        cells = values.astype(object).map(lambda cell: "" if pd.isna(cell) else str(cell))
        if values.dtype.kind != "f":
            return cells
        is_round = (values.map("{:.7g}".format).astype(float) == values).all()
        return values.map(lambda v: "" if pd.isna(v) else f"{v:.7g}" if is_round else f"{v:.4g}")

    cells = sheet.apply(texts)
    return cells.loc[:, (cells != "").any()]


def written(column: Column, values: Floats, whole: bool = False) -> Any:
    """So that the cells can stand in the table's own column."""
    if column.kind == "category":
        return [column.levels[int(code)] for code in values]
    if column.kind == "date":
        form = "%Y-%m-%d" + " %H:%M:%S" * bool((values % 1).any())
        return list(pd.to_datetime(values, unit="D").round("s").strftime(form))
    if column.notation.clock:
        seconds = (values * 3600).round().astype(int)
        return [f"{each // 3600}:{each // 60 % 60:02}:{each % 60:02}" for each in seconds]
    if (unit := column.notation.unit) and not is_money(unit):
        factor, unit = (100, unit) if unit == "%" else (1, f" {unit}")
        return [f"{factor * value:.12g}{unit}" for value in values]
    return values.astype(np.int64) if whole and np.abs(values).max() < 2**53 else values


def _inputs(problem: DesignProblem, settings: Floats) -> _Columns:
    each = zip(problem.fitted.columns, problem.region.inputs, settings.T, strict=True)
    inputs = [
        (column.name, written(column, values, isinstance(kind, NumericInput) and kind.whole))
        for column, kind, values in each
    ]
    group = problem.request.group
    return [(group.name, [group.level] * len(settings)), *inputs] if group else inputs


def _predictions(
    target: FittedTarget, name: str, inputs: _Columns, interval: float
) -> tuple[_Columns, list[str]]:
    """What `predict` gives for the cells as they are written, and its cautions."""
    level = None if target.rows.schema.classes else interval
    table = target.model.predict_table(pd.DataFrame(dict(inputs)), level)
    cautions, own = list(table.pop(CAUTION)), table.pop("prediction")
    return [(name, own), *((f"{name}_{key}", values) for key, values in table.items())], cautions


def _nearest(problem: DesignProblem, settings: Floats) -> _Columns:
    fitted = problem.fitted
    aims = (g.quantity.target for g in problem.request.goals if isinstance(g.quantity, Response))
    first = next(aims, fitted.targets[0])
    own = ~np.isnan(first.numbers)
    places = problem.region.distances.nearest(settings, fitted.rows[first][own])
    numbers = first.numbers[own][places]
    columns: _Columns = [(NEAREST_ROW, numbers.astype(int))]
    for target in fitted.targets:
        values = pd.Series(target.model.task.as_written(target.rows.y), target.numbers)
        found = values[values.index.notna()].reindex(numbers)
        columns.append((NEAREST + target.name, found.reset_index(drop=True)))
    return columns


def _frame(columns: _Columns) -> pd.DataFrame:
    names = pd.Index([name for name, _ in columns])
    if names.has_duplicates:
        clash = quoted(names[names.duplicated()][0])
        raise InputError(f"the output needs the name {clash}; rename that column and tune again")
    return pd.DataFrame(dict(columns))
