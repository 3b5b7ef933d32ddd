"""What an objective may return for one fold, when it has more to give than scores."""

from typing import Any, NamedTuple, TypeAlias

Scores: TypeAlias = dict[str, Any]
"""What an objective measures on one fold: "loss", and whatever else JSON can hold."""
OTHER_LOSSES = "other losses"
"""In the scores: a list, if there are several objectives."""
EXCESS = "excess"
"""In the scores: how far beyond its constraints the trial is. Above zero it is infeasible."""
BROKEN = "broken constraints"
"""In the scores of an infeasible trial: its cause."""
OUTPUTS = "outputs"
"""In the scores: the dict that a user's function gave."""


class FoldOutput(NamedTuple):
    """The scores go into the journal. The predictions are kept only for a search's best trials."""

    scores: Scores
    predictions: Any = None
