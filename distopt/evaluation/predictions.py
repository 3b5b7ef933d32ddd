"""What the winners and the baselines predict for rows that they did and did not see."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from distopt.arrays import Floats
from distopt.cache import CacheScope
from distopt.evaluation.splits import Split
from distopt.evaluation.study import Study
from distopt.models.family import Fold
from distopt.spaces.space import Params


@dataclass(frozen=True)
class Predictions:
    """One model's predictions within one outer split."""

    out_of_fold: Floats
    """The folds' validation rows, one fold after another."""
    test: Floats
    train: Floats
    """Empty in an outer fold, where nothing shows it."""


def predict_family(
    study: Study, cache: CacheScope, outer: int, family: str, params: Params
) -> Predictions:
    return _predictions(study, cache, outer, study.estimator(family, params).predict_fold)


def predict_baselines(study: Study, cache: CacheScope, outer: int) -> dict[str, Predictions]:
    return {name: _predictions(study, cache, outer, predict) for name, predict in BASELINES.items()}


def _predictions(
    study: Study, cache: CacheScope, index: int, predict: Callable[[Fold], Floats]
) -> Predictions:
    outer = study.outer_splits[index]
    out_of_fold = [
        study.in_target_units(predict(study.fold(index, number, cache)), fold.valid)
        for number, fold in enumerate(outer.folds)
    ]
    rows = outer.test if index else np.concatenate([outer.test, outer.train])
    whole = cache.get(
        (index, "whole"),
        lambda: study.prepare(Split(outer.train, rows), cache.within(index, "whole")),
    )
    test, train = np.split(study.in_target_units(predict(whole), rows), [len(outer.test)])
    return Predictions(np.concatenate(out_of_fold), test, train)


def _mean(fold: Fold) -> Floats:
    return np.full(len(fold.X_valid), np.average(fold.y, weights=fold.weights))


def _least_squares(fold: Fold) -> Floats:
    centre = np.average(fold.X, axis=0, weights=fold.weights)
    level, X = np.average(fold.y, weights=fold.weights), fold.X - centre
    weighted = X.T if fold.weights is None else X.T * fold.weights
    inverse = np.linalg.pinv(weighted @ X, rcond=1e-12, hermitian=True)
    return level + (fold.X_valid - centre) @ (inverse @ (weighted @ (fold.y - level)))


BASELINES = {"least squares": _least_squares, "mean": _mean}
