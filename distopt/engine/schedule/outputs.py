"""Brings the fold outputs of a search's best trials from the workers to its coordinator."""

from collections.abc import Iterable
from dataclasses import replace

from distopt.engine.pools.worker import Collect, Outputs, Score
from distopt.engine.schedule.work import Work
from distopt.engine.search.coordinator import Coordinator

OUTPUT_BYTES = 512 * 2**20
"""For all the searches of a job. Past it they keep the outputs of fewer trials."""


class OutputCollector:
    def __init__(self, coordinator: Coordinator, wanted: int, n_searches: int) -> None:
        self.holders: set[int] = set()
        """The workers that have yet to hand over."""
        self._coordinator, self._wanted = coordinator, wanted
        self._room = OUTPUT_BYTES // n_searches

    def measure(self, trial_bytes: int) -> None:
        if trial_bytes:
            self._wanted = min(self._wanted, self._room // trial_bytes)

    def with_contenders(self, worker: int, task: Score, unfinished: Iterable[int]) -> Score:
        """Tells the worker which outputs are worth holding, as of now."""
        if not self._wanted:
            return task
        self.holders.add(worker)
        return replace(task, contenders={*self._best(), *unfinished})

    def collections(self, search: int) -> list[Work]:
        return [Work(Collect(search, self._best()), worker=worker) for worker in self.holders]

    def receive(self, worker: int, outputs: Outputs) -> None:
        self._coordinator.outputs |= outputs
        self.holders.discard(worker)

    def _best(self) -> set[int]:
        return {trial.number for trial in self._coordinator.best_trials(self._wanted)}
