"""Draws the figures that suit a run or a search, as files and as images for the page."""

import base64
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from distopt.errors import InputError
from distopt.evaluation.selection.ranking import BLEND
from distopt.results import figures
from distopt.results.analysis import insights, searches, slices
from distopt.results.figures.inputs.surfaces import number_places, surface_sweeps
from distopt.results.figures.styled import StyledFigure
from distopt.results.figures.subjects import Subject, suits
from distopt.results.formats import DPI
from distopt.results.report.options import OF_INPUTS, ReportOptions
from distopt.results.run import Run
from distopt.results.search.arrays import curves_of, valued
from distopt.results.search.result import Result

PIXELS_PER_INCH = 125
"""On the page, where a figure's small print should be about as large as a caption's."""


@dataclass(frozen=True)
class Image:
    files: dict[str, bytes]
    width: int
    data_url: str

    @classmethod
    def of(cls, name: str, figure: StyledFigure, options: ReportOptions) -> "Image":
        # The page gets a PNG, whose size does not grow with the points, unless it lacks letters.
        kind, media = ("svg", "svg+xml") if figure.lacks_glyphs else ("png", "png")
        saved = figure.to_files([(kind, DPI), *((each, options.dpi) for each in options.formats)])
        files = {f"figures/{name}.{each}": saved[each, options.dpi] for each in options.formats}
        data_url = f"data:image/{media};base64,{base64.b64encode(saved[kind, DPI]).decode()}"
        return cls(files, round(PIXELS_PER_INCH * figure.get_figwidth()), data_url)


def images(run: Run, options: ReportOptions) -> dict[str, Image]:
    model, label, fix = options.model, options.label, options.fix
    fixed, is_regression = slices.fixed_values(run, fix), not run.table.schema.classes

    def count(among: Collection[int] | None = None) -> int:
        return len(insights.sweeps(run, model, None, 2, 2, fixed, among))

    numbers, free = number_places(run), slices.free_features(run, fixed)
    if options.surface:
        named = surface_sweeps(run, model, options.surface, fixed)
        is_smooth = all(sweep.place in numbers for sweep in named)
    else:
        is_smooth = count(numbers) == 2
    # With more inputs, the points would not lie on the curves.
    has_curves = is_regression and count(free) == len(free) and bool({*free} & {*numbers})
    has_curves = has_curves and len(slices.complete_rows(run, fixed, free)) > 0
    asks_for_curves = options.curves is not None or options.at is not None
    if asks_for_curves and not is_regression:
        raise InputError("--curves draws a measured number, and this run is a classification")
    tuned = [entry for entry in run.summary["leaderboard"] if entry["model"] != BLEND]
    tested = run.predictions.loc[run.predictions["split"] == "test", "reference"]
    has_data = {
        figures.predictions: True,
        figures.residuals: True,
        figures.confusion_matrix: True,
        figures.class_scores: len(run.table.schema.classes) > 2,
        figures.roc: tested.nunique() > 1,
        figures.precision_recall: tested.nunique() > 1,
        figures.calibration: True,
        figures.convergence: True,
        figures.optimizers: searches.is_comparison(run),
        figures.hyperparameters: any(entry["params"] for entry in tuned),
        figures.importance: True,
        figures.partial_dependence: bool(insights.sweeps(run, model, None, 1, 2)),
        figures.response_surface: bool(options.surface) or count() == 2,
        figures.surface_3d: is_smooth and (label is not None or len(run.table.schema.classes) <= 2),
        figures.curves: asks_for_curves or has_curves,
        figures.relevances: bool(insights.relevances(run)),
    }
    of_surface = {"features": options.surface, "model": model, "label": label, "fix": fix}
    arguments: dict[Any, dict[str, Any]] = {
        figures.importance: {"model": model},
        figures.partial_dependence: {"model": model, "label": label},
        figures.response_surface: of_surface,
        figures.surface_3d: of_surface,
        figures.curves: {"features": options.curves, "model": model, "at": options.at, "fix": fix},
    }
    return _drawn(run, has_data, options, arguments)


def search_images(result: Result, options: ReportOptions) -> dict[str, Image]:
    if given := [name for name in OF_INPUTS if getattr(options, name)]:
        option = "class" if given[0] == "label" else given[0]
        raise InputError(f"--{option} is for a table's run, and this is the journal of a search")
    has_values = bool(valued(result))
    has_data = {
        figures.convergence: has_values,
        figures.learning_curves: bool(curves_of(result)),
        figures.pareto: len(result.objectives) > 1 and bool(result.ranked),
        figures.importance: bool((result.importances > 0).any(axis=None)),
        figures.hyperparameters: has_values and bool(result.parameters),
    }
    return _drawn(result, has_data, options, {})


def _drawn(
    subject: Subject,
    has_data: Mapping[Any, bool],
    options: ReportOptions,
    arguments: Mapping[Any, Mapping[str, Any]],
) -> dict[str, Image]:
    """All are laid out before any is saved, so that a bad option is refused at once."""
    drawn = {
        draw.__name__: draw(subject, labels=options.labels, **arguments.get(draw, {}))
        for draw in has_data
        if has_data[draw] and suits(draw, subject)
    }
    return {name: Image.of(name, drawn.pop(name), options) for name in list(drawn)}
