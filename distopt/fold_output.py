"""What an objective may return for one fold, when it has more to give than scores."""

from typing import NamedTuple, TypeAlias

import numpy as np

Scores: TypeAlias = dict[str, float]
"""What an objective measures on one fold: "loss", and whatever else it likes."""


class FoldOutput(NamedTuple):
    """The scores go into the journal. The predictions are kept only for a search's best trials."""

    scores: Scores
    predictions: np.ndarray | None = None
