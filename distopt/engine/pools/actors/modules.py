"""Keeps an actor that outlives a call from running code that is out of date."""

import functools
import os
import site
import sys
import sysconfig
import time
from collections.abc import Iterator
from importlib.machinery import EXTENSION_SUFFIXES


class ImportedModules:
    """What is imported from now on is a library, if it is installed, or else the user's own."""

    def __init__(self) -> None:
        self._began = time.time()
        self._packages = {_package(name) for name in list(sys.modules)}

    def forget_users_own(self) -> bool:
        """So the next call imports them afresh, with any data that they read. False if it can't."""
        own = {
            name: file
            for name, file in _files()
            if _package(name) not in self._packages and not _is_installed(file)
        }
        packages = {_package(name) for name in own}
        for name in [name for name in list(sys.modules) if _package(name) in packages]:
            del sys.modules[name]
        return not any(file.endswith(tuple(EXTENSION_SUFFIXES)) for file in own.values())

    def any_changed(self) -> bool:
        return any(_changed_at(file) > self._began for _, file in _files())


def _is_installed(path: str) -> bool:
    return (path + os.sep).startswith(_installed_folders())


@functools.cache
def _installed_folders() -> tuple[str, ...]:
    folders = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    return tuple(folder + os.sep for folder in folders)


def _package(module: str) -> str:
    return module.partition(".")[0]


def _files() -> Iterator[tuple[str, str]]:
    for name, module in list(sys.modules.items()):
        # Asking a lazy module for an attribute would import it.
        file = getattr(module, "__dict__", {}).get("__file__")
        if isinstance(file, str):
            yield name, file


def _changed_at(file: str) -> float:
    try:
        # Unlike the time of modification, this is not copied by an installer or kept by a move.
        return os.stat(file).st_ctime  # noqa: PTH116
    except OSError:
        return 0
