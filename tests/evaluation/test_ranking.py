from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from distopt.evaluation.selection.blend import Blend, blend_of
from distopt.evaluation.selection.predictions import Predictions
from distopt.evaluation.selection.ranking import ModelPredictions, Ranking
from distopt.tuning.settings import Settings
from distopt.tuning.studies import study_of


@pytest.mark.parametrize("task", ["regression", "classification"])
def test_a_folds_own_targets_never_shape_its_blend_or_calibration_even_if_repeated(task):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.random(200), "y": rng.integers(0, 2, 200)})
    study = study_of(frame, Settings.of({"task": task, "repeats": 2}))
    folds = [fold.valid for fold in study.outer_splits[0].folds]
    y, predicted = study.data.y, {}
    for name in ("a", "b"):
        guess = 0.2 * y[np.concatenate(folds)] + rng.uniform(0.1, 0.7, 320)
        guess = guess if task == "regression" else np.column_stack([1 - guess, guess])
        predicted[name] = Predictions(guess, guess[:40], guess[:160])
    # The first fold's targets change places, so that the classes' shares stay.
    changed, first = y.copy(), len(folds[0])
    liking = predicted["a"].out_of_fold.reshape(320, -1)[:first, -1].argsort()
    changed[folds[0][liking]] = np.sort(y[folds[0]])[::-1]

    def blended(y):
        own, members = replace(study, data=replace(study.data, y=y)), list(predicted.values())
        blend = blend_of(own, None, 0, np.array([each.out_of_fold for each in members]))
        return Ranking(own, 0, ModelPredictions(predicted, blend, members)).estimates["blend"]

    before, after = (blended(each).out_of_fold.values for each in (y, changed))
    np.testing.assert_allclose(before[:first], after[:first], rtol=1e-12)
    assert not np.allclose(before[first : 5 * first], after[first : 5 * first])


@pytest.mark.parametrize(("noise", "winner"), [(2.0, "blend"), (9.0, "good")])
def test_the_blend_wins_unless_it_is_clearly_worse(noise, winner):
    rng = np.random.default_rng(0)
    study = study_of(pd.DataFrame(rng.normal(size=(200, 2)), columns=["x", "y"]), Settings())
    y = study.data.y[np.concatenate([fold.valid for fold in study.outer_splits[0].folds])]
    guesses = {"good": y + rng.normal(size=160), "poor": y + rng.normal(0, noise, 160)}
    predicted = {name: Predictions(each, each[:40], each) for name, each in guesses.items()}
    halves = np.array([0.5, 0.5])
    ranking = Ranking(
        study, 0, ModelPredictions(predicted, Blend(halves, [halves] * 5), [*predicted.values()])
    )
    assert (ranking.leader, ranking.ranking[0]) == ("good", winner)
