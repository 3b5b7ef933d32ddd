"""From `n_jobs` and `address` to a pool."""

import multiprocessing
import os
from collections.abc import Callable, Mapping
from numbers import Integral
from typing import Literal, TypeAlias

from distopt.engine.pools.growing_pool import GrowingPool
from distopt.engine.pools.local_pool import LocalPool
from distopt.engine.pools.pool import Pool
from distopt.engine.pools.ray_session import callers_ray_is_running, inside_a_ray_job
from distopt.errors import InputError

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
    """A pool for scikit-learn's `n_jobs`, or "auto". Nothing starts until there is work."""
    if n_jobs not in (None, "auto") and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(f"jobs must be auto, a number of workers, or -1 for all, got {n_jobs!r}")
    if address:
        return GrowingPool(say, _actors_for(n_jobs, on_cluster=True), address)
    if n_jobs in (None, 1) or _inside_a_worker():
        return GrowingPool(say, 1) if must_be_killable else GrowingPool(say, 0, local=LocalPool())
    address = "auto" if inside_a_ray_job() else None
    actors = _actors_for(n_jobs, on_cluster=bool(address) or callers_ray_is_running())
    if n_jobs == "auto" and not must_be_killable:
        local = LocalPool(min(_usable_cpus(), MOST_THREADS) if thread_safe else 1)
        return GrowingPool(say, 0 if actors == 1 else actors, address, local)
    return GrowingPool(say, actors, address)


def _actors_for(n_jobs: Jobs, on_cluster: bool) -> int | None:
    """None stands for as many as the cluster can give."""
    count = -1 if n_jobs is None or n_jobs == "auto" else int(n_jobs)
    if count > 0:
        return count
    return None if on_cluster else max(1, _usable_cpus() + 1 + count)


def _usable_cpus() -> int:
    """Within the CPU affinity and any container quota."""
    import joblib

    return joblib.cpu_count()


def _inside_a_worker() -> bool:
    """There, as under `cross_val_score(n_jobs=2)`, the CPUs are shared out already."""
    process = multiprocessing.current_process()
    return process.daemon or process.name.startswith("Loky") or "DISTOPT_WORKER" in os.environ
