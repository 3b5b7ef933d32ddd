"""Whatever objects a space holds, and whatever is done to them."""

import json
from dataclasses import dataclass

import numpy as np
import pytest

import distopt
from distopt import Integer, Real


@dataclass
class Config:
    layers: list


MUTABLE = {
    "list": (lambda: [8], lambda option: option),
    "nested": (lambda: ({"layers": [8]},), lambda option: option[0]["layers"]),
    "dataclass": (lambda: Config([8]), lambda option: option.layers),
    "array": (lambda: np.array([8]), lambda option: option),
}


@pytest.mark.parametrize(("make", "layers"), MUTABLE.values(), ids=MUTABLE)
def test_editing_an_option_changes_neither_the_space_nor_the_trials(make, layers):
    def edit(params):
        layers(params["option"])[0] += 1
        return layers(params["option"])[0]

    space = {"x": Real(0, 1), "option": [make()]}
    result = distopt.minimize(
        edit, space, n_trials=12, callbacks=lambda trial: edit(trial.params) < 0
    )
    search = distopt.Search(space, n_trials=12)
    while candidates := search.ask():
        for candidate in candidates:
            search.tell(candidate, edit(candidate.params))

    assert {*result.trials["loss"], *(trial.loss for trial in search.trials)} == {9}
    options = space["option"][0], result.best_params["option"], search.best.params["option"]
    assert [layers(option)[0] for option in options] == [8, 8, 8]


def test_an_option_known_by_its_identity_is_not_copied():
    losses = {object(): 1, object(): 2}
    result = distopt.minimize(lambda params: losses[params["key"]], {"key": list(losses)})
    assert losses[result.best_params["key"]] == 1


def test_numpy_values_arrive_as_pythons_and_can_be_journalled(tmp_path):
    def search(number):
        space = {
            "k": [number(1), number(2)],
            "n": Integer(number(1), number(3), step=number(2)),
            "sizes": [(number(4), number(5))],
            "weights": [{number(0): 1, (1, 2): 3}],
        }
        optimizer = distopt.MVO(population=number(4))
        settings = {"optimizer": optimizer, "n_trials": number(4), "random_state": number(1)}
        return distopt.minimize(lambda p: p["k"] + p["n"], space, journal=tmp_path, **settings)

    result = search(np.int64)

    assert (
        repr(result.best_params)
        == "{'k': 1, 'n': 1, 'sizes': (4, 5), 'weights': {0: 1, (1, 2): 3}}"
    )
    assert json.loads(result.trials["params"][0])["weights"] == "{0: 1, (1, 2): 3}"
    assert search(np.int64).trials.equals(result.trials)


@pytest.mark.parametrize(
    ("optimizer", "sampled"), [("mvo", 4), ("jellyfish-classic", 10), ("random", 30)]
)
def test_each_trial_says_where_it_came_from(optimizer, sampled):
    settings = {"optimizer": optimizer, "n_trials": 30, "starts": [{"x": 0.1}, {"x": 0.2}]}
    trials = distopt.minimize(lambda params: params["x"], {"x": Real(0, 1)}, **settings).trials
    expected = ["start"] * 2 + ["sampled"] * (sampled - 2) + ["move"] * (30 - sampled)
    assert trials["origin"].tolist() == expected
