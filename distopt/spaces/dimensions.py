"""The kinds of parameter that can be searched, and how each maps to the unit interval.

A *position* lies in [0, 1]. A *code* is the number that identifies a value: equal codes mean
equal values, whatever the values' type.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence, Set, ValuesView
from dataclasses import dataclass, field
from decimal import Decimal
from numbers import Integral
from numbers import Real as RealNumber
from typing import Any

import numpy as np

from distopt.arrays import Floats
from distopt.errors import InputError
from distopt.values import alike, non_defaults, plain

OTHER_TUNERS = ("optuna.distributions", "ray.tune.search", "skopt.space", "hyperopt", "ConfigSpace")
"""Modules whose dimensions would otherwise pass for constants."""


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
    def all_codes(self) -> Sequence[float] | None:
        """Every code, or None if there is no end to them."""

    def snap(self, positions: Floats) -> Floats:
        """Moves positions that give the same code onto the same spot."""
        return self.positions(self.codes(positions))

    def settings(self) -> Any:
        """Its kind, and its settings that are not at their defaults."""
        return type(self).__name__, non_defaults(self)

    def key(self) -> Hashable:
        """Equal for dimensions that give the same value at every position."""
        return self


@dataclass(frozen=True, repr=False)
class Real(Dimension):
    """A number from `low` to `high`; with `log`, every decade gets equal attention.

    With `step`, only `low`, `low + step` and so on.
    """

    low: float
    high: float
    log: bool = False
    step: float | None = None

    def __post_init__(self) -> None:
        _check_bounds(self, RealNumber, "finite numbers")
        if self.step is not None:
            positive = isinstance(self.step, RealNumber) and 0 < self.step < math.inf
            if self.log or not positive:
                raise InputError(f"{self}: step must be a positive number, and None with log")

    def codes(self, positions: Floats) -> Floats:
        if self.step:
            return self._after(np.floor(positions * self._count).clip(0, self._count - 1))
        return stretch(positions, self.low, self.high, self.log).clip(self.low, self.high)

    def positions(self, codes: Floats) -> Floats:
        if self.step:
            return (np.rint((codes - self.low) / self.step) + 0.5) / self._count
        if self.low == self.high:
            return np.full_like(codes, 0.5)
        return _shrink(codes, self.low, self.high, self.log)

    def value(self, code: float) -> float:
        return code

    def code(self, value: Any) -> float | None:
        if not isinstance(value, RealNumber):
            return None
        if self.step:
            nearest = self.codes(self.positions(np.array([float(value)]))).item()
            return nearest if abs(nearest - float(value)) <= 1e-6 * self.step else None
        return float(value) if self.low <= float(value) <= self.high else None

    def all_codes(self) -> list[float] | None:
        return self._after(np.arange(self._count, dtype=float)).tolist() if self.step else None

    def snap(self, positions: Floats) -> Floats:
        return super().snap(positions) if self.step or self.low == self.high else positions

    def __repr__(self) -> str:
        step = "" if self.step is None else f", step={self.step!r}"
        return f"Real(low={self.low!r}, high={self.high!r}, log={self.log!r}{step})"

    @property
    def _count(self) -> int:
        assert self.step
        return math.floor((self.high - self.low) / self.step + 1e-6) + 1

    def _after(self, strides: Floats) -> Floats:
        """Rounded to the decimals of `low` and `step`, so that three strides of 0.1 are 0.3."""
        assert self.step
        decimals = max(-int(Decimal(str(n)).as_tuple().exponent) for n in (self.low, self.step))
        # Adding zero turns -0.0 into 0.0.
        return np.round(self.low + strides * self.step, decimals).clip(self.low, self.high) + 0.0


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
            (stretch(positions, *self._edges, self.log) - self.low) / self.step + 0.5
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


@dataclass(frozen=True, init=False, repr=False)
class Choice(Dimension):
    """One of `options`, which may be any objects. Numbers in sorted order count as a scale.

    A dict gives each option the parameters that exist only with it:

    >>> Choice({"svc": {"C": Real(0.1, 100, log=True)}, "knn": {"k": Integer(1, 15)}})
    """

    options: tuple[Any, ...]
    nested: tuple[dict[str, Dimension], ...] = field(default=(), hash=False)
    """The parameters under each option, if the options have any."""

    def __init__(self, options: Iterable[Any]) -> None:
        if isinstance(options, str) or not isinstance(options, Iterable):
            raise InputError(f"Choice takes a list of options, got {options!r}")
        nested = _nested(options) if isinstance(options, Mapping) else ()
        distinct = {_identity(option): option for option in options}
        if not distinct:
            raise InputError("Choice needs at least one option")
        for option in distinct.values():
            _refuse_hidden_dimensions(option)
        object.__setattr__(self, "options", tuple(distinct.values()))
        object.__setattr__(self, "nested", nested)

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
        equal = (i for i, option in enumerate(self.options) if alike(option, value))
        return next(equal, None)

    def all_codes(self) -> range:
        return range(len(self.options))

    def settings(self) -> Any:
        kind, own = super().settings()
        return kind, own | ({"nested": list(map(settings_of, self.nested))} if self.nested else {})

    def key(self) -> Hashable:
        nested = (frozenset((name, d.key()) for name, d in each.items()) for each in self.nested)
        return tuple(map(_identity, self.options)), tuple(nested)

    def __repr__(self) -> str:
        if self.nested:
            return f"Choice({dict(zip(self.options, self.nested, strict=True))})"
        return f"Choice(options={self.options!r})"


class Constant(Choice):
    """A value that is passed on and not searched."""

    def __init__(self, value: Any) -> None:
        super().__init__([value])

    def __repr__(self) -> str:
        return repr(self.options[0])


@dataclass(frozen=True, repr=False)
class Distribution(Dimension):
    """A frozen SciPy distribution, laid out by its quantiles."""

    law: Any

    def codes(self, positions: Floats) -> Floats:
        # The end quantiles are infinite, or one below a discrete law's support.
        return self.law.ppf(positions.clip(1e-9, 1 - 1e-9))

    def positions(self, codes: Floats) -> Floats:
        return self.law.cdf(codes) - (self.law.pmf(codes) / 2 if self.discrete else 0)

    def value(self, code: float) -> float:
        return int(code) if self.discrete else code

    def code(self, value: Any) -> float | None:
        low, high = self.law.support()
        return float(value) if isinstance(value, RealNumber) and low <= value <= high else None

    def all_codes(self) -> range | None:
        low, high = self.law.support()
        return range(int(low), int(high) + 1) if self.discrete and high - low < math.inf else None

    def snap(self, positions: Floats) -> Floats:
        return super().snap(positions) if self.discrete else positions

    def settings(self) -> Any:
        return repr(self)

    def key(self) -> Hashable:
        return repr(self)

    @property
    def discrete(self) -> bool:
        return hasattr(self.law, "pmf")

    def __repr__(self) -> str:
        return f"Distribution(deciles={self.codes(np.linspace(0.1, 0.9, 9)).tolist()})"


def as_dimension(name: str, given: Any) -> Dimension:
    """The dimension meant by one of ours, a list of options, a SciPy distribution or a constant."""
    if isinstance(given, Dimension):
        return given
    if hasattr(given, "ppf"):
        return Distribution(given)
    listed = isinstance(given, list | tuple | range) or (
        isinstance(given, np.ndarray) and given.ndim > 0
    )
    try:
        _refuse_unclear(given, listed)
        return Choice(given) if listed else Constant(given)
    except InputError as error:
        raise InputError(f"parameter {name!r}: {error}") from None


def as_dimensions(given: Mapping[str, Any]) -> dict[str, Dimension]:
    return {name: as_dimension(name, dimension) for name, dimension in given.items()}


def settings_of(dimensions: Mapping[str, Dimension]) -> dict[str, Any]:
    return {name: dimension.settings() for name, dimension in dimensions.items()}


def _refuse_unclear(given: Any, listed: bool) -> None:
    """Refuses what the user may well mean in another way than it would be read."""
    pair = plain(given) if isinstance(given, tuple) and len(given) == 2 else ()
    if pair and all(isinstance(n, RealNumber) and not isinstance(n, bool) for n in pair):
        kind = "Integer" if all(isinstance(n, Integral) for n in pair) else "Real"
        raise InputError(
            f"{pair} is ambiguous. Write {kind}({min(pair)}, {max(pair)}) for the range, "
            f"{list(pair)} for the two options, or [{pair}] for the pair as one value"
        )
    is_column = hasattr(given, "tolist") and getattr(given, "ndim", 0) == 1
    if not listed and (isinstance(given, Set | ValuesView | Iterator) or is_column):
        raise InputError(
            f"a {type(given).__name__} is ambiguous. Write a list of its items to search them, "
            "or [value] to pass it whole"
        )
    if hasattr(given, "rvs") or _is_of_another_tuner(given):
        raise InputError(
            f"{given!r} cannot be searched. Write a Real, an Integer, a Choice, a list or a SciPy "
            "distribution"
        )


def _is_of_another_tuner(given: Any) -> bool:
    match given:
        case tuple((RealNumber(), RealNumber(), "uniform" | "log-uniform")):  # scikit-optimize's
            return True
    return type(given).__module__.startswith(OTHER_TUNERS)


def _nested(options: Mapping[Any, Any]) -> tuple[dict[str, Dimension], ...]:
    if not any(isinstance(under, Mapping | Dimension) for under in options.values()):
        return ()  # A table of anything else stands for its keys.
    for option, under in options.items():
        if under is not None and not isinstance(under, Mapping):
            raise InputError(
                f"option {option!r} of a Choice takes a dict of parameters, or {{}} for none; "
                f"got {under!r}"
            )
    return tuple(as_dimensions(under or {}) for under in options.values())


def _refuse_hidden_dimensions(value: Any) -> None:
    if isinstance(value, Dimension):
        raise InputError(
            f"{value} is inside a value, where it would not be searched. Give it a name of its "
            "own in the space, or put it under an option: "
            f'Choice({{"option": {{"name": {value}}}, "other": {{}}}})'
        )
    if isinstance(value, Mapping | list | tuple | Set):
        for item in value.values() if isinstance(value, Mapping) else value:
            _refuse_hidden_dimensions(item)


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


def stretch(positions: Floats, low: float, high: float, log: bool) -> Floats:
    return low * (high / low) ** positions if log else low + positions * (high - low)


def _shrink(values: Floats, low: float, high: float, log: bool) -> Floats:
    return np.log(values / low) / math.log(high / low) if log else (values - low) / (high - low)
