"""The models that users get: from their own table to predictions."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.utils.validation import check_is_fitted

from distopt import steps
from distopt.arrays import Floats
from distopt.errors import InputError
from distopt.evaluation.doubt import doubt_of
from distopt.evaluation.metrics import Estimates
from distopt.evaluation.tasks import Classification, Task
from distopt.evaluation.training import FittedFamily, Rows, Training, in_target_units
from distopt.models.family import Estimator
from distopt.tables import Encoding, Preprocessor, ReadOptions, Schema
from distopt.tables.encode.support import Support
from distopt.tables.wording import listed

CAUTION = "caution"


class TableModel(BaseEstimator):
    """Binds columns by name, preprocesses them, and averages one or more estimators by `shares`.

    `X` is a DataFrame, a file's path, or an array with the features in their order. `options`
    settles what a file leaves open; otherwise it is read as the training table was.
    """

    parts_: dict[str, FittedFamily]
    support_: Support
    calibration_: Any

    def __init__(
        self,
        schema: Schema,
        task: Task,
        estimators: Mapping[str, Estimator],
        shares: Mapping[str, float],
        encodings: Mapping[str, Encoding],
    ) -> None:
        self.schema = schema
        self.task = task
        self.estimators = estimators
        self.shares = shares
        self.encodings = encodings

    @property
    def feature_names_in_(self) -> np.ndarray:
        return np.array([column.name for column in self.schema.features], dtype=object)

    @property
    def n_features_in_(self) -> int:
        return len(self.schema.features)

    @property
    def estimators_(self) -> dict[str, Any]:
        return {name: part.estimator for name, part in self.parts_.items()}

    @property
    def preprocessor_(self) -> Preprocessor:
        """That of the first member."""
        return next(iter(self.parts_.values())).preprocessor

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fits the same settings to other rows. Intervals and calibration need a run."""
        encoded, exposure = self._encode(X)
        weights = None if sample_weight is None else np.asarray(sample_weight, float)
        return self.fit_encoded(encoded, self._encode_target(y), weights, exposure)

    def fit_encoded(
        self, X: Floats, y: Floats, weights: Floats | None, exposure: Floats | None
    ) -> Self:
        rows = Rows(self.schema, X, y, weights, exposure)
        trainings = {
            each: Training.of(self.task, rows, each) for each in {*self.encodings.values()}
        }
        self.parts_ = {
            name: trainings[self.encodings[name]].fit(clone(estimator))
            for name, estimator in self.estimators.items()
        }
        self.support_, self.calibration_ = Support.fit(self.schema, X), None
        return self

    def predict(self, X: Any, options: ReadOptions | None = None) -> Any:
        """A number or a label for each row."""
        return self.task.as_written(self._estimates(*self._encode(X, options)).decisions)

    def predict_table(
        self,
        X: Any,
        interval: float | None = None,
        keep: Sequence[str] = (),
        options: ReadOptions | None = None,
    ) -> pd.DataFrame:
        """What `distopt predict` writes, with a row for each row of `X`.

        The columns are those to `keep`, `prediction`, then `lower` and `upper` at the level
        `interval` or `p_<class>` for each class, and `caution`.
        """
        table = self.schema.read(_as_table(X), options or ReadOptions())
        names = table.find([keep] if isinstance(keep, str) else keep, "--keep")
        encoded, exposure = self.schema.encode_table(table)
        values, decisions = self._estimates(encoded, exposure)
        columns = {"prediction": self.task.as_written(decisions)}
        if interval is not None:
            columns["lower"], columns["upper"] = self._bounds(encoded, exposure, values, interval)
        columns |= self.task.probability_columns(values)
        columns[CAUTION] = self.support_.cautions(encoded)
        if clashes := [name for name in names if name in columns]:
            raise InputError(f"cannot keep {listed(clashes)}: the output has a column of that name")
        return pd.DataFrame({n: table[n].as_written().to_pandas() for n in names} | columns)

    def predict_encoded(self, X: Floats, exposure: Floats | None = None) -> Floats:
        """Numbers, or each class's probability."""
        return self._estimates(X, exposure).values

    def _estimates(self, X: Floats, exposure: Floats | None) -> Estimates:
        check_is_fitted(self, "parts_")
        preprocessors = {part.preprocessor for part in self.parts_.values()}
        matrices = {each: each.transform(X) for each in preprocessors}
        rates: Any = sum(
            self.shares[name] * steps.run(part.steps(self.task), matrices[part.preprocessor])
            for name, part in self.parts_.items()
        )
        predicted = in_target_units(rates, exposure)
        return self.calibration_.apply(predicted) if self.calibration_ else self._plain(predicted)

    def _encode(self, X: Any, options: ReadOptions | None = None) -> tuple[Floats, Floats | None]:
        return self.schema.encode(_as_table(X), options or ReadOptions())

    def _encode_target(self, y: Any) -> Floats:
        return np.asarray(y, float)

    def _plain(self, predicted: Floats) -> Estimates:
        return Estimates(predicted, predicted)

    def _bounds(
        self, X: Floats, exposure: Floats | None, predicted: Floats, level: float
    ) -> tuple[Floats, Floats]:
        raise InputError("a classifier gives each class's probability, and no interval")


class TableRegressor(RegressorMixin, TableModel):
    def predict_interval(
        self, X: Any, level: float = 0.9, options: ReadOptions | None = None
    ) -> tuple[Floats, Floats, Floats]:
        """The prediction, and lower and upper bounds that hold `level` of unseen rows."""
        encoded, exposure = self._encode(X, options)
        predicted = self.predict_encoded(encoded, exposure)
        return predicted, *self._bounds(encoded, exposure, predicted, level)

    def _bounds(
        self, X: Floats, exposure: Floats | None, predicted: Floats, level: float
    ) -> tuple[Floats, Floats]:
        if self.calibration_ is None:
            raise InputError("this model was fitted again outside a run, so it has no intervals")
        if not self.calibration_.widens:
            return self.calibration_.bounds(predicted, level)
        doubt = in_target_units(doubt_of(X, self.support_, self.predict_encoded), exposure)
        drift = self.calibration_.drift_at(X, self.support_)
        return self.calibration_.bounds(predicted, level, np.hypot(doubt, drift))


class TableClassifier(ClassifierMixin, TableModel):
    task: Classification

    @property
    def classes_(self) -> np.ndarray:
        return self.task.labels

    def predict_proba(self, X: Any, options: ReadOptions | None = None) -> Floats:
        """A row for each row, and a column for each of `classes_`."""
        return self.predict_encoded(*self._encode(X, options))

    def _encode_target(self, y: Any) -> Floats:
        labels = np.asarray(y, dtype=object)
        numbers = pd.Index(self.classes_, dtype=object).get_indexer(pd.Index(labels, dtype=object))
        if (numbers < 0).any():
            raise InputError(f"{labels[numbers < 0][0]!r} is none of this model's classes")
        return numbers.astype(float)

    def _plain(self, predicted: Floats) -> Estimates:
        return Estimates(predicted, predicted.argmax(axis=1))


def model_class(task: Task) -> type[TableModel]:
    return TableClassifier if isinstance(task, Classification) else TableRegressor


def _as_table(X: Any) -> Any:
    return np.array(X, dtype=object) if isinstance(X, list) else X
