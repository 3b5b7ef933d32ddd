"""How many members each saved model gets, and its other parameters for the fit on all rows."""

from collections.abc import Mapping

from distopt.evaluation.study import Study
from distopt.spaces.space import Params
from distopt.tuning.budget.library import KeptTrial, work_of

SHARE_OF_SEARCH = 0.3
"""The work of the final bags, beside the search's. Each has one member whatever that costs."""
REFITS_OF_A_SAMPLE = 2.0
"""The same for the fits on all rows, where the search saw a sample."""


def affordable(
    study: Study, shares: Mapping[KeptTrial, float], spent: float
) -> dict[KeptTrial, float]:
    """Those that can be fitted on all rows: each family's best, then others by their share."""
    if not study.is_sampled:
        return dict(shares)
    bests = {each.family: each for each in sorted(shares, key=lambda each: -each.trial.loss)}
    chosen = list(bests.values())
    left = REFITS_OF_A_SAMPLE * spent - sum(refit_work(study, each) for each in chosen)
    for each in sorted(shares, key=lambda each: -shares[each]):
        if shares[each] and each not in chosen and (work := refit_work(study, each)) <= left:
            chosen.append(each)
            left -= work
    return {each: share for each, share in shares.items() if each in chosen}


def final_bags(
    study: Study, shares: Mapping[KeptTrial, float], spent: float
) -> dict[KeptTrial, int]:
    """Members in step with each candidate's share of the delivered model."""
    sizes = {}
    for candidate, share in shares.items():
        earned = round(SHARE_OF_SEARCH * spent * share / refit_work(study, candidate))
        sizes[candidate] = max(1, min(earned, study.family(candidate.family).bag))
    return sizes


def refit_work(study: Study, candidate: KeptTrial) -> float:
    """Of one member, with its predictions for the training rows."""
    folds, rows = len(candidate.trial.outcome.folds), len(study.data.y)
    if study.is_sampled:
        # A fit for the test rows comes first, and both may take more rounds than a fold's did.
        rounds = refit_params(study, 0, candidate, rows, 1).get("max_iter")
        rows += len(study.outer_splits[0].train)
        rows = round(rows * rounds / candidate.rounds) if rounds and candidate.rounds else rows
    return 1.2 * _growth(study, 0, rows) * work_of(candidate.trial) / folds


def refit_params(study: Study, outer: int, candidate: KeptTrial, rows: int, members: int) -> Params:
    estimator = study.estimator(candidate.family, candidate.trial.params)
    growth, thinning = _growth(study, outer, rows), study.outer_splits[outer].thinning
    changes = estimator.for_final_fit(candidate.rounds, growth, members, thinning)
    return candidate.trial.params | changes


def _growth(study: Study, outer: int, rows: int) -> float:
    folds = study.outer_splits[outer].folds
    return rows * len(folds) / sum(len(fold.train) for fold in folds)
