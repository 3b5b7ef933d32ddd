"""A worker as a Ray actor, which may serve one call of `tune` or `minimize` after another."""

import contextlib
import gc
import itertools
import os
import pickle
import threading
import time
import traceback
import uuid
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import ray
from ray import cloudpickle

from distopt import threads
from distopt.engine.pools import ray_cluster
from distopt.engine.pools.actors.caller import Caller
from distopt.engine.pools.actors.libraries import check_libraries
from distopt.engine.pools.actors.modules import ImportedModules
from distopt.engine.pools.actors.output import OutputReader, OutputWriter
from distopt.engine.pools.worker import Payload, Raised, Task, Worker
from distopt.engine.schedule.job import Call
from distopt.engine.schedule.scoring import Score
from distopt.errors import DistoptError
from distopt.memory import memory_share

OUTPUT_SECONDS = 0.1
"""How often output is passed on while a trial runs."""
GPU_DEVICES = ("/dev/nvidia", "/dev/kfd")


class ActorSetup(NamedTuple):
    """What an actor is told as it joins a pool."""

    caller: Caller
    node: str | None
    """The caller's. Actors on it leave their output in files; others post it to the `mailbox`."""
    mailbox: ray_cluster.Mailbox
    libraries: Mapping[str, str]
    """The caller's versions, which the actor must have too."""


class Actor:
    def __init__(self, n_threads: int) -> None:
        os.environ.update(threads.environment(n_threads), DISTOPT_WORKER="1")
        self._n_threads, self._worker = n_threads, Worker()
        self._modules = ImportedModules()
        self._until_end = contextlib.ExitStack()
        self._served = False
        self._relay: _Relay | None = None
        self._collection: threading.Timer | None = None

    def begin(self, setup: ActorSetup) -> str | None:
        """Returns where its output is, if the caller can read it there."""
        if self._collection:
            self._collection.cancel()
        if self._served and self._modules.any_changed():
            raise ImportError("a library has changed since this actor imported it")
        check_libraries(setup.libraries)
        self._served, self._caller = True, setup.caller
        context = ray.get_runtime_context()
        stem = f"{ray_cluster.session_folder()}/distopt-{uuid.uuid4().hex}"
        self._output = OutputWriter(stem)
        self._until_end.callback(_set_environment, dict(os.environ))
        self._caller.lend_place(self._until_end, "working_dir" in context.runtime_env)
        self._caller.lend_settings(self._until_end, self._output.handler)
        if context.get_node_id() == setup.node:
            return stem
        self._relay = _Relay(OutputReader(stem), setup.mailbox)
        return None

    def load_sent(self, job: int, sent: Sequence[ray.ObjectRef]) -> None:
        with self._output_passed_on():
            self._worker.load(job, ray.get(sent[0]))
            # What the payload imported may have loaded another BLAS, or set filters of its own.
            threads.limit(self._n_threads)
            self._caller.lend_settings(self._until_end, self._output.handler)

    def run_pickled(self, message: bytes) -> bytes:
        # Ray passes bytes as they are, but spends long on each small array inside an object.
        job, tasks = pickle.loads(message)
        with self._output_passed_on(), _time_limit(tasks[0]):
            results = list(map(_sendable, self._worker.run(job, tasks)))
        return pickled(results, [*tasks, *results])

    def answer(self) -> None:
        """Shows that it is alive."""

    def release(self, job: int) -> None:
        self._worker.release(job)

    def rest(self) -> None:
        """Drops all that the caller gave it, or ends where it cannot."""
        self._worker = Worker()
        self._until_end.close()
        if not self._modules.forget_users_own() or _holds_a_gpu():
            os._exit(0)
        # Not at once, since the next call may be waiting.
        self._collection = threading.Timer(1, gc.collect)
        self._collection.start()

    @contextlib.contextmanager
    def _output_passed_on(self) -> Iterator[None]:
        try:
            yield
        finally:
            self._output.flush()
            if self._relay:
                self._relay.post()


class _Relay:
    """Posts the output of an actor on another node. Such an actor ends with its pool."""

    def __init__(self, reader: OutputReader, mailbox: ray_cluster.Mailbox) -> None:
        self._reader, self._mailbox = reader, mailbox
        self._sender, self._numbers = uuid.uuid4().hex, itertools.count()
        self._posting = threading.Lock()
        threading.Thread(target=self._keep_posting, daemon=True).start()

    def post(self) -> None:
        with self._posting:
            if any(output := self._reader.read()):
                self._mailbox.post(f"{self._sender}/{next(self._numbers):012}", output)

    def _keep_posting(self) -> None:
        while True:
            time.sleep(OUTPUT_SECONDS)
            self.post()


class Writable(NamedTuple):
    """A payload that arrives with its own copies of its arrays, as far as memory allows.

    Ray's arrays are read-only views of memory that all actors on a node share.
    """

    payload: Payload

    def __reduce__(self) -> tuple[Any, ...]:
        buffers: list[pickle.PickleBuffer] = []
        rest = cloudpickle.dumps(self.payload, 5, buffer_callback=buffers.append)
        return _with_copies, (rest, buffers)


def _with_copies(rest: bytes, shared: Sequence[Any]) -> Payload:
    buffers: list[Any] = [memoryview(buffer) for buffer in shared]
    room = memory_share() // 2
    for index in sorted(range(len(buffers)), key=lambda index: buffers[index].nbytes):
        if (room := room - buffers[index].nbytes) >= 0:
            buffers[index] = bytearray(buffers[index])
    return pickle.loads(rest, buffers=buffers)


def pickled(message: Any, parts: Sequence[Any]) -> bytes:
    """Only calls and errors can hold users' code, which needs the much slower cloudpickle."""
    holds_code = any(isinstance(part, Call | Raised) for part in parts)
    return (cloudpickle if holds_code else pickle).dumps(message, pickle.HIGHEST_PROTOCOL)


def _time_limit(task: Task) -> contextlib.AbstractContextManager[None]:
    if not (isinstance(task, Score) and task.timeout and task.compiles):
        return contextlib.nullcontext()
    # Other actors can do without numba.
    from distopt.engine.pools.actors.watchdog import exit_after

    return exit_after(task.timeout)


def _sendable(result: Any) -> Any:
    """An error need not survive pickling, as when its class takes arguments of its own."""
    if isinstance(result, Raised):
        try:
            pickle.loads(cloudpickle.dumps(result))
        except Exception:
            return Raised(DistoptError("".join(traceback.format_exception_only(result.error))))
    return result


def _set_environment(environment: dict[str, str]) -> None:
    for name in os.environ.keys() - environment.keys():
        del os.environ[name]
    os.environ.update(environment)


def _holds_a_gpu() -> bool:
    """Only the end of a process gives back all of its memory on a device."""
    maps = Path("/proc/self/maps")
    mapped = maps.read_text(errors="replace") if maps.exists() else ""
    return any(device in mapped for device in GPU_DEVICES)
