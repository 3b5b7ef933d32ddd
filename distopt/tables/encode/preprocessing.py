"""Imputing, encoding and scaling, fitted on one fold's training rows."""

import math
from dataclasses import dataclass, fields
from functools import cached_property, partial
from operator import methodcaller
from typing import Any, NamedTuple, Self

import numpy as np

from distopt import steps
from distopt.arrays import Floats, Ints
from distopt.errors import InputError
from distopt.steps import Branches, Step
from distopt.tables.columns.schema import Column, Schema
from distopt.tables.encode.indicators import fit_gaps, fit_levels, slot_steps
from distopt.tables.encode.level_means import LevelMeans
from distopt.tables.encode.number_pairs import NumberPairs

REACH = 2
"""A new input counts as no further from the training range than this many times its width."""

_CYCLES = {"year": 365.2425, "week": 7.0, "day": 1.0}  # in days
_ROUNDING = 1e-14  # a relative spread this small is rounding error, not variation
_BLOCK_CELLS = 65_536  # transform works on blocks that stay in the CPU's cache
_ARRAYS = ("sources", "periods", "phases", "centres", "scales", "slots", "lows", "highs", "gaps")
_GENERATED: dict[str, Any] = {"means": LevelMeans, "pairs": NumberPairs}

CATEGORIES = ("indicators", "means", "both", "pairs")
"""What a category of several levels becomes: indicators; its `LevelMeans`; both; or the means
of pairs of categories as well as its own."""


class Encoding(NamedTuple):
    """How a candidate wants its inputs. The last two are parameters that a search may choose."""

    missing: str = "scaled"
    """With "raw", a missing number stays missing."""
    categories: str = "indicators"
    number_pairs: bool = False


PLAIN = Encoding()


@dataclass(frozen=True, eq=False)
class Preprocessor:
    """Turns `Dataset.X` into standardised numeric columns followed by 0/1 indicators.

    A missing number becomes its column's mean and sets an indicator. A date becomes a trend and
    a sine and cosine for each cycle that the rows resolve. A missing category is a level.
    """

    schema: Schema
    names: list[str]  # per output column, as are centres and scales
    centres: Floats
    scales: Floats
    sources: Ints  # per numeric output: the feature that it comes from,
    periods: Floats  # its period in days, or 0 for the feature itself,
    phases: Floats  # the phase of its sine,
    lows: Floats  # and the values to which it is clipped
    highs: Floats
    slots: Ints  # per category: the output column of each level, then of new and missing; -1: none
    gaps: Ints  # for each of the last outputs, the numeric feature whose absence it marks
    encoding: str = "scaled"  # `Encoding.missing`
    means: LevelMeans | None = None  # these two add columns, after those that have names
    pairs: NumberPairs | None = None

    @property
    def generated(self) -> list[LevelMeans | NumberPairs]:
        return [each for each in (self.means, self.pairs) if each]

    @property
    def indicators(self) -> int:
        return len(self.names) - len(self.sources)

    @classmethod
    def fit(
        cls,
        schema: Schema,
        X: Floats,
        encoding: Encoding = PLAIN,
        extrapolate: bool = False,
        stands_for: int = 0,
    ) -> Self:
        """Without the generated columns, which need the target.

        If `X` is a sample, it gets no more indicators than the rows that it `stands_for` would.
        """
        if encoding.categories not in CATEGORIES:
            raise InputError(
                f"categories must be one of {', '.join(CATEGORIES)}, got {encoding.categories!r}"
            )
        terms = [
            term
            for source, column in enumerate(schema.features)
            if column.kind != "category"
            for term in _numeric_terms(source, column, X[:, source], extrapolate)
        ]
        only_two = encoding.categories in ("means", "pairs")
        names, slots = fit_levels(schema, X, len(terms), only_two, stands_for)
        gaps = fit_gaps(schema, X)
        names += [f"{schema.features[source].name}=(missing)" for source in gaps]
        if not terms and not names:
            names = ["(none)"]  # an indicator that no row sets, since models need a column

        def of_terms(field: str, *rest: float) -> Floats:
            return np.array([*(getattr(term, field) for term in terms), *rest], dtype=float)

        return cls(
            schema,
            names=[term.name for term in terms] + names,
            centres=of_terms("centre", *[0] * len(names)),
            scales=of_terms("scale", *[1] * len(names)),
            sources=of_terms("source").astype(np.int64),
            periods=of_terms("period"),
            phases=of_terms("phase"),
            lows=of_terms("low"),
            highs=of_terms("high"),
            slots=slots,
            gaps=gaps,
            encoding=encoding.missing,
        )

    def transform(self, X: Floats) -> Floats:
        out = np.empty((len(X), len(self.names) + sum(each.width for each in self.generated)))
        rows = max(256, _BLOCK_CELLS // out.shape[1])
        for start in range(0, len(X), rows):
            out[start : start + rows] = steps.run(self.steps, X[start : start + rows])
        return out

    @cached_property
    def steps(self) -> list[Step]:
        """From encoded features to the model's matrix."""
        if not self.generated:
            return self._named_steps()
        branches = [self._named_steps(), *(each.steps for each in self.generated)]
        return [
            Branches(branches),
            *[partial(np.nan_to_num, copy=False)] * (self.encoding != "raw"),
        ]

    def _named_steps(self) -> list[Step]:
        plain, waves = np.flatnonzero(self.periods == 0), np.flatnonzero(self.periods)
        indicated = np.unique(self.slots[self.slots >= 0])
        marks = np.arange(len(self.names) - len(self.gaps), len(self.names))
        branches: list[tuple[Ints, list[Step]]] = [
            (plain, self._number_steps(plain, methodcaller("clip", *self._limits(plain)))),
            (waves, self._number_steps(waves, *_wave(self.periods[waves], self.phases[waves]))),
            (indicated, self._level_steps(indicated)),
            (marks, [_columns(self.gaps), np.isnan]),
        ]
        order = np.argsort(np.concatenate([outputs for outputs, _ in branches]))
        if not len(order):
            return [_columns(np.array([0])), np.zeros_like]
        joined = Branches([branch for outputs, branch in branches if len(outputs)])
        return [joined, methodcaller("astype", float, copy=False), _columns(order)]

    def _limits(self, outputs: Ints) -> tuple[Floats, Floats]:
        return self.lows[outputs], self.highs[outputs]

    def _number_steps(self, outputs: Ints, *shaping: Step) -> list[Step]:
        return [
            _columns(self.sources[outputs]),
            *shaping,
            methodcaller("__sub__", self.centres[outputs]),
            methodcaller("__truediv__", self.scales[outputs]),
            *[partial(np.nan_to_num, copy=False)] * (self.encoding != "raw"),
        ]

    def _level_steps(self, outputs: Ints) -> list[Step]:
        slots = self.category_slots()
        sizes = np.array([len(each) for each in slots.values()], dtype=int)
        owners = np.zeros(len(self.names) + 1, dtype=int)
        owners[self.slots] = np.repeat(np.arange(len(sizes)), sizes)
        return [
            *slot_steps(np.array(list(slots), dtype=int), sizes, self.slots),
            _columns(owners[outputs]),
            partial(np.equal, outputs),
        ]

    def category_slots(self) -> dict[int, Ints]:
        """`slots`, cut up by feature."""
        parts, start = {}, 0
        for source, column in enumerate(self.schema.features):
            if column.kind == "category":
                parts[source] = self.slots[start : start + len(column.levels) + 2]
                start += len(parts[source])
        return parts

    def state(self) -> dict[str, Any]:
        """Plain arrays and JSON values. Every later release must be able to open them."""
        state = {name: getattr(self, name) for name in ("names", "encoding", *_ARRAYS)}
        for name in _GENERATED:
            if part := getattr(self, name):
                state |= {f"{name}.{each.name}": getattr(part, each.name) for each in fields(part)}
        return state

    @classmethod
    def from_state(cls, schema: Schema, state: dict[str, Any]) -> Self:
        arrays: dict[str, Any] = {name: np.asarray(state[name]) for name in _ARRAYS}
        for name, kind in _GENERATED.items():
            if f"{name}.sources" in state:
                arrays[name] = kind(*(state[f"{name}.{each.name}"] for each in fields(kind)))
        return cls(schema, list(state["names"]), **arrays, encoding=state["encoding"])


@dataclass(frozen=True)
class _Term:
    name: str
    source: int
    period: float
    phase: float
    centre: float
    scale: float
    low: float
    high: float


def _numeric_terms(source: int, column: Column, values: Floats, extrapolate: bool) -> list[_Term]:
    values = values[~np.isnan(values)]
    if not len(values):
        return []
    least, most = float(values.min()), float(values.max())
    shapes = [(column.name, 0.0, 0.0)]
    if column.kind == "date":
        for cycle, period in _resolved_cycles(values).items():
            shapes.append((f"sin({column.name}, {cycle})", period, 0.0))
            shapes.append((f"cos({column.name}, {cycle})", period, np.pi / 2))
    terms = []
    for name, period, phase in shapes:
        shaped = steps.run(_wave(period, phase), values) if period else values
        # Working relative to the largest value keeps squares from overflowing or vanishing.
        peak = 1.0 if period else max(most, -least) or 1.0
        relative = shaped / peak
        # `mean` and `std` give the same in four times as long, which a wide table would feel.
        mean = float(np.add.reduce(relative)) / len(values)
        spread = math.sqrt(np.add.reduce(np.square(relative - mean)) / len(values))
        reach = np.inf if period or extrapolate else REACH * (most - least)
        if spread > (1e-6 if period else _ROUNDING):
            limits = least - reach, most + reach
            terms.append(_Term(name, source, period, phase, mean * peak, spread * peak, *limits))
    return terms


def _resolved_cycles(days: Floats) -> dict[str, float]:
    """The cycles that these dates cover, with more than two dates in each."""
    distinct = np.unique(days)
    if len(distinct) < 3:
        return {}
    span, gap = distinct[-1] - distinct[0], np.median(np.diff(distinct))
    return {name: p for name, p in _CYCLES.items() if span >= 0.9 * p and gap < 0.45 * p}


def _wave(period: Floats | float, phase: Floats | float) -> list[Step]:
    return [
        methodcaller("__mod__", period),
        methodcaller("__mul__", 2 * np.pi / period),
        methodcaller("__add__", phase),
        np.sin,
    ]


def _columns(places: Ints) -> Step:
    return methodcaller("__getitem__", (slice(None), places))
