"""The shape of a search: islands on actors, and a coordinator that spins the wheel for them."""

import json
import os
import pickle
from collections import defaultdict

import numpy as np
import pytest

import distopt
from distopt import Real
from distopt.engine.pools.ray_pool import RayPool
from distopt.engine.pools.worker import Propose
from distopt.engine.schedule.assignment import spread_islands
from distopt.optimizers import roulette
from distopt.optimizers.base import Scored

POPULATION, ISLANDS, GENERATIONS = 12, 3, 8


@pytest.fixture(scope="module")
def watched(running_ray, tmp_path_factory):
    """A search on three actors: its trials, what each island saw, and what the driver did."""
    folder = tmp_path_factory.mktemp("views")

    class Watched(distopt.ClassicJellyfish):
        donor_sets = 2

        def move(self, view, rng):
            # The cache lasts as long as the island does.
            life = view.cache.get(("life",), lambda: (os.getpid(), os.urandom(8)))
            seen = life, view.donors, view.best, view.population.points, view.population.losses
            generation = len(view.history.losses) // len(view.members)
            island = view.members[0] // len(view.members)
            (folder / f"{generation} {island}").write_bytes(pickle.dumps(seen))
            return super().move(view, rng)

    spins, sent, spin, send, idle = [], [], roulette.spin, RayPool.send, RayPool.idle

    def idle_once_all_are_ready(pool, demand):
        # The search is so short that the first actor up could otherwise finish it alone.
        free = idle(pool, demand)
        return free if sent or len(free) == ISLANDS else []

    with pytest.MonkeyPatch.context() as patch:
        # Only the driver is patched, so donors that match these were picked here.
        patch.setattr(roulette, "spin", lambda *call: spins.append(spin(*call)[::-1]) or spins[-1])
        patch.setattr(RayPool, "send", lambda *call: sent.extend(call[-1]) or send(*call))
        patch.setattr(RayPool, "idle", idle_once_all_are_ready)
        trials = distopt.minimize(
            lambda params: (params["x"] - 0.2) ** 2 + params["y"],
            {"x": Real(0, 1), "y": Real(0, 1)},
            optimizer=Watched(population=POPULATION, islands=ISLANDS),
            n_trials=POPULATION * GENERATIONS,
            n_jobs=ISLANDS,
            random_state=0,
        ).trials
    views = {
        tuple(map(int, path.name.split())): pickle.loads(path.read_bytes())
        for path in folder.iterdir()
    }
    assert len(views) == (GENERATIONS - 1) * ISLANDS
    turns = [task for task in sent if isinstance(task, Propose)]
    return trials, views, turns, spins


def test_each_island_lives_on_an_actor_of_its_own(watched):
    lives = defaultdict(set)
    for (_, island), (life, *_) in watched[1].items():
        lives[island].add(life)

    assert [len(each) for each in lives.values()] == [1] * ISLANDS
    processes = {process for ((process, _),) in lives.values()}
    assert len(processes - {os.getpid()}) == ISLANDS


def test_the_coordinators_donors_reach_each_island(watched):
    _, views, turns, spins = watched
    spun = {(t.briefing.generation, t.island): each for t, each in zip(turns, spins, strict=True)}
    for key, (_, donors, *_) in views.items():
        np.testing.assert_array_equal(donors, spun[key])


def test_each_island_knows_the_best_and_where_all_the_others_stand(watched):
    trials, views, *_ = watched
    points = np.array([list(json.loads(params).values()) for params in trials["params"]])
    points = points.reshape(GENERATIONS, POPULATION, 2)
    losses = trials["loss"].to_numpy().reshape(GENERATIONS, POPULATION)

    for (generation, _), (_, _, best, standing, standing_losses) in views.items():
        kept = losses[:generation].argmin(axis=0), np.arange(POPULATION)
        np.testing.assert_array_equal(standing, points[kept])
        np.testing.assert_array_equal(standing_losses, losses[kept])
        np.testing.assert_array_equal(best, points[kept][losses[kept].argmin()])


def test_a_point_is_sent_to_an_island_once(watched):
    def points_in(value):
        if isinstance(value, np.ndarray):
            return len(np.atleast_2d(value)) if value.dtype == float else 0
        if isinstance(value, Scored):
            return len(value.points)
        return sum(map(points_in, value)) if isinstance(value, tuple | list) else 0

    # The last generation's moves and the best.
    counts = [points_in(turn.briefing) for turn in watched[2]]
    assert counts == [0] * ISLANDS + [POPULATION + 1] * ISLANDS * (GENERATIONS - 1)


def test_islands_move_only_to_even_the_load():
    one = spread_islands([4], [1], {})
    two = spread_islands([4], [1, 2], one)
    three = spread_islands([4], [1, 2, 3], two)
    replaced = spread_islands([2], [2, 3], spread_islands([2], [1, 2], {}))

    assert [list(homes.values()) for homes in (one, two)] == [[1, 1, 1, 1], [1, 2, 1, 2]]
    assert three.items() - two.items() == {((0, 2), 3)}
    assert replaced == {(0, 0): 3, (0, 1): 2}
    assert sorted(spread_islands([2, 2], [1, 2, 3, 4], {}).values()) == [1, 2, 3, 4]
