import itertools
import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from distopt.models import EXTRAS, FAMILIES
from distopt.models.family import Fold, NotApplicable, Shape
from distopt.spaces.space import Space
from tests.models.samples import make_fold

FAST = ["knn", "poly", "tweedie", "ard", "linear"]
CONCRETE = Path(__file__).parents[2] / "examples" / "data" / "concrete.csv"


def values(dimension):
    return [dimension.value(code) for code in dimension.all_codes()]


@pytest.mark.parametrize("name", FAST)
def test_spaces_are_large_and_hold_their_starts(name):
    tables = itertools.product(
        [6, 700, 640_000], [(1, 0), (3, 3), (100, 0), (330, 300)], [-1, 0, 1]
    )
    for rows, columns, sign in tables:
        shape = Shape(rows, *columns, sign)
        space = FAMILIES[name].space(shape)
        assert math.prod(len(values(dimension)) for dimension in space.values()) > 250
        assert all(Space(space).codes_of(start) for start in FAMILIES[name].starts(shape))
        assert "log_target" not in space or sign == 1


def test_spaces_span_the_usual_ranges_where_the_table_allows():
    spaces = {name: FAMILIES[name].space(Shape(12_800, 2, 0, 1)) for name in FAST}
    for space in spaces.values():
        assert values(space["n_estimators"]) == list(range(10, 101))
        assert {0.5, 1.0} < set(values(space["max_samples"]))
    assert values(spaces["knn"]["n_neighbors"]) == list(range(1, 51))
    assert values(spaces["poly"]["degree"]) == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize(("sign", "below"), [(-1, 1), (0, 2)])
def test_tweedie_offers_only_powers_that_the_target_allows(sign, below):
    assert max(values(FAMILIES["tweedie"].space(Shape(100, 2, 0, sign))["power"])) < below


@pytest.mark.parametrize("name", ["poly", "tweedie", "ard", "linear"])
def test_a_family_says_why_it_cannot_take_a_very_wide_table(name):
    with pytest.raises(NotApplicable, match="columns, and there are 5,000"):
        FAMILIES[name].space(Shape(100, 5000, 0, 1))


@pytest.mark.parametrize("name", FAST)
@pytest.mark.parametrize(("rows", "numbers", "levels"), [(6, 1, 0), (24, 2, 3), (60, 0, 5)])
def test_random_candidates_all_give_finite_predictions(name, rows, numbers, levels):
    fold = make_fold(rows, numbers=max(numbers, 1), levels=levels)
    if not numbers:
        fold = Fold(fold.X[:, 1:].copy(), fold.y, None, fold.X_valid[:, 1:].copy())
    space = Space(FAMILIES[name].space(Shape(rows, numbers + levels, levels, 1)))
    for codes in space.codes(np.random.default_rng(0).random((40, len(space)))):
        estimator = FAMILIES[name].estimator(**space.params(codes), random_state=0)
        assert np.isfinite(estimator.predict_fold(fold)).all(), estimator


@pytest.mark.parametrize("name", FAST)
def test_extras_are_off_by_default(name):
    defaults = FAMILIES[name].estimator().get_params()
    assert not any(defaults[extra] for extra in EXTRAS & defaults.keys())


@pytest.mark.parametrize(
    ("name", "plain", "extra"),
    [
        ("knn", {"weights": "distance"}, {"learn_scales": True}),
        ("poly", {"alpha": 0.01}, {"n_knots": 6}),
    ],
)
def test_extras_pay_on_concrete(name, plain, extra):
    table = pd.read_csv(CONCRETE).sample(frac=1, random_state=0).to_numpy()
    X, y = (table[:, :-1] - table[:, :-1].mean(axis=0)) / table[:, :-1].std(axis=0), table[:, -1]
    fold = Fold(X[:800], y[:800], None, X[800:])
    without, with_extra = (
        np.std(FAMILIES[name].estimator(**params, random_state=0).predict_fold(fold) - y[800:])
        for params in (plain, plain | extra)
    )
    assert with_extra < 0.95 * without
