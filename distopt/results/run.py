"""A finished run, read from its files."""

import contextlib
import dataclasses
import json
import zipfile
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from distopt.arrays import Floats, Ints
from distopt.errors import InputError
from distopt.evaluation.selection.ranking import BLEND
from distopt.evaluation.table_model import TableModel, model_class
from distopt.evaluation.tasks import Task, task_of
from distopt.evaluation.training import FittedFamily, Rows
from distopt.models.catalogue import find_family
from distopt.models.family import Estimator, Family, StaleState, encoding_choices
from distopt.models.own import own_family
from distopt.results import layout
from distopt.results.designs import Designs
from distopt.results.search.loading import holds_search
from distopt.results.stored import archive, format_1, known_groups
from distopt.results.stored.score_tables import leaderboard_of, optional_table
from distopt.storage import Folder, Location
from distopt.tables import Encoding, Preprocessor, Schema, read_own_csv
from distopt.tables.encode.support import Support


@dataclasses.dataclass(frozen=True)
class StoredTable(Rows):
    """The run's rows, as the schema encodes them."""

    train: Ints
    test: Ints
    """With `train`, the held-out split: the last outer fold if nested, or inner fold if one was
    left out."""
    lines: Ints | None = None
    """Where each row is in its file, the header counted. Not every run has recorded them."""
    ids: Floats | None = None
    """Each row's place among the known groups, if the winner has those."""
    numbers: Floats | None = None
    """Each row's `row`, NaN in a test file. Only where predictions.csv lists a sample of them."""


class Run(Designs):
    """What `tune` returns and `load` opens: the `files` of a run folder, from `location`.

    `model` is the winner and `models` has every model by name. `leaderboard`, `trials` and
    `predictions` are DataFrames, and `summary` is a dict of the scores and settings.
    """

    def __init__(
        self, files: Mapping[str, bytes], location: str | None = None, trust: bool = False
    ) -> None:
        self.location, self._trusted = location, trust
        self.files = files
        self._models: dict[str, TableModel] = {}
        self._fits: dict[str, tuple[FittedFamily, Ints | None]] = {}
        self._preprocessors: dict[tuple[Encoding, int], Preprocessor] = {}
        with self._reading(layout.SUMMARY) as content:
            self.summary: dict[str, Any] = json.loads(content)
            written_in = self.summary["format"]
        if written_in > layout.FORMAT:
            raise InputError(f"{location} has format {written_in}; it needs a newer distopt")

    def __repr__(self) -> str:
        best = self.summary["best"]
        return f"<Run: {best['model']} for {self.summary['target']!r}, test scores {best['test']}>"

    @property
    def models(self) -> Mapping[str, TableModel]:
        """Every model, by name."""
        # Not kept: the cycle would hold a dropped run's files until a garbage collection.
        return _Models(self)

    @property
    def model(self) -> TableModel:
        """The winner, fitted on all rows."""
        return self.models[self.summary["best"]["model"]]

    @cached_property
    def leaderboard(self) -> pd.DataFrame:
        """A row of scores for each model and baseline."""
        return leaderboard_of(self.summary)

    @cached_property
    def trials(self) -> pd.DataFrame:
        """A row for each trial of each search."""
        with self._reading(layout.TRIALS) as content:
            return read_own_csv(content).astype({"loss": float}).fillna({"cause": ""})

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Each model's training, out-of-fold and test predictions, beside the reference values."""
        with self._reading(layout.PREDICTIONS) as content:
            return read_own_csv(content)

    @cached_property
    def suspects(self) -> pd.DataFrame:
        """The rows whose target is far from what the other rows predict."""
        return optional_table(self.files, layout.SUSPECTS)

    @cached_property
    def group_scores(self) -> pd.DataFrame:
        """The test scores within each group."""
        return optional_table(self.files, layout.GROUPS)

    def fitted_rows(self, member: str) -> Ints:
        """The places in `table` of the rows that a saved fit learnt from."""
        rows = self._fit(member)[1]
        return np.arange(len(self.table.y)) if rows is None else rows

    @cached_property
    def table(self) -> StoredTable:
        """The run's own copy of the table."""
        with self._reading(layout.DATA) as content:
            stored = archive.unpack(content)
            return StoredTable(Schema.from_json(stored.pop("schema")), **stored)

    @cached_property
    def task(self) -> Task:
        """Whether the run is a regression or a classification."""
        settings = self.summary["settings"]
        extrapolate = settings.get("extrapolate", self.summary["format"] == 1)
        return task_of(self.table.schema, self.table.y, extrapolate, settings["scoring"])

    def runs_by_target(self) -> dict[str, "Run"]:
        return {self.summary["target"]: self}

    def report(self, path: Location | None = None, **options: Any) -> str:
        """Draws the report again, in the run's folder or at `path`, and returns where it is.

        The options are those of `distopt report`: `labels`, `dpi`, `formats`, `surface`, `curves`,
        `at`, `fix`, `model`, and `label` for the class.
        """
        from distopt.results.report import ReportOptions, write_page

        return write_page(self, path, ReportOptions.of(options))

    def export(
        self, model: str | None = None, *, include_rows: bool = False, without_rows: bool = False
    ) -> Any:
        """`model`, or the winner, as a fitted scikit-learn pipeline that runs without distopt.

        A model that holds training rows, as KNN does, is refused unless `include_rows` is set.
        `without_rows` takes the best model that holds none.
        """
        from distopt.results.export import model_to_export, plain_pipeline

        name = model_to_export(self.models, model, include_rows, without_rows)
        return plain_pipeline(self.models[name])

    @cached_property
    def _entries(self) -> dict[str, dict[str, Any]]:
        return {row["model"]: row for row in self.summary["leaderboard"] if not row["baseline"]}

    @cached_property
    def members(self) -> dict[str, dict[str, Any]]:
        """Each saved fit's `model`, `params` and `share` of the blend, by its file's name."""
        if "members" in self.summary:
            return self.summary["members"]
        # Before format 3, a blend had only the families' winners.
        shares = self._entries[BLEND]["params"] if BLEND in self._entries else {}
        return {
            name: {"model": name, "params": row["params"], "share": shares.get(name, 0.0)}
            for name, row in self._entries.items()
            if name != BLEND
        }

    def family(self, name: str) -> Family:
        settings = self.summary["settings"]
        if name in settings.get("own_models", ()):
            return own_family(name, None, self.task.name)
        return find_family(name, settings["ensemble"], self.task.name)

    def _model(self, name: str) -> TableModel:
        if name not in self._models:
            self._models[name] = self._opened(name)
        return self._models[name]

    def _opened(self, name: str) -> TableModel:
        table = self.table
        blended = {member: each["share"] for member, each in self.members.items() if each["share"]}
        shares = blended if name == BLEND else {name: 1.0}
        fits = {member: self._fit(member) for member in shares}
        model = model_class(self.task)(
            table.schema,
            self.task,
            {member: clone(fitted.estimator) for member, (fitted, _) in fits.items()},
            shares,
            {m: self._encoding(m, fitted.preprocessor.encoding) for m, (fitted, _) in fits.items()},
        )
        model.parts_ = {member: fitted for member, (fitted, _) in fits.items()}
        known = [table.X if rows is None else table.X[rows] for _, rows in fits.values()]
        model.support_ = Support.fit(table.schema, min(known, key=len))
        with self._reading(layout.CALIBRATION) as content:
            sections = archive.unpack_sections(content)
            earlier = format_1.CALIBRATION if self.summary["format"] == 1 else {}
            model.calibration_ = self.task.calibration(**sections[name], **earlier)
            is_winner = name == self.summary["best"]["model"]
            model.groups_ = known_groups.restored(sections, self.task) if is_winner else None
        return model

    def _encoding(self, member: str, missing: str) -> Encoding:
        return Encoding(missing, **encoding_choices(self.members[member]["params"]))

    def _unfitted(self, member: str) -> Estimator:
        family, settings = self.members[member]["model"], self.summary["settings"]
        if family in settings.get("own_models", ()) and not self._trusted:
            raise InputError(
                f"this model includes {family}, a user's own estimator. That is stored as a "
                "pickle, which can run any code. If you trust the run, open it with --trust "
                "(trust=True); otherwise choose another model with --model"
            )
        params = self.members[member]["params"]
        return self.family(family).candidate(params, settings["random_state"])

    def _fit(self, member: str) -> tuple[FittedFamily, Ints | None]:
        """The member's model, and the rows that it was fitted on; None for all."""
        if member not in self._fits:
            with self._reading(layout.model_file(member)) as content:
                if self.summary["format"] == 1:
                    with self._reading(layout.PREPROCESSOR) as shared:
                        encoder = archive.unpack(shared)
                    stored = format_1.model_sections(encoder, archive.unpack(content))
                else:
                    stored = archive.unpack_sections(content)
                self._fits[member] = self._restored(member, stored), stored["fit"]["rows"]
        return self._fits[member]

    def _restored(self, member: str, stored: dict[str, dict[str, Any]]) -> FittedFamily:
        rows = stored["fit"]["rows"]
        table = self.table if rows is None else self.table.part(rows)
        # Members with one encoding of the same rows share it, so a blend encodes new rows once.
        preprocessor = self._preprocessors.setdefault(
            (self._encoding(member, stored["encoder"]["encoding"]), len(table.y)),
            Preprocessor.from_state(table.schema, stored["encoder"]),
        )
        estimator = self._unfitted(member)
        try:
            estimator.restore(stored.get("estimator", {}))
        except StaleState:
            rates, weights = table.rates()
            estimator.fit(preprocessor.transform(table.X), self.task.as_fitted(rates), weights)
        return FittedFamily(preprocessor, estimator, stored["fit"]["limits"])

    @contextlib.contextmanager
    def _reading(self, name: str) -> Iterator[bytes]:
        try:
            yield self.files[name]
        except InputError:
            raise
        except (KeyError, ValueError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise InputError(f"{name} in {self.location} is missing or damaged: {error}") from error


class _Models(Mapping[str, TableModel]):
    """Opens each model when it is first asked for."""

    def __init__(self, run: Run) -> None:
        self._run = run

    def __getitem__(self, name: str) -> TableModel:
        if name not in self._run._entries:
            raise UnknownModel(f"this run has no model {name!r}; it has {', '.join(self)}")
        return self._run._model(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._run._entries)

    def __len__(self) -> int:
        return len(self._run._entries)

    def __repr__(self) -> str:
        return f"<models: {', '.join(self)}>"


class UnknownModel(InputError, KeyError):
    __str__ = InputError.__str__


def load(location: Location, *, trust: bool = False) -> Run:
    """Opens the run folder at `location`.

    It runs none of the folder's content as code, unless `trust` lets it unpickle the user's own
    estimators that the run was given.
    """
    folder = Folder(location)
    if not folder.exists():
        raise InputError(f"there is no run folder at {folder}")
    names = folder.names(recursive=False)
    if layout.SUMMARY not in names:
        if holds_search(folder):
            raise InputError(
                f"{folder} is the journal of minimize or SearchCV, and holds no model. "
                "distopt.load opens its trials, and `distopt report` draws them"
            )
        unfinished = "; the run is unfinished, so repeat its command" * bool(
            folder.names("journal")
        )
        raise InputError(f"{folder} has no {layout.SUMMARY}{unfinished}")
    stored = layout.stored_in(names + folder.names("models"))
    return Run({name: folder.read(name) for name in stored}, str(folder), trust)
