"""What a candidate's fold models predict, and the stage at which each is taken.

The stage that suits a small fold best is partly luck, which a search would pick candidates for and
a blend would trust. So a fold's rows are predicted at the stage that the other folds point to,
just as the saved model stops where they all do.
"""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from distopt.arrays import Floats
from distopt.evaluation.splits import OuterSplit

MOST_ROWS, MOST_CELLS = 2_000, 8_000
"""Of a fold whose stages are kept. In a larger one luck matters little, and the bytes do."""
USUAL_STAGES = 30


class FoldPredictions(NamedTuple):
    valid: Floats
    test: Floats
    """Empty unless the fold models are the bag."""
    rounds: int | None
    """Those of the best stage, which `valid` and `test` are from."""
    by_rounds: Mapping[int, Floats]
    """`valid` at each stage, if they are kept."""


def keeps_stages(outer: OuterSplit, classes: int) -> bool:
    rows = max(len(fold.valid) for fold in outer.folds)
    return rows <= MOST_ROWS and rows * classes <= MOST_CELLS


def out_of_fold(folds: Sequence[FoldPredictions]) -> Floats:
    """The validation rows' predictions, one fold after another."""
    parts = []
    for own in folds:
        others = [each.rounds for each in folds if each is not own and each.rounds]
        if own.by_rounds and others:
            rounds = np.array(list(own.by_rounds))
            parts.append(own.by_rounds[rounds[np.abs(np.log(rounds / fmean(others))).argmin()]])
        else:
            parts.append(own.valid)
    return np.concatenate(parts)
