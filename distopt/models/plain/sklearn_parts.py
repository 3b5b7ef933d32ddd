"""Putting fitted estimators together from parts that unpickle without distopt.

Functions must be NumPy's, SciPy's or the standard library's, or methods of such parts.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import BaggingClassifier, BaggingRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

from distopt.arrays import Floats, Ints

E = TypeVar("E")


def fitted(estimator: E, **attributes: Any) -> E:
    """`estimator`, with what `fit` would have left in it."""
    vars(estimator).update(attributes)
    return estimator


def chain(*steps: Any) -> Pipeline:
    """One flat pipeline of fitted estimators and plain functions."""
    flat: list[Any] = []
    for step in steps:
        if isinstance(step, Pipeline):
            flat += [inner for _, inner in step.steps]
        elif isinstance(step, BaseEstimator):
            flat.append(step)
        else:
            flat.append(FunctionTransformer(step).set_output(transform="default"))
    return make_pipeline(*flat)


def followed_by(regressor: Any, function: Callable[[Floats], Floats] | None) -> Any:
    """An unfitted regressor that applies `function` to the predictions of another."""
    transformer = FunctionTransformer(inverse_func=function, check_inverse=False)
    return TransformedTargetRegressor(regressor, transformer=transformer, check_inverse=False)


def then(regressor: Any, *steps: Any) -> Any:
    """`followed_by` for a fitted regressor, and any number of steps."""
    if not steps:
        return regressor
    # A frozen regressor ignores the rows that it is fitted on.
    return followed_by(FrozenEstimator(regressor), chain(*steps).transform).fit([[0.0]], [0.0])


def linear_regressor(coefficients: Floats, intercept: Any) -> LinearRegression:
    columns = coefficients.shape[-1]
    return fitted(
        LinearRegression(), coef_=coefficients, intercept_=intercept, n_features_in_=columns
    )


def regressor_of(steps: Sequence[Any]) -> Pipeline:
    """A regressor that predicts what the steps give."""
    return chain(*steps, np.atleast_2d, np.transpose, linear_regressor(np.ones(1), 0.0))


def classifier_of(steps: Sequence[Any], classes: int) -> Pipeline:
    """A classifier of class numbers whose probabilities are what the steps give."""
    if classes == 1:
        return chain(DummyClassifier().fit([[0.0]], [0]))
    # The softmax of logarithms gives the probabilities back.
    coefficients = np.eye(classes) if classes > 2 else np.array([[-1.0, 1.0]])
    last = fitted(
        LogisticRegression(),
        coef_=coefficients,
        intercept_=np.zeros(len(coefficients)),
        classes_=np.arange(classes),
        n_features_in_=classes,
    )
    return chain(*steps, partial(np.maximum, 1e-300), np.log, last)


def bagging_of(members: list[Any], columns: Sequence[Ints], classes: int) -> Any:
    """The mean of fitted members, each of which sees its own columns."""
    bagging = (BaggingClassifier if classes else BaggingRegressor)(n_estimators=len(members))
    if classes:
        fitted(bagging, classes_=np.arange(classes), n_classes_=classes)
    return fitted(bagging, estimators_=members, estimators_features_=columns)
