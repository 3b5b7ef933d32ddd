"""`optimize` and `suggest`, for a run of one target or of several."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from distopt.design import notes, optimum, sheets
from distopt.design.experiments.choosing import REACH, next_settings
from distopt.design.fitted import Fitted, FittedTarget
from distopt.design.problem import DesignProblem
from distopt.design.request import Named, read_request
from distopt.engine.search.plan import check_count
from distopt.errors import InputError
from distopt.wording import quoted

if TYPE_CHECKING:
    from distopt.results.run import Run

COUNT, FRONT_COUNT = 5, 10


class Designs(ABC):
    """Searches over the inputs of fitted models."""

    @abstractmethod
    def runs_by_target(self) -> Mapping[str, "Run"]: ...

    def optimize(
        self,
        *,
        maximize: Named = None,
        minimize: Named = None,
        reach: Named = None,
        fix: Named = None,
        range: Named = None,
        count: int | None = None,
        extrapolate: bool = False,
        interval: float = 0.9,
        model: str | None = None,
        random_state: int = 0,
    ) -> pd.DataFrame:
        """The settings that the model expects to be best; for several goals, their Pareto front.

        >>> run.optimize(maximize="strength", fix={"age": 28}, range={"cement": (None, 350)})

        maximize, minimize: A target or an input, or a list of them. For a class's probability,
            {"grade": "A"}.
        reach: Wanted values of targets, as in {"strength": 40}.
        fix: Values of inputs, or one of the table's groups.
        range: (low, high) for inputs or targets, with None for an open end; or a category's levels.
        count: How many distinct settings; by default 5, or 10 of a front.
        extrapolate: Go anywhere within the ranges, however unlike the rows that is.
        interval: The level of the bounds.
        model: A line of the leaderboard; by default the winner.
        random_state: The same seed gives the same settings.

        A row has the inputs, each target with its interval, the nearest measured row and a caution.
        `attrs["notes"]` lists what the command line would say.
        """
        with threadpool_limits(1):
            problem = self._problem(locals(), None if extrapolate else 1.0)
            if not (goals := problem.request.goals):
                raise InputError(
                    "say what is wanted: --maximize, --minimize or --reach, with a target such as "
                    + quoted(problem.fitted.targets[0].name)
                )
            if len(goals) > 1:
                settings = optimum.pareto_settings(problem, count := count or FRONT_COUNT)
            else:
                settings = optimum.best_settings(problem, count := count or COUNT)
            sheet = sheets.optimum_sheet(problem, settings, interval)
            remarks = [*notes.on_region(problem, len(settings), count), *self._notes_on_runs()]
            remarks += notes.on_overshoot(problem, settings)
            remarks += notes.on_best(problem, settings[0]) if len(goals) == 1 else []
        sheet.attrs = {"notes": remarks, "goals": [problem.name(goal.quantity) for goal in goals]}
        return sheet

    def suggest(
        self,
        *,
        maximize: Named = None,
        minimize: Named = None,
        reach: Named = None,
        fix: Named = None,
        range: Named = None,
        count: int | None = None,
        extrapolate: bool = False,
        interval: float = 0.9,
        model: str | None = None,
        random_state: int = 0,
    ) -> pd.DataFrame:
        """The next `count` experiments: towards the goals, or without any, to learn the most.

        >>> sheet = run.suggest(maximize="yield", count=8)

        The options are those of `optimize`. The targets' columns are empty: fill them in, append
        the sheet to the table and tune again. `tune` leaves out the sheet's predictions.
        """
        with threadpool_limits(1):
            problem = self._problem(locals(), None if extrapolate else REACH)
            settings = next_settings(problem, count := count or COUNT, random_state)
            sheet = sheets.experiment_sheet(problem, settings, interval)
        sheet.attrs = {"notes": list(notes.on_region(problem, len(settings), count))}
        return sheet

    def _problem(self, options: Mapping[str, Any], reach: float | None) -> DesignProblem:
        if options["count"] is not None:
            check_count("count", options["count"])
        check_count("the seed", options["random_state"], least=0)
        fitted = fitted_models(self.runs_by_target().values(), options["model"])
        asked = (options[name] for name in ("maximize", "minimize", "reach", "fix", "range"))
        return DesignProblem(fitted, read_request(fitted, *asked), reach, options["random_state"])

    def _notes_on_runs(self) -> Iterator[str]:
        runs = self.runs_by_target()
        if any(run.table.lines is None for run in runs.values()):
            yield f"In this earlier run, {sheets.NEAREST_ROW} 1 is the first row under the header."
        for target, run in runs.items():
            if (baseline := run.summary["best"].get("beaten_by")) in ("mean", "class shares"):
                yield (
                    f"No model of {quoted(target)} clearly beats the baseline '{baseline}', so "
                    "these settings are little better than guesses. suggest plans more experiments."
                )


def fitted_models(runs: Iterable["Run"], model: str | None = None) -> Fitted:
    return Fitted([_fitted(run, model or run.summary["best"]["model"]) for run in runs])


def group_setting(run: "Run", fix: Mapping[str, Any]) -> tuple[float, dict[int, float]]:
    """The known group that `fix` names, and by their places the inputs that are then fixed."""
    request = read_request(fitted_models([run]), None, None, None, fix, None)
    assert request.group
    (code,) = request.group.ids.values()
    levels = {place: float(only) for place, (only,) in request.levels.items()}
    return code, levels | {place: value for place, (value, _) in request.ends.items()}


def _fitted(run: "Run", name: str) -> FittedTarget:
    model, table, summary = run.models[name], run.table, run.summary
    by_split = dict(list(run.predictions.groupby("split")))
    # predictions.csv lists each split's rows in the order of the stored table.
    numbers = by_split["train"]["row"].to_numpy(float)
    if table.numbers is not None:
        numbers = table.numbers
    elif summary["settings"].get("test_data"):
        numbers = np.append(numbers, np.full(len(table.y) - len(numbers), np.nan))
    elif not summary["evaluation"]["nested"]:
        numbers = np.sort(np.append(numbers, by_split["test"]["row"]))
    # Rows that were dropped as outliers support nothing.
    kept = max((run.fitted_rows(member) for member in model.shares), key=len)
    columns = [f"{name}:p_{label}" for label in table.schema.classes] or name
    out_of_fold = by_split["out_of_fold"].groupby("row")[columns].mean().reindex(numbers[kept])
    if table.lines is not None:
        numbers = np.where(np.isnan(numbers), np.nan, table.lines)
    given = summary["settings"] | summary["evaluation"]
    roles = {role: given[role] for role in ("group", "time", "weight") if given.get(role)}
    return FittedTarget(model, table.part(kept), numbers[kept], out_of_fold.to_numpy(float), roles)
