"""The scored candidates that a blend may draw on, each with its predictions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from distopt.arrays import Floats
from distopt.engine.schedule.job import Call, Job
from distopt.engine.search.coordinator import Coordinator
from distopt.engine.search.trial import Trial
from distopt.evaluation.cross_validation import score_again
from distopt.evaluation.fold_predictions import FoldPredictions, out_of_fold
from distopt.evaluation.study import Study
from distopt.tuning.searches import SearchSet


@dataclass(frozen=True, eq=False)
class KeptTrial:
    search: int
    family: str
    trial: Trial
    out_of_fold: Floats
    test: Floats | None
    """The mean of the fold models, where they are the bag."""

    @property
    def rounds(self) -> float | None:
        rounds = [fold["rounds"] for fold in self.trial.outcome.folds if "rounds" in fold]
        return sum(rounds) / len(rounds) if rounds else None


def work_of(trial: Trial) -> float:
    return sum(fold["work"] for fold in trial.outcome.folds)


class Library:
    def __init__(self, study: Study, search_set: SearchSet) -> None:
        self._study, self._search_set = study, search_set
        self._kept: dict[tuple[int, int], KeptTrial] = {}
        """By search and trial number."""

    def of_outer(self, outer: int) -> list[KeptTrial]:
        entries = self._search_set.entries
        return [each for (at, _), each in sorted(self._kept.items()) if entries[at].outer == outer]

    def hold(
        self, numbers: Sequence[Iterable[int]], coordinators: Sequence[Coordinator]
    ) -> Job[None]:
        """These trials of each search, and no others. Missing predictions are made again."""
        trials = [{trial.number: trial for trial in each.trials} for each in coordinators]
        wanted = [(at, number) for at, own in enumerate(numbers) for number in own]
        # A trial that timed out in this run may be one that an earlier run kept.
        wanted = [(at, n) for at, n in wanted if n in trials[at] and trials[at][n].status == "ok"]
        self._kept = {key: self._kept[key] for key in wanted if key in self._kept}
        outputs: dict[tuple[int, int, int], Any] = {}
        calls = {}
        for at, number in (key for key in wanted if key not in self._kept):
            entry, trial = self._search_set.entries[at], trials[at][number]
            for fold in range(len(trial.outcome.folds)):
                outputs[at, number, fold] = coordinators[at].outputs.get((number, fold))
                if outputs[at, number, fold] is None:
                    shape = self._search_set.shapes[entry.outer]
                    arguments = entry.outer, entry.family, shape, trial.params, fold
                    calls[at, number, fold] = Call(score_again, arguments, (at, fold))
        outputs |= zip(calls, (yield list(calls.values())), strict=True)
        for at, number in (key for key in wanted if key not in self._kept):
            folds = range(len(trials[at][number].outcome.folds))
            predicted = [outputs[at, number, fold].predictions for fold in folds]
            self._kept[at, number] = self._candidate(at, trials[at][number], predicted)

    def _candidate(self, search: int, trial: Trial, folds: list[FoldPredictions]) -> KeptTrial:
        family, test = self._search_set.entries[search].family, [each.test for each in folds]
        bagged = np.mean(test, axis=0) if self._study.bags_folds(family) else None
        return KeptTrial(search, family, trial, out_of_fold(folds), bagged)
