"""What a job is to do, and where the head keeps it. Needs only the standard library."""

import json
from pathlib import Path
from typing import Any, NamedTuple, Self

SPEC_FILE = "job.json"
FILES = "files"
"""Stands for the root of the submitter's disk, so that relative paths keep their meaning."""
ON_HEAD = "on-head"
"""The action of `distopt submit` that carries out a job."""
UNFIT_HEAD = 3
"""The exit status of a job that could not begin, and so left nothing to fetch."""


class JobSpec(NamedTuple):
    """It travels as a file, so no text of the user's ever meets the cluster's shell."""

    command: str
    options: dict[str, Any]
    """The parsed command line. Local paths start from `workplace`."""
    workplace: str
    """The copy of the submitter's current folder, from the job's folder."""
    requirements: dict[str, str]
    """The versions needed of each package."""
    found: dict[str, str]
    """The digest of each run file that was in --out when the job was submitted."""

    def to_json(self) -> str:
        return json.dumps(self._asdict())

    @classmethod
    def read(cls, folder: Path) -> Self:
        return cls(**json.loads((folder / SPEC_FILE).read_bytes()))


def jobs_folder() -> Path:
    """Holds a folder for each job. It outlives the job, which Ray's working folder need not."""
    return Path.home() / ".cache" / "distopt" / "jobs"
