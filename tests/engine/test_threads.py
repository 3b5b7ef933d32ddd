"""Who runs on how many threads in the calling process."""

import numpy as np
import pytest
import threadpoolctl

import distopt
from distopt import Real, threads
from tests.helpers import make_table, quick_tune


def counts():
    return {library["num_threads"] for library in threadpoolctl.threadpool_info()}


@pytest.fixture(autouse=True)
def three_threads():
    np.linalg.inv(np.eye(2))
    with threadpoolctl.threadpool_limits(3):
        yield


def test_an_objective_keeps_its_threads_and_an_island_moves_on_one():
    moves, trials = [], []

    class Watched(distopt.ClassicMVO):
        def move(self, view, rng):
            moves.append(counts())
            return super().move(view, rng)

    before = counts()
    distopt.minimize(
        lambda params: trials.append(counts()) or params["x"],
        {"x": Real(0, 1)},
        optimizer=Watched(population=2, islands=1),
        n_trials=4,
    )

    assert moves
    assert all(seen == {1} for seen in moves)
    assert trials == [before] * 4
    assert counts() == before != {1}


def test_a_table_is_tuned_on_one_and_gives_them_back():
    seen = []
    quick_tune(
        make_table(), models=["linear"], n_trials=2, callbacks=lambda _: seen.append(counts())
    )
    assert seen[0] == {1}
    assert 1 not in counts()


def test_libraries_are_looked_for_only_after_an_import(monkeypatch):
    with threads.one_thread():
        monkeypatch.setattr(threads, "ThreadpoolController", None)
    with threads.one_thread():
        assert counts() == {1}
