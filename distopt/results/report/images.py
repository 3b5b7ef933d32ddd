"""Draws the figures that suit a run or a search, as files and as images for the page."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from distopt.evaluation.selection.ranking import BLEND
from distopt.results import figures
from distopt.results.analysis import insights, searches
from distopt.results.figures.styled import StyledFigure
from distopt.results.figures.subjects import Subject, suits
from distopt.results.run import Run
from distopt.results.search.arrays import curves_of, valued
from distopt.results.search.result import Result

PIXELS_PER_INCH = 125
"""On the page, where a figure's small print should be about as large as a caption's."""


@dataclass(frozen=True)
class Image:
    name: str
    png: bytes
    svg: bytes
    width: int
    needs_browser_fonts: bool

    @classmethod
    def of(cls, name: str, figure: StyledFigure) -> "Image":
        width = round(PIXELS_PER_INCH * figure.get_figwidth())
        return cls(name, figure.to_bytes("png"), figure.to_bytes("svg"), width, figure.lacks_glyphs)

    @property
    def files(self) -> dict[str, bytes]:
        return {f"figures/{self.name}.png": self.png, f"figures/{self.name}.svg": self.svg}

    @property
    def data_url(self) -> str:
        """The PNG, whose size does not grow with the points, unless it lacks some letters."""
        kind, content = ("svg+xml", self.svg) if self.needs_browser_fonts else ("png", self.png)
        return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def images(run: Run) -> dict[str, Image]:
    varying = len(insights.sweeps(run, None, None, most=2, points=2))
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
        figures.partial_dependence: varying >= 1,
        figures.response_surface: varying >= 2,
        figures.relevances: bool(insights.relevances(run)),
    }
    return _drawn(run, has_data)


def search_images(result: Result) -> dict[str, Image]:
    has_values = bool(valued(result))
    has_data = {
        figures.convergence: has_values,
        figures.learning_curves: bool(curves_of(result)),
        figures.pareto: len(result.objectives) > 1 and bool(result.ranked),
        figures.importance: bool((result.importances > 0).any(axis=None)),
        figures.hyperparameters: has_values and bool(result.parameters),
    }
    return _drawn(result, has_data)


def _drawn(subject: Subject, has_data: Mapping[Any, bool]) -> dict[str, Image]:
    drawn = (draw for draw in has_data if has_data[draw] and suits(draw, subject))
    return {draw.__name__: Image.of(draw.__name__, draw(subject)) for draw in drawn}
