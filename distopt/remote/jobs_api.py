"""Ray's Jobs API, with its failures put in words that say what to do."""

import contextlib
import io
import logging
import os
import re
import time
from collections.abc import Callable, Iterator
from http import HTTPStatus
from typing import Any
from unittest import mock
from urllib.parse import urlsplit

import requests
from ray.exceptions import AuthenticationError
from ray.job_submission import JobDetails, JobSubmissionClient

from distopt.errors import DistoptError, InputError

CONNECT_SECONDS, ANSWER_SECONDS = 10, 120
POLL_SECONDS = 0.25
OUTAGE_SECONDS = 30
"""How long a job is followed through a connection that is down."""
LOG_BYTES_PER_SECOND = 500_000

_WHERE_IT_IS = "Give the address of the head's dashboard, such as http://127.0.0.1:8265"
_WHERE_TOKENS_GO = (
    "Run `ray get-auth-token` on the head, and put the result in RAY_AUTH_TOKEN or in "
    "~/.ray/auth_token here. If the cluster has no token, set RAY_AUTH_MODE=disabled"
)

_RAYS_OPENING = re.compile(
    r"\A(?:(?:[\d-]+ [\d:,]+\t[A-Z]+ \S+:\d+ -- |Running entrypoint for job ).*\n)*"
)
"""Which of these lines a head prints depends on its version."""


class Unreachable(DistoptError):
    """The cluster gave no answer, which may pass."""


class _Client(JobSubmissionClient):
    def _do_request(self, *arguments: Any, **options: Any) -> requests.Response:
        # Ray's own client would wait for ever on a head that has frozen.
        if options.get("data"):
            response = self._upload(*arguments, **options)
        else:
            options.setdefault("timeout", (CONNECT_SECONDS, ANSWER_SECONDS))
            response = super()._do_request(*arguments, **options)
        if response.status_code == HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
            raise InputError(
                f"the upload is too large for {self.get_address()}, or for a proxy before it. "
                "Put the data and --out under s3:// or gs://"
            )
        if response.status_code > HTTPStatus.NOT_FOUND:
            response.raise_for_status()
        return response

    def _upload(self, *arguments: Any, data: bytes, **options: Any) -> requests.Response:
        # urllib3 sends under the connect timeout: bytes all in one go, but a file block by block.
        options |= {"data": io.BytesIO(data), "timeout": ANSWER_SECONDS}
        try:
            return super()._do_request(*arguments, **options)
        except (requests.ConnectionError, requests.Timeout) as error:
            raise Unreachable(
                f"the upload of {len(data) / 2**20:.1f} MiB to {self.get_address()} stalled or "
                "broke off. Submit again, or put the data and --out under s3:// or gs://"
            ) from error


class JobsApi:
    """Ray finds the token and sends it; it never passes through distopt."""

    def __init__(self, address: str) -> None:
        self.url = _as_url(address)
        for chatty in ("ray", "ray.dashboard.modules.dashboard_sdk"):
            logging.getLogger(chatty).setLevel(logging.ERROR)
        # Otherwise this variable, or RAY_ADDRESS, would silently win over the user's address.
        with mock.patch.dict(os.environ, RAY_API_SERVER_ADDRESS=self.url), self._explained():
            try:
                self._client = _Client(self.url)
            except (RuntimeError, KeyError, TypeError, requests.JSONDecodeError) as error:
                raise InputError(f"{self.url} is not a Ray Jobs API. {_WHERE_IT_IS}") from error

    def start(
        self, job: str, command: str, runtime_env: dict[str, Any], metadata: dict[str, str]
    ) -> None:
        with self._explained():
            self._client.submit_job(
                submission_id=job, entrypoint=command, runtime_env=runtime_env, metadata=metadata
            )

    def jobs(self) -> list[JobDetails]:
        with self._explained():
            return sorted(self._client.list_jobs(), key=lambda job: job.start_time or 0)

    def details(self, job: str) -> JobDetails:
        with self._explained():
            return self._client.get_job_info(job)

    def output(self, job: str) -> str:
        """The job's log, without the lines that Ray opens it with."""
        with self._explained():
            log = self._client.get_job_logs(job)
        return _RAYS_OPENING.sub("", log)

    def stop(self, job: str) -> None:
        with self._explained():
            self._client.stop_job(job)

    def wait(self, job: str, show: Callable[[str], None] | None = None) -> JobDetails:
        """Returns when the job has ended. `show` gets its output as it comes."""
        shown, answered_at = 0, time.monotonic()
        while True:
            try:
                details = self.details(job)
                output = self.output(job) if show else ""
            except Unreachable:
                if time.monotonic() - answered_at > OUTAGE_SECONDS:
                    raise
            else:
                answered_at = time.monotonic()
                if show and len(output) > shown:
                    show(output[shown:])
                    shown = len(output)
                if details.status.is_terminal():
                    return details
            # Every answer holds the whole log, so a long one is asked for less often.
            time.sleep(POLL_SECONDS + shown / LOG_BYTES_PER_SECOND)

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except AuthenticationError as error:
            wrong = "invalid or incorrect" in str(error)
            problem = "refused the token" if wrong else "needs a token"
            raise InputError(f"the cluster at {self.url} {problem}. {_WHERE_TOKENS_GO}") from None
        except (requests.exceptions.InvalidHeader, UnicodeEncodeError):
            # These errors quote the header, and with it the token.
            raise InputError(f"the token has stray characters. {_WHERE_TOKENS_GO}") from None
        except requests.HTTPError as error:
            raise Unreachable(f"the cluster at {self.url} answered: {error}") from error
        except (requests.RequestException, ConnectionError) as error:
            raise Unreachable(
                f"no Ray Jobs API answers at {self.url}. {_WHERE_IT_IS}, "
                "and check that the cluster and any tunnel to it are up"
            ) from error
        except RuntimeError as error:
            raise DistoptError(f"the cluster at {self.url} answered: {error}") from error


def _as_url(address: str) -> str:
    url = (address if "://" in address else f"http://{address}").rstrip("/")
    with contextlib.suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url
    raise InputError(f"{address} is not a Jobs API address. {_WHERE_IT_IS}")
