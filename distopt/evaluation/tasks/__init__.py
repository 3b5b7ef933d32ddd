"""All that differs between predicting a number and predicting a class."""

from distopt.arrays import Floats
from distopt.evaluation.tasks.base import Task
from distopt.evaluation.tasks.classification import Classification
from distopt.evaluation.tasks.regression import Regression, RegressionOnLogs
from distopt.tables import Schema

__all__ = ["TASKS", "Classification", "Regression", "Task", "task_of"]

TASKS: dict[str, type[Task]] = {task.name: task for task in (Regression, Classification)}


def task_of(
    schema: Schema, y: Floats, extrapolate: bool = False, metric: str | None = None
) -> Task:
    if schema.classes:
        return Classification.of(schema.classes, y, extrapolate)
    kind = RegressionOnLogs if metric == "log_rmse" else Regression
    return kind(extrapolate, nonnegative=bool(y.min() >= 0))
