"""A pool that may begin in this process and move to Ray."""

import contextlib
import time
from collections.abc import Callable, Iterator, Sequence

from distopt.engine.pools.local_pool import LocalPool
from distopt.engine.pools.pool import Demand, Lost, Pool, Reply
from distopt.engine.pools.ray_session import RaySession
from distopt.engine.pools.resources import ONE_CPU, Resources
from distopt.engine.pools.worker import Payload, Task
from distopt.errors import DistoptError, InputError

RAY_SECONDS = 5.0
"""About what starting Ray, loading the actors and filling their caches costs."""
LONG_SECONDS = 300.0
"""Beside this that cost is small, and an actor can run out of memory without ending the run."""
ESTIMATE_CAP = 3
"""Filling caches inflates early estimates, so they count only up to this times the time spent."""
WINDOW_SECONDS = 1.0
"""How long the work is watched before each decision."""


class GrowingPool(Pool):
    """Without a `local` pool it brings Ray in at once; with one, when the work left pays for it.

    `actors` is how many Ray may have: 0 rules it out, and None is all that a cluster can give.
    """

    def __init__(
        self,
        say: Callable[[str], None],
        actors: int | None,
        address: str | None = None,
        local: LocalPool | None = None,
        needs: Resources = ONE_CPU,
        users_code: bool = False,
    ) -> None:
        self._needs, self._users_code = needs, users_code
        self._say, self._actors, self._address, self._local = say, actors, address, local
        self._session: RaySession | None = None
        self._ray: Pool | None = None
        self._moving = False
        self._window: tuple[float, float] | None = None
        self._began, self._paid_before = 0.0, False
        self._replies: list[Reply] = []

    @property
    def n_actors(self) -> int:
        return self._ray.n_actors if self._ray and self._moving else 0

    def idle(self, demand: Demand) -> list[int]:
        if self._session is None and (self._local is None or self._ray_pays(self._local, demand)):
            self._session = RaySession.acquire(self._actors or 1, self._address)
        actors = []
        with self._ray_may_fail():
            if self._ray is None and self._session and self._session.connected():
                self._ray = self._open_ray(self._session)
            actors = self._ray.idle(demand) if self._ray else []
        self._moving |= bool(actors)
        if self._local and not self._moving:
            return self._local.idle(demand)
        if self._local and len(finished := self._local.idle(demand)) == len(self._local.workers):
            self._replies += [Reply(worker, Lost("moved to Ray")) for worker in finished]
            self._local.close()
            self._local = None
        return actors

    def load(self, worker: int, job: int, payload: Payload) -> None:
        self._pool_of(worker).load(worker, job, payload)

    def send(self, worker: int, job: int, tasks: Sequence[Task]) -> None:
        self._pool_of(worker).send(worker, job, tasks)

    def wait(self, seconds: float) -> list[Reply]:
        replies, self._replies = self._replies, []
        with self._ray_may_fail():
            if self._session and not self._pools:
                self._session.connected(wait=seconds)
            for pool in self._pools:
                # The first pool is the one that is being given work.
                replies += pool.wait(0 if replies else seconds)
                seconds = 0
        return replies

    def release(self, job: int) -> None:
        for pool in self._pools:
            pool.release(job)

    def close(self) -> None:
        try:
            self._close_ray()
        finally:
            if self._local:
                self._local.close()

    def _open_ray(self, session: RaySession) -> Pool:
        from distopt.engine.pools.ray_cluster import check_is_joined, room_for
        from distopt.engine.pools.ray_pool import RayPool

        if self._address and (session.callers or self._address != session.address):
            check_is_joined(self._address)
        if self._needs != ONE_CPU and (room := room_for(self._needs, any_cpus=session.private)):
            self._actors = min(room, self._actors or room)
        self._say(self._announcement(session))
        resting = session.resting if session.private else None
        return RayPool(self._actors, self._say, self._needs, self._users_code, resting)

    def _close_ray(self) -> None:
        ray, session, self._ray, self._session = self._ray, self._session, None, None
        try:
            if ray:
                ray.close()
        finally:
            if session:
                session.release()

    @contextlib.contextmanager
    def _ray_may_fail(self) -> Iterator[None]:
        """Until work has moved to Ray, the run can do without it."""
        try:
            yield
        except DistoptError as error:
            if self._local and not self._moving:
                self._say(f"Staying in this process. {error}")
                self._actors = 0
                self._close_ray()
            elif self._address or isinstance(error, InputError):
                raise
            else:
                advice = "With --jobs 1 (n_jobs=1) and no trial timeout, a run needs no Ray."
                raise DistoptError(f"{str(error).rstrip('.')}. {advice}") from error

    @property
    def _pools(self) -> list[Pool]:
        return [pool for pool in (self._local, self._ray)[:: -1 if self._moving else 1] if pool]

    def _pool_of(self, worker: int) -> Pool:
        pool = self._ray if worker > 0 else self._local
        assert pool
        return pool

    def _ray_pays(self, local: LocalPool, demand: Demand) -> bool:
        now, threads = (time.monotonic(), time.process_time()), len(local.workers)
        if self._window is None:
            self._say("Running in this process" + f", on {threads} threads" * (threads > 1))
            self._window, self._began = now, now[0]
        elapsed, cpu = now[0] - self._window[0], now[1] - self._window[1]
        if self._actors == 0 or elapsed < WINDOW_SECONDS:
            return False
        self._window = now
        left, cores = demand.seconds / threads, max(1.0, min(cpu / elapsed, threads))
        capped = min(left, ESTIMATE_CAP * (now[0] - self._began))
        saved = capped * (1 - cores / (self._actors or 2 * threads))
        pays = left > LONG_SECONDS or saved > RAY_SECONDS
        # One slow spell, such as loading the kernels, is not enough to go by.
        confirmed, self._paid_before = pays and self._paid_before, pays
        return confirmed

    def _announcement(self, session: RaySession) -> str:
        names = {None: "Ray actors", 1: "1 Ray actor"}
        actors = names.get(self._actors, f"{self._actors} Ray actors")
        if session.callers:
            return f"Running on {actors}, in the Ray that was already started"
        if self._address:
            return f"Running on {actors}, in the cluster at {self._address}"
        return f"Running on {actors} on this machine"
