"""Holds a cluster's workers to the caller's versions of the libraries that losses depend on."""

import functools
import importlib.metadata
import socket
from collections.abc import Mapping

from distopt.errors import InputError

LIBRARIES = ("llvmlite", "numba", "numpy", "pandas", "scikit-learn", "scipy")


class OtherLibraries(InputError):
    """A trial would then depend on the node that scored it."""


def installed_libraries() -> dict[str, str]:
    return {name: _version(name) for name in LIBRARIES}


def check_libraries(wanted: Mapping[str, str]) -> None:
    if other := [name for name in wanted if _version(name) != wanted[name]]:
        found = ", ".join(f"{name} {_version(name)}" for name in other)
        pins = " ".join(f"{name}=={wanted[name]}" for name in other)
        raise OtherLibraries(
            f"the node {socket.gethostname()} has other libraries than the run ({found}), and "
            f"would score trials differently. On every node, run: pip install {pins}"
        )


@functools.cache
def _version(name: str) -> str:
    try:
        return importlib.metadata.version(name)
    except importlib.metadata.PackageNotFoundError:
        return "missing"
