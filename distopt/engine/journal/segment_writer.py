"""Puts a journal's lines into segments: at once on a disk, in the background in a bucket."""

import threading
import time
from collections.abc import Sequence

from distopt.engine.journal.files import SEGMENT, segment_content, segment_name, segment_number
from distopt.engine.journal.identity import Identity
from distopt.storage import Folder

FULL_BYTES = 2**18
"""In a bucket the newest segment is written again with each commit, until it is this long."""
REWRITE_SECONDS = 1.0
"""Google's store takes one write a second to a name."""
FLUSH_SECONDS = 15.0
"""How long an interrupted run waits for its last commit."""


class SegmentWriter:
    """It replaces and removes no files but those that it writes or is given."""

    def __init__(
        self, folder: Folder, identity: Identity, own: Sequence[str], replaced: Sequence[str]
    ) -> None:
        """The `replaced` segments are removed once there is a new one."""
        self._folder, self._identity = folder, identity
        self._segments, self._replaced = list(own), list(replaced)
        names = filter(SEGMENT.fullmatch, folder.names("journal"))
        self._last_number = max(map(segment_number, names), default=0)

    @property
    def is_scattered(self) -> bool:
        return len(self._segments) > 1

    def append(self, lines: list[str]) -> None:
        self._write(lines)

    def flush(self) -> None:
        """Waits for what was appended to be stored."""

    def merge(self, lines: list[str]) -> None:
        """Writes all of the journal's `lines` as one segment, then removes the others."""
        self._write(lines)
        self._folder.delete(self._segments[:-1])
        del self._segments[:-1]

    def _write(self, lines: list[str], over_last: bool = False) -> None:
        name = segment_name(self._last_number + (not over_last))
        self._folder.write({name: segment_content(self._identity.header, lines)})
        if not over_last:
            self._segments.append(name)
            self._last_number += 1
        self._folder.delete(self._replaced)
        self._replaced = []


class BackgroundWriter(SegmentWriter):
    """Keeps a store's delays and outages from the scheduler, and its segments few."""

    def __init__(
        self, folder: Folder, identity: Identity, own: Sequence[str], replaced: Sequence[str]
    ) -> None:
        super().__init__(folder, identity, own, replaced)
        self._waiting: list[str] = []
        self._in_last: list[str] = []
        """The lines of the newest segment, while it has room for more."""
        self._written_at = 0.0
        self._lock = threading.Lock()
        self._idle, self._awaited = threading.Event(), threading.Event()
        self._idle.set()
        self._error: Exception | None = None

    @property
    def is_scattered(self) -> bool:
        return not self._idle.is_set() or bool(self._error) or super().is_scattered

    def append(self, lines: list[str]) -> None:
        with self._lock:
            self._raise_any_error()
            self._waiting += lines
            if self._idle.is_set():
                self._idle.clear()
                threading.Thread(target=self._write_waiting, daemon=True).start()

    def flush(self) -> None:
        self._wait(FLUSH_SECONDS)

    def merge(self, lines: list[str]) -> None:
        self._wait(None)
        self._in_last = []
        super().merge(lines)

    def _wait(self, seconds: float | None) -> None:
        self._awaited.set()
        self._idle.wait(seconds)
        self._awaited.clear()
        self._raise_any_error()

    def _write_waiting(self) -> None:
        try:
            while lines := self._take_waiting():
                over_last, lines = bool(self._in_last), self._in_last + lines
                self._write(lines, over_last)
                self._in_last = lines if sum(map(len, lines)) < FULL_BYTES else []
                self._written_at = time.monotonic()
        except Exception as error:
            with self._lock:
                self._error = error
                self._idle.set()

    def _take_waiting(self) -> list[str]:
        if self._waiting:
            self._awaited.wait(self._written_at + REWRITE_SECONDS - time.monotonic())
        with self._lock:
            lines, self._waiting = self._waiting, []
            if not lines:
                self._idle.set()
            return lines

    def _raise_any_error(self) -> None:
        if self._error:
            raise self._error
