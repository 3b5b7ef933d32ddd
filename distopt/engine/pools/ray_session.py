"""The process's one connection to Ray, shared by every pool that needs it."""

import atexit
import contextlib
import logging
import os
import sys
import threading
import time
import warnings
from concurrent.futures import Future
from typing import Any, ClassVar

from distopt.engine.pools.pool import last_line
from distopt.errors import DistoptError

WARM_SECONDS = 600.0
"""A private Ray that no call has used for this long ends, and gives its memory back."""
CHECK_SECONDS = 1.0


class RaySession:
    """Connects on a thread of its own, which lives as long as the cluster must.

    The caller can work meanwhile, Ctrl-C cannot catch Ray half started, and Ray leaves the
    caller's signal handlers alone.

    A private Ray stays warm between calls, hidden from the program: it ends as soon as the program
    uses Ray itself. Nothing is kept on any other Ray, since that would hold others' CPUs.
    """

    _lock = threading.Lock()
    _current: ClassVar["RaySession | None"] = None
    _process: ClassVar[int | None] = None
    """The one that first connected, which a fork inherits."""

    def __init__(self, cpus: int, address: str | None) -> None:
        self.address = address
        self.callers = callers_ray_is_running()
        self.private = not (address or self.callers)
        self.resting: list[tuple[int, Any]] = []
        """The actors that earlier calls have left, each after its number of threads."""
        self._environment: dict[str, str] = {}
        self._hidden = contextlib.ExitStack()
        self._released_at = 0.0
        self._connected: Future[None] = Future()
        self._finished = threading.Event()
        self._users = 0
        _spare_notebooks_rays_advice()
        self._thread = threading.Thread(target=self._hold, args=(cpus, address), daemon=True)
        self._thread.start()

    @classmethod
    def acquire(cls, cpus: int, address: str | None) -> "RaySession":
        with cls._lock:
            if (last := cls._current) and not last._users and not last._resume(address):
                last._end()
            cls._process = os.getpid()
            cls._current = cls._current or cls(cpus, address)
            cls._current._users += 1
            return cls._current

    def release(self) -> None:
        with self._lock:
            self._users -= 1
            if self._users:
                return
            if self.private and self._connected.done() and not self._connected.exception():
                self._rest()
            else:
                self._end()

    @classmethod
    def end_if_unused(cls) -> None:
        session = cls._current
        if session and not inside_a_fork() and threading.current_thread() is not session._thread:
            with cls._lock:
                if session is cls._current and not session._users:
                    session._end()

    def connected(self, wait: float = 0.0) -> bool:
        """Whether Ray is up; raises whatever kept it from coming up."""
        with contextlib.suppress(TimeoutError):
            self._connected.exception(wait)
        return self._connected.done() and self._connected.result() is None

    def _rest(self) -> None:
        from distopt.engine.pools import ray_cluster

        self._released_at = time.monotonic()
        self._hidden = ray_cluster.hide(on_use=self.end_if_unused)
        # Registered last, it runs before Ray's own handler, which would sleep for half a second.
        atexit.unregister(self.end_if_unused)
        atexit.register(self.end_if_unused)

    def _resume(self, address: str | None) -> bool:
        from distopt.engine.pools import ray_cluster

        # Workers inherit their environment from Ray, and libraries read it only as they load.
        if address or self._finished.is_set() or self._environment != _environment():
            return False
        if alive := ray_cluster.is_alive():
            self._hidden.close()
            ray_cluster.reveal()
        return alive

    def _end(self) -> None:
        self._finished.set()
        self._thread.join()
        RaySession._current = None

    def _expire_if_due(self) -> None:
        from distopt.engine.pools import ray_cluster

        # Whoever holds the lock may be waiting for this thread.
        if self._lock.acquire(blocking=False):
            try:
                # Ray ends a process that stays connected to a dead head for a minute.
                overdue = time.monotonic() - self._released_at > WARM_SECONDS
                if not self._users and (overdue or not ray_cluster.is_alive()):
                    self._finished.set()
            finally:
                self._lock.release()

    def _hold(self, cpus: int, address: str | None) -> None:
        with contextlib.ExitStack() as stack:
            stack.callback(lambda: self._hidden.close())
            try:
                from distopt.engine.pools import ray_cluster

                ray_cluster.check_private_names()
                if address and not self.callers:
                    # A submitted job has brought the package along already.
                    stack.enter_context(ray_cluster.joined_cluster(address, not inside_a_ray_job()))
                elif not self.callers:
                    self._environment = _environment()
                    stack.enter_context(ray_cluster.local_cluster(cpus))
            except DistoptError as error:
                self._connected.set_exception(error)
            except Exception as error:
                failure = DistoptError(f"Ray could not start: {last_line(error)}")
                failure.__cause__ = error
                self._connected.set_exception(failure)
            else:
                self._connected.set_result(None)
                while not self._finished.wait(CHECK_SECONDS):
                    self._expire_if_due()


def inside_a_ray_job() -> bool:
    """Whether the Jobs API started this process."""
    return "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ


def callers_ray_is_running() -> bool:
    ray, session = sys.modules.get("ray"), RaySession._current
    return not (session and session._users) and ray is not None and ray.is_initialized()


def inside_a_fork() -> bool:
    """Of a process that has used Ray, whose gRPC library would hang here."""
    return RaySession._process not in (None, os.getpid())


def _spare_notebooks_rays_advice() -> None:
    """Importing Ray there asks for ipywidgets, which distopt does not use."""
    if "ipykernel" in sys.modules and "ray" not in sys.modules:
        warnings.filterwarnings("ignore", "IProgress not found")
        logging.getLogger("ray.widgets").setLevel(logging.WARNING)


def _environment() -> dict[str, str]:
    # That one changes with every test, and would keep users' test suites cold.
    return {name: value for name, value in os.environ.items() if name != "PYTEST_CURRENT_TEST"}


def _after_fork() -> None:
    if RaySession._current and RaySession._current._released_at:
        from distopt.engine.pools import ray_cluster

        ray_cluster.leave_to_parent()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
