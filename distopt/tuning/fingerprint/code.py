"""What functions, classes and modules consist of. The user's are followed; libraries' are named."""

import contextlib
import dis
import functools
import importlib.util
import inspect
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

_LIBRARY_FOLDERS = (Path(sysconfig.get_path("stdlib")), Path(__file__).parents[2])


class NameLookup:
    """Stands for what `globals()` or `eval` may find, which only running the code can show."""

    def __reduce__(self) -> str:
        raise TypeError("it cannot be compared")


def library_name(value: Any) -> str | None:
    """The name under which an installed library offers `value`, if one does."""
    if isinstance(value, ModuleType):
        return None if _is_users(value) else value.__name__
    module = sys.modules.get(getattr(value, "__module__", None) or "")
    if module is None or _is_users(module):
        return None
    name = getattr(value, "__qualname__", "")
    # Some classes that are written in C, such as that of None, are offered under no name.
    in_c = isinstance(value, type) and "__module__" not in vars(value)
    offered = in_c or getattr(module, name, None) is value
    return f"{module.__name__}.{name}" if offered else None


def code_content(code: CodeType) -> list[Any]:
    """Without its name, file and line numbers, so that moving it is no change."""
    fields = ("code", "consts", "names", "varnames", "freevars", "argcount", "exceptiontable")
    return [getattr(code, f"co_{field}") for field in fields]


def function_members(function: FunctionType) -> dict[str, Any]:
    code = function.__code__
    members = {"__code__": code, "__kwdefaults__": function.__kwdefaults__, **vars(function)}
    arguments = code.co_varnames[: code.co_argcount]
    members |= zip(arguments[::-1], (function.__defaults__ or ())[::-1], strict=False)
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # not assigned yet
            members[name] = cell.cell_contents
    if not _is_installed(code.co_filename):
        for name, value in _globals_read(code, function.__globals__):
            members[name if members.get(name, value) is value else f"global {name}"] = value
    return members


def namespace_members(namespace: type | ModuleType) -> dict[str, Any]:
    """Leaves out the interpreter's own entries, which hold paths, line numbers and caches."""
    return {
        name: value
        for name, value in vars(namespace).items()
        if isinstance(value, FunctionType | staticmethod | classmethod)
        or not name.startswith(("__", "_abc_"))
    } | {"__bases__": getattr(namespace, "__bases__", ())}


def _globals_read(code: CodeType, namespace: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for at, step in enumerate(steps):
        if isinstance(step.argval, CodeType):
            yield from _globals_read(step.argval, namespace)
        elif step.opname == "IMPORT_NAME":
            is_relative = bool(steps[at - 2].argval)
            package = (namespace["__package__"] if is_relative else step.argval).partition(".")[0]
            yield f"import {package}", _sources(package)
        elif step.opname in ("LOAD_GLOBAL", "LOAD_NAME") and step.argval in namespace:
            name, value = step.argval, namespace[step.argval]
            # Of a module of the user's, only what is taken from it counts.
            for later in steps[at + 1 :]:
                is_taken = later.opname in ("LOAD_ATTR", "LOAD_METHOD") and _is_users(value)
                if not is_taken or later.argval not in vars(value):
                    break
                name, value = f"{name}.{later.argval}", vars(value)[later.argval]
            yield name, value
        elif step.opname == "LOAD_GLOBAL" and step.argval in ("globals", "eval", "exec"):
            yield step.argval, NameLookup()


def _sources(package: str) -> list[bytes]:
    """An import inside a function may not have run yet, so its files stand for it."""
    spec = None if package == "__main__" else importlib.util.find_spec(package)
    if spec is None:
        return []
    places = spec.submodule_search_locations or ([spec.origin or ""] * spec.has_location)
    own = [Path(place) for place in places if not _is_installed(place)]
    files = [file for path in own for file in (path.rglob("*.py") if path.is_dir() else [path])]
    return [file.read_bytes() for file in sorted(files)]


def _is_users(module: object) -> bool:
    if not inspect.ismodule(module) or module.__name__ in sys.builtin_module_names:
        return False
    places = [vars(module).get("__file__"), *vars(module).get("__path__", ())]
    return module.__name__ == "__main__" or not any(map(_is_installed, filter(None, places)))


@functools.cache
def _is_installed(file: str) -> bool:
    path = Path(file)
    return (
        file.startswith("<frozen")
        or not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
        or any(map(path.is_relative_to, _LIBRARY_FOLDERS))
    )
