"""Finds the inputs that follow from others: a mixture's last part, a ratio, a fluid's density."""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from sklearn.preprocessing import PolynomialFeatures

from distopt.arrays import Bools, Floats

TOLERANCE = 0.05
"""The error that a formula may leave, as a share of its column's standard deviation."""
SPARE_ROWS = 5
LEAST_VALUES_FOR_CURVES = 8
"""In a fractional factorial design, a factor of few levels is a product of others by intent."""
MOST_COLUMNS, MOST_TERMS = 100, 60
RIDGE = 1e-12


class FormulaTerms(NamedTuple):
    """Standardised columns or their logarithms, and products of them up to a degree."""

    logs: Bools
    centre: Floats
    spread: Floats
    powers: np.ndarray | None

    @classmethod
    def of(cls, rows: Floats, logs: Bools, degree: int = 1) -> "FormulaTerms":
        values = np.log(rows, out=rows.copy(), where=logs)
        powers = PolynomialFeatures(degree).fit(rows[:1]).powers_ if degree > 1 else None
        return cls(logs, values.mean(axis=0), values.std(axis=0), powers)

    def at(self, rows: Floats) -> Floats:
        standard = (np.log(rows, out=rows.copy(), where=self.logs) - self.centre) / self.spread
        return standard if self.powers is None else (standard[:, None] ** self.powers).prod(axis=2)

    def undone(self, standard: Floats) -> Floats:
        values = self.centre + self.spread * standard
        return np.exp(values.clip(max=700), out=values, where=self.logs)


@dataclass(frozen=True)
class InputFormula:
    place: int
    sources: list[int]
    terms: FormulaTerms
    coefficients: Floats
    outcome: FormulaTerms
    error: float

    def at(self, settings: Floats) -> Floats:
        standard = self.terms.at(settings[:, self.sources]) @ self.coefficients
        return self.outcome.undone(standard[:, None])[:, 0]


def find_formulas(
    rows: Floats, places: list[int], free: Collection[int], whole: Bools, positive: Bools
) -> list[InputFormula]:
    """Formulas for `free` columns from the other `places`, in the order to work them out."""
    formulas: list[InputFormula] = []
    rows = rows[~np.isnan(rows[:, places]).any(axis=1)]
    rows = rows[np.unique(rows[:, places], axis=0, return_index=True)[1]]
    places = [place for place in places if len(rows) and np.ptp(rows[:, place])]
    while 1 < len(places) <= min(MOST_COLUMNS, len(rows) - SPARE_ROWS):
        candidates = [place for place in places if place in free]
        for degree in (1, 2, 3):
            found = [
                formula
                for place in candidates
                for formula in _fits(rows, place, places, positive, degree)
                if formula.error < TOLERANCE
            ]
            if found:
                break
        else:
            break
        # Rounding the outcome to a whole number would spoil a sum.
        best = min(found, key=lambda formula: (whole[formula.place], formula.error))
        formulas.insert(0, best)
        places = best.sources
    return formulas


def _fits(
    rows: Floats, place: int, places: list[int], positive: Bools, degree: int
) -> Iterator[InputFormula]:
    sources = [other for other in places if other != place]
    values = len(np.unique(rows[:, place]))
    may_curve = values >= LEAST_VALUES_FOR_CURVES
    count = math.comb(len(sources) + degree, degree)
    if degree > 1 and not (may_curve and count <= min(MOST_TERMS, values / 2)):
        return
    for of_logs in (False, True)[: 1 + may_curve]:
        terms = FormulaTerms.of(rows[:, sources], positive[sources] & of_logs, degree)
        X = terms.at(rows[:, sources])
        inverse = np.linalg.inv(X.T @ X + RIDGE * len(X) * np.eye(X.shape[1]))
        for as_log in (False, True)[: 1 + (may_curve and bool(positive[place]))]:
            outcome = FormulaTerms.of(rows[:, [place]], np.array([as_log]))
            y = outcome.at(rows[:, [place]])[:, 0]
            coefficients = inverse @ (X.T @ y)
            squares = np.square(y - X @ coefficients).sum() / (len(X) - count)
            # Of the parts of an exact sum, the one that varies most has the least coefficients.
            error = math.sqrt(squares + RIDGE * coefficients @ coefficients)
            yield InputFormula(place, sources, terms, coefficients, outcome, error)
