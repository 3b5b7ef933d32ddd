"""An actor's prints, warnings and log records, on their way to the caller.

The actor appends them to files. Unlike a pipe, a file never blocks native code that holds the GIL,
and it keeps the last words of an actor that crashed.
"""

import base64
import codecs
import contextlib
import copy
import ctypes
import faulthandler
import itertools
import logging
import os
import pickle
import signal
import sys
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import distopt
from distopt.engine.pools.actors.categories import CategoryName, lineage, nearest_known

LINE_BUFFERED = 1
"""C's _IOLBF."""
CRASHES = ("SIGSEGV", "SIGBUS", "SIGABRT", "SIGFPE", "SIGILL")


class Output(NamedTuple):
    stdout: str
    stderr: str
    events: str
    """A line for each `_Warned` or `_Logged`."""


class _Warned(NamedTuple):
    text: str
    category: Sequence[CategoryName]
    file: str
    line: int


class _Logged(NamedTuple):
    handlers_of: str | None
    """None if the record found no handler on the actor."""
    record: dict[str, Any]


def files_at(stem: str) -> list[Path]:
    return [Path(f"{stem}.{name}") for name in (*Output._fields, "crash")]


class OutputWriter:
    """Sends all that this process says to the files at `stem`, from now on."""

    def __init__(self, stem: str) -> None:
        stdout, stderr, events, crash = files_at(stem)
        _write_crashes_to(crash)
        sys.stdout, sys.stderr = _redirected(1, stdout), _redirected(2, stderr)
        self._events = events.open("ab", buffering=0)
        self._libc = ctypes.CDLL("ucrtbase" if os.name == "nt" else None)
        for name in ("stdout", "__stdoutp"):
            with contextlib.suppress(ValueError):
                stream = ctypes.c_void_p.in_dll(self._libc, name)
                self._libc.setvbuf(stream, None, LINE_BUFFERED, 0)
        warnings.showwarning = self._show_warning
        logging.lastResort = self.handler(None)

    def handler(self, logger: str | None) -> logging.Handler:
        """Stands in for the handlers that this logger has in the calling process."""
        return _Forwarder(self, logger)

    def write(self, event: _Warned | _Logged) -> None:
        self._events.write(base64.b64encode(pickle.dumps(event)) + b"\n")

    def flush(self) -> None:
        # Users' code may have closed or replaced them.
        with contextlib.suppress(ValueError, AttributeError):
            sys.stdout.flush()
            sys.stderr.flush()
        self._libc.fflush(None)

    def _show_warning(
        self, message: object, category: type, filename: str, lineno: int, *rest: Any, **more: Any
    ) -> None:
        self.write(_Warned(str(message), lineage(category), filename, lineno))


class _Forwarder(logging.Handler):
    def __init__(self, writer: OutputWriter, logger: str | None) -> None:
        super().__init__()
        self._writer, self._logger = writer, logger

    def emit(self, record: logging.LogRecord) -> None:
        try:
            record = copy.copy(record)
            self.format(record)  # Fills in `message` and `exc_text`.
            fields = vars(record) | {"msg": record.message, "args": None, "exc_info": None}
            plain = {name: _plain(value) for name, value in fields.items()}
            self._writer.write(_Logged(self._logger, plain))
        except Exception:
            self.handleError(record)


def _plain(value: Any) -> Any:
    if type(value) in (str, int, float, bool, type(None)):
        return value
    return float(value) if isinstance(value, float) else str(value)


def _redirected(descriptor: int, path: Path) -> TextIO:
    with path.open("ab") as file:
        os.dup2(file.fileno(), descriptor)
    return open(descriptor, "w", 1, "utf-8", "backslashreplace", closefd=False)


def _write_crashes_to(path: Path) -> None:
    """Ray's own handlers would print a page for each attempt at a trial."""
    faulthandler.disable()
    for name in CRASHES:
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.SIG_DFL)
    faulthandler.enable(path.open("ab"), all_threads=False)


class OutputReader:
    """Follows the files at `stem`, which last only as long as they are open."""

    def __init__(self, stem: str) -> None:
        *self._files, self._crash = [path.open("rb", buffering=0) for path in files_at(stem)]
        decoder = codecs.getincrementaldecoder("utf-8")
        self._decoders = [decoder("backslashreplace") for _ in self._files]
        self._begun_event = ""
        for path in files_at(stem):
            with contextlib.suppress(PermissionError):
                path.unlink()

    def read(self) -> Output:
        stdout, stderr, events = (
            decoder.decode(file.read())
            for file, decoder in zip(self._files, self._decoders, strict=True)
        )
        events, _, self._begun_event = (self._begun_event + events).rpartition("\n")
        return Output(stdout, stderr, events)

    def crash(self) -> str:
        """If native code ended the actor: how, and the stack as far as it is the user's."""
        ends = (f'  File "{Path(distopt.__file__).parent}{os.sep}', "Extension modules")
        lines = self._crash.read().decode(errors="replace").splitlines(keepends=True)
        return "".join(itertools.takewhile(lambda line: not line.startswith(ends), lines))

    def close(self) -> None:
        for file in (*self._files, self._crash):
            file.close()


class OutputShower:
    """Says it again in the calling process, where a progress bar or a notebook expects it."""

    def __init__(self) -> None:
        self._warned: set[_Warned] = set()

    def show(self, outputs: Iterable[Output]) -> None:
        for output in outputs:
            _print(output.stdout, sys.stdout)
            _print(output.stderr, sys.stderr)
            for line in output.events.split():
                event = pickle.loads(base64.b64decode(line))
                if isinstance(event, _Warned):
                    self._warn(event)
                else:
                    _log(event)

    def _warn(self, event: _Warned) -> None:
        """The actor has applied the filters, but cannot know what other actors have shown."""
        category = nearest_known(event.category)
        always = (kind for action, _, kind, _, _ in warnings.filters if action in ("always", "all"))
        if event not in self._warned or issubclass(category, tuple(always)):
            self._warned.add(event)
            warnings.showwarning(event.text, category, event.file, event.line)


def _print(text: str, stream: TextIO | None) -> None:
    if text and stream:
        encoding = getattr(stream, "encoding", None) or "utf-8"
        stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
        stream.flush()


def _log(event: _Logged) -> None:
    record = logging.makeLogRecord(event.record)
    if event.handlers_of is None:
        logging.getLogger(record.name).handle(record)
        return
    for handler in logging.getLogger(event.handlers_of).handlers:
        if record.levelno >= handler.level:
            handler.handle(record)
