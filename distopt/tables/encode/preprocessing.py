"""Imputing, encoding and scaling, fitted on one fold's training rows."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property, partial
from operator import methodcaller
from typing import Any, NamedTuple, Self

import numpy as np

from distopt import steps
from distopt.arrays import Floats, Ints
from distopt.errors import InputError
from distopt.steps import Branches, Step
from distopt.tables.columns.schema import Schema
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
        terms = _numeric_terms(schema, X, extrapolate)
        only_two = encoding.categories in ("means", "pairs")
        names, slots = fit_levels(schema, X, len(terms.names), only_two, stands_for)
        gaps = fit_gaps(schema, X)
        names += [f"{schema.features[source].name}=(missing)" for source in gaps]
        if not len(terms.names) and not names:
            names = ["(none)"]  # an indicator that no row sets, since models need a column

        return cls(
            schema,
            names=[*terms.names, *names],
            centres=np.append(terms.centres, np.zeros(len(names))),
            scales=np.append(terms.scales, np.ones(len(names))),
            sources=terms.sources,
            periods=terms.periods,
            phases=terms.phases,
            lows=terms.lows,
            highs=terms.highs,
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


class _Terms(NamedTuple):
    """The numeric outputs. An array for each field is far quicker on a wide table."""

    names: Any
    sources: Ints
    periods: Floats
    phases: Floats
    centres: Floats
    scales: Floats
    lows: Floats
    highs: Floats


def _numeric_terms(schema: Schema, X: Floats, extrapolate: bool) -> _Terms:
    shapes = np.array(list(_shapes(schema, X)), object).reshape(-1, 4).T
    sources, (periods, phases) = shapes[1].astype(np.int64), shapes[2:].astype(float)
    least, most, peaks, means, spreads = np.zeros((5, len(sources)))
    known = np.count_nonzero(~np.isnan(X), axis=0)[sources]
    # Columns with equally many values make a matrix without their gaps.
    for count in np.unique(known[known > 0]):
        alike, size = np.flatnonzero(known == count), max(1, _BLOCK_CELLS // len(X))
        for at in np.split(alike, range(size, len(alike), size)):
            values = X.T[sources[at]]
            values = values[~np.isnan(values)].reshape(len(at), count)
            least[at], most[at] = values.min(axis=1), values.max(axis=1)
            for row in np.flatnonzero(periods[at]):
                values[row] = steps.run(_wave(periods[at[row]], phases[at[row]]), values[row])
            # Working relative to the largest value keeps squares from overflowing or vanishing.
            largest = np.maximum(most[at], -least[at])
            peaks[at] = np.where((periods[at] > 0) | (largest == 0), 1.0, largest)
            values /= peaks[at, None]
            means[at], spreads[at] = values.mean(axis=1), values.std(axis=1)
    with np.errstate(over="ignore"):
        reach = np.where((periods > 0) | extrapolate, np.inf, REACH * (most - least))
        found = means * peaks, spreads * peaks, least - reach, most + reach
    varies = spreads > np.where(periods, 1e-6, _ROUNDING)
    return _Terms._make(each[varies] for each in (shapes[0], sources, periods, phases, *found))


def _shapes(schema: Schema, X: Floats) -> Iterator[tuple[str, int, float, float]]:
    """The name, source, period and phase of each numeric output, unless it proves constant."""
    for source, column in enumerate(schema.features):
        if column.kind != "category":
            yield column.name, source, 0.0, 0.0
        if column.kind == "date":
            days = X[:, source]
            for cycle, period in _resolved_cycles(days[~np.isnan(days)]).items():
                yield f"sin({column.name}, {cycle})", source, period, 0.0
                yield f"cos({column.name}, {cycle})", source, period, np.pi / 2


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
