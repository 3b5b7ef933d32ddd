"""Which levels and which missing numbers get a 0/1 column of their own."""

from functools import partial
from operator import methodcaller

import numpy as np

from distopt.arrays import Floats, Ints
from distopt.steps import Step
from distopt.tables.columns.schema import Column, Schema
from distopt.tables.columns.values.marks import AMONG_WORDS

MAX_INDICATORS = 256
MAX_INDICATOR_CELLS = 64_000_000  # so very long tables get fewer indicators
MAX_GAP_INDICATORS = 64
MIN_ROWS = 2


def has_several_levels(column: Column) -> bool:
    return column.kind == "category" and len(column.levels) > 2


def slot_steps(sources: Ints, sizes: Ints, slots: Ints) -> list[Step]:
    """Looks up each source's codes in its own stretch of `slots`, which has its size."""
    return [
        methodcaller("take", sources, axis=1),
        partial(np.fmin, sizes - 1),  # missing takes each category's last slot
        methodcaller("__add__", sizes.cumsum() - sizes),
        methodcaller("astype", int),
        slots.take,
    ]


def fit_levels(
    schema: Schema, X: Floats, first: int, only_two: bool, stands_for: int = 0
) -> tuple[list[str], Ints]:
    """The indicators' names, and `Preprocessor.slots`. `first` is the first one's column.

    With `only_two`, a category of more levels gets none.
    """
    columns = {at: column for at, column in enumerate(schema.features) if column.kind == "category"}
    stand_ins = {source: counted_as(column) for source, column in columns.items()}
    counts = {
        source: np.bincount(slot[np.fmin(X[:, source], len(slot) - 1).astype(int)], None, len(slot))
        for source, slot in stand_ins.items()
    }
    wanted = [int((rows >= MIN_ROWS).sum()) for rows in counts.values()]
    most = MAX_INDICATOR_CELLS // max(1, len(X), stands_for)
    quota = _levels_per_column(wanted, min(MAX_INDICATORS, most))
    names: list[str] = []
    all_slots = [np.empty(0, dtype=np.int64)]
    for source, column in columns.items():
        rows, labels = counts[source], [*column.levels, "(new)", "(missing)"]
        commonest = np.argsort(-rows, kind="stable")[:quota]
        commonest = commonest[:0] if only_two and has_several_levels(column) else commonest
        own = commonest[rows[commonest] >= MIN_ROWS]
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
        all_slots.append(slots[stand_ins[source]])
    return names, np.concatenate(all_slots)


def fit_gaps(schema: Schema, X: Floats) -> Ints:
    """The numeric features that are missing most often, but only one of those missing together."""
    patterns: dict[bytes, tuple[int, int]] = {}
    for source in np.flatnonzero(np.isnan(X).any(axis=0)).tolist():
        if schema.features[source].kind != "category":
            missing = np.isnan(X[:, source])
            if MIN_ROWS <= (count := np.count_nonzero(missing)) < len(X):
                patterns.setdefault(np.packbits(missing).tobytes(), (-int(count), source))
    commonest = sorted(patterns.values())[:MAX_GAP_INDICATORS]
    return np.array(sorted(source for _, source in commonest), dtype=np.int64)


def counted_as(column: Column) -> Ints:
    """Each slot's stand-in. A level such as None is one with missing.

    pandas reads the two alike, so an export that told them apart would be wrong on its frames.
    """
    slots = np.arange(len(column.levels) + 2)
    alike = [at for at, level in enumerate(column.levels) if level in AMONG_WORDS] + [slots[-1]]
    slots[alike] = alike[0]
    return slots


def _levels_per_column(wanted: list[int], bound: int) -> int:
    """The most levels that any one column may keep, if all together are to fit the bound."""
    quotas = np.arange(1, bound + 1)
    totals = (np.minimum.outer(np.array(wanted, dtype=int), quotas) + 1).sum(axis=0)
    return max(1, int(np.count_nonzero(totals <= bound)))
