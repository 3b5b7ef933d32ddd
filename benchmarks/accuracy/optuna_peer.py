"""Optuna's TPE over scikit-learn's five bagged families.

Trials are scored by distopt's `predict_fold`, which equals scikit-learn to rounding and saves
hours. The winner is fitted by scikit-learn. Nothing depends on the clock, so results are cached.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import optuna

from benchmarks.accuracy.tables import outer_splits
from distopt import Choice, Integer
from distopt.arrays import Floats
from distopt.cache import CacheScope
from distopt.evaluation.study import CrossValidation, Study
from distopt.evaluation.training import Training
from distopt.models import EXTRAS, FAMILIES
from distopt.models.catalogue import FAST_FAMILIES
from distopt.spaces.dimensions import Dimension
from distopt.spaces.space import Params
from distopt.tuning.fitting import study_of
from distopt.tuning.settings import Settings

TRIALS = 200

cached = joblib.Memory(Path(__file__).parents[1] / ".cache" / "accuracy", verbose=0).cache


def predict(table: str, split: int) -> Floats:
    shape = _study(table, split).shape(0)
    found = []
    for family in FAST_FAMILIES:
        space = FAMILIES[family].space(shape)
        plain = {name: dimension for name, dimension in space.items() if name not in EXTRAS}
        found.append((*_search(table, split, family, plain, TRIALS), family))
    _, params, family = min(found, key=lambda each: each[0])
    return _fit_and_predict(table, split, family, params)


def _study(table: str, split: int) -> Study:
    """Five folds over all the training rows."""
    options = {"nested": True, "extrapolate": True, "task": "regression"}
    study = study_of(outer_splits(table)[split].train, Settings.of(options))
    return replace(study, outer_splits=study.outer_splits[:1])


@cached
def _search(
    table: str, split: int, family: str, space: dict[str, Dimension], trials: int
) -> tuple[float, Params]:
    objective, cache = CrossValidation(_study(table, split), 0, family), CacheScope()

    def loss(trial: optuna.Trial) -> float:
        params = {name: _suggest(trial, name, dimension) for name, dimension in space.items()}
        folds = range(objective.n_folds)
        return float(
            np.mean([objective.score(params, fold, cache).scores["loss"] for fold in folds])
        )

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    search = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0))
    search.optimize(loss, n_trials=trials)
    return search.best_value, search.best_params


def _suggest(trial: optuna.Trial, name: str, dimension: Dimension) -> Any:
    if isinstance(dimension, Integer):
        return trial.suggest_int(name, dimension.low, dimension.high, log=dimension.log)
    assert isinstance(dimension, Choice)
    return trial.suggest_categorical(name, dimension.options)


@cached
def _fit_and_predict(table: str, split: int, family: str, params: Params) -> Floats:
    study = _study(table, split)
    training = Training.of(study.task, study.rows, "scaled")
    model = training.fit(study.estimator(family, params)).estimator.to_sklearn(
        training.X, training.y
    )
    X, _ = study.data.schema.encode(outer_splits(table)[split].test)
    return model.predict(training.preprocessor.transform(X))
