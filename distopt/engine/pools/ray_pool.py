"""Workers as long-lived Ray actors."""

import contextlib
import functools
import itertools
import math
import pickle
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import ray

from distopt.engine.pools import ray_cluster
from distopt.engine.pools.actors.actor import OUTPUT_SECONDS, Actor, ActorSetup, Writable, pickled
from distopt.engine.pools.actors.caller import Caller
from distopt.engine.pools.actors.libraries import OtherLibraries, installed_libraries
from distopt.engine.pools.actors.output import OutputReader, OutputShower
from distopt.engine.pools.pool import REPLY_BYTES, Demand, Lost, Pool, Reply, last_line
from distopt.engine.pools.resources import ONE_CPU, Resources
from distopt.engine.pools.worker import Payload, Raised, Task
from distopt.engine.schedule.job import Call
from distopt.engine.schedule.scoring import Score
from distopt.errors import DistoptError

IDLE_SECONDS = 20.0
"""An actor that nothing has needed for this long is given back, so that its node can go."""
SILENCE_SECONDS = 8.0
WAKING_SECONDS = 10.0
"""A resting actor that takes longer is stuck in what an earlier call had it load."""
ENDING_SECONDS = 0.25
FAILED_STARTS_ALLOWED = 4
"""One after another. Actors that were starting at the same time count as one."""
TIMED_OUT = Lost("timed out", timed_out=True)


@dataclass
class _ActorState:
    handle: Any
    borrows_cpu: bool = False
    reused: bool = False
    """It has served an earlier call, and has yet to load a job of this one."""
    started: bool = False
    failed_starts_before: int = 0
    computing: bool = False
    """It is in a trial or a fit, which may take any time."""
    output: OutputReader | None = None
    idle_since: float = math.inf
    jobs: set[int] = field(default_factory=set)
    overdue_at: float = math.inf
    kill_at: float = math.inf


class RayPool(Pool):
    """Grows with demand up to `limit` actors, and replaces those that die.

    Actors that the cluster has no room for stay pending. That is the demand an autoscaler sees,
    and it puts a node to work as soon as it joins.

    A private Ray has `resting` actors, which the pool takes and leaves. They reserve no CPUs,
    since `limit` shares this machine's out, and the next call may share them differently.
    """

    def __init__(
        self,
        limit: int | None,
        say: Callable[[str], None],
        needs: Resources = ONE_CPU,
        users_code: bool = False,
        resting: list[tuple[int, Any]] | None = None,
    ) -> None:
        self._limit, self._say, self._needs, self._users_code = limit, say, needs, users_code
        self._private = resting is not None
        # An idle actor must not hold a GPU, or anything else that a later call may need.
        self._resting = None if needs.others else resting
        node, libraries = ray_cluster.own_node(), {} if self._private else installed_libraries()
        self._setup = ActorSetup(Caller.here(), node, ray_cluster.Mailbox(), libraries)
        self._shower = OutputShower()
        self._numbers = itertools.count(1)
        self._actors: dict[int, _ActorState] = {}
        self._calls: dict[ray.ObjectRef, int] = {}
        self._payloads: dict[int, ray.ObjectRef] = {}
        self._replies: list[Reply] = []
        self._failed_starts = 0
        self._needed_all_at = self._served_at = self._shown_at = time.monotonic()

    @property
    def n_actors(self) -> int:
        return sum(actor.started for actor in self._actors.values())

    def idle(self, demand: Demand) -> list[int]:
        # Asking for twice what runs lets a cluster double at each step without flooding it.
        wanted = min(demand.workers, self._limit or max(4, 2 * self.n_actors))
        for _ in range(wanted - len(self._actors)):
            self._begin(next(self._numbers), self._resting_actor() or self._new_actor())
        self._give_back(wanted)
        self._explain_waiting()
        return [worker for worker, actor in self._actors.items() if actor.idle_since < math.inf]

    def load(self, worker: int, job: int, payload: Payload) -> None:
        try:
            if job not in self._payloads:
                self._payloads[job] = ray.put(Writable(payload) if self._users_code else payload)
        except Exception as error:
            # Ray's own message spells out the whole payload.
            advice = "Create such an object inside your function, or use n_jobs=1."
            reason = Exception(f"{error.__cause__ or error}. {advice}")
            self._replies.append(Reply(worker, Raised(reason)))
            return
        self._load(worker, job)

    def send(self, worker: int, job: int, tasks: Sequence[Task]) -> None:
        actor = self._actors[worker]
        # Noted first, since Ctrl-C may come between the two.
        actor.computing = any(isinstance(task, Score | Call) for task in tasks)
        self._call(worker, actor.handle.run_pickled.remote(pickled((job, tasks), tasks)))
        if isinstance(task := tasks[0], Score) and task.timeout:
            actor.overdue_at = time.monotonic() + task.timeout
            # Only the actor knows how long it has compiled for, so then it ends itself.
            actor.kill_at = math.inf if task.compiles else actor.overdue_at

    def wait(self, seconds: float) -> list[Reply]:
        next_kill = min((actor.kill_at for actor in self._actors.values()), default=math.inf)
        seconds = 0 if self._replies else max(0, min(seconds, next_kill - time.monotonic()))
        ready = ray.wait(list(self._calls), timeout=seconds)[0]
        if ready and len(self._calls) > 1:
            ready = ray.wait(list(self._calls), num_returns=len(self._calls), timeout=0)[0]
        before, fetched = len(self._actors), 0
        for call in ready:
            # An actor that has answered must not be taken for overdue.
            if fetched < REPLY_BYTES or self._actors[self._calls[call]].kill_at < math.inf:
                fetched += self._collect(call)
        if len(self._actors) < before:
            self._check_idle_actors()
        for worker, actor in list(self._actors.items()):
            if time.monotonic() >= actor.kill_at:
                self._remove(worker, TIMED_OUT)
        if time.monotonic() - self._shown_at >= OUTPUT_SECONDS:
            self._show_all_output()
        replies, self._replies = self._replies, []
        return replies

    def release(self, job: int) -> None:
        self._payloads.pop(job, None)
        for actor in self._actors.values():
            if job in actor.jobs:
                actor.jobs.remove(job)
                actor.handle.release.remote(job)

    def close(self) -> None:
        try:
            self._let_short_work_end()
            self._show_all_output()
        finally:
            for actor in reversed(self._actors.values()):
                if self._resting is None or actor.computing:
                    ray.kill(actor.handle)
                else:
                    actor.handle.rest.remote()
                    self._resting.append((self._needs.threads, actor.handle))
                if actor.output:
                    actor.output.close()
            for held in (self._actors, self._calls, self._payloads):
                held.clear()

    def _let_short_work_end(self) -> None:
        """That costs less than a new actor would."""
        calls = [call for call, worker in self._calls.items() if self._actors[worker].computing]
        if calls and self._resting is not None:
            for call in ray.wait(calls, num_returns=len(calls), timeout=ENDING_SECONDS)[0]:
                self._actors[self._calls[call]].computing = False

    @functools.cached_property
    def _actor_class(self) -> Any:
        # No restarts: Ray would answer the next call from a blank actor without telling us.
        return ray.remote(max_restarts=0, enable_task_events=False)(Actor)

    def _resting_actor(self) -> _ActorState | None:
        with contextlib.suppress(IndexError):  # A pool on another thread may take the last.
            while self._resting:
                threads, handle = self._resting.pop()
                # Many libraries read their number of threads only as they load.
                if threads == self._needs.threads:
                    deadline = time.monotonic() + WAKING_SECONDS
                    return _ActorState(handle, reused=True, kill_at=deadline)
                ray.kill(handle)
        return None

    def _new_actor(self) -> _ActorState:
        # A task or actor lends one of ours its own CPU, or all of them might wait for each other.
        lent = any(actor.borrows_cpu for actor in self._actors.values())
        borrows = ray_cluster.inside_a_task_or_actor() and not lent
        options = self._needs.actor_options() | (
            {"num_cpus": 0} if borrows or self._private else {}
        )
        return _ActorState(
            self._actor_class.options(**options).remote(self._needs.threads), borrows
        )

    def _begin(self, worker: int, actor: _ActorState) -> None:
        self._actors[worker], actor.failed_starts_before = actor, self._failed_starts
        self._call(worker, actor.handle.begin.remote(self._setup))

    def _check_idle_actors(self) -> None:
        """They may have died with the same node, and the work sent to them would take the blame."""
        for worker, actor in self._actors.items():
            if actor.idle_since < math.inf and not actor.reused:
                self._call(worker, actor.handle.answer.remote())

    def _load(self, worker: int, job: int) -> None:
        self._actors[worker].jobs.add(job)
        # In a list, so that the actor fetches it itself, and passes on what its imports say.
        self._call(worker, self._actors[worker].handle.load_sent.remote(job, [self._payloads[job]]))

    def _remove(self, worker: int, loss: Lost) -> None:
        self._discard(worker)
        self._replies.append(Reply(worker, loss))

    def _discard(self, worker: int) -> None:
        self._show_output([self._actors[worker]])
        actor = self._actors.pop(worker)
        ray.kill(actor.handle)
        if actor.output:
            actor.output.close()
        self._calls = {call: owner for call, owner in self._calls.items() if owner != worker}

    def _call(self, worker: int, call: ray.ObjectRef) -> None:
        self._calls[call] = worker
        self._actors[worker].idle_since = math.inf

    def _collect(self, call: ray.ObjectRef) -> int:
        """Returns the size of its answer."""
        worker = self._calls.pop(call)
        actor = self._actors[worker]
        actor.idle_since, actor.computing = time.monotonic(), False
        self._show_output([actor])
        try:
            answer = ray.get(call)
        except ray.exceptions.RayError as error:
            self._failed(worker, error)
            return 0
        actor.overdue_at = actor.kill_at = math.inf
        if actor.started:
            actor.reused = False
            self._replies.append(Reply(worker, pickle.loads(answer) if answer else []))
            return len(answer or b"")
        actor.started, self._failed_starts = True, 0
        actor.output = OutputReader(answer) if answer else None
        for job in actor.jobs:
            self._load(worker, job)
        return 0

    def _failed(self, worker: int, error: Exception) -> None:
        actor = self._actors[worker]
        if isinstance(cause := getattr(error, "cause", None), OtherLibraries):
            raise cause from None
        if actor.reused:
            # It may have ended or be out of date, and some modules cannot be imported twice.
            self._discard(worker)
            self._begin(worker, self._new_actor())
            self._actors[worker].jobs = actor.jobs
        elif isinstance(error, ray.exceptions.RayTaskError) and actor.started:
            actor.overdue_at = actor.kill_at = math.inf
            self._replies.append(Reply(worker, Raised(Exception(last_line(error)))))
        else:
            self._lose(worker, error)

    def _lose(self, worker: int, error: Exception) -> None:
        actor = self._actors[worker]
        if not actor.started and actor.failed_starts_before == self._failed_starts:
            self._failed_starts += 1
        if self._failed_starts >= FAILED_STARTS_ALLOWED:
            raise DistoptError(f"Ray cannot start distopt's workers: {last_line(error)}") from error
        out_of_memory = isinstance(error, ray.exceptions.OutOfMemoryError)
        if time.monotonic() >= actor.overdue_at and not out_of_memory:
            self._remove(worker, TIMED_OUT)
            return
        cause = "out of memory" if out_of_memory else "the process or its node died"
        if actor.started:
            self._say(f"Lost a worker ({cause}); its work will be done again")
        self._remove(worker, Lost(cause, traceback=actor.output.crash() if actor.output else ""))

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
        if self.n_actors or (self._private and not self._needs.others):
            self._served_at = now
        elif now - self._served_at > SILENCE_SECONDS:
            total, free = (
                cpus.get("CPU", 0) for cpus in (ray.cluster_resources(), ray.available_resources())
            )
            self._say(
                f"Waiting for a CPU to start a worker on: the cluster has {total:g}, {free:g} free"
                if self._needs == ONE_CPU
                else f"Waiting for a node with {self._needs} free to start a worker on"
            )
            self._served_at = now + 60

    def _show_output(self, actors: Iterable[_ActorState]) -> None:
        self._shower.show(actor.output.read() for actor in actors if actor.output)

    def _show_all_output(self) -> None:
        self._shown_at = time.monotonic()
        self._show_output(self._actors.values())
        if not self._private:
            self._shower.show(self._setup.mailbox.collect())
