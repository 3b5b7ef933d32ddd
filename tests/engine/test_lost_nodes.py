"""A node's workers die together, which is one event and nobody's fault."""

import itertools

import pytest

from distopt import MVO, DistoptError, Real
from distopt.engine.pools.pool import Lost, Reply
from distopt.engine.pools.worker import Worker
from distopt.engine.schedule.job import SearchSpec
from distopt.engine.schedule.scoring import Score
from distopt.engine.search.plan import Plan
from distopt.spaces.space import Space
from tests.engine.pools import Function, UnrulyPool, run_search

SIZE = 8


class Node(UnrulyPool):
    """While `dies` says so of the calls in flight, every one of them is lost."""

    def __init__(self, dies):
        super().__init__(seed=0, size=SIZE, loss_rate=0)
        self.dies, self.tasks, self.numbers = dies, {}, itertools.count(SIZE)

    def load(self, worker, job, payload):
        super().load(worker, job, payload)
        self.tasks[worker] = []

    def send(self, worker, job, tasks):
        super().send(worker, job, tasks)
        self.tasks[worker] = tasks

    def wait(self, seconds):
        calls, self.busy = self.busy, {}
        if not self.dies(self, [self.tasks[worker] for worker in calls]):
            return [Reply(*call) for call in calls.items()]
        self.losses += 1
        for worker in calls:
            self.workers[next(self.numbers)] = Worker()
            del self.workers[worker]
        return [Reply(worker, Lost("its node died")) for worker in calls]


def losses(dies):
    objective = Function(lambda params: params["x"] ** 2)
    objective.n_folds = 5
    plan = Plan("search", Space({"x": Real(-1, 1)}), MVO(), 12, 0)
    found = run_search(SearchSpec(plan, objective, one_by_one=True), node := Node(dies))
    return [trial.outcome.loss for trial in found.trials], node.losses


def are_loading(calls):
    return calls.count([]) >= 3


def are_scoring_one_trial(calls):
    trials = [[*each[0].candidates] for each in calls if each and isinstance(each[0], Score)]
    return any(trials.count(trial) >= 3 for trial in trials)


@pytest.mark.parametrize("moment", [are_loading, are_scoring_one_trial])
def test_a_lost_node_fails_neither_the_run_nor_a_trial(moment):
    calm, _ = losses(lambda node, calls: False)
    assert losses(lambda node, calls: not node.losses and moment(calls)) == (calm, 1)


def test_a_job_that_kills_every_worker_that_loads_it_fails():
    with pytest.raises(DistoptError, match="3 workers died at the same step"):
        losses(lambda node, calls: True)
