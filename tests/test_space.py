import json
import math
import pickle
from collections import Counter

import numpy as np
import pytest
from scipy import stats
from sklearn.base import clone
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from distopt import Choice, InputError, Integer, Real
from distopt.spaces.space import Space

DIMENSIONS = {
    "real": Real(-2, 3),
    "log": Real(1e-6, 10, log=True),
    "fixed": Real(2, 2),
    "stepped real": Real(-0.3, 0.75, step=0.1),
    "integer": Integer(-3, 4),
    "log integer": Integer(1, 500, log=True),
    "stepped": Integer(10, 35, step=10),
    "choice": Choice([None, "a", (1, 2), 1, 1.0, True]),
    "continuous law": stats.expon(),
    "discrete law": stats.randint(2, 7),
}
BRANCHES = [{"k": Integer(1, 3), "flag": [False, True]}, {"kind": ["a", "b"]}, {}]
SPACES = {name: {"x": dimension} for name, dimension in DIMENSIONS.items()}
NESTED = {
    "booster": Choice(
        {
            "linear": {"passes": 3},
            "tree": {"eta": [0.1, 0.3], "depth": Integer(1, 3)},
            "dart": {"eta": [0.1, 0.3], "drop": Choice({"all": None, "some": {"depth": [7, 8]}})},
        }
    ),
    "flag": [False, True],
}
SPACES |= {"nested": NESTED, "all": DIMENSIONS, "branches": [*BRANCHES, {"x": Real(0, 1)}]}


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


def completed(given, start, position=0.0):
    space = Space(given)
    return space.params(space.completed(start, np.full(len(space), position)))


def test_a_nested_space_has_exactly_the_candidates_written_out():
    boosters = [
        {"booster": "linear", "passes": 3},
        *({"booster": "tree", "eta": eta, "depth": d} for eta in (0.1, 0.3) for d in (1, 2, 3)),
        *(
            {"booster": "dart", "eta": eta, **drop}
            for eta in (0.1, 0.3)
            for drop in (
                {"drop": "all"},
                {"drop": "some", "depth": 7},
                {"drop": "some", "depth": 8},
            )
        ),
    ]
    space = pickle.loads(pickle.dumps(Space(NESTED)))
    expected = [booster | {"flag": flag} for booster in boosters for flag in (False, True)]
    assert list(map(space.params, space.all_codes())) == expected
    points = np.random.default_rng(0).random((2000, len(space)))
    assert set(map(tuple, space.codes(points).tolist())) == set(space.all_codes())
    assert len(np.unique(space.snap(points), axis=0)) == len(expected)


def test_equal_dimensions_of_one_name_share_a_coordinate():
    space = Space(NESTED)
    # booster, eta, the tree's depth, drop, dart's depth, flag
    points = np.array([[0.1] * 6, [0.5] * 6, [0.9, 0, 0, 0, 0, 0], [0.9] * 6])
    assert space.active(points).astype(int).tolist() == [
        [1, 0, 0, 0, 0, 1],
        [1, 1, 1, 0, 0, 1],
        [1, 1, 0, 1, 0, 1],
        [1, 1, 0, 1, 1, 1],
    ]
    laws = {option: {"x": stats.loguniform(1, 9)} for option in "ab"}
    assert len(Space({"m": Choice(laws)})) == 2
    assert len(Space({"m": Choice({"a": {"x": [0, 1]}, "b": {"x": [False, True]}})})) == 3


def test_journals_find_the_coordinates_and_settings_that_they_recorded():
    space = Space([{"x": Real(0, 1)}, {"x": Real(0, 1), "k": ["a"]}])
    real = "Real", {"low": 0, "high": 1}
    assert len(space) == 4
    assert space.settings() == [{"x": real}, {"x": real, "k": ("Choice", {"options": ("a",)})}]
    assert repr(space.branches[1]) == (
        "{'x': Real(low=0, high=1, log=False), 'k': Choice(options=('a',))}"
    )


def test_settings_reach_under_options_and_into_constants():
    variants = [{"k": Integer(1, 3)}, {"k": Integer(1, 4)}, {"k": 1}, {"k": 2}, {}]
    assert len({repr(Space({"m": Choice({"a": v})}).settings()) for v in variants}) == 5


def test_constants_are_passed_on_and_take_no_coordinate():
    constants = {"epochs": 10, "loss": "huber", "cap": None, "f": math.sin, "weights": {0: 2}}
    assert completed(constants | {"x": Real(0, 1)}, {}) == constants | {"x": 0}
    assert len(Space(constants | {"x": Real(0, 1)})) == 1
    assert list(map(Space(constants).params, Space(constants).all_codes())) == [constants]


def test_a_stepped_real_gives_the_numbers_that_one_would_type():
    counts = Counter(map(repr, values_along(Real(-0.3, 0.7, step=0.1), 1100)))
    assert counts == {repr(tenths / 10): 100 for tenths in range(-3, 8)}
    assert Real(1e-5, 3.5e-5, step=1e-5).all_codes() == [1e-5, 2e-5, 3e-5]
    assert [Real(0, 1, step=0.1).code(x) for x in (0.1 + 0.2, 0.35, 1.1)] == [0.3, None, None]


def test_a_partial_start_takes_the_options_that_its_names_need():
    dart = {"booster": "dart", "eta": 0.1, "drop": "some", "depth": 8, "flag": False}
    assert completed(NESTED, {"depth": 8}) == dart
    assert completed(NESTED, {"eta": 0.1}, 0.9) == dart | {"flag": True}
    assert completed(NESTED, {"eta": 0.1}, 0.5)["booster"] == "tree"
    assert completed([{"k": [1], "more": [2]}, {"k": [1]}], {"k": 1}) == {"k": 1}


def test_a_start_names_an_estimator_by_its_settings():
    options = [make_pipeline(SimpleImputer(), SVC(C=C)) for C in (1, 2)]
    assert completed({"m": options}, {"m": clone(options[1])})["m"] is options[1]
    assert Choice(options).code(make_pipeline(SimpleImputer(), SVC(C=3))) is None


def test_examples_hold_every_name_under_each_option():
    found = {(each["booster"], name) for each in Space(NESTED).examples() for name in each}
    assert found >= {("linear", "passes"), ("tree", "depth"), ("dart", "depth"), ("dart", "eta")}


def test_the_description_is_plain_data_for_each_name():
    described = Space(NESTED | {"C": stats.loguniform(0.1, 10)}).described()
    assert json.loads(json.dumps(described, allow_nan=False)) == described
    by_name = {each.pop("name"): each for each in described}
    assert by_name["C"] == {"kind": "real", "low": 0.1, "high": 10, "log": True, "options": []}
    assert by_name["booster"]["options"] == ["linear", "tree", "dart"]
    assert [use["when"] for use in by_name["depth"]["uses"]] == [
        [["booster", "tree"]],
        [["booster", "dart"], ["drop", "some"]],
    ]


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
        (lambda: Real(0, 1, step=0), "step must be"),
        (lambda: Real(1, 9, log=True, step=2), "None with log"),
        (lambda: Space({"depth": []}), "parameter 'depth': .* at least one option"),
        (lambda: Space({"x": (-5.0, 5.0)}), r"ambiguous.*Real\(-5.0, 5.0\).*\[-5.0, 5.0\]"),
        (lambda: Choice({"a": {"k": (1, 9)}}), r"'k'.*Integer\(1, 9\).*\[1, 9\]"),
        (lambda: Space({"x": {1, 2, 3}}), "a set is ambiguous"),
        (lambda: Space({"x": stats.multivariate_normal()}), "cannot be searched"),
        (lambda: Space({"x": (1e-3, 1, "log-uniform")}), "cannot be searched"),
        (lambda: Space({"m": [{"C": Real(1, 9)}, {}]}), "'m'.*would not be searched"),
        (lambda: Space({"m": {"C": Real(1, 9)}}), "'m'.*would not be searched"),
        (lambda: Choice({"a": Real(1, 9)}), "takes a dict of parameters"),
        (lambda: Space(NESTED | {"eta": [1]}), "'eta' could be active twice"),
        (lambda: Space({"m": Choice({"a": {"m": 1}})}), "'m' could be active twice"),
        (lambda: Space(NESTED | {"m": Choice({"a": {"depth": 1}})}), "'booster' and under 'm'"),
        (lambda: Space([]), "dict of parameters"),
        (lambda: Space({"x": Real(0, 1)}).codes_of({"x": 2}), "inside"),
        (lambda: Space({"x": Real(0, 1)}).codes_of({}), "full set"),
        (lambda: completed(NESTED, {"y": 0.5}), "no parameter 'y'"),
        (lambda: completed(NESTED, {"eta": 5}), "'eta' takes"),
        (lambda: completed(NESTED, {"booster": "linear", "eta": 0.1}), "does not go with"),
        (lambda: completed(NESTED, "eta"), "is a dict of parameters"),
    ],
)
def test_bad_input_is_named(build, message):
    with pytest.raises(InputError, match=message):
        build()
