"""How much memory a worker may count on."""

import contextlib
import math
from collections.abc import Iterator
from pathlib import Path

import psutil

OWN_GROUPS, GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def memory_share() -> int:
    """With a worker on every CPU, these bytes for each come to half of the memory."""
    total = psutil.virtual_memory().total
    share = total // (2 * (psutil.cpu_count() or 1))
    if (limit := min(_limits(), default=math.inf)) < total:
        import joblib

        # Its count is that of the container too.
        return min(share, int(limit) // (2 * joblib.cpu_count()))
    return share


def _limits() -> Iterator[int]:
    """Those of a container or a Slurm job: of this process's control group, and all above it."""
    for line in OWN_GROUPS.read_text().splitlines() if OWN_GROUPS.exists() else []:
        _, controllers, group = line.split(":", 2)
        if not controllers:  # version 2
            top, name = GROUPS, "memory.max"
        elif "memory" in controllers.split(","):
            top, name = GROUPS / "memory", "memory.limit_in_bytes"
        else:
            continue
        own = Path(group.lstrip("/"))
        for folder in (own, *own.parents):
            # A container sees only the top folder, and a group without a limit says "max".
            with contextlib.suppress(OSError, ValueError):
                yield int((top / folder / name).read_text())
