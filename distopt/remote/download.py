"""A run folder's way home. The Jobs API has no downloads, so it goes through the logs of jobs.

`python -m distopt.remote.download JOB PART` prints one part of the zipped folder on the head, and
`unpack` joins the parts. Needs only the standard library.
"""

import base64
import hashlib
import io
import itertools
import json
import re
import shutil
import sys
import time
import zipfile
from collections.abc import Callable
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from distopt.errors import DistoptError
from distopt.remote.job import JobSpec, jobs_folder

PART_BYTES = 32 * 2**20
"""The head holds several copies of a log in memory while it serves it."""
KEPT_DAYS = 7
"""How long a job's folder stays on the head once it has been fetched."""

_ZIP, _FOUND, _RUN = "download.zip", "found.json", "run/"
_PART = re.compile(r"^download (\d+) ([0-9a-f]{64}) ([A-Za-z0-9+/]+=*) end$", re.MULTILINE)


class Download(NamedTuple):
    files: dict[str, bytes]
    found: dict[str, str]
    """The digests of the files that the job started from."""


def part_of(folder: Path, number: int, part_bytes: int = PART_BYTES) -> str:
    """A line of text that holds one part of the run in a job's folder."""
    if not folder.exists():
        raise DistoptError(f"the head has nothing of it in {folder}")
    if not (folder / _ZIP).exists():
        _pack(folder)
    with (folder / _ZIP).open("rb") as zipped:
        digest, size = hashlib.file_digest(zipped, "sha256").hexdigest(), zipped.tell()
        zipped.seek(number * part_bytes)
        return f"download {size} {digest} {base64.b64encode(zipped.read(part_bytes)).decode()} end"


def unpack(log_of_part: Callable[[int], str]) -> Download:
    damaged = DistoptError("the run was damaged on its way here; fetch it again")
    content, size, digest, numbers = bytearray(), 1, "", itertools.count()
    while len(content) < size:
        part = _PART.search(log_of_part(next(numbers)))
        if not part or len(part[3]) % 4:
            raise damaged
        size, digest = int(part[1]), part[2]
        content += base64.b64decode(part[3])
    if hashlib.sha256(content).hexdigest() != digest:
        raise damaged
    with zipfile.ZipFile(io.BytesIO(content)) as zipped:
        names = [name for name in zipped.namelist() if name != _FOUND]
        files = {_inside(name.removeprefix(_RUN)): zipped.read(name) for name in names}
        return Download(files, json.loads(zipped.read(_FOUND)))


def discard_old_jobs() -> None:
    for zipped in jobs_folder().glob(f"*/{_ZIP}"):
        if time.time() - zipped.stat().st_mtime > KEPT_DAYS * 24 * 3600:
            shutil.rmtree(zipped.parent, ignore_errors=True)


def _pack(folder: Path) -> None:
    spec = JobSpec.read(folder)
    out = folder / spec.workplace / spec.options["out"]
    unfinished = folder / f"{_ZIP}.{time.time_ns()}"
    with zipfile.ZipFile(unfinished, "w", zipfile.ZIP_DEFLATED) as zipped:
        zipped.writestr(_FOUND, json.dumps(spec.found))
        for path in filter(Path.is_file, out.rglob("*")):
            zipped.write(path, _RUN + path.relative_to(out).as_posix())
    unfinished.replace(folder / _ZIP)


def _inside(name: str) -> str:
    if {"", ".", ".."} & set(name.split("/")) or "\\" in name or PureWindowsPath(name).drive:
        raise DistoptError(f"the cluster sent {name!r}, which is not a name inside a run folder")
    return name


if __name__ == "__main__":
    try:
        print(part_of(jobs_folder() / sys.argv[1], int(sys.argv[2])))
    except (DistoptError, OSError) as error:
        sys.exit(str(error))
