"""Lays a parameter's values out along a band of a panel: a scale, then a place for each option."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import ticker

from distopt.arrays import Floats
from distopt.results.figures.text import (
    SMALL,
    shortened,
    shortened_apart,
    width_in_two_lines,
    width_of,
)
from distopt.spaces.description import text_of
from distopt.spaces.space import Params

MOST_OPTIONS = 4
"""A number with more values than this gets a scale, not a place for each."""
TINY = SMALL - 1
SCALE_ROOM, INSET, OPTION_ROOM, GAP = 0.85, 0.15, 0.8, 0.04
NAME_ROOM = (0.75, 1.5)
"""In inches."""


class Band:
    def __init__(
        self,
        name: str,
        trials: Sequence[Params],
        described: Mapping[str, Any] | None = None,
        label: str = "",
    ) -> None:
        """Without the parameter's description, its range is that of the trials."""
        values = {at: params[name] for at, params in enumerate(trials) if name in params}
        numbers = {at: v for at, v in values.items() if _is_number(v)}
        ranged = described if described and described["kind"] != "choice" else None
        if not _needs_scale(numbers.values(), ranged):
            numbers = {}
        self._numbers = np.array([numbers.get(at, np.nan) for at in range(len(trials))], float)
        ends = [*numbers.values(), *([ranged["low"], ranged["high"]] if ranged else [])]
        self._ends = (min(ends), max(ends)) if numbers else None
        self._whole = all(isinstance(number, int) for number in numbers.values())
        spans_decades = bool(self._ends) and 0 < 50 * min(ends) <= max(ends)
        self._log = bool(numbers) and (ranged["log"] and min(ends) > 0 if ranged else spans_decades)

        keys = {at: _key(value) for at, value in values.items() if at not in numbers}
        options = sorted(set(keys.values()))
        self._options = np.full(len(trials), np.nan)
        self._options[list(keys)] = [options.index(key) for key in keys.values()]
        texts = [option if is_text else _label(option) for is_text, option in options]
        self._labels = shortened_apart(texts, OPTION_ROOM, TINY)

        self._scale_room = SCALE_ROOM * bool(numbers)
        widest = max((width_of(label, TINY) for label in self._labels), default=0)
        self._room = self._scale_room + len(options) * (widest + GAP)
        label = (label or name) + " (log)" * self._log
        self.name = shortened(label, np.clip(width_in_two_lines(label), *NAME_ROOM), SMALL, lines=2)
        self.inches = max(self._room, width_of(self.name) + 0.06)
        """The least that its labels need."""
        self.varies = bool(numbers) or len(options) > 1

    def places(self, inches: float) -> Floats:
        """Of each trial, in inches from the left; NaN where the parameter is inactive."""
        jitter = np.random.default_rng(0).uniform(-0.25, 0.25, len(self._options))
        among_options = self._option_place(self._options + jitter, inches)
        return np.fmin(self._number_place(self._numbers, inches), among_options)

    def labels(self, inches: float) -> dict[float, str]:
        """By place, as many as fit."""
        numbers = np.array([*self._ends, *self._ticks(inches)] if self._ends else [])
        wanted = [
            *zip(
                self._number_place(numbers, inches),
                (_label(n, self._digits) for n in numbers),
                strict=True,
            ),
            *((self._option_place(at, inches), label) for at, label in enumerate(self._labels)),
        ]
        labels: dict[float, str] = {}
        for place, label in wanted:
            half = width_of(label, TINY) / 2 + GAP / 2
            if all(
                abs(place - at) > half + width_of(text, TINY) / 2 for at, text in labels.items()
            ):
                labels[place] = label
        return labels

    @property
    def _digits(self) -> int:
        """Enough to tell the ticks of a narrow range apart."""
        low, high = self._ends or (0, 1)
        return max(3, 2 + math.ceil(math.log10(max(abs(low), abs(high)) / (high - low))))

    def _ticks(self, inches: float) -> list[float]:
        assert self._ends
        most = int((self._split(inches) - 2 * INSET) / 0.3)
        if most < 3:
            return []
        even = ticker.MaxNLocator(most, steps=[1, 2, 5, 10], integer=self._whole)
        locator = ticker.LogLocator(numticks=most + 2) if self._log else even
        return [t for t in locator.tick_values(*self._ends) if self._ends[0] < t < self._ends[1]]

    def _split(self, inches: float) -> float:
        """Where the scale ends and the options begin."""
        return inches * self._scale_room / (self._room or 1)

    def _number_place(self, numbers: Floats, inches: float) -> Floats:
        if not self._ends:
            return numbers
        line = np.append(numbers, self._ends)
        line = np.log(line) if self._log else line
        shares = (line[:-2] - line[-2]) / (line[-1] - line[-2])
        return INSET + shares * (self._split(inches) - 2 * INSET)

    def _option_place(self, options: Any, inches: float) -> Any:
        start = self._split(inches)
        return start + (options + 0.5) * (inches - start) / (len(self._labels) or 1)


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and math.isfinite(value)


def _needs_scale(numbers: Iterable[float], ranged: Mapping[str, Any] | None) -> bool:
    if ranged is None:
        return len(set(numbers)) > MOST_OPTIONS
    return ranged["high"] - ranged["low"] > (MOST_OPTIONS if ranged["kind"] == "integer" else 0)


def _key(value: Any) -> tuple[bool, Any]:
    """Sorts numbers first, and by size."""
    return (False, value) if _is_number(value) else (True, text_of(value))


def _label(number: float, digits: int = 3) -> str:
    if number == round(number) and abs(number) < 1e5:
        return str(int(number))
    return f"{float(f'{number:.{digits}g}'):.{max(6, digits)}g}".replace("e-0", "e-").replace(
        "e+0", "e"
    )
