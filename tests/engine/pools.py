import pickle
import random

from distopt.engine.pools.pool import Lost, Pool, Reply
from distopt.engine.pools.worker import Worker
from distopt.engine.schedule.job import Searches
from distopt.engine.schedule.scheduler import run_jobs


class UnrulyPool(Pool):
    """Answers in random order, loses workers, and passes everything through pickle."""

    def __init__(self, seed, size=4, loss_rate=0.04):
        self.rng = random.Random(seed)
        self.workers = {number: Worker() for number in range(size)}
        self.busy = {}
        self.losses, self.loss_rate = 0, loss_rate
        self.bytes_returned = self.since_loss = 0

    def idle(self, demand):
        return [number for number in self.workers if number not in self.busy]

    def load(self, worker, job, payload):
        self.workers[worker].load(job, payload)
        self.busy[worker] = []

    def send(self, worker, job, tasks):
        self.busy[worker] = self.workers[worker].run(job, pickle.loads(pickle.dumps(tasks)))

    def wait(self, seconds):
        if not self.busy:
            return []
        worker = self.rng.choice(list(self.busy))
        results = self.busy.pop(worker)
        self.bytes_returned += len(pickle.dumps(results))
        self.since_loss += 1
        # Losses in close succession could hit one trial thrice, which would rightly fail it.
        if self.rng.random() >= self.loss_rate or self.since_loss < 8:
            return [Reply(worker, results)]
        self.losses, self.since_loss = self.losses + 1, 0
        self.workers[max(self.workers) + 1] = Worker()
        del self.workers[worker]
        return [Reply(worker, Lost("bad luck"))]

    def release(self, job): ...
    def close(self): ...


def run_search(search, pool, **request):
    """Runs one `SearchSpec` on the engine alone, and returns its coordinator."""

    def job():
        return (yield Searches([search], **request))[0]

    return run_jobs([job()], pool)[0]


class Function:
    """A function of the parameters as an objective."""

    n_folds = 1

    def __init__(self, function):
        self.function = function

    def score(self, params, fold, cache):
        return {"loss": float(self.function(params))}
