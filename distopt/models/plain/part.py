"""A piece of a fitted model that is nothing but arrays, JSON values and other such pieces."""

import dataclasses
from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np

from distopt.arrays import Floats
from distopt.models.family import State

_KINDS: dict[str, type["Part"]] = {}


class NoPlainForm(Exception):
    pass


class Part(ABC):
    """A subclass is a dataclass. Its `kind` and its fields are a file format."""

    kind: ClassVar[str] = ""

    def __init_subclass__(cls, kind: str = "") -> None:
        if kind:
            cls.kind, _KINDS[kind] = kind, cls

    @abstractmethod
    def __call__(self, X: Floats) -> Floats:
        """Other columns, or predictions: a number for each row, or rows by classes."""

    @abstractmethod
    def export(self, columns: int) -> Any:
        """The same as a fitted scikit-learn estimator, or a step for `chain`."""

    @property
    def holds_rows(self) -> bool:
        return False


def state_of(part: Part) -> State:
    """Nested JSON under "parts", which names the arrays beside it."""
    arrays: State = {}
    parts = _as_json(part, arrays)
    return arrays | {"parts": parts}


def part_of(state: State) -> Part:
    return _from_json(state["parts"], state)


def _as_json(value: Any, arrays: State) -> Any:
    if isinstance(value, Part):
        if not value.kind:
            raise NoPlainForm(type(value).__name__)
        fields: Any = dataclasses.fields(value)  # type: ignore[arg-type]
        value = {"kind": value.kind} | {each.name: getattr(value, each.name) for each in fields}
    if isinstance(value, np.ndarray):
        arrays[name := f"array{len(arrays)}"] = value
        return {"array": name}
    if isinstance(value, dict):
        return {key: _as_json(each, arrays) for key, each in value.items()}
    return [_as_json(each, arrays) for each in value] if isinstance(value, list | tuple) else value


def _from_json(value: Any, arrays: State) -> Any:
    if not isinstance(value, dict):
        return [_from_json(each, arrays) for each in value] if isinstance(value, list) else value
    if "array" in value:
        return np.array(arrays[value["array"]], order="C")
    fields = {key: _from_json(each, arrays) for key, each in value.items()}
    return _KINDS[fields.pop("kind")](**fields) if "kind" in fields else fields
