"""What a search of the user's own function or estimator found."""

import contextlib
from collections.abc import Iterable
from functools import cached_property
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd

from distopt.engine.journal.about import About
from distopt.engine.search.goals import Bounds, Direction
from distopt.engine.search.trial import Trial
from distopt.engine.search.trial_table import as_plain, columns_of
from distopt.errors import SearchFailed
from distopt.pareto import non_dominated
from distopt.spaces.space import Params
from distopt.storage import Location
from distopt.values import own_copy


class Result:
    """What `minimize` returns, and `load` makes of a journal. Its values have your own signs.

    best_params, best_value: Of the best finished, feasible trial, by the first objective. If there
        is none, they raise `SearchFailed` and say why.
    best_trial: That trial's number, or None.
    trials: A row for each trial, with a `param_<name>` column for each parameter and a column for
        each output. An output that has the name of another column becomes `output_<name>`.
    pareto: The finished, feasible trials that no other beats on every objective, the best first.
    importances: Each parameter's share of the variation in each objective.
    objectives, constraints: The goals, by their columns in `trials`.
    parameters: The name, kind and range of each parameter.
    steps: By trial number, the first objective's value after each step.
    report(path): Writes one HTML page with the figures.
    name, n_trials: What was searched, and the budget; None if only the clock limited it.
    """

    def __init__(self, about: About, records: Iterable[Trial]) -> None:
        self.about, self.records = about, sorted(records, key=attrgetter("number"))
        self.name, self.n_trials, self.parameters = about.name, about.n_trials, about.parameters
        self._goals = about.goals

    def __repr__(self) -> str:
        if not self.ranked:
            return f"<Result: {self.why_no_best}>"
        return f"Result(best_params={self.best_params!r}, best_value={self.best_value!r})"

    @property
    def best_trial(self) -> int | None:
        """The number of the best finished, feasible trial, or None."""
        return self.ranked[0].number if self.ranked else None

    @property
    def best_params(self) -> Params:
        """The best trial's parameters."""
        return own_copy(self._best.params)

    @property
    def best_value(self) -> float:
        """The best trial's first objective, with your own sign."""
        return self._goals.value_of(self._best.loss)

    @property
    def objectives(self) -> dict[str, Direction]:
        """Each objective's direction, by its column in `trials`."""
        return {self.output_columns[key]: each for key, each in self._goals.objectives.items()}

    @property
    def constraints(self) -> dict[str, Bounds]:
        """Each constraint's bounds, by its column in `trials`."""
        return {self.output_columns[key]: each for key, each in self._goals.constraints.items()}

    @cached_property
    def trials(self) -> pd.DataFrame:
        """A row for each trial, with its parameters and outputs."""
        outputs = {name: _column(self._outputs, key) for key, name in self.output_columns.items()}
        columns = self._own_columns(self.records) | outputs
        return pd.DataFrame({name: _series(values) for name, values in columns.items()})

    @cached_property
    def pareto(self) -> pd.DataFrame:
        """The rows of `trials` that no other beats on every objective, the best first."""
        rows = {trial.number: row for row, trial in enumerate(self.records)}
        return self.trials.loc[[rows[trial.number] for trial in self.front]]

    @cached_property
    def steps(self) -> dict[int, list[float]]:
        """By trial number, the first objective's value after each step."""
        stepped = (trial for trial in self.records if trial.outcome.steps)
        return {each.number: [*map(self._goals.value_of, each.outcome.steps)] for each in stepped}

    @cached_property
    def importances(self) -> pd.DataFrame:
        """Each parameter's share of the variation in each objective."""
        from distopt.results.search.importances import importances

        return importances(self)

    def report(self, path: Location = "report.html", **options: Any) -> str:
        """Writes the report, and returns where it is. A folder also gets the figures' files.

        The options are `labels`, `dpi` and `formats`, as in `distopt report`.
        """
        from distopt.results.report import ReportOptions, write_page

        return write_page(self, path, ReportOptions.of(options))

    @cached_property
    def ranked(self) -> list[Trial]:
        """The finished, feasible trials, the best first. Later objectives break ties."""
        finished = (trial for trial in self.records if trial.status == "ok")
        return sorted(finished, key=attrgetter("outcome.losses"))

    @cached_property
    def infeasible(self) -> list[Trial]:
        """The nearest to their constraints first."""
        outside = (trial for trial in self.records if trial.status == "infeasible")
        return sorted(outside, key=attrgetter("outcome.excess"))

    @cached_property
    def front(self) -> list[Trial]:
        if not self.ranked:
            return []
        unbeaten = non_dominated(np.array([trial.outcome.losses for trial in self.ranked]))
        return [self.ranked[place] for place in np.flatnonzero(unbeaten)]

    @cached_property
    def output_columns(self) -> dict[str, str]:
        """Each output's column in `trials`."""
        goals, taken = self._goals, set(self._own_columns([]))
        given = (key for outputs in self._outputs for key in outputs)
        columns = {key: key for key in [*goals.objectives, *goals.constraints, *given]}
        if goals.first == ("loss", "min"):
            taken.remove("loss")  # It is the same thing.
        for key in [key for key in columns if key in taken]:
            name = key
            while name in taken or name in columns.values():
                name = f"output_{name}"
            columns[key] = name
        return columns

    @property
    def why_no_best(self) -> str:
        trials, bounds = self.records, self._goals.constraints
        if self.infeasible:
            nearest = self.infeasible[0]
            values = {key: self._goals.outputs(nearest.outcome)[key] for key in bounds}
            return (
                f"none of the {len(trials)} trials met the constraints {bounds}; "
                f"the nearest was trial {nearest.number}, with {values}"
            )
        if trials and all(trial.status == "failed" for trial in trials):
            return f"all {len(trials)} trials failed, the first with {trials[0].outcome.cause}"
        return "no trial has run to its end"

    @property
    def _best(self) -> Trial:
        if not self.ranked:
            raise SearchFailed(f"there is no best trial: {self.why_no_best}")
        return self.ranked[0]

    @cached_property
    def _outputs(self) -> list[dict[str, Any]]:
        return [self._goals.outputs(trial.outcome) for trial in self.records]

    def _own_columns(self, trials: list[Trial]) -> dict[str, Any]:
        about = self.about
        columns: dict[str, Any] = columns_of(trials, about.name, about.optimizer, about.seed)
        columns["traceback"] = [trial.outcome.traceback for trial in trials]
        params = [as_plain(trial.params) for trial in trials]
        names = (parameter["name"] for parameter in about.parameters)
        return columns | {f"param_{name}": _column(params, name) for name in names}


def _column(rows: list[dict[str, Any]], key: str) -> list[Any]:
    return [row.get(key, np.nan) for row in rows]


def _series(values: list[Any]) -> pd.Series:
    """As objects where pandas would make NaN of None, or refuse a file name that is not UTF-8."""
    if None not in values:
        with contextlib.suppress(UnicodeEncodeError):
            return pd.Series(values)
    return pd.Series(values, dtype=object)
