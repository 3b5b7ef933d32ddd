"""Where the training rows lie, so that new rows outside them can be told."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from distopt.arrays import Bools, Floats
from distopt.tables.columns.schema import Schema

SAMPLE_ROWS = 500
USUAL_GAP = 0.99
"""The share of training rows whose distance to the sample counts as no distance."""
_ROUNDING = 1e-9
_FARTHEST = 1e100  # in standard deviations, so that squares stay finite
_BLOCK_ROWS = 200


@dataclass(frozen=True, eq=False)
class Support:
    schema: Schema
    least: Floats  # per feature; NaN for a category
    most: Floats
    spread: Floats
    sample: Floats
    """Some training rows, as the schema encodes them."""
    usual_gap: float = 0.0

    @classmethod
    def fit(cls, schema: Schema, X: Floats) -> Self:
        numeric = np.array([column.kind != "category" for column in schema.features])
        least, most = (np.where(numeric, end.reduce(X), np.nan) for end in (np.fmin, np.fmax))
        width = np.where(most > least, most - least, np.nan)
        rows = np.random.default_rng(0).permutation(len(X))[: 3 * SAMPLE_ROWS]
        spread = pd.DataFrame((X[rows] - least) / width).std(ddof=0).to_numpy() * width
        # The rows at hand may miss all of a sparse column's variation.
        support = cls(schema, least, most, np.fmax(spread, width / 100), X[rows[:SAMPLE_ROWS]])
        nearest = np.partition(support._squared_gaps(X[rows]), 1, axis=1)
        others = np.where(np.arange(len(rows)) < SAMPLE_ROWS, nearest[:, 1], nearest[:, 0])
        return replace(support, usual_gap=np.sqrt(np.quantile(others, USUAL_GAP)))

    def excess(self, X: Floats) -> Floats:
        """How far each cell lies outside its column's range, in standard deviations."""
        with np.errstate(over="ignore"):
            beyond = self.least - X
            np.fmax(beyond, X - self.most, out=beyond)
            beyond /= self.spread
        beyond[~(beyond > _ROUNDING)] = 0
        return np.minimum(beyond, _FARTHEST, out=beyond)

    def unseen(self, X: Floats) -> Bools:
        known = [len(c.levels) if c.kind == "category" else np.nan for c in self.schema.features]
        return np.greater_equal(X, known)

    def gap(self, X: Floats) -> Floats:
        """How much further from the training rows each row is than they are from one another."""
        blocks = np.array_split(X, 1 + len(X) // _BLOCK_ROWS)
        nearest = np.concatenate([self._squared_gaps(block).min(axis=1) for block in blocks])
        return np.maximum(np.sqrt(nearest) - self.usual_gap, 0)

    def cautions(self, X: Floats) -> list[str]:
        """For each row, the inputs that are out of range, unseen or blank; empty if none is."""
        faults = {
            "out of range": self.excess(X) > 0,
            "unseen": self.unseen(X),
            "blank": np.isnan(X),
        }
        texts, names = np.full(len(X), "", dtype=object), list(faults)
        found = np.transpose([cells.any(axis=0) for cells in faults.values()])
        for source, fault in np.argwhere(found).tolist():
            cells = faults[names[fault]][:, source]
            texts[cells] += f"; {self.schema.features[source].name} {names[fault]}"
        return [text[2:] for text in texts.tolist()]

    def _squared_gaps(self, X: Floats) -> Any:
        a, b = self._standard(X), self._standard_sample
        squares = -2 * a @ b.T
        squares += (a**2).sum(axis=1)[:, None]
        squares += (b**2).sum(axis=1)
        return np.maximum(squares, 0, out=squares)

    def _standard(self, X: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return np.nan_to_num(((X - self._centre) / self.spread).clip(-_FARTHEST, _FARTHEST))

    @cached_property
    def _centre(self) -> Floats:
        return pd.DataFrame(self.sample).median().to_numpy()

    @cached_property
    def _standard_sample(self) -> Floats:
        return self._standard(self.sample)
