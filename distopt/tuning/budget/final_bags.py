"""How many members each saved model gets, and its other parameters for the fit on all rows."""

from collections.abc import Mapping

from distopt.evaluation.study import Study
from distopt.spaces.space import Params
from distopt.tuning.budget.library import Contender, work_of

SHARE_OF_SEARCH = 0.3
"""The work of the final bags, beside the search's. Each has one member whatever that costs."""


def final_bags(
    study: Study, shares: Mapping[Contender, float], spent: float
) -> dict[Contender, int]:
    """Members in step with each contender's share of the delivered model."""
    sizes = {}
    for contender, share in shares.items():
        affordable = round(SHARE_OF_SEARCH * spent * share / refit_work(study, contender))
        sizes[contender] = max(1, min(affordable, study.family(contender.family).bag))
    return sizes


def refit_work(study: Study, contender: Contender) -> float:
    """Of one member, with its predictions for the training rows."""
    folds = len(contender.trial.outcome.folds)
    return 1.2 * _growth(study, 0, len(study.data.y)) * work_of(contender.trial) / folds


def refit_params(study: Study, outer: int, contender: Contender, rows: int, members: int) -> Params:
    estimator = study.estimator(contender.family, contender.trial.params)
    changes = estimator.for_final_fit(contender.rounds, _growth(study, outer, rows), members)
    return contender.trial.params | changes


def _growth(study: Study, outer: int, rows: int) -> float:
    folds = study.outer_splits[outer].folds
    return rows * len(folds) / sum(len(fold.train) for fold in folds)
