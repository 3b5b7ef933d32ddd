"""Every trial's score against each of its hyperparameters.

A panel for each would take seconds to draw, so the hyperparameters of a family or an objective are
bands of one panel, whose x is in inches.
"""

import json
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from distopt.arrays import Floats, Ints
from distopt.errors import InputError
from distopt.results.analysis import searches
from distopt.results.analysis.sampling import sample
from distopt.results.figures.scales import Scale
from distopt.results.figures.searches.bands import TINY, Band
from distopt.results.figures.searches.losses import LossAxis, Measure
from distopt.results.figures.searches.marks import TrialMarks
from distopt.results.figures.styled import GREY, PAGE, Margins, StyledFigure, new_figure
from distopt.results.figures.subjects import SEARCH, TABLES, Subject, only_for
from distopt.results.figures.text import SMALL, TITLE, shortened
from distopt.results.run import Run
from distopt.results.search.arrays import losses_of, params_of, valued
from distopt.results.search.result import Result
from distopt.results.text.names import Labels, Names

MOST_TRIALS = 300
"""Of each family or objective."""
MARGINS = Margins(left=0.66, right=0.06, bottom=0.5, top=0.2)
ROW = PAGE - MARGINS.left - MARGINS.right


@dataclass(frozen=True)
class _ShownTrials:
    """Of one family or objective, the best first."""

    title: str
    measure: Measure
    losses: Floats
    statuses: Any
    bands: list[Band]


@only_for(*TABLES, SEARCH)
def hyperparameters(
    run: Subject, model: str | None = None, *, objective: str | None = None, labels: Labels = None
) -> StyledFigure:
    """For every family of a run, or every objective of a search, or for the one named."""
    names = Names(run, labels)
    if isinstance(run, Run):
        shown, height, least, best = _families(run, model, names), 0.95, 0.0, "Chosen"
    else:
        shown, height, least, best = (
            _objectives(run, objective or model, names),
            1.4,
            ROW / 4,
            "Best",
        )
    rows = [(each, row) for each in shown for row in _rows(each.bands, least)]
    if not rows:
        titles = ", ".join(each.title for each in shown if each.title) or "the search"
        raise InputError(f"{titles} had no hyperparameters to tune")
    with new_figure(run, PAGE, names) as figure:
        marks = TrialMarks()
        panels = figure.panels(len(rows), height, MARGINS, header=0.2)
        for axes, (trials, bands) in zip(panels, rows, strict=True):
            axes.set_title(shortened(trials.title, ROW, TITLE))
            up = LossAxis(trials.measure, trials.losses)
            x = _frame(axes, up, bands)
            marks.trials(axes, x, Scale(0, ROW), trials.losses, up, trials.statuses)
            if trials.statuses[0] == "ok":
                marks.best(axes, x[0], up.scores(trials.losses[0]), best)
        figure.top_legend(marks.legend())
    return figure


def _families(run: Run, model: str | None, names: Names) -> list[_ShownTrials]:
    families = searches.by_family(run)
    if model is not None:
        if model not in families:
            raise InputError(f"this run tuned {', '.join(families)}, not {model!r}")
        families = {model: families[model]}
    # One trial shows nothing of how the score depends on a setting.
    families = {name: each for name, each in families.items() if len(each) > 1} or families
    return [_family(run, names.model(family), trials) for family, trials in families.items()]


def _family(run: Run, title: str, trials: pd.DataFrame) -> _ShownTrials:
    trials = trials[trials["status"] != "failed"]
    trials = trials.iloc[_best_and_others(trials["loss"].to_numpy(), trials["status"].to_numpy())]
    params = [json.loads(text) for text in trials["params"]]
    bands = _varying([Band(name, params) for name in params[0]])
    losses, statuses = trials["loss"].to_numpy(), trials["status"].to_numpy()
    return _ShownTrials(title, Measure.of_run(run), losses, statuses, bands)


def _objectives(result: Result, objective: str | None, names: Names) -> list[_ShownTrials]:
    shown, statuses, params = [], result.trials["status"].to_numpy(), params_of(result)
    for name in [objective] if objective else valued(result) or result.objectives:
        measure, losses = Measure.of_objective(result, name), losses_of(result, name)
        rows = _best_and_others(losses, statuses)
        trials = [params[row] for row in rows]
        described = {each["name"]: each for each in result.parameters}
        bands = [Band(key, trials, each, names.column(key)) for key, each in described.items()]
        measure = replace(measure, label=names.column(name))
        shown.append(_ShownTrials("", measure, losses[rows], statuses[rows], _varying(bands)))
    return shown


def _best_and_others(losses: Floats, statuses: Any) -> Ints:
    """The rows to draw. The first is the best finished one, or failing that the best of any."""
    best = np.lexsort([losses, statuses != "ok"])[0]
    others = sample(len(losses), MOST_TRIALS)
    return np.append(best, others[others != best])


def _varying(bands: list[Band]) -> list[Band]:
    return [band for band in bands if band.varies] or bands


def _rows(bands: list[Band], least: float) -> list[list[Band]]:
    """As few rows as hold the bands, with about as many in each where that fits."""

    def fits(row: list[Band]) -> bool:
        return sum(max(band.inches, least) for band in row) <= ROW

    filled: list[list[Band]] = []
    for band in bands:
        if filled and fits([*filled[-1], band]):
            filled[-1].append(band)
        else:
            filled.append([band])
    parts = np.array_split(range(len(bands)), len(filled)) if filled else []
    even = [[bands[at] for at in part] for part in parts]
    return even if all(map(fits, even)) else filled


def _frame(axes: Axes, up: LossAxis, bands: list[Band]) -> Floats:
    """Returns each trial's x in each band."""
    up.scale.apply(axes.yaxis, up.label)
    axes.set_xlim(0, ROW)
    axes.xaxis.set_visible(False)
    widths = np.array([band.inches for band in bands])
    widths += (ROW - widths.sum()) / len(bands)
    starts = widths.cumsum() - widths
    below: dict[str, Any] = {"transform": axes.get_xaxis_transform(), "ha": "center", "va": "top"}
    inch = axes.figure.dpi / axes.bbox.height
    for band, start, width in zip(bands, starts, widths, strict=True):
        axes.text(start + width / 2, -0.18 * inch, band.name, size=SMALL, **below)
        for place, label in band.labels(width).items():
            axes.text(start + place, -0.05 * inch, label, size=TINY, **below)
    axes.vlines(starts[1:], up.scale.low, up.scale.high, color=GREY, lw=0.5)
    return starts + np.array([b.places(w) for b, w in zip(bands, widths, strict=True)]).T
