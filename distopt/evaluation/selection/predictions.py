"""What the candidates and the baselines predict for rows that they did and did not see."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from distopt.arrays import Floats
from distopt.cache import CacheScope
from distopt.evaluation.splits import Split
from distopt.evaluation.study import Study
from distopt.models.family import Fold
from distopt.spaces.space import Params
from distopt.tables import Encoding

T = TypeVar("T")


@dataclass(frozen=True)
class Predictions(Generic[T]):
    """One model's predictions within one outer split."""

    out_of_fold: T
    """The folds' validation rows, one fold after another."""
    test: T
    train: T
    """By the saved model, for the searched rows. Empty in an outer fold, which saves none."""


def predict_test_rows(
    study: Study, cache: CacheScope, outer: int, family: str, params: Params
) -> Floats:
    """By a fit to all the outer split's training rows."""
    split, encoding = study.outer_splits[outer], study.encoding(family, params)
    whole = study.prepared(Split(split.fitted, split.test), encoding, cache.within(outer, "whole"))
    return whole.predict(study.estimator(family, params).predict_fold)


def predict_baselines(
    study: Study, cache: CacheScope, outer: int
) -> dict[str, Predictions[Floats]]:
    baselines = study.task.baselines.items()
    return {name: _predictions(study, cache, outer, model) for name, model in baselines}


def _predictions(
    study: Study, cache: CacheScope, index: int, model: Callable[[Fold], Floats]
) -> Predictions[Floats]:
    outer, plain = study.outer_splits[index], Encoding()
    folds = [study.fold(index, number, plain, cache) for number in range(len(outer.folds))]
    rows = outer.test if index else np.concatenate([outer.test, outer.searched])
    whole = study.prepared(Split(outer.fitted, rows), plain, cache.within(index, "baselines"))
    test, train = np.split(whole.predict(model), [len(outer.test)])
    return Predictions(np.concatenate([fold.predict(model) for fold in folds]), test, train)
