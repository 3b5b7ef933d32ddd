"""The values that users put into spaces and settings."""

import contextlib
import copy
import dataclasses
import json
import re
from collections.abc import Callable
from typing import Any

import numpy as np

_SCALARS = frozenset([float, int, str, bool, type(None)])


def plain(value: Any) -> Any:
    """With Python's numbers and text in place of NumPy's, also inside lists, tuples and dicts."""
    return _rebuilt(value, _plain_leaf)


def own_copy(value: Any) -> Any:
    """An equal value that can be edited without changing the original.

    Objects that are known by their identity, such as functions and estimators, are not copied.
    """
    return _rebuilt(value, _copied_leaf)


def alike(one: Any, other: Any) -> bool:
    """Equality that also holds between arrays, NaNs, and an estimator and its clone."""
    if one is other:
        return True
    if hasattr(one, "get_params") and not isinstance(one, type):
        return type(one) is type(other) and alike(one.get_params(False), other.get_params(False))
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(alike(one[key], other[key]) for key in one)
    if isinstance(one, list | tuple) and isinstance(other, list | tuple):
        return len(one) == len(other) and all(map(alike, one, other))
    return np.array_equal(one, other, equal_nan=isinstance(one, float) and isinstance(other, float))


def as_data(value: Any) -> Any:
    """What is left of a value in JSON. What JSON cannot hold becomes its repr."""
    if type(value) in _SCALARS:
        return value
    try:
        return json.loads(json.dumps(value, default=_written_out))
    except TypeError:  # A dict in it has other keys than numbers and text.
        return repr(value)


def without_addresses(text: str) -> str:
    """Drops the memory addresses from reprs, which differ from one process to the next."""
    return re.sub(r" at 0x[0-9a-fA-F]+", "", text)


def non_defaults(settings: Any) -> dict[str, Any]:
    """A dataclass's fields, without those at their defaults."""
    values = {field: plain(getattr(settings, field.name)) for field in dataclasses.fields(settings)}
    return {
        field.name: value
        for field, value in values.items()
        if isinstance(value, np.ndarray) or value != field.default
    }


def _rebuilt(value: Any, leaf: Callable[[Any], Any]) -> Any:
    kind = type(value)
    if kind in _SCALARS:
        return value
    if kind is dict and _SCALARS.issuperset(map(type, [*value, *value.values()])):
        return dict(value)  # Most parameters, which are copied for every fold.
    if kind is dict:
        return {_rebuilt(key, leaf): _rebuilt(item, leaf) for key, item in value.items()}
    if kind in (list, tuple):
        return kind(_rebuilt(item, leaf) for item in value)
    return leaf(value)


def _written_out(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else repr(value)


def _plain_leaf(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) and value.dtype.kind in "biufU" else value


def _copied_leaf(value: Any) -> Any:
    # Having no hash is Python's mark of a mutable value: sets, arrays, frames, most dataclasses.
    if type(value).__hash__ is None:
        with contextlib.suppress(TypeError):  # It holds a lock, a file or the like.
            return copy.deepcopy(value)
    return value
