import math

import numpy as np
import pytest

from distopt import MVO, Choice
from tests.optimizers.searches import bowl, box, median_best, params_of, run

SCREENED = ["mvo", "jellyfish"]
OFF_CENTRE = bowl([0.2, 0.7, 0.9, 0.35, 0.6])


@pytest.mark.parametrize("name", ["mvo-classic", "jellyfish-classic"])
def test_the_classic_forms_beat_random_search(name):
    classic, random = (median_best(n, box(5), OFF_CENTRE, 500) for n in (name, "random"))
    assert classic < random / 10


@pytest.mark.parametrize("name", SCREENED)
def test_screening_beats_the_classic_form_with_half_the_trials(name):
    classic = median_best(f"{name}-classic", box(5), OFF_CENTRE, 150)
    assert median_best(name, box(5), OFF_CENTRE, 75) < classic


@pytest.mark.parametrize("name", SCREENED)
def test_it_does_not_matter_where_the_optimum_lies(name):
    places = [0.5, 0.15, 0.85, [0.15, 0.85] * 2]
    distances = np.sqrt([median_best(name, box(4), bowl(at), 80, seeds=9) for at in places])
    assert distances.max() < 2.5 * distances.min()


@pytest.mark.parametrize("name", SCREENED)
def test_few_coordinates_that_matter_are_found_among_many(name):
    def objective(params):
        return (params["x3"] - 0.8) ** 2 + (params["x11"] - 0.3) ** 2

    random = median_best("random", box(20), objective, 100)
    assert median_best(name, box(20), objective, 100) < random / 20


@pytest.mark.parametrize("name", SCREENED)
def test_the_best_option_of_a_choice_is_found(name):
    def objective(params):
        return (params["x0"] - 0.3) ** 2 + (params["x1"] - 0.6) ** 2 + (params["kind"] != "h") / 5

    space = box(2) | {"kind": Choice(list("abcdefgh"))}
    assert median_best(name, space, objective, 100) < 1e-3


@pytest.mark.parametrize("name", SCREENED)
def test_a_region_where_trials_fail_is_learned_and_avoided(name):
    search = run(name, box(3), lambda p: math.nan if p["x0"] > 0.4 else bowl(0.2)(p), 80)
    assert np.mean([trial.status == "failed" for trial in search.trials[20:]]) < 0.6 / 2


@pytest.mark.parametrize("name", SCREENED)
def test_it_does_not_creep_towards_an_optimum_at_the_edge_of_failure(name):
    def objective(params):
        return params["x0"] if params["x0"] >= 0.4 else math.nan

    assert max(run(name, box(1), objective, 40, seed).best.loss for seed in range(8)) < 0.42


@pytest.mark.parametrize("name", SCREENED)
def test_a_long_search_starts_afresh_once_it_has_settled(name):
    trials = run(name, box(2), bowl([0.2, 0.7]), 600).trials
    sampled = [trial.number for trial in trials[20:] if trial.origin == "sampled"]
    assert set(range(408, 412)) <= set(sampled) <= set(range(400, 424))
    assert min(trial.loss for trial in trials[408:]) < 1e-4


@pytest.mark.parametrize("name", SCREENED)
def test_a_larger_budget_begins_with_the_trials_of_a_smaller_one(name):
    short, long = (params_of(run(name, box(5), OFF_CENTRE, count)) for count in (30, 60))
    assert short == long[:30]


@pytest.mark.parametrize(("ramp", "expected"), [(64, [4, 2, 2, 2]), (0, [8, 8, 8, 8])])
def test_generations_grow_to_the_population(ramp, expected):
    trials = run(MVO(ramp=ramp), box(5), OFF_CENTRE, 200).trials
    sizes = np.bincount([trial.generation for trial in trials])
    assert list(sizes[:4]) == expected
    assert sizes[-2] == sizes.max() == 8
