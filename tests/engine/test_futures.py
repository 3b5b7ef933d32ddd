"""Jobs that wait for a disk."""

from concurrent.futures import Future

from distopt.engine.schedule import scheduler
from distopt.engine.schedule.job import Call
from tests.engine.pools import UnrulyPool


def test_results_stay_with_the_workers_while_the_disk_is_behind(monkeypatch):
    writes, backlogs = [], []

    def job(number):
        (result,) = yield [Call(_twice, (number,))]
        writes.append(write := Future())
        backlogs.append(len(writes))
        yield write
        return result

    # The disk gets on only while the scheduler has nothing else to do.
    monkeypatch.setattr(scheduler.time, "sleep", lambda seconds: writes.pop(0).set_result(None))
    pool = UnrulyPool(seed=0, size=64, loss_rate=0)
    assert scheduler.run_jobs([*map(job, range(200))], pool) == [*range(0, 400, 2)]
    assert max(backlogs) == scheduler.MOST_WAITING


def _twice(context, cache, number):
    return 2 * number
