"""What the winners and the baselines predict for rows that they did and did not see."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from distopt.arrays import Floats
from distopt.cache import CacheScope
from distopt.evaluation.splits import Split
from distopt.evaluation.study import Study
from distopt.models.family import Fold
from distopt.spaces.space import Params

T = TypeVar("T")


@dataclass(frozen=True)
class Predictions(Generic[T]):
    """One model's predictions within one outer split."""

    out_of_fold: T
    """The folds' validation rows, one fold after another."""
    test: T
    train: T
    """Empty in an outer fold, where nothing shows it."""


def predict_family(
    study: Study,
    cache: CacheScope,
    outer: int,
    family: str,
    params: Params,
    known: Mapping[int, Floats],
) -> Predictions[Floats]:
    """`known` has the folds' predictions that the search kept."""
    model = study.estimator(family, params).predict_fold
    return _predictions(study, cache, outer, study.encoding(family), model, known)


def predict_baselines(
    study: Study, cache: CacheScope, outer: int
) -> dict[str, Predictions[Floats]]:
    return {
        name: _predictions(study, cache, outer, "scaled", model, {})
        for name, model in study.task.baselines.items()
    }


def _predictions(
    study: Study,
    cache: CacheScope,
    index: int,
    encoding: str,
    model: Callable[[Fold], Floats],
    known: Mapping[int, Floats],
) -> Predictions[Floats]:
    outer = study.outer_splits[index]
    out_of_fold = [
        known[number]
        if number in known
        else study.fold(index, number, encoding, cache).predict(model)
        for number in range(len(outer.folds))
    ]
    rows = outer.test if index else np.concatenate([outer.test, outer.train])
    whole = study.prepared(Split(outer.train, rows), encoding, cache.within(index, "whole"))
    test, train = np.split(whole.predict(model), [len(outer.test)])
    return Predictions(np.concatenate(out_of_fold), test, train)
