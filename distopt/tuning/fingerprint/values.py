"""Digests of everything that can be reached from an objective, the same in every process."""

import copyreg
import functools
import hashlib
import inspect
import io
import itertools
import math
import pickle
import random
import threading
import weakref
from collections import deque
from collections.abc import Mapping
from multiprocessing.synchronize import SemLock
from pathlib import Path
from types import (
    BuiltinMethodType,
    CodeType,
    FunctionType,
    MappingProxyType,
    MethodType,
    ModuleType,
)
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from distopt.tuning.fingerprint import code

Content: TypeAlias = str | list[Any] | dict[str, Any]
"""A value as text, as its items, or as its members by name."""

KEY = "journal_key"
"""An attribute by which a user's function or object says what it is to be compared by."""
MOST_NAMED = 200
"""A larger dict is one part, not a part for each key."""

_PLAIN = {type(None), bool, int, float, complex, str, bytes}
_LOCKS = (type(threading.Lock()), type(threading.RLock()), SemLock)
_GENERATORS = (random.Random, np.random.RandomState, np.random.Generator)
_GLOBAL_GENERATORS = [each.__self__ for each in (random.random, np.random.rand)]  # type: ignore[attr-defined]
"""Each process seeds them anew, and every SciPy distribution refers to NumPy's."""
_COUNTERS = (int, float, np.number, itertools.count, *_GENERATORS)


class Fingerprint:
    """A digest for each part, under a path such as `function/model/alpha`."""

    def __init__(self, roots: Mapping[str, Any]) -> None:
        self.parts: dict[str, str] = {}
        self._counters: set[str] = set()
        self._sizes: dict[str, int] = {}
        self.unseen: dict[str, str] = {}
        """The parts that hold something which cannot be compared, and its class."""
        # It keeps each value alive, so that no other can take its id.
        self._known: dict[int, tuple[str, Any]] = {}

        # Members are named first, so that a list that refers to one does not take in its state.
        queue, unnamed = deque(roots.items()), []
        while queue:
            path, value = queue.popleft()
            if isinstance(value, _COUNTERS):
                self._counters.add(path)
            elif isinstance(value, list | deque | set | dict):
                self._sizes[path] = len(value)
            content = None if id(value) in self._known else self._content(path, value)
            if isinstance(content, dict):
                self._known[id(value)] = path, value
                queue += [(f"{path}/{name}", member) for name, member in content.items()]
                # The order of a dict can matter; that of attributes cannot.
                self.parts[path] = _hash(repr([*value] if type(value) is dict else sorted(content)))
            else:
                unnamed.append((path, value, content))
        for path, value, content in unnamed:
            try:
                self.parts[path] = self._digest(path, value, content)
            except RecursionError:
                self.parts[path] = self.unseen[path] = type(value).__name__

    @property
    def digest(self) -> str:
        return _hash(repr(sorted(self.parts.items())))

    def runs_on(self, path: str, later: "Fingerprint") -> bool:
        """Whether a part that has changed is a counter, a random stream or a log that grew."""
        grew = later._sizes.get(path, 0) > self._sizes.get(path, math.inf)
        return grew or (path in self._counters and path in later._counters)

    def _digest(self, path: str, value: Any, content: Content | None = None) -> str:
        if id(value) in self._known:
            return self._known[id(value)][0]
        content = self._content(path, value) if content is None else content
        if not isinstance(content, str):
            self._known[id(value)] = "cycle", value
            items = sorted(content.items()) if isinstance(content, dict) else content
            if not _PLAIN.issuperset(map(type, items)):
                items = [self._digest(path, item) for item in items]
            elif isinstance(value, set | frozenset):
                items = list(map(repr, items))
            content = repr(sorted(items) if isinstance(value, set | frozenset) else items)
        self._known[id(value)] = _hash(f"{type(value).__name__} {content}"), value
        return self._known[id(value)][0]

    def _content(self, path: str, value: Any) -> Content:
        try:
            return _content(value)
        except RecursionError:
            raise
        except Exception:  # a class may refuse to be pickled with any error
            self.unseen[path] = type(value).__name__
            return ""


def _content(value: Any) -> Content:
    kind = type(value)
    if kind in _PLAIN or isinstance(value, np.dtype):
        return repr(value)
    if kind is list and len(value) == 1:
        return {"0": value[0]}  # the usual home of a closure's counter
    if kind in (list, tuple, set, frozenset, deque):
        return list(value)
    if kind in (dict, MappingProxyType):
        is_named = len(value) <= MOST_NAMED and all(type(key) is str for key in value)
        return dict(value) if is_named else [*value, *value.values()]
    if inspect.getattr_static(value, KEY, None) is not None and not isinstance(value, type):
        return [getattr(value, KEY)]
    if (callable(value) or inspect.ismodule(value)) and (name := code.library_name(value)):
        return [name, getattr(value, "__code__", None)]
    for content in (_of_code, _of_data, _of_state):
        if (found := content(value)) is not None:
            return found
    return _as_pickled(value)


def _of_code(value: Any) -> Content | None:
    match value:
        case CodeType():
            return code.code_content(value)
        case FunctionType():
            return code.function_members(value)
        case MethodType():
            return {"__func__": value.__func__, "__self__": value.__self__}
        case BuiltinMethodType():
            return {"__name__": value.__name__, "__self__": value.__self__}
        case functools.partial():
            by_place = {str(place): argument for place, argument in enumerate(value.args)}
            return {"__func__": value.func, **by_place, **value.keywords}
        case type() | ModuleType():
            return code.namespace_members(value)
        case property():
            return {"fget": value.fget, "fset": value.fset}
    # A library's wrapper, such as a cache or a compiler, pickles by name or with a random id.
    if code.library_name(type(value)) and inspect.getattr_static(value, "__wrapped__", None):
        return {"__wrapped__": value.__wrapped__}
    return None


def _of_data(value: Any) -> Content | None:
    """By value, since a pickle also shows how the memory is laid out."""
    if isinstance(value, pd.DataFrame):
        return [value.columns, value.index, *(column.array for _, column in value.items())]
    if isinstance(value, pd.Series):
        return [value.name, value.index, value.array]
    if isinstance(value, pd.Index):
        return [list(value.names), value.to_flat_index().array]
    if isinstance(value, pd.api.extensions.ExtensionArray):
        return [value.dtype, value.asi8 if hasattr(value, "asi8") else np.asarray(value)]
    if type(value).__module__.startswith("torch") and hasattr(value, "detach"):
        return [value.detach().cpu().numpy()]
    if type(value) not in (np.ndarray, np.memmap) and not isinstance(value, np.generic):
        return None
    if value.dtype.names:
        return [value.dtype, *(value[name] for name in value.dtype.names)]
    if value.dtype.hasobject:
        return [value.shape, value.ravel().tolist()]
    data = np.ascontiguousarray(value).reshape(-1).view(np.uint8).data
    return f"{value.dtype} {value.shape} {hashlib.sha256(data).hexdigest()}"


def _of_state(value: Any) -> Content | None:
    if isinstance(value, _LOCKS) or any(value is each for each in _GLOBAL_GENERATORS):
        return ""
    if isinstance(value, weakref.ref):
        return [value()]
    if type(value).__module__.startswith("tqdm."):  # it also holds the time at which it began
        return [getattr(value, "iterable", None)]
    if isinstance(value, (*_GENERATORS, itertools.count)):
        return [pickle.dumps(value)]
    if isinstance(value, io.StringIO | io.BytesIO):
        return [value.getvalue()]
    file = getattr(value, "file", None) if type(value).__module__ == "tempfile" else value
    if not isinstance(file, io.IOBase):
        return None
    name, mode = getattr(file, "name", None), str(getattr(file, "mode", "r"))
    if mode.startswith("r") and isinstance(name, str | Path) and Path(name).is_file():
        with Path(name).open("rb") as content:
            return hashlib.file_digest(content, "sha256").hexdigest()
    if mode.startswith("r") and not file.writable():
        raise OSError("reading a stream would use it up")
    return ""


def _as_pickled(value: Any) -> Content:
    reduce = copyreg.dispatch_table.get(type(value))
    reduced: Any = reduce(value) if reduce else value.__reduce_ex__(4)
    if isinstance(reduced, str):
        return reduced
    _, arguments, state, items, pairs = [*reduced, None, None, None][:5]
    members = {
        "__class__": type(value),
        "__args__": arguments,
        "__items__": [*(items or ()), *(pairs or ())],
    }
    # The state of a class with slots is a tuple.
    states = dict(enumerate(state)) if type(state) is tuple else state
    named = states if isinstance(states, dict) else {"__state__": state}
    return members | {str(name): member for name, member in named.items()}


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()
