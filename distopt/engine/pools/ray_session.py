"""The process's one connection to Ray, shared by every pool that needs it."""

import contextlib
import os
import sys
import threading
from concurrent.futures import Future
from typing import ClassVar

from distopt.engine.pools.pool import last_line
from distopt.errors import DistoptError


class RaySession:
    """Connects on a thread of its own, which lives as long as the cluster must.

    The caller can work meanwhile, Ctrl-C cannot catch Ray half started, and Ray leaves the
    caller's signal handlers alone.
    """

    _lock = threading.Lock()
    _current: ClassVar["RaySession | None"] = None

    def __init__(self, cpus: int, address: str | None) -> None:
        self.address = address
        self.callers = callers_ray_is_running()
        self._connected: Future[None] = Future()
        self._finished = threading.Event()
        self._users = 0
        self._thread = threading.Thread(target=self._hold, args=(cpus, address), daemon=True)
        self._thread.start()

    @classmethod
    def acquire(cls, cpus: int, address: str | None) -> "RaySession":
        with cls._lock:
            cls._current = cls._current or cls(cpus, address)
            cls._current._users += 1
            return cls._current

    def release(self) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                RaySession._current = None
                self._finished.set()
                self._thread.join()

    def connected(self, wait: float = 0.0) -> bool:
        """Whether Ray is up; raises whatever kept it from coming up."""
        with contextlib.suppress(TimeoutError):
            self._connected.exception(wait)
        return self._connected.done() and self._connected.result() is None

    def _hold(self, cpus: int, address: str | None) -> None:
        with contextlib.ExitStack() as stack:
            try:
                from distopt.engine.pools.ray_cluster import joined_cluster, local_cluster

                if address and not self.callers:
                    # A submitted job has brought the package along already.
                    stack.enter_context(joined_cluster(address, not inside_a_ray_job()))
                elif not self.callers:
                    stack.enter_context(local_cluster(cpus))
            except DistoptError as error:
                self._connected.set_exception(error)
            except Exception as error:
                failure = DistoptError(f"Ray could not start: {last_line(error)}")
                failure.__cause__ = error
                self._connected.set_exception(failure)
            else:
                self._connected.set_result(None)
                self._finished.wait()


def inside_a_ray_job() -> bool:
    """Whether the Jobs API started this process."""
    return "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ


def callers_ray_is_running() -> bool:
    ray = sys.modules.get("ray")
    return RaySession._current is None and ray is not None and ray.is_initialized()
