"""Starts a private Ray or joins a cluster, and holds every use of Ray's private names."""

import atexit
import contextlib
import ctypes
import logging
import os
import pickle
import pkgutil
import re
import secrets
import socket
import sys
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest import mock
from urllib.parse import urlsplit

import ray
from ray.experimental import internal_kv
from ray.job_config import JobConfig

import distopt
from distopt import global_random, threads
from distopt.engine.pools import reaper
from distopt.engine.pools.resources import Resources
from distopt.errors import DistoptError, InputError

_PACKAGE = Path(distopt.__file__).parent
_QUIET = {"log_to_driver": False, "logging_level": logging.CRITICAL}


@contextlib.contextmanager
def local_cluster(cpus: int, **declared: Any) -> Iterator[None]:
    """A Ray that listens on loopback alone, behind a token that is never written down.

    Its processes die with the thread that enters this context.
    """
    settings = threads.environment(1) | {
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USE_MULTIPROCESSING_CPU_COUNT": "1",
        "RAY_worker_niceness": "0",
        # A later call may want more actors than `cpus`.
        "RAY_worker_maximum_startup_concurrency": str(os.cpu_count() or cpus),
        "RAY_enable_metrics_collection": "0",
        "RAY_task_events_report_interval_ms": "0",
        # By default the driver looks for the new node only once a second.
        "RAY_raylet_client_connect_timeout_milliseconds": "20",
        "RAY_raylet_client_num_connect_attempts": "3000",
    }
    with reaper.reaped_folder() as scratch, _shut_down_after():
        # SPT_NOENV keeps the mark readable in processes that change their title.
        settings |= {reaper.MARK: scratch, "SPT_NOENV": "1"}
        with _ray_settings(settings), _only_the_core(), _started_apart(scratch):
            options = _local_options(scratch) | declared
            ray.init("local", num_cpus=cpus, include_dashboard=False, **options, **_QUIET)
        yield


@contextlib.contextmanager
def joined_cluster(address: str, send_package: bool = True) -> Iterator[None]:
    """A connection to a running cluster, whose nodes get this copy of the package."""
    _check_reachable(address)
    package = {"py_modules": [str(_PACKAGE)], "excludes": ["__pycache__"]}
    with _shut_down_after():
        try:
            with _ray_settings({}):
                ray.init(address=address, runtime_env=package if send_package else None, **_QUIET)
        except ray.exceptions.AuthenticationError as error:
            raise InputError(
                f"the cluster at {address} needs its token: set RAY_AUTH_TOKEN to it, or "
                "RAY_AUTH_MODE=disabled if the cluster has none"
            ) from error
        except (ConnectionError, RuntimeError, ValueError) as error:
            raise DistoptError(f"cannot join the Ray cluster at {address}: {error}") from error
        yield


def check_is_joined(address: str) -> None:
    """A process has one connection to Ray, so an address can only name that cluster."""
    joined = _client_address() or ray.get_runtime_context().gcs_address
    with contextlib.suppress(OSError, ValueError):
        if address == "auto" or _endpoint(address) == _endpoint(joined):
            return
    raise InputError(
        f"cannot use the address {address}: this process is already connected to the Ray at "
        f"{joined}. Leave the address out to run there, or call ray.shutdown() first."
    )


def room_for(needs: Resources, any_cpus: bool = False) -> int | None:
    """How many trials Ray's resources can ever hold at once; None on a cluster, which may grow."""
    offers = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    if any_cpus:
        offers = [offer | {"CPU": sys.maxsize} for offer in offers]
    room = sum(needs.fit_into(offer) for offer in offers)
    lacking = f"resources: each trial needs {needs}"
    if started_here() and not room:
        advice = "Ask for less, join a cluster with `address`, or declare more in `ray.init`."
        lacks = needs.shortfall(offers[0])
        raise InputError(f"{lacking}, but Ray on this machine has {lacks}. {advice}")
    if inside_a_task_or_actor() and not room:
        raise InputError(f"{lacking}, which no node of the cluster has")
    if not room:
        warnings.warn(f"{lacking}, which no node has. Waiting for one to join.", stacklevel=1)
    return room if started_here() else None


def _host_and_port(address: str) -> tuple[str, int]:
    parts = urlsplit(address if "://" in address else f"//{address}")
    if not (parts.hostname and parts.port):
        raise ValueError("an address is HOST:PORT or auto")
    return parts.hostname, parts.port


def _endpoint(address: str) -> tuple[str | None, int]:
    """The same for every spelling of an address; None stands for this machine."""
    host, port = _host_and_port(address)
    family, *_, (ip, *_) = min(socket.getaddrinfo(host, port))
    with contextlib.suppress(OSError), socket.socket(family) as probe:
        probe.bind((ip, 0))  # Only one of this machine's own addresses can be bound.
        return None, port
    return str(ip), port


def _check_reachable(address: str) -> None:
    """Ray itself would keep trying a wrong address for minutes."""
    if address == "auto":
        return
    if address.startswith(("http://", "https://")):
        raise InputError(f"{address} is a Jobs API address: use it with `distopt submit`")
    try:
        socket.create_connection(_host_and_port(address), timeout=5).close()
    except (OSError, ValueError) as error:
        raise InputError(f"no Ray cluster answers at {address}: {error}") from error


@contextlib.contextmanager
def _shut_down_after() -> Iterator[None]:
    try:
        yield
    finally:
        with global_random.undisturbed():
            ray.shutdown()
        _reread_settings()


# Below is every use of Ray's private names. If Ray renames one, tests/engine/test_local_ray.py or
# test_warm_ray.py fails.

_WAYS_INTO_RAY = (
    "ray._private.services.canonicalize_bootstrap_address",
    "ray.client_builder.ClientBuilder.connect",
    "ray._private.authentication.authentication_utils.get_authentication_mode",
)
"""Early steps of `ray.init`, of its ray:// form, and of whatever else would use our token."""
_OTHER_PRIVATE_NAMES = (
    "ray._private.node:Node.is_head",
    "ray._private.node:Node.get_session_dir_path",
    "ray._private.node:Node.remaining_processes_alive",
    "ray._private.node:Node.start_api_server",
    "ray._private.node:Node.start_log_monitor",
    "ray._private.node:Node.start_monitor",
    "ray._private.ray_constants:ENABLE_RAY_CLUSTER",
    "ray._private.ray_constants:RAY_DISABLE_FAILURE_SIGNAL_HANDLER",
    "ray._private.ray_constants:RAY_ENABLE_UV_RUN_RUNTIME_ENV",
    "ray._private.services:start_ray_process",
    "ray._private.state:available_resources_per_node",
    "ray._private.state:state",
    "ray._private.utils:get_dashboard_dependency_error",
    "ray._private.worker:_global_node",
    "ray._private.worker:global_worker.mode",
    "ray._private.worker:global_worker.set_is_connected",
    "ray._private.worker:listen_error_messages",
    "ray._private.worker:shutdown",
    "ray._raylet:AuthenticationTokenLoader.reset_cache",
    "ray._raylet:Config.initialize",
    *(
        f"ray.experimental.internal_kv:_internal_kv_{verb}"
        for verb in ("put", "get", "list", "del")
    ),
)
KNOWN_RAY = "2.61"


def check_private_names() -> None:
    """Before any work, so that a Ray which has changed neither half starts nor loses a result."""
    for name in (*_WAYS_INTO_RAY, *_OTHER_PRIVATE_NAMES):
        try:
            pkgutil.resolve_name(name)
        except (AttributeError, ImportError) as error:
            raise DistoptError(
                f"this distopt cannot use Ray {ray.__version__}, which has no "
                f"{name.replace(':', '.')}. Upgrade distopt, or run: "
                f"pip install 'ray[default]=={KNOWN_RAY}.*'"
            ) from error


def hide(on_use: Callable[[], None]) -> contextlib.ExitStack:
    """Makes Ray look as if it had not been started, and calls `on_use` before anyone else uses it.

    Connecting for each call instead would cost up to 0.3 s. Closing the result ends the watch.
    """

    def watched(function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any, **options: Any) -> Any:
            on_use()
            return function(*arguments, **options)

        return call

    watch = contextlib.ExitStack()
    for name in _WAYS_INTO_RAY:
        watch.enter_context(mock.patch(name, watched(pkgutil.resolve_name(name))))
    ray._private.worker.global_worker.set_is_connected(False)
    return watch


def reveal() -> None:
    ray._private.worker.global_worker.set_is_connected(True)


def leave_to_parent() -> None:
    """In a fork. Ray's exit handlers would crash it, or close its parent's connection."""
    atexit.unregister(ray._private.worker.shutdown)
    worker = ray._private.worker
    clients = worker.global_worker, worker._global_node, ray._private.state.state
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(clients))  # So that they are never destroyed.
    libc = ctypes.CDLL(None)
    if hasattr(libc, "on_exit"):
        # The last registered runs first: flush C's files, then leave with the same status.
        libc.on_exit(libc._exit, None)
        libc["__cxa_atexit"](libc.fflush, None, None)


def started_here() -> bool:
    """Whether this process started the Ray, which then has one node and cannot grow."""
    node = ray._private.worker._global_node
    return node is not None and node.is_head()


def is_alive() -> bool:
    """Of a Ray that was started here."""
    node = ray._private.worker._global_node
    return node is not None and node.remaining_processes_alive()


def inside_a_task_or_actor() -> bool:
    return ray._private.worker.global_worker.mode == ray.WORKER_MODE


def own_node() -> str | None:
    return None if _client_address() else ray.get_runtime_context().get_node_id()


def session_folder() -> str:
    return ray._private.worker.global_worker.node.get_session_dir_path()


def free_resources() -> list[dict[str, float]]:
    """Of each node."""
    return list(ray._private.state.available_resources_per_node().values())


class Mailbox:
    """Messages from actors that are busy, through the store of the cluster's head."""

    def __init__(self) -> None:
        self._prefix = f"distopt/{secrets.token_hex(8)}/"

    def post(self, name: str, message: Any) -> None:
        internal_kv._internal_kv_put(self._prefix + name, pickle.dumps(message))

    def collect(self) -> Iterator[Any]:
        """In the order of their names."""
        for key in sorted(internal_kv._internal_kv_list(self._prefix)):
            message = internal_kv._internal_kv_get(key)
            internal_kv._internal_kv_del(key)
            yield pickle.loads(message)


def _started_apart(folder: str) -> contextlib.AbstractContextManager[object]:
    """Ray's processes outlive a call, and must then be in nobody's way."""
    start_process = ray._private.services.start_ray_process

    def start(command: list[str], *arguments: Any, **options: Any) -> Any:
        # Other programs' `ray.init("auto")` looks for this flag, and would pick our Ray for theirs.
        # The raylet reads these spellings alike, the second in the commands that it passes on.
        command = [re.sub("^--gcs-address", "--gcs_address", part) for part in command]
        command = [part.replace(" --gcs-address", ' "--gcs-address"') for part in command]
        # No worker could start once the caller's working directory had been removed.
        return start_process(command, *arguments, **options | {"cwd": folder})

    return mock.patch("ray._private.services.start_ray_process", start)


def _local_options(scratch: str) -> dict[str, Any]:
    # The package may have been found through an addition to sys.path.
    job = JobConfig(_py_driver_sys_path=[str(_PACKAGE.parent)])
    return {"_temp_dir": scratch, "job_config": job}


def _client_address() -> str | None:
    """Of a connection made through ray://."""
    client = ray.util.client.ray
    return (
        f"ray://{client.get_context().client_worker._conn_str}" if client.is_connected() else None
    )


def _reread_settings() -> None:
    """Ray otherwise reads the environment only once."""
    ray._raylet.Config.initialize("")
    ray._raylet.AuthenticationTokenLoader.instance().reset_cache()


@contextlib.contextmanager
def _ray_settings(environment: dict[str, str]) -> Iterator[None]:
    with (
        global_random.undisturbed(),
        mock.patch.dict(os.environ, environment),
        mock.patch.multiple(
            "ray._private.ray_constants",
            # Under `uv run` Ray would upload the current folder and build the workers a new venv.
            RAY_ENABLE_UV_RUN_RUNTIME_ENV=False,
            # It would print a stack dump on SIGTERM.
            RAY_DISABLE_FAILURE_SIGNAL_HANDLER=True,
        ),
        # It would print a page about each lost worker or node, which the pool reports in a line.
        mock.patch("ray._private.worker.listen_error_messages"),
    ):
        _reread_settings()
        yield


@contextlib.contextmanager
def _only_the_core() -> Iterator[None]:
    """Leaves out the dashboard, which queries cloud metadata addresses even when it is off."""
    skipped = dict.fromkeys(
        ["start_api_server", "start_monitor", "start_log_monitor"], mock.DEFAULT
    )
    with (
        mock.patch.multiple("ray._private.node.Node", **skipped),
        mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        mock.patch("ray._private.utils.get_dashboard_dependency_error", return_value=ImportError()),
    ):
        yield
