"""A small process that outlives the driver, to end what its Ray leaves behind.

After a SIGKILL Ray's agents would otherwise spend a minute calling a head that is gone.
"""

import contextlib
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator

MARK = "DISTOPT_RAY_FOLDER"
"""Processes whose environment sets this to the reaped folder are ended with it."""


@contextlib.contextmanager
def reaped_folder() -> Iterator[str]:
    """A scratch folder that is removed however this process ends."""
    # Socket paths below this folder must stay under about 100 characters.
    root = "/tmp" if len(tempfile.gettempdir()) > 20 else None
    folder = tempfile.mkdtemp(prefix="distopt", dir=root)
    command = [sys.executable, "-P", __file__, folder]
    reaper = subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True)
    try:
        yield folder
    finally:
        reaper.communicate(b"\n")


def _reap(folder: str) -> None:
    import psutil

    def marked() -> list[psutil.Process]:
        everyone = psutil.process_iter(["environ"])
        return [each for each in everyone if (each.info["environ"] or {}).get(MARK) == folder]

    # The driver writes a line when it is done; if it dies, the pipe closes.
    sys.stdin.readline()
    while left := marked():
        for process in left:
            with contextlib.suppress(psutil.Error):
                process.kill()
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _reap(sys.argv[1])
