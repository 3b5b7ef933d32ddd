"""Each group's mean errors, per unit of exposure and on the scale of the task's link."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from distopt.arrays import Floats, Ints
from distopt.evaluation.splits import without
from distopt.evaluation.study import Study


class GroupErrors:
    """`unseen` has each row's prediction from a fit without its group, or NaN."""

    def __init__(self, study: Study, unseen: Floats) -> None:
        data, task = study.data, study.task
        self._task, self._link, self._dropped = task, task.link, study.dropped
        assert data.id_column is not None
        assert data.ids is not None
        self.column, self._count = data.id_column, len(data.id_column.levels)
        self.ids = np.nan_to_num(data.ids, nan=self._count).astype(np.intp)
        rates, weights = study.rows.rates()
        self.limits = task.score_limits(task.targets(rates, weights))
        self.targets = task.targets(task.as_fitted(rates), weights)
        self._is_amount = not data.schema.classes and data.y.min() >= 0
        self._X, self._exposure, self._unseen = data.X, data.exposure, unseen

    def rates(self, predicted: Floats) -> Floats:
        """From predictions for all rows."""
        rates = predicted if self._exposure is None else predicted / self._exposure
        return self._task.as_fitted(rates)

    def means(self, rows: Ints, predicted: Floats, pull: float) -> Floats:
        """Groups by scores by three: of `predicted`, of `unseen`, and of the targets' mean."""
        perfect = self._link.perfect(self.targets)
        usual = np.broadcast_to(self.targets.part(rows).mean(perfect[rows].T), perfect.shape)
        rates = (self.rates(each).reshape(perfect.shape) for each in (predicted, self._unseen))
        means = []
        for expected in (*rates, usual):
            sums = self._sums(rows[~np.isnan(expected[rows, 0])])
            sizes = sums.sum(axis=1)[:, None]
            means.append(self._link.mean_errors(sums @ perfect, sums @ expected, sizes, pull))
        return np.dstack(means)

    def scales(self, rows: Ints, predicted: Floats, pull: float) -> Floats:
        """For each group a one and, of an amount, the share by which `predicted` falls short.

        A large store sells a multiple of what a small one does, and not a fixed number more.
        """
        ones, y = np.ones((self._count, 1)), self.targets.y
        if self._task.fits_logs:  # An offset to a logarithm is a factor already.
            return ones[:, :0]
        if not self._is_amount:
            return ones
        sums, rates = self._sums(rows), self.rates(predicted)
        shortfall = sums @ (y - rates) / (sums @ np.abs(rates) + pull * self.targets.mean(y))
        return np.column_stack([ones, shortfall])

    def sizes(self, rows: Ints) -> Floats:
        return self._sums(rows).sum(axis=1)

    def traits(self) -> tuple[Ints, Floats]:
        """The features that never differ within a group, and each group's values of them."""
        by_group = pd.DataFrame(self._X).groupby(self.ids)
        ends = by_group.min(), by_group.max()
        least, most = (end.reindex(range(self._count)).to_numpy() for end in ends)
        traits = np.flatnonzero(~(least < most).any(axis=0))
        return traits, least[:, traits]

    def _sums(self, rows: Ints) -> Any:
        """A matrix that gives each group's weighted total of a column over `rows`."""
        rows = without(rows[self.ids[rows] < self._count], self._dropped)
        cells = self.targets.relative_weights[rows], (self.ids[rows], rows)
        return csr_array(cells, shape=(self._count, len(self.ids)))
