"""Pausing Python's collector where many objects are made and few become garbage."""

import contextlib
import gc
from collections.abc import Iterator


@contextlib.contextmanager
def uncollected() -> Iterator[None]:
    """Full collections would take a fifth of the time to import libraries, or to draw figures."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
            # Only the young objects, among which are any figures and their pixels.
            gc.collect(0)
