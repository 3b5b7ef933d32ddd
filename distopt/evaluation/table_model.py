"""The models that users get: from their own table to predictions."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.utils.validation import check_is_fitted

from distopt import steps
from distopt.arrays import Bools, Floats, Ints
from distopt.errors import InputError
from distopt.evaluation.blocks import in_blocks
from distopt.evaluation.contributions import background_size, representatives, shapley_values
from distopt.evaluation.doubt import Doubt
from distopt.evaluation.known_groups.model import KnownGroups
from distopt.evaluation.metrics import Estimates
from distopt.evaluation.tasks import Classification, Task
from distopt.evaluation.training import (
    FittedFamily,
    Rows,
    Training,
    in_target_units,
    scores_in_target_units,
)
from distopt.models.family import Estimator
from distopt.models.own import OwnClassifier, OwnRegressor
from distopt.progress import progress_display
from distopt.tables import Encoding, Preprocessor, ReadOptions, Schema
from distopt.tables.encode.support import Support
from distopt.tables.read.sources import within_memory
from distopt.tables.read.table import Table
from distopt.wording import listed

CAUTION = "caution"
EXPLAINED_CLASS, BASELINE, CONTRIBUTION = "explained_class", "baseline", "contribution_"


class _Inputs(NamedTuple):
    X: Floats
    exposure: Floats | None = None
    ids: Floats | None = None
    """Only if the model knows groups, and the table has their column."""


class TableModel(BaseEstimator):
    """Binds columns by name, preprocesses them, and averages one or more estimators by `shares`.

    `X` is a DataFrame, a file's path, or an array with the features in their order. `options`
    settles what a file leaves open; otherwise it is read as the training table was.
    """

    parts_: dict[str, FittedFamily]
    support_: Support
    calibration_: Any
    groups_: KnownGroups | None = None
    _doubt: Doubt | None = None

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
        """Fits the same settings to other rows. Intervals, calibration and groups need a run."""
        encoded, exposure = self.schema.encode(_as_table(X))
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
        self.groups_ = self._doubt = None
        return self

    def predict(self, X: Any, options: ReadOptions | None = None) -> Any:
        """A number or a label for each row."""
        return self.task.as_written(self._estimates(self._encode(X, options)).decisions)

    def predict_table(
        self,
        X: Any,
        interval: float | None = None,
        keep: Sequence[str] = (),
        options: ReadOptions | None = None,
        *,
        explain: bool = False,
        label: Any = None,
        background: int | None = None,
        progress: bool = False,
    ) -> pd.DataFrame:
        """What `distopt predict` writes, with a row for each row of `X`.

        The columns are those to `keep`, `prediction`, then `lower` and `upper` at the level
        `interval` or `p_<class>` for each class, and `caution`.

        `explain` adds `baseline` and `contribution_<input>`, Shapley values against so many
        `background` rows, which add up to the prediction. A classifier's add up to the probability
        of the class `label`: by default the positive one of two, or else the predicted one.
        """
        if not explain and (label, background) != (None, None):
            raise InputError("--class and --background go with --explain")
        table = self._read(X, options)
        kept, inputs = _kept(table, keep), self._inputs(table)
        values, decisions = self._estimates(inputs)
        columns = {"prediction": self.task.as_written(decisions)}
        if interval is not None:
            columns["lower"], columns["upper"] = self._bounds(inputs, values, interval)
        columns |= self.task.probability_columns(values)
        if explain:
            outputs = self._explained_outputs(decisions, label)
            if self.schema.classes:
                columns[EXPLAINED_CLASS] = self.task.as_written(outputs)
            columns |= self._contributions(inputs, values, outputs, background, progress)
        columns[CAUTION] = self.support_.cautions(inputs.X)
        return _after_kept(kept, columns)

    def predict_encoded(
        self, X: Floats, exposure: Floats | None = None, ids: Floats | None = None
    ) -> Floats:
        """Numbers, or each class's probability. Without `ids`, the rows are of new groups."""
        return self._estimates(_Inputs(X, exposure, ids)).values

    def in_known_group(self, X: Any, options: ReadOptions | None = None) -> Bools:
        """For each row, whether its prediction draws on the training rows of its group."""
        inputs = self._encode(X, options)
        if self.groups_ is None or inputs.ids is None:
            return np.zeros(len(inputs.X), bool)
        return self.groups_.holds(self.groups_.places(inputs.X, inputs.ids))

    def _contributions(
        self, inputs: _Inputs, values: Floats, outputs: Ints, count: int | None, progress: bool
    ) -> dict[str, Floats]:
        X, exposure, ids = inputs
        if count is None:
            count = background_size(X.shape[1])
        if not isinstance(count, Integral) or count < 1:
            raise InputError(f"--background must be a whole number of at least 1, got {count!r}")
        sample = self.support_.sample
        background = sample[
            representatives(sample, self.schema, self.predict_encoded(sample), int(count))
        ]
        with progress_display(progress) as display:
            baseline, parts = shapley_values(self.predict_encoded, X, outputs, background, display)
        rates = {BASELINE: baseline} | {
            CONTRIBUTION + column.name: part
            for column, part in zip(self.schema.features, parts.T, strict=True)
        }
        columns = {name: in_target_units(each, exposure) for name, each in rates.items()}
        if self.groups_ and ids is not None:
            shifts = (values - self.predict_encoded(X, exposure)).reshape(len(X), -1)
            name = CONTRIBUTION + self.groups_.column.name
            columns[name] = columns.get(name, 0) + shifts[np.arange(len(X)), outputs]
        return columns

    def _explained_outputs(self, decisions: Any, label: Any) -> Ints:
        return np.full(len(decisions), 0 if label is None else class_number(self.schema, label))

    def _estimates(self, inputs: _Inputs) -> Estimates:
        if not hasattr(self, "parts_"):
            check_is_fitted(self, "parts_")
        X, exposure, ids = inputs
        # Nothing says that a user's estimator may be called from two threads.
        own = OwnRegressor, OwnClassifier
        is_foreign = any(type(part.estimator) in own for part in self.parts_.values())
        rates = in_blocks(self._rates, X, threaded=not is_foreign)
        if self.calibration_ is None:
            return self._plain(in_target_units(rates, exposure))
        scores = steps.run(self.task.link.steps, rates)
        if self.groups_ and ids is not None:
            scores = self.groups_.moved(scores, X, ids)
        return self.calibration_.of_scores(scores_in_target_units(scores, exposure))

    def _rates(self, X: Floats) -> Any:
        preprocessors = {part.preprocessor for part in self.parts_.values()}
        matrices = {each: each.transform(X) for each in preprocessors}
        return sum(
            self.shares[name] * steps.run(part.steps(self.task), matrices[part.preprocessor])
            for name, part in self.parts_.items()
        )

    @within_memory()
    def _encode(self, X: Any, options: ReadOptions | None = None) -> _Inputs:
        return self._inputs(self._read(X, options))

    def _read(self, X: Any, options: ReadOptions | None) -> Table:
        return self.schema.read(_as_table(X), options or ReadOptions())

    def _inputs(self, table: Table) -> _Inputs:
        ids = self.schema.encode_ids(table, self.groups_.column) if self.groups_ else None
        return _Inputs(*self.schema.encode_table(table), ids)

    def _encode_target(self, y: Any) -> Floats:
        return np.asarray(y, float)

    def _plain(self, predicted: Floats) -> Estimates:
        return Estimates(predicted, predicted)

    def _bounds(self, inputs: _Inputs, predicted: Floats, level: float) -> tuple[Floats, Floats]:
        raise InputError("a classifier gives each class's probability, and no interval")


class TableRegressor(RegressorMixin, TableModel):
    def predict_interval(
        self, X: Any, level: float = 0.9, options: ReadOptions | None = None
    ) -> tuple[Floats, Floats, Floats]:
        """The prediction, and lower and upper bounds that hold `level` of unseen rows."""
        inputs = self._encode(X, options)
        predicted = self._estimates(inputs).values
        return predicted, *self._bounds(inputs, predicted, level)

    def _bounds(self, inputs: _Inputs, predicted: Floats, level: float) -> tuple[Floats, Floats]:
        X, exposure, ids = inputs
        if self.calibration_ is None:
            raise InputError("this model was fitted again outside a run, so it has no intervals")
        if not self.calibration_.widens:
            return self.calibration_.bounds(predicted, level)
        self._doubt = self._doubt or Doubt(self.support_, self.predict_encoded)
        doubt = in_target_units(self._doubt(X), exposure)
        doubt = np.hypot(doubt, self.calibration_.drift_at(X, self.support_))
        lower, upper = self.calibration_.bounds(predicted, level, doubt)
        groups = self.groups_
        # At a level that their own errors are too few for, known groups get the wider interval.
        if groups and ids is not None and groups.calibration.supports(level):
            places = groups.places(X, ids)
            known = groups.holds(places)
            lower[known], upper[known] = groups.calibration.bounds(
                predicted[known], level, doubt[known], groups.spreads[places[known]]
            )
        return lower, upper


class TableClassifier(ClassifierMixin, TableModel):
    task: Classification

    @property
    def classes_(self) -> np.ndarray:
        return self.task.labels

    def predict_proba(self, X: Any, options: ReadOptions | None = None) -> Floats:
        """A row for each row, and a column for each of `classes_`."""
        return self._estimates(self._encode(X, options)).values

    def _encode_target(self, y: Any) -> Floats:
        labels = np.asarray(y, dtype=object)
        numbers = pd.Index(self.classes_, dtype=object).get_indexer(pd.Index(labels, dtype=object))
        if (numbers < 0).any():
            raise InputError(f"{labels[numbers < 0][0]!r} is none of this model's classes")
        return numbers.astype(float)

    def _plain(self, predicted: Floats) -> Estimates:
        return Estimates(predicted, predicted.argmax(axis=1))

    def _explained_outputs(self, decisions: Any, label: Any) -> Ints:
        if label is not None:
            return super()._explained_outputs(decisions, label)
        is_binary = len(self.classes_) == 2
        return np.full(len(decisions), self.task.positive) if is_binary else decisions


def predict_targets(
    models: Mapping[str, TableModel],
    X: Any,
    interval: float | None = None,
    keep: Sequence[str] = (),
    options: ReadOptions | None = None,
    *,
    label: Any = None,
    **explaining: Any,
) -> pd.DataFrame:
    """`predict_table` by each target's model, with columns such as `<target>:prediction`."""
    if len(models) == 1:
        (model,) = models.values()
        return model.predict_table(X, interval, keep, options, label=label, **explaining)
    numbers = [target for target in models if not models[target].schema.classes]
    labelled = [t for t in models if str(label) in map(str, models[t].schema.classes)]
    kept = _kept(next(iter(models.values()))._read(X, options), keep) if len(keep) else {}
    columns: dict[str, Any] = {}
    cautions = []
    for target, model in models.items():
        # An option goes to the targets that it suits. If it suits none, the first refuses it.
        level = interval if target in numbers or not numbers else None
        own_label = label if target in labelled or not labelled else None
        table = model.predict_table(X, level, (), options, label=own_label, **explaining)
        cautions.append(table.pop(CAUTION))
        columns |= {f"{target}:{name}": table[name] for name in table}
    return _after_kept(kept, columns | {CAUTION: merged_cautions(cautions)})


def merged_cautions(of_models: Iterable[Iterable[str]]) -> list[str]:
    """For each row, every caution that any model has, once."""
    return [
        "; ".join(dict.fromkeys(part for text in row if text for part in text.split("; ")))
        for row in zip(*of_models, strict=True)
    ]


def _kept(table: Table, keep: Sequence[str]) -> dict[str, Any]:
    names = table.find([keep] if isinstance(keep, str) else keep, "--keep")
    return {name: table[name].as_written().to_pandas() for name in names}


def _after_kept(kept: dict[str, Any], columns: dict[str, Any]) -> pd.DataFrame:
    if clashes := [name for name in kept if name in columns]:
        raise InputError(f"cannot keep {listed(clashes)}: the output has a column of that name")
    return pd.DataFrame(kept | columns)


def class_number(schema: Schema, label: Any) -> int:
    """The place of a class, which may be given as text."""
    classes = [str(each) for each in schema.classes]
    if str(label) not in classes:
        has = listed(classes) if classes else "none, since it is a regression"
        raise InputError(f"this run has no class {label!r}; it has {has}")
    return classes.index(str(label))


def model_class(task: Task) -> type[TableModel]:
    return TableClassifier if isinstance(task, Classification) else TableRegressor


def _as_table(X: Any) -> Any:
    return np.array(X, dtype=object) if isinstance(X, list) else X
