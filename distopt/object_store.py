"""Connects to a bucket under `s3://` or `gs://`, and waits out its outages."""

import logging
import re
import time
from collections.abc import Callable
from typing import TypeVar

from pyarrow import fs

T = TypeVar("T")

OUTAGE_SECONDS = 600
FIRST_PAUSE, LONGEST_PAUSE = 0.5, 15.0

_OPTIONS = {
    # Otherwise the smallest file is an upload in parts, which takes three requests.
    "s3": "allow_delayed_open=true",
    # Otherwise a request that finds no credentials is silently tried for 15 minutes.
    "gs": "retry_limit_seconds=15",
}
_MAY_PASS = re.compile(
    r"(AWS Error |Status\()\w*(NETWORK|UNAVAILABLE|INTERNAL|SLOW_DOWN|THROTTLING|TIMEOUT|DEADLINE"
    r"|EXHAUSTED)|HTTP status (5\d\d|408|429)"
)
"""pyarrow gives the kind of a store's error only in its text."""
_working: set[str] = set()
"""The buckets that have answered. Any other's silence is more likely a wrong setting."""


def connect(location: str) -> tuple[fs.FileSystem, str]:
    """The store, and the path in it. A name is taken as it is written, not as part of a URL."""
    bucket, name = _split(location)
    files, root = fs.FileSystem.from_uri(f"{bucket}?{_OPTIONS[bucket.partition(':')[0]]}")
    return files, f"{root}/{name}".rstrip("/")


def through_outages(location: str, request: Callable[[], T], on_retry: Callable[[], None]) -> T:
    """Repeats a request for as long as a bucket that has worked may yet come back."""
    bucket, pause = _split(location)[0], FIRST_PAUSE
    deadline = time.monotonic() + OUTAGE_SECONDS
    while True:
        try:
            answer = request()
        except OSError as error:
            if bucket not in _working or not _MAY_PASS.search(str(error)):
                raise
            if time.monotonic() > deadline:
                _working.discard(bucket)  # So that no later request waits as long again.
                raise
            if pause == FIRST_PAUSE:
                logging.getLogger("distopt").warning(
                    "%s is out of service; trying again for up to %g minutes (%s)",
                    *(location, OUTAGE_SECONDS / 60, error),
                )
            time.sleep(pause)
            pause = min(2 * pause, LONGEST_PAUSE)
            on_retry()
        else:
            _working.add(bucket)
            return answer


def _split(location: str) -> tuple[str, str]:
    scheme, _, rest = location.partition("://")
    bucket, _, name = rest.partition("/")
    return f"{scheme}://{bucket}", name
