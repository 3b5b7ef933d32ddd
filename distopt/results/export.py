"""A run's model as a pipeline of scikit-learn's own parts."""

from collections.abc import Mapping
from functools import partial
from operator import methodcaller

import numpy as np
from sklearn.pipeline import Pipeline

from distopt.errors import InputError
from distopt.evaluation.table_model import TableModel
from distopt.steps import Branches, Step, as_transformer
from distopt.tables.encode.export import input_steps
from distopt.wording import as_option, quoted


def model_to_export(
    models: Mapping[str, TableModel], name: str | None, include_rows: bool, without_rows: bool
) -> str:
    """An export is made to be handed to others, so it holds training rows only on request.

    `models` has the best first.
    """
    if without_rows and (name or include_rows):
        raise InputError("--without-rows picks the model, so it takes no --model or --include-rows")
    name = name or next(iter(models))
    holders = _row_holders(models[name])
    if include_rows or not holders:
        return name
    free = next((other for other, model in models.items() if not _row_holders(model)), None)
    if without_rows and free:
        return free
    through = f" (through {', '.join(holders)})" * (holders != [name])
    raise InputError(
        f"{name} holds the training rows{through}, so whoever gets the export gets your data. "
        "--include-rows exports it anyway; "
        + (
            f"--without-rows exports {free}, the best model that holds none"
            if free
            else "--without-rows would take the best model that holds none, but this run has none"
        )
        + _how_to_leave_out_groups(models[name])
    )


def plain_pipeline(model: TableModel) -> Pipeline:
    features, width = len(model.schema.features), len(model.schema.classes) or 1
    families: list[list[Step]] = [
        [
            *part.preprocessor.steps,
            *part.steps(model.task, part.estimator.export()),
            methodcaller("__mul__", model.shares[name]),
            methodcaller("reshape", -1, width),
        ]
        for name, part in model.parts_.items()
    ]
    predict: list[Step] = [
        Branches(families),
        methodcaller("reshape", -1, len(families), width),
        methodcaller("sum", axis=1),
        *model.task.link.steps,
    ]
    if model.groups_:
        predict = model.groups_.steps(predict)
    if model.schema.exposure:
        exposure = partial(np.take, indices=[features], axis=1)
        predict = [Branches([predict, [exposure]]), methodcaller("prod", axis=1, keepdims=True)]
    id_column = model.groups_.column if model.groups_ else None
    return Pipeline(
        [
            ("prepare", as_transformer(input_steps(model.schema, id_column))),
            ("families", as_transformer(predict)),
            ("model", model.task.export(model.calibration_)),
        ]
    )


def _how_to_leave_out_groups(model: TableModel) -> str:
    if model.groups_ is None:
        return ""
    return f". A run with {as_option('--drop', model.groups_.column.name)} keeps no ids"


def _row_holders(model: TableModel) -> list[str]:
    holders = [name for name, part in model.parts_.items() if part.holds_rows]
    if model.groups_:
        holders.append(f"the id and mean error of each {quoted(model.groups_.column.name)}")
    return holders
