"""Makes the head ready for a submitted job. Needs only the standard library."""

import importlib.metadata
import os
import shlex
import shutil
import sys
from pathlib import Path

from distopt.errors import DistoptError
from distopt.remote.download import discard_old_jobs
from distopt.remote.job import JobSpec, jobs_folder


def enter_job_folder(job: str) -> JobSpec:
    """Copies Ray's working folder to the job's own, and goes where its paths start from."""
    spec, folder = JobSpec.read(Path.cwd()), jobs_folder() / job
    _check_installed(spec.requirements)
    try:
        discard_old_jobs()
        shutil.copytree(Path.cwd(), folder)
        (folder / spec.workplace).mkdir(parents=True, exist_ok=True)
        os.chdir(folder / spec.workplace)
    except OSError as error:
        raise DistoptError(f"cannot write to {folder} on the head: {error}") from error
    return spec


def _check_installed(requirements: dict[str, str]) -> None:
    lacking = [name + versions for name, versions in requirements.items() if _lacks(name, versions)]
    if lacking:
        raise DistoptError(
            f"the cluster's Python ({sys.executable}) lacks packages that distopt needs. "
            f"On every node, run: pip install {shlex.join(lacking)}\n"
            "If Ray runs under another Python there, name that one with --python."
        )


def _lacks(name: str, versions: str) -> bool:
    try:
        from packaging.specifiers import SpecifierSet  # comes with Ray

        return not SpecifierSet(versions).contains(importlib.metadata.version(name), True)
    except ImportError:
        return True
