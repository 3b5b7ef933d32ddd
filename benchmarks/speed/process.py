"""Times whole distopt processes from outside."""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import psutil

from distopt.models.catalogue import FAST_FAMILIES

WATCH_SECONDS = 0.5


def only(families: Sequence[str]) -> list[str]:
    """The options that search these families once, and write no report."""
    return ["--models", ",".join(families), "--test-size", "0.2", "--no-report"]


FIVE = only(FAST_FAMILIES)


class Measured(NamedTuple):
    seconds: float
    driver_mb: float
    largest_mb: float
    """The peak resident memory of the driver or of any one actor."""
    used_ray: bool


def timed(*arguments: object, **environment: str) -> Measured:
    command = [sys.executable, "-m", "distopt", *map(str, arguments)]
    peaks: dict[int, int] = {}
    with tempfile.TemporaryFile("w+") as output:
        started = time.perf_counter()
        driver = psutil.Popen(command, stdout=output, stderr=output, env=os.environ | environment)
        watched = 0.0
        while driver.poll() is None:
            if time.perf_counter() > watched + WATCH_SECONDS:
                watched = time.perf_counter()
                with contextlib.suppress(psutil.Error):
                    for each in [driver, *driver.children(recursive=True)]:
                        peaks[each.pid] = max(peaks.get(each.pid, 0), each.memory_info().rss)
            time.sleep(0.01)
        seconds = time.perf_counter() - started
        output.seek(0)
        said = output.read()
    if driver.returncode:
        raise subprocess.SubprocessError(said)
    return Measured(
        seconds, peaks[driver.pid] / 1e6, max(peaks.values()) / 1e6, "Ray actor" in said
    )


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)
