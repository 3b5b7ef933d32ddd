"""Live progress, in a terminal, a notebook or a log."""

import html
import math
import time
from dataclasses import dataclass
from typing import Self

from rich import progress
from rich.console import Console
from rich.table import Column

LOG_SECONDS, REDRAW_SECONDS = 5.0, 0.2


class Progress:
    """Shows nothing. It is what the entry points report to."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        return None

    def say(self, message: str) -> None:
        """A line that stays."""

    def update(self, name: str, done: int, total: int | None, detail: str = "") -> None:
        """Moves the bar called `name`, adding it if it is new. An unknown total is None."""

    def remove(self, name: str) -> None:
        """Takes a bar away."""


@dataclass(frozen=True)
class _BarState:
    name: str
    done: int
    total: int | None
    detail: str

    @property
    def count(self) -> str:
        return str(self.done) if self.total is None else f"{self.done}/{self.total}"

    def __str__(self) -> str:
        return f"{self.name} {self.count} {self.detail}".strip()


class _Shown(Progress):
    def __init__(self, console: Console) -> None:
        self._console = console

    def say(self, message: str) -> None:
        self._console.print(message, soft_wrap=True)


class TerminalProgress(_Shown):
    """Bars that go away at the end."""

    def __init__(self, console: Console) -> None:
        super().__init__(console)
        self._bars = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(bar_width=24),
            progress.TextColumn("{task.fields[count]}", table_column=Column(justify="right")),
            progress.TextColumn("{task.fields[detail]}", markup=False),
            console=console,
            refresh_per_second=1 / REDRAW_SECONDS,
            transient=True,
        )
        self._ids: dict[str, progress.TaskID] = {}

    def __enter__(self) -> Self:
        self._bars.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._bars.stop()

    def update(self, name: str, done: int, total: int | None, detail: str = "") -> None:
        count = _BarState(name, done, total, detail).count
        if name not in self._ids:
            self._ids[name] = self._bars.add_task(name, total=total, count=count, detail=detail)
        self._bars.update(self._ids[name], completed=done, total=total, count=count, detail=detail)

    def remove(self, name: str) -> None:
        if name in self._ids:
            self._bars.remove_task(self._ids.pop(name))


class LogProgress(_Shown):
    """A line now and then, where the output cannot be redrawn."""

    def __init__(self, console: Console) -> None:
        super().__init__(console)
        self._unlogged: dict[str, _BarState] = {}
        self._logged_at = time.monotonic()

    def __exit__(self, *exception: object) -> None:
        self._log()

    def update(self, name: str, done: int, total: int | None, detail: str = "") -> None:
        self._unlogged[name] = _BarState(name, done, total, detail)
        if time.monotonic() - self._logged_at > LOG_SECONDS:
            self._log()

    def remove(self, name: str) -> None:
        self._unlogged.pop(name, None)

    def _log(self) -> None:
        for bar in self._unlogged.values():
            self.say(f"  {bar}")
        self._unlogged, self._logged_at = {}, time.monotonic()


class NotebookProgress(_Shown):
    """One output of the cell, replaced in place. Rich's own bars would need ipywidgets."""

    def __init__(self, console: Console) -> None:
        from IPython.display import DisplayHandle  # type: ignore[import-not-found, unused-ignore]

        super().__init__(console)
        self._bars: dict[str, _BarState] = {}
        self._output, self._shown = DisplayHandle(), False
        self._drawn_at = -math.inf

    def __exit__(self, *exception: object) -> None:
        if self._shown:
            self._draw(running=False)

    def update(self, name: str, done: int, total: int | None, detail: str = "") -> None:
        before, self._bars[name] = self._bars.get(name), _BarState(name, done, total, detail)
        is_due = time.monotonic() - self._drawn_at > REDRAW_SECONDS
        # What follows a new bar or a full one may take long, with no further call.
        if is_due or before is None or (done == total and before.done != done):
            self._draw()

    def remove(self, name: str) -> None:
        self._bars.pop(name, None)

    def _draw(self, running: bool = True) -> None:
        bars = self._bars.values()
        page = "".join(_as_html(bar, running) for bar in bars)
        show = self._output.update if self._shown else self._output.display
        show({"text/plain": "\n".join(map(str, bars)), "text/html": page}, raw=True)
        self._shown, self._drawn_at = True, time.monotonic()


def _as_html(bar: _BarState, running: bool) -> str:
    # Without a value, a browser draws a bar that moves to and fro.
    endless = bar.total is None and running
    value = "" if endless else f' value="{bar.done}" max="{bar.total or bar.done}"'
    name, detail = html.escape(bar.name), html.escape(bar.detail)
    return f"<div>{name} <progress{value}></progress> {bar.count} {detail}</div>"


def progress_display(shown: bool) -> Progress:
    if not shown:
        return Progress()
    # Column names and paths are users' text, never markup.
    console = Console(stderr=True, markup=False, highlight=False, emoji=False)
    if console.is_jupyter:
        return NotebookProgress(console)
    return TerminalProgress(console) if console.is_terminal else LogProgress(console)
