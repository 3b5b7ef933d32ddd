"""Estimators whose fitted state is one `Model`: their checks, labels, log target and storage."""

import copy
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Generic, NamedTuple, Protocol, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from distopt.arrays import Floats, Ints
from distopt.cache import Cache, CacheScope
from distopt.errors import InputError
from distopt.models.base.log_target import BackTransform, logged
from distopt.models.base.rules import FLAG, SEED, Rule, check_parameters
from distopt.models.family import Classifier, Estimator, Fold, Regressor, State
from distopt.models.plain.part import Part
from distopt.models.plain.sklearn_parts import chain, fitted

FIT_CACHE = 2**28
"""Bytes that one `fit` may keep while it runs."""


class Predicting(Protocol):
    def predict(self, X: Floats, cache: CacheScope) -> Floats:
        """A number for each row, or rows by classes.

        `cache` belongs to these rows, together with the training rows.
        """


class Storable(Protocol):
    def state(self) -> State:
        """What the estimator's `_load` makes the model from again."""


class Exportable(Protocol):
    @property
    def holds_rows(self) -> bool: ...

    def export(self, columns: int) -> Any:
        """A fitted estimator for rows of so many columns. A classifier's labels are numbers."""


class Model(Predicting, Storable, Exportable, Protocol):
    """The outcome of training, which never changes."""


class MemberFitter(NamedTuple):
    inputs: list[Part]
    """The steps from the fold's columns to those that every member takes."""
    fit: Callable[[Ints, int], Part]
    """From how often each row is drawn, and a seed."""
    takes_seed: bool = False
    """Whether scikit-learn draws a seed for such a member, which moves its later draws."""


M = TypeVar("M", bound=Model)


class Trained(Estimator, Generic[M]):
    """`fit` and `predict_fold` both train through `_train`; only the cache differs."""

    model_: M
    random_state: Any
    log_target: bool = False

    _rules: ClassVar[dict[str, Rule]] = {"log_target": FLAG, "random_state": SEED}
    _bagging_parameters: ClassVar[frozenset[str]] = frozenset()
    """Those that a single member has no use for. Empty unless the estimator is bagged."""

    @abstractmethod
    def _train(self, fold: Fold) -> M:
        """Cache keys of values that depend on `fold.y` must include `log_target`."""

    @abstractmethod
    def _load(self, state: State) -> M: ...

    @abstractmethod
    def _sklearn_parts(self, fold: Fold) -> tuple[Any, Any]:
        """A transformer of the inputs and the estimator that follows it, both unfitted."""

    @abstractmethod
    def _target_state(self) -> State:
        """What turns the model's outputs into the user's targets."""

    @abstractmethod
    def _restore_target(self, state: State) -> None: ...

    def _member_fitter(self, fold: Fold) -> MemberFitter | None:
        """For ensembles other than its own. Without one, scikit-learn fits the members."""
        return None

    @property
    def holds_rows(self) -> bool:
        check_is_fitted(self, "model_")
        return self.model_.holds_rows

    def state(self) -> State:
        check_is_fitted(self, "model_")
        shared: State = {"n_features": self.n_features_in_}
        if hasattr(self, "feature_names_in_"):
            shared["feature_names"] = self.feature_names_in_.tolist()
        return shared | self._target_state() | self.model_.state()

    def restore(self, state: State) -> Self:
        check_parameters(self, self._rules)
        try:
            self.n_features_in_ = int(state["n_features"])
            self._restore_target(state)
            self.model_ = self._load(state)
        except KeyError as missing:
            raise InputError(f"the stored {type(self).__name__} lacks {missing}") from None
        if "feature_names" in state:
            self.feature_names_in_ = np.array(state["feature_names"], dtype=object)
        return self

    def _exported(self) -> Pipeline:
        check_is_fitted(self, "model_")
        # A copy, so that the caller cannot change the model through it.
        exported = copy.deepcopy(self.model_.export(self.n_features_in_))
        # This scaler changes nothing. It checks the columns' number and names, as `predict` does.
        columns = {name: value for name, value in vars(self).items() if name.endswith("_in_")}
        checks = fitted(StandardScaler(with_mean=False, with_std=False), **columns)
        return chain(checks, partial(np.asarray, dtype=np.float64), exported)

    def _outputs(self, X: ArrayLike) -> Floats:
        if not self._is_valid(X):
            check_is_fitted(self, "model_")
            X = self._validated(X, reset=False)
        return self.model_.predict(np.ascontiguousarray(X), CacheScope(Cache(0)))

    def _is_valid(self, X: Any) -> bool:
        """As it is. scikit-learn's checks take several times as long as predicting one row."""
        if type(X) is not np.ndarray or X.dtype != np.float64 or not X.size:
            return False
        if not hasattr(self, "model_") or hasattr(self, "feature_names_in_"):
            return False
        return X.shape[1:] == (self.n_features_in_,) and bool(
            np.isfinite(X).all() or (get_tags(self).input_tags.allow_nan and not np.isinf(X).any())
        )

    def _validated(self, *data: ArrayLike, **options: Any) -> Any:
        finite = "allow-nan" if get_tags(self).input_tags.allow_nan else True
        return validate_data(
            self, *data, dtype=np.float64, order="C", ensure_all_finite=finite, **options
        )

    def _keepable(self, X: Floats) -> Floats:
        """A copy, because a model may keep its rows and the caller may change the originals."""
        return X.copy()

    def _fit_sklearn(self, fold: Fold) -> Any:
        inputs, estimator = self._sklearn_parts(fold)
        weights = {} if fold.weights is None else {"bagging__sample_weight": fold.weights}
        return Pipeline([("inputs", inputs), ("bagging", estimator)]).fit(fold.X, fold.y, **weights)


class TrainedRegressor(Regressor, Trained[M]):
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fits the model. In bagging, `sample_weight` sets each row's chance of being drawn."""
        rows, target = self._validated(X, y, y_numeric=True)
        fold = _fold_of(self._keepable(rows), target, sample_weight)
        self.model_, self.back_transform_ = self._fit_fold(fold)
        return self

    def predict(self, X: ArrayLike) -> Floats:
        predictions = self._outputs(X)
        return self.back_transform_(predictions) if self.back_transform_ else predictions

    def predict_fold(self, fold: Fold) -> Floats:
        model, back_transform = self._fit_fold(fold)
        predictions = model.predict(fold.X_valid, fold.cache.within("validation"))
        return back_transform(predictions) if back_transform else predictions

    def export(self) -> Any:
        exported = self._exported()
        return self.back_transform_.export(exported) if self.back_transform_ else exported

    def to_sklearn(self, X: Floats, y: Floats, sample_weight: Floats | None = None) -> Any:
        check_parameters(self, self._rules)
        fold = Fold(X, y, sample_weight, X[:0])
        if not self.log_target:
            return self._fit_sklearn(fold)
        on_log = self._fit_sklearn(logged(fold))
        return BackTransform.fit(lambda rows, _: on_log.predict(rows), fold).export(on_log)

    def _fit_fold(self, fold: Fold) -> tuple[M, BackTransform | None]:
        check_parameters(self, self._rules)
        if not self.log_target:
            return self._train(fold), None
        model = self._train(logged(fold))
        return model, BackTransform.fit(model.predict, fold)

    def _target_state(self) -> State:
        back = self.back_transform_
        return {"back_transform": [back.correction, back.ceiling]} if back else {}

    def _restore_target(self, state: State) -> None:
        self.back_transform_ = BackTransform(*state["back_transform"]) if self.log_target else None


class TrainedClassifier(Classifier, Trained[M]):
    """Its model sees class numbers, and gives a probability for each of `fold.classes`."""

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fits the model. In bagging, `sample_weight` sets each row's chance of being drawn."""
        check_parameters(self, self._rules)
        rows, labels = self._validated(X, y)
        check_classification_targets(labels)
        self.classes_, numbers = np.unique(labels, return_inverse=True)
        fold = _fold_of(self._keepable(rows), numbers, sample_weight)
        self.model_ = self._train(replace(fold, classes=len(self.classes_)))
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        return self._outputs(X)

    def predict(self, X: ArrayLike) -> Any:
        """The most probable class; of equals, the first."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def predict_fold(self, fold: Fold) -> Floats:
        check_parameters(self, self._rules)
        return self._train(fold).predict(fold.X_valid, fold.cache.within("validation"))

    def export(self) -> Any:
        exported = self._exported()
        exported[-1].classes_ = self.classes_.copy()
        return exported

    def to_sklearn(self, X: Floats, y: Any, sample_weight: Floats | None = None) -> Any:
        classes, numbers = np.unique(y, return_inverse=True)
        fold = replace(_fold_of(X.copy(), numbers, sample_weight), classes=len(classes))
        check_parameters(self, self._rules)
        pipeline = self._fit_sklearn(fold)
        pipeline[-1].classes_ = classes
        return pipeline

    def _target_state(self) -> State:
        labels = self.classes_
        return {"classes": labels.tolist() if labels.dtype == object else labels}

    def _restore_target(self, state: State) -> None:
        labels = state["classes"]
        self.classes_ = np.array(labels, dtype=object if isinstance(labels, list) else None)


def _fold_of(X: Floats, y: Any, sample_weight: ArrayLike | None) -> Fold:
    weights = None if sample_weight is None else _checked_weights(sample_weight, len(X))
    return Fold(X, y.astype(np.float64), weights, X[:0], CacheScope(Cache(FIT_CACHE)))


def _checked_weights(given: ArrayLike, rows: int) -> Floats:
    weights = check_array(given, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weights.shape != (rows,):
        raise InputError(f"sample_weight must have shape ({rows},), got {weights.shape}")
    if weights.min() < 0:
        raise InputError(f"sample_weight must not be negative, got {weights.min()}")
    if not weights.any():
        raise InputError("sample_weight must hold at least one non-zero weight")
    return weights
