"""Fits a candidate on all rows, and checks that fit against the fold models."""

from dataclasses import dataclass, replace

import numpy as np

from distopt import steps
from distopt.arrays import Floats, Ints, rows_of
from distopt.cache import CacheScope
from distopt.evaluation.metrics.base import Targets
from distopt.evaluation.selection.predictions import Predictions
from distopt.evaluation.splits import Split, without
from distopt.evaluation.study import Study
from distopt.evaluation.training import FittedFamily, Training, in_target_units
from distopt.spaces.space import Params

TOLERANCE = 1.5
"""How many times the fold models' mean error a sound fit may have."""
NEGLIGIBLE = 0.01
"""An error below this share of the targets' spread is no sign of a broken fit."""
CHECKED_ROWS = 1_000


@dataclass(frozen=True)
class FinalFit:
    fitted: FittedFamily
    rows: Ints | None
    """The rows that it was fitted on; None for all."""
    seen: Floats
    """Its predictions for the table's rows. Without ids, all but the searched ones are left NaN."""
    remark: str = ""


def final_fit(
    study: Study, cache: CacheScope, family: str, params: Params, predicted: Predictions[Floats]
) -> FinalFit:
    """The fit on the most rows that passes: all, the training rows, or the last fold's."""
    outer, encoding = study.outer_splits[0], study.encoding(family, params)
    held_out = np.concatenate([*(fold.valid for fold in outer.folds), outer.test])
    checked = slice(None, None, 1 + len(held_out) // CHECKED_ROWS)
    unseen = np.concatenate([predicted.out_of_fold, predicted.test])[checked]
    held_out = held_out[checked]
    every = np.delete(np.arange(len(study.data.y)), study.dropped) if len(study.dropped) else None

    def fit(rows: Ints | None) -> FittedFamily:
        def build() -> Training:
            return Training.of(
                study.task, study.rows if rows is None else study.rows.part(rows), encoding
            )

        training = cache.get(("final", encoding), build) if rows is every else build()
        return training.fit(study.estimator(family, params))

    def predict(fitted: FittedFamily, rows: Ints) -> Floats:
        matrix = fitted.preprocessor.transform(study.data.X[rows])
        rates = steps.run(fitted.steps(study.task), matrix)
        return in_target_units(rates, rows_of(study.data.exposure, rows))

    def predict_seen(fitted: FittedFamily) -> Floats:
        rows = outer.searched if study.data.ids is None else np.arange(len(study.data.y))
        seen = np.full((len(study.data.y), *unseen.shape[1:]), np.nan)
        seen[rows] = predict(fitted, rows)
        return seen

    def sound(fitted: FittedFamily) -> bool:
        return _predicts_as_well(study, held_out, predict(fitted, held_out), unseen)

    if _test_rows_do_no_harm(study, cache, family, params, predicted) and sound(
        fitted := fit(every)
    ):
        return FinalFit(fitted, every, predict_seen(fitted))
    rows = outer.fitted
    if not len(outer.test) or not sound(fitted := fit(rows)):
        rows = outer.folds[-1].train
        fitted = fit(rows)
    remark = (
        f"Fitted on all rows, {family} was far worse than in cross-validation, so the saved one "
        f"is fitted on {len(rows):,} of them. Look for mistyped values."
    )
    return FinalFit(fitted, rows, predict_seen(fitted), remark)


def _test_rows_do_no_harm(
    study: Study, cache: CacheScope, family: str, params: Params, predicted: Predictions[Floats]
) -> bool:
    """Whether the last fold is predicted as well once the test rows are trained on too.

    A model that memorises its rows looks sound on them even if a few far ones have wrecked its
    scaling. Only far ones can, so the extra fit is made for those alone.
    """
    outer, rows = study.outer_splits[0], study.rows
    added = without(outer.test, study.dropped)
    train, test = (
        np.column_stack([part.X, part.rates()[0]]) for part in map(rows.part, (outer.fitted, added))
    )
    least, most = np.fmin.reduce(train), np.fmax.reduce(train)
    if not ((test < least - (most - least)) | (test > most + (most - least))).any():
        return True
    last = outer.folds[-1]
    split = Split(np.concatenate([last.train, added]), last.valid)
    prepared = study.prepared(split, study.encoding(family, params), cache.within("with test rows"))
    own = prepared.predict(study.estimator(family, params).predict_fold)
    return _predicts_as_well(study, last.valid, own, predicted.out_of_fold[-len(last.valid) :])


def _predicts_as_well(study: Study, rows: Ints, own: Floats, unseen: Floats) -> bool:
    targets = study.targets(0, rows)
    errors = (study.task.row_errors(targets.y, each) for each in (own, unseen))
    # Errors in logarithms are ratios, whatever the targets' spread.
    return as_good(replace(targets, spread=1.0) if study.task.fits_logs else targets, *errors)


def as_good(targets: Targets, errors: Floats, usual_errors: Floats) -> bool:
    """Whether the errors are within the tolerance, give or take two standard errors.

    The allowance has a cap, because a few enormous errors would widen it enough to hide them.
    """
    ours, usual = targets.mean(errors), targets.mean(usual_errors)
    chance = 2 * Targets.of(errors - usual_errors, targets.weights).spread / len(errors) ** 0.5
    return bool(ours <= TOLERANCE * usual + min(chance, usual) + NEGLIGIBLE * targets.spread)
