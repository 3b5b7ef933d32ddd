"""The kinds of parameter that can be searched, and how each maps to the unit interval.

A *position* lies in [0, 1]. A *code* is the number that identifies a value: equal codes mean
equal values, whatever the values' type.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral
from numbers import Real as RealNumber
from typing import Any

import numpy as np

from distopt.arrays import Floats
from distopt.errors import InputError
from distopt.values import non_defaults, plain


class Dimension(ABC):
    @abstractmethod
    def codes(self, positions: Floats) -> Floats: ...

    @abstractmethod
    def positions(self, codes: Floats) -> Floats:
        """The middle of the stretch of positions that gives each code."""

    @abstractmethod
    def value(self, code: float) -> Any: ...

    @abstractmethod
    def code(self, value: Any) -> float | None:
        """The code of `value`, or None if this dimension cannot take it."""

    @abstractmethod
    def all_codes(self) -> range | None:
        """Every code, or None if there is no end to them."""

    def snap(self, positions: Floats) -> Floats:
        """Moves positions that give the same code onto the same spot."""
        return self.positions(self.codes(positions))

    def settings(self) -> Any:
        """Its kind, and its settings that are not at their defaults."""
        return type(self).__name__, non_defaults(self)


@dataclass(frozen=True)
class Real(Dimension):
    """A number from `low` to `high`; with `log`, every decade gets equal attention."""

    low: float
    high: float
    log: bool = False

    def __post_init__(self) -> None:
        _check_bounds(self, RealNumber, "finite numbers")

    def codes(self, positions: Floats) -> Floats:
        return _stretch(positions, self.low, self.high, self.log).clip(self.low, self.high)

    def positions(self, codes: Floats) -> Floats:
        if self.low == self.high:
            return np.full_like(codes, 0.5)
        return _shrink(codes, self.low, self.high, self.log)

    def value(self, code: float) -> float:
        return code

    def code(self, value: Any) -> float | None:
        inside = isinstance(value, RealNumber) and self.low <= float(value) <= self.high
        return float(value) if inside else None

    def all_codes(self) -> None:
        return None

    def snap(self, positions: Floats) -> Floats:
        return super().snap(positions) if self.low == self.high else positions


@dataclass(frozen=True)
class Integer(Dimension):
    """A whole number from `low` to `high`, both included, in strides of `step`.

    With `log`, every decade gets equal attention.
    """

    low: int
    high: int
    log: bool = False
    step: int = 1

    def __post_init__(self) -> None:
        _check_bounds(self, Integral, "whole numbers")
        if not isinstance(self.step, Integral) or self.step < 1 or (self.log and self.step > 1):
            raise InputError(f"{self}: step must be a positive whole number, and 1 with log")

    def codes(self, positions: Floats) -> Floats:
        strides = np.floor(
            (_stretch(positions, *self._edges, self.log) - self.low) / self.step + 0.5
        )
        return (self.low + strides * self.step).clip(self.low, self.all_codes()[-1])

    def positions(self, codes: Floats) -> Floats:
        return _shrink(codes, *self._edges, self.log)

    def value(self, code: float) -> int:
        return int(code)

    def code(self, value: Any) -> float | None:
        inside = isinstance(value, Integral) and int(value) in self.all_codes()
        return float(value) if inside else None

    def all_codes(self) -> range:
        return range(self.low, self.high + 1, self.step)

    @property
    def _edges(self) -> tuple[float, float]:
        # Half a stride more at each end gives the bounds as fair a share as the other values.
        return self.low - self.step / 2, self.all_codes()[-1] + self.step / 2


@dataclass(frozen=True, init=False)
class Choice(Dimension):
    """One of `options`, which may be any objects. Numbers in sorted order count as a scale."""

    options: tuple[Any, ...]

    def __init__(self, options: Iterable[Any]) -> None:
        if isinstance(options, str) or not isinstance(options, Iterable):
            raise InputError(f"Choice takes a list of options, got {options!r}")
        distinct = {_identity(option): option for option in options}
        if not distinct:
            raise InputError("Choice needs at least one option")
        object.__setattr__(self, "options", tuple(distinct.values()))

    @property
    def ordered(self) -> bool:
        numeric = all(isinstance(option, RealNumber) for option in self.options)
        return numeric and sorted(self.options) in (list(self.options), list(self.options[::-1]))

    def codes(self, positions: Floats) -> Floats:
        return np.minimum(np.floor(positions * len(self.options)), len(self.options) - 1)

    def positions(self, codes: Floats) -> Floats:
        return (codes + 0.5) / len(self.options)

    def value(self, code: float) -> Any:
        return plain(self.options[int(code)])

    def code(self, value: Any) -> float | None:
        identities = [_identity(option) for option in self.options]
        if _identity(value) in identities:
            return identities.index(_identity(value))
        equal = (i for i, option in enumerate(self.options) if np.array_equal(option, value))
        return next(equal, None)

    def all_codes(self) -> range:
        return range(len(self.options))


@dataclass(frozen=True, repr=False)
class Distribution(Dimension):
    """A frozen SciPy distribution, laid out by its quantiles."""

    law: Any

    def codes(self, positions: Floats) -> Floats:
        # The end quantiles are infinite, or one below a discrete law's support.
        return self.law.ppf(positions.clip(1e-9, 1 - 1e-9))

    def positions(self, codes: Floats) -> Floats:
        return self.law.cdf(codes) - (self.law.pmf(codes) / 2 if self._discrete else 0)

    def value(self, code: float) -> float:
        return int(code) if self._discrete else code

    def code(self, value: Any) -> float | None:
        low, high = self.law.support()
        return float(value) if isinstance(value, RealNumber) and low <= value <= high else None

    def all_codes(self) -> range | None:
        low, high = self.law.support()
        return range(int(low), int(high) + 1) if self._discrete and high - low < math.inf else None

    def snap(self, positions: Floats) -> Floats:
        return super().snap(positions) if self._discrete else positions

    def settings(self) -> Any:
        return repr(self)

    @property
    def _discrete(self) -> bool:
        return hasattr(self.law, "pmf")

    def __repr__(self) -> str:
        return f"Distribution(deciles={self.codes(np.linspace(0.1, 0.9, 9)).tolist()})"


def as_dimension(name: str, given: Any) -> Dimension:
    """The dimension meant by one of ours, a list of options or a SciPy distribution."""
    if isinstance(given, Dimension):
        return given
    if hasattr(given, "ppf"):
        return Distribution(given)
    if isinstance(given, list | tuple | range | np.ndarray) and len(given):
        return Choice(given)
    raise InputError(
        f"parameter {name!r} must be a Real, an Integer, a Choice, a non-empty list or a SciPy "
        f"distribution, got {given!r}"
    )


def _identity(option: Any) -> tuple[type, Any]:
    """Tells 1 from 1.0 and True, which mean different things to scikit-learn."""
    option = plain(option)
    if isinstance(option, str | int | float):
        return type(option), option
    by_value = isinstance(option, np.generic | tuple | list | dict)
    return type(option), repr(option) if by_value else id(option)


def _check_bounds(dimension: Real | Integer, kind: type, described: str) -> None:
    bounds = dimension.low, dimension.high
    if not all(isinstance(bound, kind) for bound in bounds) or not np.isfinite(bounds).all():
        raise InputError(f"{dimension}: low and high must be {described}")
    if dimension.low > dimension.high:
        raise InputError(f"{dimension}: low must not exceed high")
    if dimension.log and dimension.low <= 0:
        raise InputError(f"{dimension}: a log scale needs low above zero")


def _stretch(positions: Floats, low: float, high: float, log: bool) -> Floats:
    return low * (high / low) ** positions if log else low + positions * (high - low)


def _shrink(values: Floats, low: float, high: float, log: bool) -> Floats:
    return np.log(values / low) / math.log(high / low) if log else (values - low) / (high - low)
