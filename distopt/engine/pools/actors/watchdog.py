"""A time limit that does not count compiling.

A worker that was killed while it compiled would store nothing, so every trial after it would time
out in the same place.
"""

import contextlib
import faulthandler
import os
import time
from collections.abc import Iterator

from numba.core import event

NOWHERE = os.open(os.devnull, os.O_WRONLY)
"""For the stack dump, which would reach the caller's terminal."""


class _Watchdog(event.Listener):
    def __init__(self, seconds: float) -> None:
        self._left, self._since = seconds, 0.0
        self._depth = 0
        """Compiling one function compiles those that it calls."""

    def arm(self) -> None:
        self._since = time.monotonic()
        # Unlike a Python thread, this fires while a fit holds the GIL.
        faulthandler.dump_traceback_later(max(self._left, 1e-3), exit=True, file=NOWHERE)

    def on_start(self, happening: event.Event) -> None:
        self._depth += 1
        if self._depth == 1:
            faulthandler.cancel_dump_traceback_later()
            self._left -= time.monotonic() - self._since

    def on_end(self, happening: event.Event) -> None:
        self._depth -= 1
        if not self._depth:
            self.arm()


@contextlib.contextmanager
def exit_after(seconds: float) -> Iterator[None]:
    """Ends this process if the block takes longer, apart from the time that numba compiles."""
    watchdog = _Watchdog(seconds)
    with event.install_listener("numba:compiler_lock", watchdog):
        watchdog.arm()
        try:
            yield
        finally:
            faulthandler.cancel_dump_traceback_later()
