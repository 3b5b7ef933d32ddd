"""How a column writes its numbers or dates. New rows may be too few to show it again."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Notation:
    """None stands for what is not known."""

    decimal: str | None = None
    unit: str | None = None  # the common prefix or suffix; empty for plain numbers
    fractions: bool = False  # every value lies within ±1, so that 45% and 0.45 agree
    clock: bool = False  # times of day or durations, held as hours
    dayfirst: bool | None = None
