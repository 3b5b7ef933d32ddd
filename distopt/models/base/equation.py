"""A fitted polynomial, written out in the user's units."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from distopt.models.base.terms import product_name


@dataclass(frozen=True)
class Equation:
    """The intercept plus the sum of coefficient times term is y, or ln y if `of_log`.

    In that case the model's predictions follow it only up to `ceiling`, in the units of y.
    """

    intercept: float
    terms: dict[str, float]
    """From names such as "age^2 * water" to coefficients, lowest degree first."""
    of_log: bool = False
    ceiling: float | None = None


def in_user_units(
    polynomial: dict[tuple[int, ...], float],
    names: Sequence[str],
    centres: Sequence[float],
    scales: Sequence[float],
) -> Equation:
    """Multiplies out a polynomial in (x - centre) / scale, whose keys list each term's columns."""
    totals: dict[tuple[int, ...], float] = defaultdict(float)
    for product, coefficient in polynomial.items():
        expanded: dict[tuple[int, ...], float] = {(): coefficient}
        for column in sorted(product):
            longer: dict[tuple[int, ...], float] = defaultdict(float)
            for part, value in expanded.items():
                longer[*part, column] += value / scales[column]
                longer[part] -= value * centres[column] / scales[column]
            expanded = longer
        for part, value in expanded.items():
            totals[part] += value
    intercept = float(totals.pop(()))
    order = sorted((part for part in totals if totals[part]), key=lambda part: (len(part), part))
    terms = {product_name(part, names): float(totals[part]) for part in order}
    return Equation(intercept, terms)
