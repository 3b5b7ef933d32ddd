"""A submitted run: starting it, following it, stopping it and bringing it back."""

import secrets
import shlex
import shutil
import signal
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

from ray.job_submission import JobDetails, JobStatus

import distopt
from distopt.errors import DistoptError, InputError
from distopt.remote import download
from distopt.remote.job import ON_HEAD, UNFIT_HEAD
from distopt.remote.jobs_api import JobsApi
from distopt.storage import Folder, is_remote

STOP_SECONDS = 20
"""How long a stopped job may take to write its journal, before Ray kills it."""
_COMMAND_NOT_FOUND = 127


class Submission:
    def __init__(self, api: JobsApi, details: JobDetails) -> None:
        self._api, self._details = api, details
        self.id: str = details.submission_id
        self.command: str = details.metadata["distopt"]
        self.out: str = details.metadata["out"]
        self._python: str = details.metadata["python"]

    @classmethod
    def start(cls, api: JobsApi, command: str, options: dict[str, Any], python: str) -> Self:
        from distopt.remote.upload import stage_work

        job = f"distopt-{secrets.token_hex(5)}"
        with tempfile.TemporaryDirectory() as stage:
            runtime_env = {
                "working_dir": str(stage_work(command, options, Path(stage))),
                "py_modules": [_stage_package(stage)],
                "env_vars": {"RAY_JOB_STOP_WAIT_TIME_S": str(STOP_SECONDS)},
            }
            metadata = {"distopt": command, "out": options["out"], "python": python}
            api.start(
                job, _shell_line(python, "distopt", "submit", ON_HEAD, job), runtime_env, metadata
            )
        return cls(api, api.details(job))

    @classmethod
    def all(cls, api: JobsApi) -> list[Self]:
        return [cls(api, job) for job in api.jobs() if "distopt" in (job.metadata or {})]

    @classmethod
    def find(cls, api: JobsApi, job: str) -> Self:
        for submission in cls.all(api):
            if submission.id == job:
                return submission
        raise InputError(f"the cluster at {api.url} has no job {job}; `status` lists those it has")

    @property
    def state(self) -> str:
        return self._details.status.value.lower()

    @property
    def has_ended(self) -> bool:
        return self._details.status.is_terminal()

    @property
    def leaves_run_on_head(self) -> bool:
        return not is_remote(self.out)

    @property
    def started(self) -> str:
        return time.strftime("%Y-%m-%d %H:%M", time.localtime(self._details.start_time / 1000))

    def output(self) -> list[str]:
        return self._api.output(self.id).splitlines()

    def follow(self, show: Callable[[str], None]) -> int:
        """Shows the job's output until it ends, and returns its exit status as a shell would."""
        details = self._details = self._api.wait(self.id, show)
        code = details.driver_exit_code
        if details.status == JobStatus.STOPPED:
            show("The job was stopped.\n")
            return 128 + signal.SIGTERM
        if code is None:
            show(f"The job failed: {details.message}\n")
            return 1
        if code == _COMMAND_NOT_FOUND:
            show(f"The head has no {self._python}: name the Python that runs Ray with --python.\n")
        if code < 0:
            show(f"The job was killed by signal {-code}; the head may have run out of memory.\n")
        return 128 - code if code < 0 else code

    def stop(self) -> None:
        self._api.stop(self.id)
        self._details = self._api.wait(self.id)

    def fetch(self, out: str) -> bool:
        """Brings the run of a job that has ended into `out`. False if the job wrote nothing."""
        from distopt.remote.receive import receive

        never_ran = self._details.driver_node_id is None
        if never_ran or self._details.driver_exit_code in (_COMMAND_NOT_FOUND, UNFIT_HEAD):
            return False
        return receive(download.unpack(self._log_of_part), Folder(out))

    def _log_of_part(self, number: int) -> str:
        fetch_job = f"{self.id}-fetch-{secrets.token_hex(3)}"
        with tempfile.TemporaryDirectory() as stage:
            line = _shell_line(self._python, download.__name__, self.id, str(number))
            self._api.start(fetch_job, line, {"py_modules": [_stage_package(stage)]}, {})
        details = self._api.wait(fetch_job)
        if details.status != JobStatus.SUCCEEDED:
            raise DistoptError(f"cannot fetch {self.id}: {details.message.splitlines()[-1]}")
        return self._api.output(fetch_job)


def _stage_package(stage: str) -> str:
    """Apart from the data, so that a node keeps its copy, and its compiled kernels, across jobs."""
    source, ignored = Path(distopt.__file__).parent, shutil.ignore_patterns("__pycache__", ".*")
    return str(shutil.copytree(source, Path(stage, "distopt"), ignore=ignored))


def _shell_line(python: str, *arguments: str) -> str:
    # With exec, the status that Ray records is the job's own, not a shell's.
    return shlex.join(["exec", python, "-m", *arguments])
