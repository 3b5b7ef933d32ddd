"""Imputing, encoding and scaling, fitted on one fold's training rows."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from distopt.arrays import Floats, Ints
from distopt.errors import InputError
from distopt.tables.columns.schema import Column, Schema

MAX_INDICATORS = 256
MAX_INDICATOR_CELLS = 64_000_000  # so very long tables get fewer indicators
MIN_LEVEL_ROWS = 2
FORMAT = 1

_CYCLES = {"year": 365.2425, "week": 7.0, "day": 1.0}  # in days
_ROUNDING = 1e-14  # a relative spread this small is rounding error, not variation
_BLOCK_CELLS = 65_536  # transform works on blocks that stay in the CPU's cache
_ARRAYS = ("sources", "periods", "phases", "centres", "scales", "slots")


@dataclass(frozen=True, eq=False)
class Preprocessor:
    """Turns `Dataset.X` into standardised numeric columns followed by 0/1 indicators.

    A missing number becomes its column's mean. A date becomes a trend and a sine and cosine for
    each cycle that the rows resolve. A missing category is a level of its own.
    """

    schema: Schema
    names: list[str]  # per output column, as are centres and scales
    centres: Floats
    scales: Floats
    sources: Ints  # per numeric output: the feature that it comes from,
    periods: Floats  # its period in days, or 0 for the feature itself,
    phases: Floats  # and the phase of its sine
    slots: Ints  # per category: the output column of each level, then of new and missing; -1: none

    @property
    def indicators(self) -> int:
        return len(self.names) - len(self.sources)

    @classmethod
    def fit(cls, schema: Schema, X: Floats) -> Self:
        terms = [
            term
            for source, column in enumerate(schema.features)
            if column.kind != "category"
            for term in _numeric_terms(source, column, X[:, source])
        ]
        names, slots = _fit_indicators(schema, X, first=len(terms))
        if not terms and not names:
            names = ["(none)"]  # an indicator that no row sets, since models need a column
        return cls(
            schema,
            names=[term.name for term in terms] + names,
            centres=np.array([term.centre for term in terms] + [0] * len(names), dtype=float),
            scales=np.array([term.scale for term in terms] + [1] * len(names), dtype=float),
            sources=np.array([term.source for term in terms], dtype=np.int64),
            periods=np.array([term.period for term in terms], dtype=float),
            phases=np.array([term.phase for term in terms], dtype=float),
            slots=slots,
        )

    def transform(self, X: Floats) -> Floats:
        out = np.zeros((len(X), len(self.names)))
        numeric, cycles = len(self.sources), np.flatnonzero(self.periods)
        step = max(64, _BLOCK_CELLS // max(1, numeric))
        for start in range(0, len(X), step):
            block = X[start : start + step, self.sources].astype(float, copy=False)
            block[:, cycles] = _wave(block[:, cycles], self.periods[cycles], self.phases[cycles])
            block -= self.centres[:numeric]
            block /= self.scales[:numeric]
            block[np.isnan(block)] = 0
            out[start : start + step, :numeric] = block
        for source, slots in self.category_slots().items():
            outputs = slots[_slot_numbers(X[:, source], len(slots) - 2)]
            rows = np.flatnonzero(outputs >= 0)
            out[rows, outputs[rows]] = 1
        return out

    def category_slots(self) -> dict[int, Ints]:
        """`slots`, cut up by feature."""
        parts, start = {}, 0
        for source, column in _categories(self.schema).items():
            parts[source] = self.slots[start : start + len(column.levels) + 2]
            start += len(parts[source])
        return parts

    def state(self) -> dict[str, Any]:
        """Plain arrays and JSON values. Every later release must be able to open them."""
        arrays = {name: getattr(self, name) for name in _ARRAYS}
        return {"format": FORMAT, "names": self.names, **arrays}

    @classmethod
    def from_state(cls, schema: Schema, state: dict[str, Any]) -> Self:
        if state["format"] > FORMAT:
            raise InputError("this model's preprocessing needs a newer release of distopt")
        arrays = {name: np.asarray(state[name]) for name in _ARRAYS}
        return cls(schema, list(state["names"]), **arrays)

    def to_sklearn(self) -> Any:
        """A fitted transformer from the user's DataFrame to the same matrix, without distopt."""
        from distopt.tables.encode.export import sklearn_transformer

        return sklearn_transformer(self)


@dataclass(frozen=True)
class _Term:
    name: str
    source: int
    period: float
    phase: float
    centre: float
    scale: float


def _numeric_terms(source: int, column: Column, values: Floats) -> list[_Term]:
    values = values[~np.isnan(values)]
    if not len(values):
        return []
    shapes = [(column.name, 0.0, 0.0)]
    if column.kind == "date":
        for cycle, period in _resolved_cycles(values).items():
            shapes.append((f"sin({column.name}, {cycle})", period, 0.0))
            shapes.append((f"cos({column.name}, {cycle})", period, np.pi / 2))
    terms = []
    for name, period, phase in shapes:
        shaped = _wave(values, period, phase) if period else values
        # Working relative to the largest value keeps squares from overflowing or vanishing.
        peak = 1.0 if period else float(max(shaped.max(), -shaped.min())) or 1.0
        relative = shaped / peak
        mean, spread = float(relative.mean()), float(relative.std())
        if spread > (1e-6 if period else _ROUNDING):
            terms.append(_Term(name, source, period, phase, mean * peak, spread * peak))
    return terms


def _resolved_cycles(days: Floats) -> dict[str, float]:
    """The cycles that these dates cover, with more than two dates in each."""
    distinct = np.unique(days)
    if len(distinct) < 3:
        return {}
    span, gap = distinct[-1] - distinct[0], np.median(np.diff(distinct))
    return {name: p for name, p in _CYCLES.items() if span >= 0.9 * p and gap < 0.45 * p}


def _wave(days: Floats, period: Floats | float, phase: Floats | float) -> Floats:
    wave: Floats = np.sin(np.mod(days, period) * (2 * np.pi / period) + phase)
    return wave


def _categories(schema: Schema) -> dict[int, Column]:
    return {i: column for i, column in enumerate(schema.features) if column.kind == "category"}


def _slot_numbers(codes: Floats, levels: int) -> Ints:
    return np.where(np.isnan(codes), levels + 1, codes).astype(np.intp)


def _fit_indicators(schema: Schema, X: Floats, first: int) -> tuple[list[str], Ints]:
    """The indicators' names, and the slots. `first` is the output column of the first."""
    columns = _categories(schema)
    counts = {
        source: np.bincount(_slot_numbers(X[:, source], len(c.levels)), minlength=len(c.levels) + 2)
        for source, c in columns.items()
    }
    wanted = [int((rows >= MIN_LEVEL_ROWS).sum()) for rows in counts.values()]
    quota = _levels_per_column(wanted, min(MAX_INDICATORS, MAX_INDICATOR_CELLS // max(1, len(X))))
    names: list[str] = []
    all_slots = [np.empty(0, dtype=np.int64)]
    for source, column in columns.items():
        rows, labels = counts[source], [*column.levels, "(new)", "(missing)"]
        commonest = np.argsort(-rows, kind="stable")[:quota]
        own = commonest[rows[commonest] >= MIN_LEVEL_ROWS]
        rare = np.setdiff1d(np.flatnonzero(rows), own)
        pooled = bool(len(rare) and len(own))
        slots = np.full(len(rows), -1, dtype=np.int64)
        # Of two outcomes, one indicator says everything: the commoner goes without.
        indicated = own[1:] if len(own) + pooled <= 2 else own
        for slot in np.sort(indicated):
            slots[slot] = first + len(names)
            names.append(f"{column.name}={labels[slot]}")
        if pooled:
            slots[np.setdiff1d(np.arange(len(rows)), own)] = first + len(names)
            names.append(f"{column.name}=(other)")
        all_slots.append(slots)
    return names, np.concatenate(all_slots)


def _levels_per_column(wanted: list[int], bound: int) -> int:
    """The most levels that any one column may keep, if all together are to fit the bound."""
    quotas = np.arange(1, bound + 1)
    totals = (np.minimum.outer(np.array(wanted, dtype=int), quotas) + 1).sum(axis=0)
    return max(1, int(np.count_nonzero(totals <= bound)))
