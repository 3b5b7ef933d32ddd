import math
from collections import Counter

import numpy as np
import pytest
from scipy import stats

from distopt import Choice, InputError, Integer, Real
from distopt.spaces.space import Space

DIMENSIONS = {
    "real": Real(-2, 3),
    "log": Real(1e-6, 10, log=True),
    "fixed": Real(2, 2),
    "integer": Integer(-3, 4),
    "log integer": Integer(1, 500, log=True),
    "stepped": Integer(10, 35, step=10),
    "choice": Choice([None, "a", (1, 2), 1, 1.0, True]),
    "continuous law": stats.expon(),
    "discrete law": stats.randint(2, 7),
}
BRANCHES = [{"k": Integer(1, 3), "flag": [False, True]}, {"kind": ["a", "b"]}, {}]
SPACES = {name: {"x": dimension} for name, dimension in DIMENSIONS.items()}
SPACES |= {"all": DIMENSIONS, "branches": [*BRANCHES, {"x": Real(0, 1)}]}


def values_along(dimension, count=6000):
    space = Space({"x": dimension})
    positions = (np.arange(count)[:, None] + 0.5) / count
    return [space.params(codes)["x"] for codes in space.codes(positions).tolist()]


@pytest.mark.parametrize("name", SPACES)
def test_points_codes_and_parameters_convert_both_ways(name):
    space = Space(SPACES[name])
    points = np.random.default_rng(0).random((50, len(space)))
    points[0], points[1] = 0, 1
    codes = space.codes(points)
    assert [space.codes_of(space.params(row)) for row in codes.tolist()] == list(map(tuple, codes))
    np.testing.assert_allclose(space.codes(space.points(codes)), codes, rtol=1e-6)
    np.testing.assert_allclose(space.snap(points), space.points(codes), atol=1e-8)


def test_every_whole_number_gets_an_equal_share():
    assert Counter(values_along(Integer(-1, 2))) == dict.fromkeys([-1, 0, 1, 2], 1500)
    assert Counter(values_along(Integer(10, 35, step=10))) == dict.fromkeys([10, 20, 30], 2000)


def test_every_decade_of_a_log_scale_gets_an_equal_share():
    decades = [math.floor(math.log10(x)) for x in values_along(Real(0.01, 10, log=True))]
    assert Counter(decades) == dict.fromkeys([-2, -1, 0], 2000)


@pytest.mark.parametrize(
    ("name", "kind"),
    [("real", float), ("integer", int), ("continuous law", float), ("discrete law", int)],
)
def test_values_are_plain_python_numbers(name, kind):
    assert set(map(type, values_along(DIMENSIONS[name], 10))) == {kind}


def test_a_choice_drops_repeats_but_tells_types_apart():
    assert repr(Choice([1, 1.0, True, 1, "a", "a"]).options) == "(1, 1.0, True, 'a')"


def test_only_sorted_numbers_count_as_a_scale():
    space = Space({"a": [1, 2, 4], "b": [4, 2, 1], "c": [2, 1, 4], "d": ["x", "y"]})
    assert space.categories.tolist() == [0, 0, 3, 2]


def test_the_listing_holds_exactly_the_candidates_that_points_reach():
    space = Space(BRANCHES)
    reached = space.codes(np.random.default_rng(0).random((500, len(space))))
    assert sorted(space.all_codes()) == sorted(set(map(tuple, reached.tolist())))
    assert len(list(space.all_codes())) == 6 + 2 + 1


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Real(1, 0), "low must not exceed high"),
        (lambda: Real(0, 1, log=True), "log scale needs low above zero"),
        (lambda: Real(0, math.inf), "finite numbers"),
        (lambda: Real("0", 1), "finite numbers"),
        (lambda: Integer(0.5, 2), "whole numbers"),
        (lambda: Integer(1, 9, step=0), "step must be"),
        (lambda: Integer(1, 9, log=True, step=2), "1 with log"),
        (lambda: Choice([]), "at least one option"),
        (lambda: Choice("abc"), "list of options"),
        (lambda: Space({"depth": 3}), "parameter 'depth'"),
        (lambda: Space([]), "dict of parameters"),
        (lambda: Space({"x": Real(0, 1)}).codes_of({"x": 2}), "inside"),
        (lambda: Space({"x": Real(0, 1)}).codes_of({"y": 0.5}), "full set"),
    ],
)
def test_bad_input_is_named(build, message):
    with pytest.raises(InputError, match=message):
        build()
