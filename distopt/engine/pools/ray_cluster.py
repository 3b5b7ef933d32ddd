"""Starts a private Ray on this machine, or joins a cluster, and cleans up afterwards."""

import contextlib
import logging
import os
import secrets
import socket
from collections.abc import Iterator
from pathlib import Path
from unittest import mock
from urllib.parse import urlsplit

import ray

import distopt
from distopt import global_random
from distopt.engine.pools import reaper
from distopt.errors import DistoptError, InputError

THREAD_SETTINGS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
ONE_THREAD = dict.fromkeys(THREAD_SETTINGS, "1")

_QUIET = {"log_to_driver": False, "logging_level": logging.CRITICAL}


@contextlib.contextmanager
def local_cluster(cpus: int) -> Iterator[None]:
    """A Ray that listens on loopback alone, behind a token that is never written down.

    Its processes die with the thread that enters this context.
    """
    settings = ONE_THREAD | {
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USE_MULTIPROCESSING_CPU_COUNT": "1",
        "RAY_worker_niceness": "0",
        "RAY_enable_metrics_collection": "0",
        "RAY_task_events_report_interval_ms": "0",
        # By default the driver looks for the new node only once a second.
        "RAY_raylet_client_connect_timeout_milliseconds": "20",
        "RAY_raylet_client_num_connect_attempts": "3000",
    }
    with reaper.reaped_folder() as scratch, _shut_down_after():
        # SPT_NOENV keeps the mark readable in processes that change their title.
        with _ray_settings(settings | {reaper.MARK: scratch, "SPT_NOENV": "1"}), _only_the_core():
            ray.init("local", num_cpus=cpus, include_dashboard=False, _temp_dir=scratch, **_QUIET)
        yield


@contextlib.contextmanager
def joined_cluster(address: str, send_package: bool = True) -> Iterator[None]:
    """A connection to a running cluster, whose nodes get this copy of the package."""
    _check_reachable(address)
    package = {"py_modules": [str(Path(distopt.__file__).parent)], "excludes": ["__pycache__"]}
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


# The functions below hold every use of Ray's private names. If Ray renames one, they raise before
# anything starts, and tests/engine/test_local_ray.py fails.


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
