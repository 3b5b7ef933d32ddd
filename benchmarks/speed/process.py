"""Times whole distopt processes from outside."""

import contextlib
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.speed.tables import FAST_FAMILIES

WATCH_SECONDS = 0.5
TRIALS = 200


def only(families: Sequence[str], trials: int = TRIALS) -> list[object]:
    """The options that search these families once, and write no report."""
    return ["--models", ",".join(families), "--trials", trials, "--test-size", 0.2, "--no-report"]


FIVE = only(FAST_FAMILIES)


class Measured(NamedTuple):
    seconds: float
    driver_mb: float
    largest_mb: float
    """The peak resident memory of the driver or of any one actor."""
    used_ray: bool
    cpu_seconds: float


def timed(*arguments: object, **environment: str) -> Measured:
    command = [sys.executable, "-m", "distopt", *map(str, arguments)]
    peaks: dict[int, int] = {}
    cpu: dict[int, float] = {}
    with tempfile.TemporaryFile("w+") as output:
        started = time.perf_counter()
        driver = psutil.Popen(command, stdout=output, stderr=output, env=os.environ | environment)
        watched = 0.0
        while driver.poll() is None:
            with contextlib.suppress(psutil.Error, OSError):
                processes = [driver]
                if time.perf_counter() > watched + WATCH_SECONDS:
                    watched = time.perf_counter()
                    processes += driver.children(recursive=True)
                for each in processes:
                    peaks[each.pid] = max(peaks.get(each.pid, 0), _peak_bytes(each.pid))
                    cpu[each.pid] = sum(each.cpu_times()[:2])
            time.sleep(0.01)
        seconds = time.perf_counter() - started
        output.seek(0)
        said = output.read()
    if driver.returncode:
        raise subprocess.SubprocessError(said)
    megabytes = peaks[driver.pid] / 1e6, max(peaks.values()) / 1e6
    return Measured(seconds, *megabytes, "Ray actor" in said, sum(cpu.values()))


def _peak_bytes(pid: int) -> int:
    """Linux's own record, which misses no brief peak. A process that has ended has none."""
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return 1024 * int(found[1]) if found else 0


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)
