import numpy as np

from distopt import Real, Search
from distopt.optimizers.base import Population, Scored, View
from distopt.spaces.space import Space


def box(coordinates):
    return {f"x{i}": Real(0, 1) for i in range(coordinates)}


def bowl(optimum):
    return lambda params: float(np.sum((np.array(list(params.values())) - optimum) ** 2))


def run(optimizer, space, objective, n_trials, seed=0):
    search = Search(space, optimizer=optimizer, n_trials=n_trials, random_state=seed)
    while candidates := search.ask():
        for candidate in candidates:
            search.tell(candidate, objective(candidate.params))
    assert search.finished
    return search


def params_of(search):
    return [trial.params for trial in search.trials]


def distinct(search):
    return len({repr(params) for params in params_of(search)})


def median_best(optimizer, space, objective, n_trials, seeds=5):
    searches = [run(optimizer, space, objective, n_trials, seed) for seed in range(seeds)]
    return np.median([search.best.loss for search in searches])


def view_of(points, losses, *, individuals=None, members=None, donors=None, progress=0.0):
    """An island that has heard of these trials; the first `individuals` are the population."""
    standing, coordinates = Population(points[:individuals], losses[:individuals]), points.shape[1]
    members = np.arange(len(standing.losses)) if members is None else np.array(members)
    return View(
        space=Space(box(coordinates)),
        members=members,
        population=standing,
        best=points[losses.argmin()],
        donors=np.zeros((len(members), 1, coordinates), int) if donors is None else donors,
        progress=progress,
        history=Scored(
            np.arange(len(losses)) % len(standing.losses), points, np.c_[losses, losses * np.nan]
        ),
    )
