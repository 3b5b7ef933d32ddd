"""The winner's extra fits, from which it learns to predict further rows of its groups."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from distopt.arrays import Floats
from distopt.engine.schedule.job import Call, Job
from distopt.evaluation.known_groups.learning import Evidence, predict_groups
from distopt.evaluation.known_groups.splits import SplitsWithin
from distopt.evaluation.study import Study
from distopt.tuning.budget.final_bags import refit_params, refit_work
from distopt.tuning.budget.library import KeptTrial


def gather_evidence(
    study: Study,
    splits: SplitsWithin,
    shares: Mapping[KeptTrial, float],
    saved: Mapping[KeptTrial, Floats],
) -> Job[Evidence]:
    """`saved` has the saved models' predictions for every row."""
    members = sorted(shares, key=lambda each: -refit_work(study, each))
    calls = {
        (number, each): Call(
            predict_groups,
            (number, fold, each.family, refit_params(study, 0, each, len(fold.train), 1)),
        )
        for number, fold in enumerate(splits.folds)
        for each in members
    }
    predicted = dict(zip(calls, (yield list(calls.values())), strict=True))

    def blended(predictions: list[Floats]) -> Any:
        return np.tensordot([shares[each] for each in members], predictions, 1)

    by_fold = [
        blended([predicted[number, each] for each in members])
        for number in range(len(splits.folds))
    ]
    return Evidence(splits, by_fold, blended([saved[each] for each in members]))
