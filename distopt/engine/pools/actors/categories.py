"""Categories of warnings travel by name, so that neither side imports a library for them."""

import functools
import sys
from collections.abc import Sequence
from typing import TypeAlias

CategoryName: TypeAlias = tuple[str, str]
"""The module and the class."""


def lineage(category: type) -> tuple[CategoryName, ...]:
    """Its own name, then those of its bases."""
    return tuple((base.__module__, base.__name__) for base in category.__mro__)


def nearest_known(names: Sequence[CategoryName]) -> type[Warning]:
    """The category of this lineage, or else a class of its name under its nearest known base."""
    module, name = names[0]
    found = getattr(sys.modules.get(module), "__dict__", {}).get(name)
    if isinstance(found, type) and issubclass(found, Warning):
        return found
    base = nearest_known(names[1:]) if names[1:] else Warning
    return type(name, (base,), {"__module__": module})


class _MatchesByName(type):
    def __subclasscheck__(cls, other: type) -> bool:
        return (cls.__module__, cls.__name__) in lineage(other)


@functools.cache
def for_a_filter(module: str, name: str) -> type:
    """Matches the category of this name and its subclasses, whenever they come to be imported."""
    if module == "builtins":
        return nearest_known([(module, name)])
    return _MatchesByName(name, (Warning,), {"__module__": module})
