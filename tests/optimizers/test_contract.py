"""What every optimizer promises."""

import dataclasses
import math
import pickle
import random

import numpy as np
import pytest
from scipy import stats

from distopt import Choice, InputError, Integer, Real
from distopt.cache import Cache, CacheScope
from distopt.optimizers import OPTIMIZERS, as_optimizer, name_of
from tests.optimizers.searches import bowl, box, distinct, params_of, run, view_of

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

MIXED = {
    "rate": Real(1e-4, 1, log=True),
    "depth": Integer(1, 12),
    "kind": Choice(["a", "b", "c"]),
    "share": stats.uniform(0, 1),
}


def mixed_loss(params):
    rate, depth, kind, share = params.values()
    return (math.log10(rate) + 3) ** 2 + (depth - 9) ** 2 / 10 + (kind != "c") + share


@pytest.fixture(params=OPTIMIZERS)
def kind(request):
    return OPTIMIZERS[request.param]


def test_the_defaults_have_islands_a_name_and_survive_pickling(kind):
    optimizer = as_optimizer(name_of(kind()))
    assert pickle.loads(pickle.dumps(optimizer)) == kind()
    assert optimizer.islands >= 2
    assert optimizer.population >= 6


def test_the_seed_alone_decides_the_trials(kind):
    first, again, other = (params_of(run(kind(), MIXED, mixed_loss, 40, s)) for s in (1, 1, 2))
    assert first == again
    assert first != other


def test_the_global_random_state_is_left_alone(kind):
    def states():
        return pickle.dumps((random.getstate(), np.random.get_state()))  # noqa: NPY002

    before = states()
    run(kind(), MIXED, mixed_loss, 40)
    assert states() == before


@pytest.mark.parametrize(
    "change", [lambda f: f * 1e-7, lambda f: f * 1e7, lambda f: f - 1000, math.log]
)
def test_only_the_order_of_the_losses_matters(kind, change):
    changed = run(kind(), MIXED, lambda params: change(mixed_loss(params)), 50)
    assert params_of(changed) == params_of(run(kind(), MIXED, mixed_loss, 50))


@pytest.mark.parametrize(
    "objective",
    [
        pytest.param(lambda params: math.nan, id="all fail"),
        pytest.param(lambda params: math.inf if params["depth"] > 4 else 1.0, id="most fail"),
        pytest.param(lambda params: 0.0, id="constant"),
        pytest.param(lambda params: 1e308 * (-1) ** params["depth"], id="extreme"),
    ],
)
def test_unhelpful_losses_still_give_a_full_budget(kind, objective):
    assert distinct(run(kind(), MIXED, objective, 60)) == 60


@pytest.mark.parametrize(
    ("space", "size"),
    [
        ({}, 1),
        ({"fixed": Real(2, 2), "flag": [False, True]}, 2),
        ({"k": Integer(1, 12), "kind": ["a", "b", "c"]}, 36),
    ],
)
def test_a_small_space_is_searched_to_its_end(kind, space, size):
    search = run(kind(), space, lambda params: params.get("k", 0), 100)
    assert len(search.trials) == distinct(search) == size


def test_the_better_branch_of_a_conditional_space_wins(kind):
    space = [{"x": Real(0, 1)}, {"y": Real(0, 1), "k": Integer(1, 5)}, {"z": ["a", "b"]}]
    search = run(kind(), space, lambda params: params.get("y", 2.0), 60)
    assert distinct(search) == 60
    assert set(search.best.params) == {"y", "k"}


@pytest.mark.parametrize(
    ("coordinates", "population", "islands", "lag", "n_trials"),
    [
        (1, 2, 1, 1, 40),
        (120, 8, 2, 1, 40),
        (3, 7, 3, 4, 80),
        (3, 300, 40, 2, 950),
        (3, 300, 2, 1, 650),
    ],
)
def test_any_shape_of_search_spends_its_budget(
    kind, coordinates, population, islands, lag, n_trials
):
    optimizer = kind(population=population, islands=islands, lag=lag)
    assert distinct(run(optimizer, box(coordinates), bowl(0.3), n_trials)) == n_trials


def test_a_move_stays_in_the_box_and_depends_on_the_view_and_generator_alone(kind):
    rng = np.random.default_rng(0)
    points, losses = rng.random((700, 4)).round(1), rng.random(700)
    warm = view_of(points[:100], losses[:100], individuals=8, members=[4, 5, 6, 7])
    kind().move(warm, rng)
    cold = view_of(points, losses, individuals=8, members=[4, 5, 6, 7])
    before = pickle.dumps((points, losses))

    caches = [cold.cache, warm.cache, CacheScope(Cache(limit=0))]
    views = [dataclasses.replace(cold, cache=cache) for cache in caches]
    first, *others = (kind().move(view, np.random.default_rng(1)) for view in views)

    assert set(first.individuals) <= {4, 5, 6, 7}
    assert 0 <= first.options.min() <= first.options.max() <= 1
    assert pickle.dumps((points, losses)) == before
    for other in others:
        np.testing.assert_array_equal(other.options, first.options)


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("random", {"population": 0}, "population must be a positive whole number, got 0"),
        ("mvo", {"lag": 1.5}, "lag must be a positive whole number, got 1.5"),
        ("mvo", {"population": 6, "islands": 4}, "at least twice islands"),
        ("mvo", {"wep_min": 0.5, "wep_max": 0.4}, "wep_max must be a number from 0.5 to 1"),
        ("mvo-classic", {"accuracy": 0}, "accuracy must be"),
        ("jellyfish", {"motion": "fast"}, "motion must be .* got 'fast'"),
        ("jellyfish-classic", {"threshold": math.nan}, "threshold must be"),
        ("jellyfish-classic", {"distribution": -1}, "distribution must be"),
    ],
)
def test_a_bad_setting_is_named(name, settings, message):
    with pytest.raises(InputError, match=message):
        OPTIMIZERS[name](**settings)


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(InputError, match=r"mvo, jellyfish, .* got 'pso'"):
        as_optimizer("pso")
