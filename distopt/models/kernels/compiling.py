"""Compiles kernels, and keeps the machine code for later processes.

numba's own cache looks at a kernel's file alone, so it misses changes to the routines and
constants that the kernel imports, and it raises when it cannot write. Here each compiled kernel
is one file, named by a hash of everything that went into it.
"""

import ast
import contextlib
import functools
import hashlib
import os
import pickle
import re
import sys
import uuid
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import caching, compiler, config, runtime, serialize
from numba.misc.appdirs import AppDirs

FOLDER = "distopt-kernels"
LIMIT = 32 * 2**20
"""Bytes in one folder: room for many versions of every kernel. The longest unused go first."""

_SETTINGS = ("OPT", "BOUNDSCHECK", "LOOP_VECTORIZE", "SLP_VECTORIZE", "DEBUGINFO_DEFAULT")


def cached_njit(**options: Any) -> Callable[..., Any]:
    """`numba.njit(cache=True, **options)`, with a cache that is never stale and never raises."""

    def decorate(function: Callable[..., Any]) -> Any:
        dispatcher: Any = numba.njit(**options)(function)
        # Without its source files a kernel has no key, and is compiled in each process.
        with contextlib.suppress(OSError):
            dispatcher._cache = _KernelCache(function)
        return dispatcher

    return decorate


class _KernelCache(caching.NullCache):
    """Holds every use of numba's private names. If one changes, kernels are compiled each time,
    and tests/models/test_kernel_cache.py fails."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        # Read now, because by the first call an upgrade may have replaced the files.
        self._sources = _source_digests(function.__module__)

    def load_overload(self, signature: Any, context: Any) -> Any:
        for folder in self._folders():
            # Whatever is wrong with an entry, compiling again puts it right.
            with contextlib.suppress(Exception):
                path = folder / self._name(signature, context.codegen())
                parts = pickle.loads(zlib.decompress(path.read_bytes()))
                with contextlib.suppress(OSError):
                    os.utime(path)
                # numba's cache sets up the whole compiler here, which takes a third of a second.
                runtime.rtsys.initialize(context)
                return compiler.CompileResult._rebuild(context, *parts)
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:  # It holds addresses of this process.
            return
        for folder in self._folders():
            with contextlib.suppress(Exception):
                content = zlib.compress(serialize.dumps(result._reduce()), 1)
                _store(folder / self._name(signature, result.codegen), content)
                return

    def _folders(self) -> list[Path]:
        """numba's own places. All are read, so a read-only install can bring its kernels along."""
        if chosen := getattr(config, "CACHE_DIR", None):
            return [Path(chosen, FOLDER)]
        beside = Path(self._function.__code__.co_filename).parent / "__pycache__"
        return [beside / FOLDER, Path(AppDirs("numba", False).user_cache_dir, FOLDER)]

    def _name(self, signature: Any, codegen: Any) -> str:
        function = self._function
        ingredients = (
            (function.__module__, function.__code__.co_firstlineno, self._sources),
            serialize.dumps([cell.cell_contents for cell in function.__closure__ or ()]),
            [_layout(argument) for argument in getattr(signature, "args", signature)],
            (sys.version, numba.__version__, llvmlite.__version__, np.__version__),
            (codegen.magic_tuple(), [getattr(config, name, None) for name in _SETTINGS]),
        )
        digest = hashlib.sha256(repr(ingredients).encode()).hexdigest()
        return f"{function.__name__}-{digest[:32]}.nbc"


def _layout(kind: Any) -> Any:
    """An argument's type, with the order of a named tuple's fields, which its name leaves out."""
    members = map(_layout, getattr(kind, "types", ()))
    return str(kind), getattr(kind, "fields", None), *members


def _store(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    staged = path.with_name(f"{uuid.uuid4().hex}.nbc")
    try:
        staged.write_bytes(content)
        staged.replace(path)
    finally:
        staged.unlink(missing_ok=True)
    with contextlib.suppress(OSError):  # Another process is tidying too.
        entries = {entry: entry.stat() for entry in path.parent.glob("*.nbc")}
        room = LIMIT
        for entry in sorted(entries, key=lambda entry: -entries[entry].st_mtime):
            room -= entries[entry].st_size
            if room < 0:
                entry.unlink()


@functools.cache
def _source_digests(module: str) -> list[str]:
    """Of the module, and of all in its package that it imports, directly or not."""
    digests, waiting = {}, [module]
    while waiting:
        if (name := waiting.pop()) not in digests:
            digests[name], imported = _read(name)
            waiting += imported
    return sorted(digests.values())


@functools.cache
def _read(module: str) -> tuple[str, list[str]]:
    """A module's digest, and the modules of its own package that it takes global names from."""
    source = Path(sys.modules[module].__file__ or "").read_bytes()
    package = module.partition(".")[0]
    # Imports precede the first definition, and parsing the rest would slow every start.
    head = re.split(rb"\n(?:def |class |@)", source, maxsplit=1)[0]
    imported = [
        name
        for name in _imported_names(ast.parse(head))
        if name.partition(".")[0] == package and name in sys.modules
    ]
    return hashlib.sha256(source).hexdigest(), imported


def _imported_names(tree: ast.Module) -> Iterator[str]:
    for node in tree.body:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
