"""From `n_jobs` and `address` to a pool."""

import functools
import multiprocessing
import os
from collections.abc import Callable, Mapping
from numbers import Integral
from typing import Literal, TypeAlias

from distopt.engine.pools.growing_pool import GrowingPool
from distopt.engine.pools.local_pool import LocalPool
from distopt.engine.pools.pool import Pool
from distopt.engine.pools.ray_session import callers_ray_is_running, inside_a_fork, inside_a_ray_job
from distopt.engine.pools.resources import ONE_CPU, Resources
from distopt.errors import DistoptError, InputError

Jobs: TypeAlias = int | Literal["auto"] | None

MOST_THREADS = 4
"""More would mostly wait for the GIL."""


def open_pool(
    n_jobs: Jobs,
    address: str | None = None,
    say: Callable[[str], None] = lambda message: None,
    must_be_killable: bool = False,
    thread_safe: bool = False,
    resources: Mapping[str, float] | None = None,
    users_code: bool = False,
) -> Pool:
    """A pool for scikit-learn's `n_jobs`, or "auto". Nothing starts until there is work.

    `resources` are each trial's, and only Ray can give them. `users_code` keeps its threads in this
    process, and may write to its arrays on an actor.
    """
    if n_jobs not in (None, "auto") and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(f"jobs must be auto, a number of workers, or -1 for all, got {n_jobs!r}")
    needs = Resources.of(resources)
    on_ray = functools.partial(GrowingPool, say, needs=needs, users_code=users_code)
    if inside_a_fork() and (address or must_be_killable):
        raise DistoptError(
            "Ray cannot run in a fork of a process that has used it, and an address or a trial "
            'timeout needs Ray. Start this process with multiprocessing\'s "spawn" method.'
        )
    if address:
        return on_ray(_actors_for(n_jobs, on_cluster=True), address)
    if (n_jobs in (None, 1) and not resources) or _inside_a_worker(needs):
        if must_be_killable:
            return on_ray(1, needs=Resources(needs.cpus))
        return GrowingPool(say, 0, local=LocalPool(users_code=users_code))
    address = "auto" if inside_a_ray_job() else None
    on_cluster = bool(address) or callers_ray_is_running()
    actors = _actors_for(n_jobs, on_cluster)
    if resources and not on_cluster:
        actors = _actors_that_fit(n_jobs, needs)
    if n_jobs == "auto" and not (must_be_killable or resources):
        local = LocalPool(min(_usable_cpus(), MOST_THREADS) if thread_safe else 1, users_code)
        return on_ray(0 if actors == 1 else actors, address, local)
    return on_ray(actors, address)


def _count(n_jobs: Jobs) -> int:
    return -1 if n_jobs is None or n_jobs == "auto" else int(n_jobs)


def _actors_for(n_jobs: Jobs, on_cluster: bool) -> int | None:
    """None stands for as many as the cluster can give."""
    if (count := _count(n_jobs)) > 0:
        return count
    return None if on_cluster else max(1, _usable_cpus() + 1 + count)


def _actors_that_fit(n_jobs: Jobs, needs: Resources) -> int:
    """Into this machine's CPUs, less those that a negative `n_jobs` leaves free."""
    count, cpus, each = _count(n_jobs), _usable_cpus(), Resources(needs.cpus)
    if not (room := each.fit_into({"CPU": cpus})):
        raise InputError(
            f"resources: each trial needs {each}, but this machine has CPU={cpus}. "
            "Ask for less, or join a cluster with `address`."
        )
    return min(count, room) if count > 0 else max(1, each.fit_into({"CPU": cpus + 1 + count}))


def _usable_cpus() -> int:
    """Within the CPU affinity and any container quota."""
    import joblib

    return joblib.cpu_count()


def _inside_a_worker(needs: Resources) -> bool:
    """There, as under `cross_val_score(n_jobs=2)`, the CPUs are shared out already."""
    process = multiprocessing.current_process()
    if process.daemon or process.name.startswith("Loky") or "DISTOPT_WORKER" in os.environ:
        return True
    return inside_a_fork() or (callers_ray_is_running() and _inside_a_full_ray(needs))


def _inside_a_full_ray(needs: Resources) -> bool:
    from distopt.engine.pools import ray_cluster

    ray_cluster.check_private_names()
    if not ray_cluster.inside_a_task_or_actor():
        return False
    if needs != ONE_CPU:
        ray_cluster.room_for(needs)  # Refuses what no node has.
    return not any(needs.fit_into(free) for free in ray_cluster.free_resources())
