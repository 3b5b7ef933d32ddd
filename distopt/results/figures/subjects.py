"""Ties each figure to what it can be drawn of: a run of one task or the other, or a search."""

import functools
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

from distopt.errors import InputError
from distopt.results.run import Run
from distopt.results.search.result import Result

Subject: TypeAlias = Run | Result
Draw = TypeVar("Draw", bound=Callable[..., Any])

TABLES = ("regression", "classification")
SEARCH = "search"

_KINDS_OF: dict[str, tuple[str, ...]] = {}


def only_for(*kinds: str) -> Callable[[Draw], Draw]:
    """The figure then also takes a fitted `SearchCV` for its result."""

    def restrict(draw: Draw) -> Draw:
        _KINDS_OF[draw.__name__] = kinds

        @functools.wraps(draw)
        def checked(run: Any, *args: Any, **options: Any) -> Any:
            subject = getattr(run, "result_", run)
            if not isinstance(subject, Subject):
                raise InputError(
                    f"{draw.__name__} takes a run, a result or a fitted SearchCV, "
                    f"got a {type(run).__name__}"
                )
            if not suits(draw, subject):
                kind = _kind_of(subject)
                others = (name for name in _KINDS_OF if kind in _KINDS_OF[name])
                wanted = "minimize and SearchCV" if kinds == (SEARCH,) else " and ".join(kinds)
                raise InputError(
                    f"{draw.__name__} is a figure of {wanted}, and this run is a {kind}; "
                    f"try {', '.join(others)}"
                )
            return draw(subject, *args, **options)

        return cast(Draw, checked)

    return restrict


def suits(draw: Callable[..., Any], subject: Subject) -> bool:
    return _kind_of(subject) in _KINDS_OF[draw.__name__]


def _kind_of(subject: Subject) -> str:
    return SEARCH if isinstance(subject, Result) else subject.task.name
