"""The cross-validated objective for any scikit-learn estimator."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, get_tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_X_y

from distopt.arrays import Floats, Ints
from distopt.cache import CacheScope
from distopt.errors import InputError
from distopt.models.family import Classifier, Estimator, Fold
from distopt.models.wrapped import seeded
from distopt.spaces.space import Params

SINGLE_METRIC = "score"


@dataclass(frozen=True)
class EstimatorCV:
    estimator: Any
    X: Any
    y: Any
    splits: Sequence[tuple[Ints, Ints]]
    scorer: Callable[..., Any]
    steering: str | None
    """The metric to optimise when there are several; by default the first."""
    fit_params: Mapping[str, Any]
    score_params: Mapping[str, Any]
    train_scores: bool
    seed: int

    @property
    def n_folds(self) -> int:
        return len(self.splits)

    def configured(self, params: Params) -> Any:
        """A fresh estimator with these parameters, seeded wherever the user left it unseeded."""
        return seeded(clone(self.estimator).set_params(**clone(params, safe=False)), self.seed)

    def score(self, params: Params, fold: int, cache: CacheScope) -> dict[str, float]:
        train, test = self.splits[fold]
        started = time.perf_counter()
        estimator = self.configured(params)
        estimator.fit(*self._rows(train, train), **self._sliced(self.fit_params, train))
        fit_time = time.perf_counter() - started
        scores = self._assess(estimator, self._rows(test, train), test, fit_time)
        if self.train_scores:
            measured = self._measure(estimator, self._rows(train, train), train)
            scores |= {f"train_{name}": value for name, value in measured.items()}
        return scores

    def _assess(
        self, estimator: Any, data: tuple[Any, ...], rows: Ints, fit_time: float
    ) -> dict[str, float]:
        started = time.perf_counter()
        measured = self._measure(estimator, data, rows)
        steering = self.steering if self.steering in measured else next(iter(measured))
        times = {"fit_time": fit_time, "score_time": time.perf_counter() - started}
        return {"loss": -measured[steering], **times} | {
            f"test_{k}": v for k, v in measured.items()
        }

    def _measure(self, estimator: Any, data: tuple[Any, ...], rows: Ints) -> dict[str, float]:
        scores = self.scorer(estimator, *data, **self._sliced(self.score_params, rows))
        named = scores if isinstance(scores, Mapping) else {SINGLE_METRIC: scores}
        # With several metrics, scikit-learn hands back the traceback of one that raised.
        if failures := [value for value in named.values() if isinstance(value, str)]:
            raise InputError(f"scoring failed: {failures[0].strip().splitlines()[-1]}")
        return {name: float(value) for name, value in named.items()}

    def _rows(self, rows: Ints, train: Ints) -> tuple[Any, ...]:
        X = _safe_indexing(self.X, rows)
        if get_tags(self.estimator).input_tags.pairwise:
            X = _safe_indexing(X, train, axis=1)
        return (X,) if self.y is None else (X, _safe_indexing(self.y, rows))

    def _sliced(self, params: Mapping[str, Any], rows: Ints) -> dict[str, Any]:
        """Cuts whatever has one entry per row, such as weights, down to `rows`."""
        return {
            name: _safe_indexing(value, rows) if _length(value) == _length(self.X) else value
            for name, value in params.items()
        }


@dataclass(frozen=True)
class SharedWorkCV(EstimatorCV):
    """For distopt's own estimators, alone or ending a pipeline: candidates share their work."""

    @staticmethod
    def suits(plain: EstimatorCV, searched: Sequence[str], scores_predictions: bool) -> bool:
        """`scores_predictions` says that the scorer needs only a model's predictions."""
        prefix, last = _last_step(plain.estimator)
        return (
            isinstance(last, Estimator)
            and scores_predictions
            and not plain.train_scores
            and all(name.startswith(prefix) for name in searched)
            and set(plain.fit_params) <= {f"{prefix}sample_weight"}
        )

    def score(self, params: Params, fold: int, cache: CacheScope) -> dict[str, float]:
        started = time.perf_counter()
        prefix = _last_step(self.estimator)[0]
        kind, settings = cache.get(("settings",), self._last_settings)
        estimator = kind(**settings | {name.removeprefix(prefix): v for name, v in params.items()})
        prepared, y, labels = cache.get(
            (fold,), lambda: self._prepare(fold, cache.within(fold, "model"))
        )
        outputs, test = estimator.predict_fold(prepared), self.splits[fold][1]
        answers = _Numbers(outputs) if labels is None else _Probabilities(outputs, labels)
        with config_context(skip_parameter_validation=True):
            return self._assess(answers, (prepared.X_valid, y), test, time.perf_counter() - started)

    def _last_settings(self) -> tuple[type[Estimator], Params]:
        last = _last_step(self.configured({}))[1]
        return type(last), last.get_params(deep=False)

    def _prepare(self, fold: int, cache: CacheScope) -> tuple[Fold, Any, Any]:
        """The fold, its validation targets, and a classifier's labels."""
        train, test = self.splits[fold]
        (X, y), (X_valid, y_valid) = self._rows(train, train), self._rows(test, train)
        estimator = self.configured({})
        if isinstance(estimator, Pipeline) and len(estimator) > 1:
            steps = estimator[:-1]
            X, X_valid = steps.fit_transform(X, y), steps.transform(X_valid)
        classifies = isinstance(_last_step(estimator)[1], Classifier)
        form = {"dtype": np.float64, "order": "C", "y_numeric": not classifies}
        (X, y), (X_valid, y_valid) = check_X_y(X, y, **form), check_X_y(X_valid, y_valid, **form)
        labels = None
        if classifies:
            check_classification_targets(y)
            labels, y = np.unique(y, return_inverse=True)
        weights = next(iter(self._sliced(self.fit_params, train).values()), None)
        weights = None if weights is None else np.asarray(weights, float)
        classes = 0 if labels is None else len(labels)
        return Fold(X, y.astype(float), weights, X_valid, cache, classes), y_valid, labels


class _Numbers(RegressorMixin, BaseEstimator):
    """Stands before a scorer in place of a fitted model."""

    def __init__(self, predictions: Floats) -> None:
        self.predictions = predictions

    def predict(self, X: Any) -> Floats:
        return self.predictions


class _Probabilities(ClassifierMixin, BaseEstimator):
    """The same for a classifier."""

    def __init__(self, probabilities: Floats, labels: Any) -> None:
        self.probabilities, self.classes_ = probabilities, labels

    def predict_proba(self, X: Any) -> Floats:
        return self.probabilities

    def predict(self, X: Any) -> Any:
        return self.classes_[self.probabilities.argmax(axis=1)]


def _last_step(estimator: Any) -> tuple[str, Any]:
    """The prefix of its parameters, and the step."""
    if isinstance(estimator, Pipeline):
        name, step = estimator.steps[-1]
        return f"{name}__", step
    return "", estimator


def _length(value: Any) -> int | None:
    if getattr(value, "shape", ()):
        return value.shape[0]
    return len(value) if isinstance(value, list | tuple) else None
