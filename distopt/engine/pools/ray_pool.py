"""Workers as long-lived Ray actors."""

import contextlib
import itertools
import math
import os
import pickle
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import ray
from ray import cloudpickle

from distopt.engine.pools.pool import Demand, Lost, Pool, Reply, last_line
from distopt.engine.pools.ray_cluster import ONE_THREAD
from distopt.engine.pools.worker import Payload, Raised, Task, Worker
from distopt.engine.schedule.job import Call
from distopt.engine.schedule.scoring import Score
from distopt.errors import DistoptError

IDLE_SECONDS = 20.0
"""An actor that nothing has needed for this long is given back, so that its node can go."""
SILENCE_SECONDS = 8.0
FAILED_STARTS_ALLOWED = 5
TIMED_OUT = Lost("timed out", timed_out=True)


class Actor(Worker):
    def start(self) -> None:
        os.environ.update(ONE_THREAD, DISTOPT_WORKER="1")

    def run_pickled(self, message: bytes) -> bytes:
        # Ray passes bytes as they are, but spends long on each small array inside an object.
        job, tasks = pickle.loads(message)
        with _time_limit(tasks[0]):
            results = self.run(job, tasks)
        return _pickled(results, [*tasks, *results])


@dataclass
class _ActorState:
    handle: Any
    started: bool = False
    idle_since: float = math.inf
    jobs: set[int] = field(default_factory=set)
    overdue_at: float = math.inf
    kill_at: float = math.inf


class RayPool(Pool):
    """Grows with demand up to `limit` actors, and replaces those that die.

    Actors that the cluster has no CPU for stay pending. That is the demand an autoscaler sees,
    and it puts a node to work as soon as it joins.
    """

    def __init__(self, limit: int | None, say: Callable[[str], None]) -> None:
        self._limit, self._say = limit, say
        # No restarts: Ray would answer the next call from a blank actor without telling us.
        self._actor_class = ray.remote(num_cpus=1, max_restarts=0, enable_task_events=False)(Actor)
        self._numbers = itertools.count(1)
        self._actors: dict[int, _ActorState] = {}
        self._calls: dict[ray.ObjectRef, int] = {}
        self._payloads: dict[int, ray.ObjectRef] = {}
        self._replies: list[Reply] = []
        self._failed_starts = 0
        self._needed_all_at = self._served_at = time.monotonic()

    @property
    def n_started(self) -> int:
        return sum(actor.started for actor in self._actors.values())

    def idle(self, demand: Demand) -> list[int]:
        # Asking for twice what runs lets a cluster double at each step without flooding it.
        wanted = min(demand.workers, self._limit or max(4, 2 * self.n_started))
        for _ in range(wanted - len(self._actors)):
            worker = next(self._numbers)
            self._actors[worker] = _ActorState(self._actor_class.remote())
            self._call(worker, self._actors[worker].handle.start.remote())
        self._give_back(wanted)
        self._explain_waiting()
        return [worker for worker, actor in self._actors.items() if actor.idle_since < math.inf]

    def load(self, worker: int, job: int, payload: Payload) -> None:
        try:
            if job not in self._payloads:
                self._payloads[job] = ray.put(payload)
        except Exception as error:
            self._replies.append(Reply(worker, Raised(error)))
            return
        self._actors[worker].jobs.add(job)
        self._call(worker, self._actors[worker].handle.load.remote(job, self._payloads[job]))

    def send(self, worker: int, job: int, tasks: Sequence[Task]) -> None:
        message = _pickled((job, tasks), tasks)
        self._call(worker, self._actors[worker].handle.run_pickled.remote(message))
        if isinstance(task := tasks[0], Score) and task.timeout:
            actor = self._actors[worker]
            actor.overdue_at = time.monotonic() + task.timeout
            # Only the actor knows how long it has compiled for, so then it ends itself.
            actor.kill_at = math.inf if task.compiles else actor.overdue_at

    def wait(self, seconds: float) -> list[Reply]:
        next_kill = min((actor.kill_at for actor in self._actors.values()), default=math.inf)
        seconds = 0 if self._replies else max(0, min(seconds, next_kill - time.monotonic()))
        ready = ray.wait(list(self._calls), timeout=seconds)[0]
        if ready and len(self._calls) > 1:
            ready = ray.wait(list(self._calls), num_returns=len(self._calls), timeout=0)[0]
        for call in ready:
            self._collect(call)
        for worker, actor in list(self._actors.items()):
            if time.monotonic() >= actor.kill_at:
                self._remove(worker, TIMED_OUT)
        replies, self._replies = self._replies, []
        return replies

    def release(self, job: int) -> None:
        self._payloads.pop(job, None)
        for actor in self._actors.values():
            if job in actor.jobs:
                actor.jobs.remove(job)
                actor.handle.release.remote(job)

    def close(self) -> None:
        for worker in list(self._actors):
            self._remove(worker, Lost("the run is over"))
        self._payloads.clear()

    def _remove(self, worker: int, loss: Lost) -> None:
        ray.kill(self._actors.pop(worker).handle)
        self._calls = {call: owner for call, owner in self._calls.items() if owner != worker}
        self._replies.append(Reply(worker, loss))

    def _call(self, worker: int, call: ray.ObjectRef) -> None:
        self._calls[call] = worker
        self._actors[worker].idle_since = math.inf

    def _collect(self, call: ray.ObjectRef) -> None:
        worker = self._calls.pop(call)
        actor = self._actors[worker]
        actor.idle_since = time.monotonic()
        try:
            answer = ray.get(call)
            results = pickle.loads(answer) if answer else []
        except ray.exceptions.RayError as error:
            if isinstance(error, ray.exceptions.RayTaskError) and actor.started:
                results = Raised(Exception(last_line(error)))
            else:
                self._lose(worker, error)
                return
        actor.overdue_at = actor.kill_at = math.inf
        if actor.started:
            self._replies.append(Reply(worker, results))
        else:
            actor.started, self._failed_starts = True, 0

    def _lose(self, worker: int, error: Exception) -> None:
        started = self._actors[worker].started
        self._failed_starts += not started
        if self._failed_starts >= FAILED_STARTS_ALLOWED + len(self._actors):
            raise DistoptError(f"Ray cannot start distopt's workers: {last_line(error)}") from error
        out_of_memory = isinstance(error, ray.exceptions.OutOfMemoryError)
        if time.monotonic() >= self._actors[worker].overdue_at and not out_of_memory:
            self._remove(worker, TIMED_OUT)
            return
        cause = "out of memory" if out_of_memory else "the process or its node died"
        if started:
            self._say(f"Lost a worker ({cause}); its work will be done again")
        self._remove(worker, Lost(cause))

    def _give_back(self, wanted: int) -> None:
        now = time.monotonic()
        if wanted >= len(self._actors):
            self._needed_all_at = now
        for worker, actor in list(self._actors.items())[::-1]:
            unused_since = actor.idle_since if actor.started else self._needed_all_at
            if len(self._actors) > max(1, wanted) and now - unused_since > IDLE_SECONDS:
                self._remove(worker, Lost("given back"))

    def _explain_waiting(self) -> None:
        now = time.monotonic()
        if self.n_started:
            self._served_at = now
        elif now - self._served_at > SILENCE_SECONDS:
            total, free = (
                cpus.get("CPU", 0) for cpus in (ray.cluster_resources(), ray.available_resources())
            )
            self._say(
                f"Waiting for a CPU to start a worker on: the cluster has {total:g}, {free:g} free"
            )
            self._served_at = now + 60


def _time_limit(task: Task) -> contextlib.AbstractContextManager[None]:
    if not (isinstance(task, Score) and task.timeout and task.compiles):
        return contextlib.nullcontext()
    from distopt.engine.pools.watchdog import exit_after  # Other actors can do without numba.

    return exit_after(task.timeout)


def _pickled(message: Any, parts: Sequence[Any]) -> bytes:
    """Only calls and errors can hold users' code, which needs the much slower cloudpickle."""
    holds_code = any(isinstance(part, Call | Raised) for part in parts)
    return (cloudpickle if holds_code else pickle).dumps(message, pickle.HIGHEST_PROTOCOL)
