"""Stops that name every doubtful mark at once, so that one more run is enough."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from distopt.errors import InputError
from distopt.wording import as_option, counted

_MOST_LINES = 12


class DoubtfulMarks(InputError):
    """Cells that `--missing` would settle, given `marks`."""

    def __init__(self, problem: str, marks: Sequence[str]) -> None:
        super().__init__(problem, marks)
        self.problem, self.marks = problem, marks

    def __str__(self) -> str:
        return f"{self.problem}. {_advice(self.marks)}"


@contextmanager
def naming_every_doubt(readers: Iterable[Callable[[], object]]) -> Iterator[None]:
    """If the block stops at one column, tries all `readers` to say what else is in doubt."""
    try:
        yield
    except InputError:
        errors = [error for read in readers if (error := _error_of(read))]
        if len(errors) < 2:
            raise
        lines = [e.problem if isinstance(e, DoubtfulMarks) else str(e) for e in errors]
        if len(lines) > _MOST_LINES:
            lines[_MOST_LINES:] = [f"and {counted(len(lines) - _MOST_LINES, 'more column')}"]
        if marks := [mark for e in errors if isinstance(e, DoubtfulMarks) for mark in e.marks]:
            lines.append(_advice(list(dict.fromkeys(marks))))
        raise InputError("\n  ".join([f"{len(errors)} columns are in doubt:", *lines])) from None


def _error_of(read: Callable[[], object]) -> InputError | None:
    try:
        read()
    except InputError as error:
        return error
    return None


def _advice(marks: Sequence[str]) -> str:
    return f"To take such cells as missing, give {as_option('--missing', *marks)}"
