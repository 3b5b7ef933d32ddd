"""What is computed for many columns at once, against the same for each column alone."""

import numpy as np
import pytest

from distopt.models import columns
from distopt.models.base.grid import Grid
from distopt.models.family import Fold
from distopt.models.trees.bins import bins_of


@pytest.fixture(params=[1, 2, 31, 400])
def X(request, monkeypatch):
    """Columns that are blank, constant, coarse and fine, with and without gaps."""
    monkeypatch.setattr(columns, "GROUP_CELLS", 5 * request.param)
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(request.param, 12)) * np.tile([0, 1, 8, 1e4], 3)).round()
    return np.where(rng.random(X.shape) < np.repeat([0, 0.3, 1], 4), np.nan, X)


def test_a_grid_has_the_medians_of_each_columns_distinct_values(X):
    grid = Grid.of_raw_inputs(X)
    for column, centre, scale in zip(X.T, grid.centre, grid.scale, strict=True):
        values = np.unique(column[~np.isnan(column)])
        middle = np.median(values) if len(values) > 1 else 0
        assert (centre, scale) == (
            middle,
            np.median(abs(values - middle)) if values[1:].size else 1,
        )


def test_bins_part_the_values_and_put_gaps_at_either_end(X):
    bins = bins_of(Fold(X, X[:, 0], None, X[:0]), 63)
    for at, column in enumerate(X.T):
        gaps = np.isnan(column)
        distinct, own = np.unique(column[~gaps]), np.flatnonzero(bins.sources == at)
        own = own[bins.sizes[own] > 1]
        assert len(own) == (2 * (len(distinct) > 0) if gaps.any() else len(distinct) > 1)
        for each, end in zip(own, (0, -1), strict=False):
            size, codes = bins.sizes[each], bins.codes[each]
            wanted = len(distinct) + gaps.any()
            assert size == wanted if wanted <= 63 else 30 < size <= 63
            assert set(codes) == set(range(size))
            assert set(codes[gaps]) <= {range(size)[end]} - set(codes[~gaps])
            above = column[~gaps, None] > bins.edges[each, : size - 1]
            np.testing.assert_array_equal(codes[~gaps], above.sum(axis=1))
