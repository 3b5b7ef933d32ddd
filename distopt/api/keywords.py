"""What the signatures of `tune` and `batch` share."""

import functools
import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, TypeAlias, TypeVar, cast

from distopt.optimizers.base import Optimizer
from distopt.tuning.settings import OPTION_NAMES, canonical

Names: TypeAlias = str | Iterable[str]
Marks: TypeAlias = str | float | Iterable[str | float]
Optimizers: TypeAlias = str | Optimizer | Iterable[str | Optimizer]
Spaces: TypeAlias = Mapping[str, Mapping[str, Any]]
TaskName: TypeAlias = Literal["regression", "classification"]
Models: TypeAlias = str | Iterable[Any]
Effort: TypeAlias = Literal["quick", "default", "best"]
Ensemble: TypeAlias = Literal["bagging", "adaboost", "none"]

Function = TypeVar("Function", bound=Callable[..., Any])


def also_by_command_line_names(function: Function) -> Function:
    """Takes `trials`, `seed` and `metric` too, and answers a misspelt name with the nearest."""
    known = inspect.signature(function).parameters

    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        return function(*arguments, **canonical(keywords, known))

    return cast(Function, call)


def table_options(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Those of an entry point's arguments that a manifest could also give."""
    return {name: arguments[name] for name in OPTION_NAMES}
