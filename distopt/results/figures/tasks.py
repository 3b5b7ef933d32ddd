"""Ties a figure to the one task that it suits."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from distopt.errors import InputError
from distopt.results.run import Run

Draw = TypeVar("Draw", bound=Callable[..., Any])

_TASK_OF: dict[str, str] = {}


def only_for(task: str) -> Callable[[Draw], Draw]:
    def restrict(draw: Draw) -> Draw:
        _TASK_OF[draw.__name__] = task

        @functools.wraps(draw)
        def checked(run: Run, *args: Any, **options: Any) -> Any:
            if not suits(draw, run):
                others = (name for name in _TASK_OF if _TASK_OF[name] != task)
                raise InputError(
                    f"{draw.__name__} is a figure of {task}, and this run is a {run.task.name}; "
                    f"try {', '.join(others)}"
                )
            return draw(run, *args, **options)

        return cast(Draw, checked)

    return restrict


def suits(draw: Callable[..., Any], run: Run) -> bool:
    return _TASK_OF.get(draw.__name__) in (None, run.task.name)
