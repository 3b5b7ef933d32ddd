"""Idle workers score folds before they are needed, and that changes nothing."""

import pytest

from distopt.engine.pools.local_pool import LocalPool
from distopt.engine.pools.pool import Lost, Reply
from distopt.engine.pools.worker import Worker
from distopt.engine.schedule import search_run
from distopt.engine.schedule.job import Round, Searches
from distopt.engine.schedule.scheduler import SPECULATES_FROM, run_jobs
from distopt.engine.schedule.scoring import Score
from tests.engine.pools import UnrulyPool
from tests.engine.test_rounds import outcomes, spec

ALLOWANCES = [1, 2, 5, 7, 11, 16, 23, 30]


class Watched(UnrulyPool):
    """Notes each fold that it is sent. One of the `fatal` ones kills its worker."""

    def __init__(self, seed=0, size=24, loss_rate=0.0, fatal=()):
        super().__init__(seed, size, loss_rate)
        self.folds, self.fatal, self.dying = [], set(fatal), []

    def send(self, worker, job, tasks):
        scores = [task for task in tasks if isinstance(task, Score)]
        folds = [(n, fold) for task in scores for n in task.candidates for fold in task.folds]
        self.folds += folds
        self.dying += [worker] * bool(self.fatal.intersection(folds))
        super().send(worker, job, tasks)

    def wait(self, seconds):
        if not self.dying:
            return super().wait(seconds)
        worker, self.losses = self.dying.pop(), self.losses + 1
        self.workers[max(self.workers) + 1] = Worker()
        del self.workers[worker], self.busy[worker]
        return [Reply(worker, Lost("out of memory"))]


@pytest.fixture(autouse=True)
def fold_by_fold(monkeypatch):
    monkeypatch.setattr(search_run, "SPLIT_SECONDS", 0)


def in_rounds(pool, allowances=ALLOWANCES, expected=40):
    """The outcomes; and after each round the trials, those called back, and the kept outputs."""

    def job():
        called, seen = set(), []
        search = spec(drop_early=True, keep_outputs=2)
        callbacks = [lambda trial: called.add(trial.number)]
        (found,) = yield Searches([search], callbacks=callbacks, in_rounds=True)
        for allowance in allowances:
            yield Round([allowance], expected=lambda: [expected])
            kept = {key: output.predictions.tolist() for key, output in found.outputs.items()}
            seen.append((len(found.trials), called.copy(), kept))
        return outcomes(found), seen

    return run_jobs([job()], pool)[0]


def test_the_trials_and_outputs_are_those_of_one_worker():
    expected, repeats = in_rounds(LocalPool()), 0
    assert [count for count, *_ in expected[1]] == ALLOWANCES
    for seed in range(4):
        pool = Watched(seed)
        assert in_rounds(pool) == expected
        assert in_rounds(UnrulyPool(seed, SPECULATES_FROM)) == expected
        repeats += len(pool.folds) - len(set(pool.folds))
    # Some thresholds were guessed wrong.
    assert repeats


def test_what_was_scored_ahead_is_not_scored_again():
    in_rounds(pool := Watched(), [1], expected=3)
    assert {number for number, _ in pool.folds} == {0, 1, 2}
    in_rounds(pool := Watched(), [1, 3], expected=3)
    assert sorted(pool.folds) == [(number, fold) for number in range(3) for fold in range(4)]


def test_a_few_workers_do_only_what_is_needed():
    in_rounds(pool := Watched(size=SPECULATES_FROM - 1), [1])
    assert {number for number, _ in pool.folds} == {0}


def test_a_fold_that_is_never_needed_cannot_fail_its_trial_by_killing_workers():
    expected = in_rounds(LocalPool())
    dropped = [number for number, (_, status, *_) in enumerate(expected[0]) if status == "dropped"]
    fatal = [(number, 3) for number in dropped if len(expected[0][number][3]) <= 2]
    pool = Watched(fatal=fatal)
    assert in_rounds(pool) == expected
    assert pool.losses
