"""What the fast bagged regressors share: checks, the log target, storage and export."""

from abc import abstractmethod
from typing import Any, ClassVar, Generic, Protocol, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.ensemble import BaggingRegressor
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from distopt.arrays import Floats
from distopt.cache import Cache, CacheScope
from distopt.errors import InputError
from distopt.models.base.bootstrap import share_of
from distopt.models.base.log_target import BackTransform, fit_sklearn_on_log, logged
from distopt.models.base.rules import COUNT, SEED, SHARE, Rule, check_parameters
from distopt.models.family import Fold, Regressor, State

FIT_CACHE = 2**28
"""Bytes that one `fit` may keep while it runs."""


class Model(Protocol):
    """The outcome of training, which never changes."""

    def predict(self, X: Floats, cache: CacheScope) -> Floats:
        """`cache` belongs to these rows, together with the training rows."""

    def state(self) -> State: ...


M = TypeVar("M", bound=Model)


class Bagged(Regressor, Generic[M]):
    """`fit` and `predict_fold` both train through `_train`; only the cache differs."""

    n_estimators: int
    max_samples: float
    max_features: float
    random_state: Any
    log_target: bool = False

    _rules: ClassVar[dict[str, Rule]] = {
        "n_estimators": COUNT,
        "max_samples": SHARE,
        "max_features": SHARE,
        "random_state": SEED,
    }

    @abstractmethod
    def _train(self, fold: Fold) -> M:
        """Cache keys of values that depend on `fold.y` must include `log_target`."""

    @abstractmethod
    def _load(self, state: State) -> M: ...

    @abstractmethod
    def _sklearn_parts(self, fold: Fold) -> tuple[Any, Any]:
        """A transformer of the inputs and the regressor that follows it, both unfitted."""

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fits the members. `sample_weight` sets each row's chance of being drawn."""
        self.model_, self.back_transform_ = self._fit_fold(self._checked_fold(X, y, sample_weight))
        return self

    def predict(self, X: ArrayLike) -> Floats:
        check_is_fitted(self, "model_")
        rows = validate_data(self, X, dtype=np.float64, order="C", reset=False)
        predictions = self.model_.predict(rows, CacheScope(Cache(0)))
        return self.back_transform_(predictions) if self.back_transform_ else predictions

    def predict_fold(self, fold: Fold) -> Floats:
        model, back_transform = self._fit_fold(fold)
        predictions = model.predict(fold.X_valid, fold.cache.within("validation"))
        return back_transform(predictions) if back_transform else predictions

    def state(self) -> State:
        check_is_fitted(self, "model_")
        shared: State = {"n_features": self.n_features_in_}
        if back := self.back_transform_:
            shared["back_transform"] = [back.correction, back.ceiling]
        if hasattr(self, "feature_names_in_"):
            shared["feature_names"] = self.feature_names_in_.tolist()
        return shared | self.model_.state()

    def restore(self, state: State) -> Self:
        check_parameters(self, self._rules)
        try:
            self.n_features_in_ = int(state["n_features"])
            self.back_transform_ = (
                BackTransform(*state["back_transform"]) if self.log_target else None
            )
            self.model_ = self._load(state)
        except KeyError as missing:
            raise InputError(f"the stored {type(self).__name__} lacks {missing}") from None
        if "feature_names" in state:
            self.feature_names_in_ = np.array(state["feature_names"], dtype=object)
        return self

    def to_sklearn(self, X: Floats, y: Floats, sample_weight: Floats | None = None) -> Any:
        check_parameters(self, self._rules)
        fold = Fold(X, y, sample_weight, X[:0])
        inputs, regressor = self._sklearn_parts(logged(fold) if self.log_target else fold)
        pipeline = Pipeline([("inputs", inputs), ("bagging", regressor)])
        weights = {} if sample_weight is None else {"bagging__sample_weight": sample_weight}
        if self.log_target:
            return fit_sklearn_on_log(pipeline, fold, **weights)
        return pipeline.fit(X, y, **weights)

    def _sklearn_bagging(self, member: Any, fold: Fold) -> BaggingRegressor:
        return BaggingRegressor(
            member,
            n_estimators=self.n_estimators,
            # As a count: scikit-learn would take a share of the weights' sum, which has units.
            max_samples=share_of(len(fold.y), self.max_samples),
            max_features=self.max_features,
            random_state=self.random_state,
        )

    def _fit_fold(self, fold: Fold) -> tuple[M, BackTransform | None]:
        check_parameters(self, self._rules)
        if not self.log_target:
            return self._train(fold), None
        model = self._train(logged(fold))
        return model, BackTransform.fit(model.predict, fold)

    def _checked_fold(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None) -> Fold:
        rows, target = validate_data(self, X, y, dtype=np.float64, order="C", y_numeric=True)
        weights = None if sample_weight is None else _checked_weights(sample_weight, len(rows))
        # Copies, because a model may keep them and the caller may change the originals.
        return Fold(
            rows.copy(), target.astype(np.float64), weights, rows[:0], CacheScope(Cache(FIT_CACHE))
        )


def _checked_weights(given: ArrayLike, rows: int) -> Floats:
    weights = check_array(given, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weights.shape != (rows,):
        raise InputError(f"sample_weight must have shape ({rows},), got {weights.shape}")
    if weights.min() < 0:
        raise InputError(f"sample_weight must not be negative, got {weights.min()}")
    if not weights.any():
        raise InputError("sample_weight must hold at least one non-zero weight")
    return weights
