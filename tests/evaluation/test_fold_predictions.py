"""No fold's own targets choose the round at which it is predicted."""

import numpy as np
import pytest

import distopt
from distopt.cache import CacheScope
from distopt.evaluation import fold_predictions
from distopt.evaluation.cross_validation import score_again
from distopt.evaluation.fold_predictions import FoldPredictions, out_of_fold
from distopt.tuning.settings import Settings
from distopt.tuning.studies import study_of
from tests.helpers import make_table

TABLE = make_table(400)


def fold_with(best, stages=(10, 20, 40, 80)):
    """Each stage predicts its own number of rounds."""
    return FoldPredictions(np.full(1, best), np.empty(0), best, {n: np.full(1, n) for n in stages})


@pytest.mark.parametrize(
    ("folds", "expected"),
    [
        ([fold_with(10), fold_with(80), fold_with(80)], [80, 40, 40]),
        ([fold_with(10, (10, 20)), fold_with(80)], [20, 10]),
        ([fold_with(10, ()), fold_with(80, ())], [10, 80]),
        ([fold_with(20), FoldPredictions(np.ones(1), np.empty(0), None, {})], [20, 1]),
    ],
    ids=["the others' mean", "it ended sooner", "no stages kept", "no other has rounds"],
)
def test_a_fold_is_taken_at_the_stage_nearest_to_the_others_best(folds, expected):
    assert out_of_fold(folds).tolist() == expected


@pytest.mark.parametrize("family", ["boosting", "mlp"])
def test_each_stage_is_what_a_fit_of_so_many_rounds_predicts(family):
    study, cache = study_of(TABLE, Settings()), CacheScope()
    params = study.family(family).starts(study.shape(0))[0]
    stages = score_again(study, cache, 0, family, study.shape(0), params, 0).predictions.by_rounds
    fold = study.fold(0, 0, study.encoding(family, params), cache).fold
    assert len(stages) > 3
    for rounds in (min(stages), max(stages)):
        model = study.estimator(family, params | {"max_iter": rounds}).fit(fold.X, fold.y)
        np.testing.assert_allclose(stages[rounds], model.predict(fold.X_valid), rtol=1e-4)


@pytest.mark.parametrize(("most_rows", "is_stricter"), [(2_000, True), (10, False)])
def test_the_cv_score_leaves_out_the_luck_of_stopping(most_rows, is_stricter, monkeypatch):
    monkeypatch.setattr(fold_predictions, "MOST_ROWS", most_rows)
    run = distopt.tune(TABLE, models=["mlp"], n_trials=2, n_jobs=1, report=False)
    luck = run.summary["best"]["cv"]["rmse"] / run.trials["loss"].min() - 1
    assert run.summary["stopped_by_other_folds"] == is_stricter
    assert luck > 1e-3 if is_stricter else abs(luck) < 1e-9
