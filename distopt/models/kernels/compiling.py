"""How kernels are compiled, and where the result is kept."""

from collections.abc import Callable
from typing import Any

from numba import njit


def cached_njit(**options: Any) -> Callable[..., Any]:
    return njit(cache=True, **options)
