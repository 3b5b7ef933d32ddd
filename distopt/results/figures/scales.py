"""Axes for quantities of any size, dates and categories."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from matplotlib import dates, ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from distopt.arrays import Bools, Floats
from distopt.results.figures.text import (
    NORMAL,
    SMALL,
    power_of_ten,
    shortened,
    shortened_apart,
    width_of,
)

PADDING = 0.04
PLAIN_EXPONENTS = range(-2, 4)
"""Beyond these, a power of ten moves from the ticks to the label."""
NARROW = 1e-3
"""A range this small beside its values is shown as offsets from a round number."""
LEVEL_ROOM = 0.85
"""Inches for a category's name."""
SLANTED_PITCH = 0.15
"""The least inches between names that are rotated by 45 degrees."""
OFF_SCALE: dict[str, Any] = {"marker": "x", "ls": "", "ms": 3.5, "mew": 0.7}


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    log: bool = False

    @classmethod
    def around(cls, values: Any, log: bool = False, padding: float = PADDING) -> Self:
        """Holds the finite values, with a margin."""
        values = np.asarray(values, float)
        values = values[np.isfinite(values)]
        low, high = (values.min(), values.max()) if len(values) else (0.0, 1.0)
        if log:
            margin = (high / low) ** padding
            return cls(low / margin, high * margin, log)
        is_flat = high - low <= 1e-9 * abs(high)
        margin = (0.05 * abs(high) or 1.0) if is_flat else padding * (high - low)
        return cls(low - margin, high + margin)

    def holds(self, values: Floats) -> Bools:
        return (self.low <= values) & (values <= self.high)

    def clip(self, values: Floats) -> Floats:
        return np.clip(values, self.low, self.high)

    def with_unit(self, label: str) -> str:
        """The label, with what turns a tick's number into the value."""
        steps = [f"×{power_of_ten(self._exponent)}"] * bool(self._exponent)
        steps += [f"{self._offset:+.12g}"] * bool(self._offset)
        return f"{label} ({', '.join(steps)})" if steps else label

    def tick_labels(self, ticks: Floats) -> list[str]:
        if self.log:
            return [power_of_ten(round(math.log10(tick))) for tick in ticks]
        return _InUnits(10.0**self._exponent, self._offset).format_ticks(ticks.tolist())

    def apply(self, axis: Axis, label: str = "") -> None:
        """Sets the limits, the ticks and any label. A label set elsewhere needs `with_unit`."""
        inches = length_of(axis)
        _set(axis, lim=(self.low, self.high))
        if self.log:
            _set(axis, scale="log")
            axis.set_major_locator(ticker.LogLocator(numticks=2 + int(1.8 * inches)))
            axis.set_minor_locator(ticker.NullLocator())
            axis.set_major_formatter(lambda value, _: self.tick_labels(np.array([value]))[0])
            label_axis(axis, label, width_of("10-0"))
            return
        for bins in range(min(7, 3 + round(1.5 * inches)), 0, -1):
            locator = ticker.MaxNLocator(bins, steps=[1, 2, 5, 10])
            ticks = np.asarray(locator.tick_values(self.low, self.high))
            labels = self.tick_labels(ticks[self.holds(ticks)])
            widest = max(map(width_of, labels), default=0)
            if axis is axis.axes.yaxis or len(labels) * (widest + 0.08) < inches:
                break
        axis.set_major_locator(locator)
        axis.set_major_formatter(_InUnits(10.0**self._exponent, self._offset))
        label_axis(axis, label and self.with_unit(label), widest)

    @property
    def _offset(self) -> float:
        """The leading digits, where all ticks would share many."""
        span = self.high - self.low
        if self.log or span > NARROW * abs(self.low):
            return 0.0
        return round(float(self.low), -math.ceil(math.log10(span)))

    @property
    def _exponent(self) -> int:
        farthest = max(abs(self.low - self._offset), abs(self.high - self._offset))
        exponent = math.floor(math.log10(farthest))
        return 0 if self.log or exponent in PLAIN_EXPONENTS else exponent


class _InUnits(ticker.Formatter):
    """Plain numbers, all with the same decimals."""

    def __init__(self, unit: float, offset: float) -> None:
        self._unit, self._offset = unit, offset

    def __call__(self, value: float, position: int | None = None) -> str:
        return f"{(value - self._offset) / self._unit:g}"

    def format_ticks(self, values: list[float]) -> list[str]:
        numbers = [(value - self._offset) / self._unit for value in values]
        if len(numbers) < 2:
            return [self(value) for value in values]
        decimals = max(0, -math.floor(math.log10(abs(numbers[1] - numbers[0])) + 1e-3))
        return [f"{number:z.{decimals}f}".replace("-", "\N{MINUS SIGN}") for number in numbers]


def date_axis(axis: Axis, label: str, first_day: float, last_day: float) -> None:
    """For days since 1970, which is how matplotlib counts them too."""
    # The fewest ticks at which matplotlib still finds a round step for every span.
    most = dict.fromkeys(range(dates.MICROSECONDLY + 1), 5) | {dates.DAILY: 6}
    locator = dates.AutoDateLocator(minticks=2, maxticks=most)
    ticks = np.asarray(locator.tick_values(*dates.num2date([first_day, last_day])))
    # A month's last tick may crowd the next month's first.
    apart = np.diff(ticks, append=np.inf) > 0.6 * np.diff(ticks).max(initial=0)
    ticks = ticks[apart & Scale(first_day, last_day).holds(ticks)]
    formatter = dates.ConciseDateFormatter(locator)
    texts = formatter.format_ticks(ticks.tolist())
    _set(axis, lim=(first_day, last_day))
    axis.set_ticks(ticks, texts)
    shared = formatter.get_offset()
    label_axis(axis, f"{label} ({shared})" if shared else label, max(map(width_of, texts)))


def level_axis(
    axis: Axis, label: str, levels: Sequence[str], room: float = LEVEL_ROOM, note: str = ""
) -> None:
    """Level k sits at k. Names that would collide side by side are rotated."""
    names = shortened_apart(levels, room)
    _set(axis, lim=(-0.5, len(names) - 0.5))
    angle, drop = rotation(levels, length_of(axis), room) if axis is axis.axes.xaxis else (0, 0)
    anchor: dict[str, Any] = {
        "ha": "right",
        "va": "center" if angle == 90 else "top",
        "rotation_mode": "anchor",
    }
    axis.set_ticks(range(len(names)), names, rotation=angle, **(anchor if angle else {}))
    label_axis(axis, label, max(map(width_of, names)), drop, note)


def rotation(levels: Sequence[str], inches: float, room: float = LEVEL_ROOM) -> tuple[int, float]:
    """The degrees at which these names fit along an x axis, and the extra height they then take."""
    widest, pitch = max(map(width_of, shortened_apart(levels, room))), inches / len(levels)
    if widest + 0.03 <= pitch:
        return 0, 0.0
    return (45, 0.7 * widest) if pitch >= SLANTED_PITCH else (90, widest)


def label_axis(axis: Axis, label: str, widest_tick: float, drop: float = 0, note: str = "") -> None:
    """Places the label outright, which spares matplotlib measuring the ticks on every draw.

    A `note` follows it in brackets, and is never cut.
    """
    axes, room = axis.axes, length_of(axis) + 0.2
    text = shortened(label, room, NORMAL, lines=1 if note else 2)
    if note:
        text += (" " if width_of(f"{text} ({note})", NORMAL) <= room else "\n") + f"({note})"
    axis.set_label_text(text)
    if axis is axes.xaxis:
        axis.set_label_coords(0.5, -(0.11 + SMALL / 72 + drop) / length_of(axes.yaxis))
    else:
        beside = (0.11 + widest_tick) / length_of(axes.xaxis)
        axis.set_label_coords(1 + beside if axis.get_label_position() == "right" else -beside, 0.5)


def length_of(axis: Axis) -> float:
    """In inches."""
    box = axis.axes.bbox
    return (box.width if axis is axis.axes.xaxis else box.height) / axis.axes.figure.dpi


def _set(axis: Axis, **properties: Any) -> None:
    letter = "x" if axis is axis.axes.xaxis else "y"
    for name, value in properties.items():
        getattr(axis.axes, f"set_{letter}{name}")(value)


def mark_off_scale(axes: Axes, x: Floats, y: Floats, across: Scale, up: Scale, colour: str) -> bool:
    """Puts points that are off the scale on its edge, as crosses. Says whether there were any."""
    off_scale = ~(across.holds(x) & up.holds(y))
    if off_scale.any():
        axes.plot(
            across.clip(x[off_scale]),
            up.clip(y[off_scale]),
            color=colour,
            clip_on=False,
            **OFF_SCALE,
        )
    return bool(off_scale.any())
