"""Brings the fold outputs of a round's best trials from the workers to the coordinator."""

from collections.abc import Iterable
from dataclasses import replace

from distopt.engine.pools.worker import Collect
from distopt.engine.schedule.scoring import Outputs, Score
from distopt.engine.schedule.work import Work
from distopt.engine.search.coordinator import Coordinator


class OutputCollector:
    def __init__(self, coordinator: Coordinator, wanted: int) -> None:
        self.holders: set[int] = set()
        """The workers that have yet to hand over."""
        self._coordinator, self._wanted, self._first = coordinator, wanted, 0

    def begin_round(self, first_trial: int) -> None:
        self._first, self._coordinator.outputs = first_trial, {}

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
        return {trial.number for trial in self._coordinator.best_trials(self._wanted, self._first)}
