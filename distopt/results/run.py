"""A finished run, read from its files."""

import contextlib
import dataclasses
import json
import zipfile
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import pandas as pd

from distopt.arrays import Floats, Ints
from distopt.errors import InputError
from distopt.evaluation.intervals import Calibration
from distopt.evaluation.selection import BLEND
from distopt.evaluation.table_model import TableModel, as_rate
from distopt.models.catalogue import find_family
from distopt.models.family import Regressor, StaleState
from distopt.results import archive, layout
from distopt.storage import Folder, Location
from distopt.tables import Preprocessor, Schema, read_own_csv


@dataclasses.dataclass(frozen=True)
class StoredTable:
    """The rows that the saved models were fitted on, as the schema encodes them."""

    schema: Schema
    X: Floats
    y: Floats
    weights: Floats | None
    exposure: Floats | None
    train: Ints
    test: Ints
    """With `train`, the held-out split; the last outer fold if the test was nested."""


class Run:
    """What `tune` returns and `load` opens."""

    def __init__(self, files: Mapping[str, bytes], location: str | None = None) -> None:
        self.location = location
        self.files = files
        self._estimators: dict[str, Regressor] = {}
        with self._reading(layout.SUMMARY) as content:
            self.summary: dict[str, Any] = json.loads(content)
            written_in = self.summary["format"]
        if written_in > layout.FORMAT:
            raise InputError(f"{location} has format {written_in}; it needs a newer distopt")
        self.models: Mapping[str, TableModel] = _Models(self)

    def __repr__(self) -> str:
        best = self.summary["best"]
        return f"<Run: {best['model']} for {self.summary['target']!r}, test scores {best['test']}>"

    @property
    def model(self) -> TableModel:
        """The model with the best cross-validated score, fitted on all rows."""
        return self.models[self.summary["best"]["model"]]

    @cached_property
    def leaderboard(self) -> pd.DataFrame:
        return leaderboard_of(self.summary)

    @cached_property
    def trials(self) -> pd.DataFrame:
        with self._reading(layout.TRIALS) as content:
            return read_own_csv(content).astype({"loss": float}).fillna({"cause": ""})

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Each model's training, out-of-fold and test predictions, beside the reference values."""
        with self._reading(layout.PREDICTIONS) as content:
            return read_own_csv(content)

    @cached_property
    def table(self) -> StoredTable:
        with self._reading(layout.DATA) as content:
            stored = archive.unpack(content)
            return StoredTable(Schema.from_json(stored.pop("schema")), **stored)

    def training_matrix(self) -> tuple[Floats, Floats, Floats | None]:
        """The preprocessed inputs, target and weights that the saved estimators were fitted to."""
        table = self.table
        return self._preprocessor.transform(table.X), *as_rate(
            table.y, table.weights, table.exposure
        )

    def export(self, model: str | None = None) -> Any:
        """A model as a fitted scikit-learn pipeline that runs without distopt."""
        from distopt.results.export import plain_pipeline

        return plain_pipeline(self.models[model] if model else self.model, *self.training_matrix())

    @cached_property
    def _entries(self) -> dict[str, dict[str, Any]]:
        return {row["model"]: row for row in self.summary["leaderboard"] if not row["baseline"]}

    @cached_property
    def _preprocessor(self) -> Preprocessor:
        with self._reading(layout.PREPROCESSOR) as content:
            return Preprocessor.from_state(self.table.schema, archive.unpack(content))

    def _model(self, name: str) -> TableModel:
        shares = self._entries[name]["params"] if name == BLEND else {name: 1.0}
        unfitted = {family: self._unfitted(family) for family in shares}
        model = TableModel(self.table.schema, unfitted, shares)
        model.preprocessor_ = self._preprocessor
        model.estimators_ = {family: self._fitted(family) for family in shares}
        with self._reading(layout.CALIBRATION) as content:
            stored = archive.unpack(content)
            fields = (field.name for field in dataclasses.fields(Calibration))
            model.calibration_ = Calibration(*(stored[f"{name}.{field}"] for field in fields))
        return model

    def _unfitted(self, family: str) -> Regressor:
        settings = self.summary["settings"]
        build = find_family(family, settings["ensemble"]).estimator
        return build(**self._entries[family]["params"], random_state=settings["random_state"])

    def _fitted(self, family: str) -> Regressor:
        if family not in self._estimators:
            estimator = self._unfitted(family)
            with self._reading(layout.model_file(family)) as content:
                try:
                    self._estimators[family] = estimator.restore(archive.unpack(content))
                except StaleState:
                    self._estimators[family] = estimator.fit(*self.training_matrix())
        return self._estimators[family]

    @contextlib.contextmanager
    def _reading(self, name: str) -> Iterator[bytes]:
        try:
            yield self.files[name]
        except (KeyError, ValueError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise InputError(f"{name} in {self.location} is missing or damaged: {error}") from error


class _Models(Mapping[str, TableModel]):
    """Opens each model when it is first asked for."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._opened: dict[str, TableModel] = {}

    def __getitem__(self, name: str) -> TableModel:
        if name not in self._run._entries:
            raise UnknownModel(f"this run has no model {name!r}; it has {', '.join(self)}")
        if name not in self._opened:
            self._opened[name] = self._run._model(name)
        return self._opened[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._run._entries)

    def __len__(self) -> int:
        return len(self._run._entries)

    def __repr__(self) -> str:
        return f"<models: {', '.join(self)}>"


class UnknownModel(InputError, KeyError):
    __str__ = InputError.__str__


def load(location: Location) -> Run:
    """Opens a run folder. It runs none of the folder's content as code."""
    folder = Folder(location)
    if not folder.exists():
        raise InputError(f"there is no run folder at {folder}")
    names = folder.names(recursive=False)
    if layout.SUMMARY not in names:
        unfinished = "; the run is unfinished, so repeat its command" * bool(
            folder.names("journal")
        )
        raise InputError(f"{folder} has no {layout.SUMMARY}{unfinished}")
    stored = layout.stored_in(names + folder.names("models"))
    return Run({name: folder.read(name) for name in stored}, str(folder))


def leaderboard_of(summary: Mapping[str, Any]) -> pd.DataFrame:
    rows = summary["leaderboard"]
    return pd.DataFrame(
        [
            {
                "model": row["model"],
                **score_columns(row),
                "baseline": row["baseline"],
                "params": json.dumps(row["params"]),
            }
            for row in rows
        ]
    )


def score_columns(entry: Mapping[str, Any]) -> dict[str, float]:
    """An entry's scores under flat names, such as cv_rmse and cv_rmse_std."""
    return {
        f"{kind}_{metric}{suffix}": value
        for suffix in ("", "_std")
        for kind in ("cv", "test")
        for metric, value in entry[kind + suffix].items()
    }
