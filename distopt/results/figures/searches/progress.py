"""The best score so far, trial by trial."""

import math
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from distopt.arrays import Floats
from distopt.results.analysis import searches
from distopt.results.analysis.sampling import sample
from distopt.results.figures.scales import Scale
from distopt.results.figures.searches.losses import LossAxis, Measure
from distopt.results.figures.searches.marks import MOST_POINTS, TrialMarks
from distopt.results.figures.styled import (
    COLUMN,
    LEGEND_ROW,
    PAGE,
    RED,
    Margins,
    StyledFigure,
    line_style,
    new_figure,
)
from distopt.results.figures.subjects import SEARCH, TABLES, Subject, only_for
from distopt.results.figures.text import NORMAL, TITLE, shortened, width_of
from distopt.results.run import Run
from distopt.results.search.arrays import losses_of, valued
from distopt.results.search.result import Result
from distopt.results.text.names import Labels, Names

NAME_ROOM = 2.6
"""In inches."""
OPENING = 0.2
"""The share of trials whose scores may be off the scale: they would squash those that differ."""


@only_for(*TABLES, SEARCH)
def convergence(run: Subject, *, labels: Labels = None) -> StyledFigure:
    """The best score after each trial: of each family of a run, or each objective of a search."""
    names = Names(run, labels)
    return _of_families(run, names) if isinstance(run, Run) else _of_objectives(run, names)


def _of_objectives(result: Result, names: Names) -> StyledFigure:
    statuses, trials = result.trials["status"].to_numpy(), result.trials["trial"].to_numpy()
    rows = sample(len(trials), MOST_POINTS)
    measures = [Measure.of_objective(result, name) for name in valued(result) or result.objectives]
    with new_figure(result, 5.5, names) as figure:
        marks, height = TrialMarks(), 2.4 if len(measures) == 1 else 1.6
        panels = figure.panels(len(measures), height, Margins(bottom=0.42), header=0.2)
        for axes, measure in zip(panels, measures, strict=True):
            losses = losses_of(result, measure.label)
            up = LossAxis(measure, losses)
            across = _frame(axes, up, trials.max() + 1, names.column(measure.label))
            marks.trials(axes, trials[rows] + 1.0, across, losses[rows], up, statuses[rows])
            [[curve]] = searches.best_so_far(result.trials.assign(loss=losses)).values()
            line = _line(axes, up.line(np.where(np.isinf(curve), np.nan, curve)), "Best so far", 0)
            line.set(color=RED)
        handles = [line] * bool(result.ranked) + marks.legend()
        figure.top_legend(handles, columnspacing=0.8, handletextpad=0.4)
    return figure


def _of_families(run: Run, names: Names) -> StyledFigure:
    """Over all of a family's searches, if there were several."""
    curves = {
        family: np.concatenate(list(searches.best_so_far(trials).values())).min(axis=0)
        for family, trials in searches.by_family(run).items()
    }
    finals = [curve[-1] for curve in curves.values()]
    losses = LossAxis(Measure.of_run(run), np.concatenate(list(curves.values())), finals)
    texts = [shortened(names.model(family), NAME_ROOM, NORMAL, lines=2) for family in curves]
    margins = Margins(right=0.55 + max(width_of(text, NORMAL) for text in texts), bottom=0.42)
    height = max(2.4, LEGEND_ROW * sum(1 + text.count("\n") for text in texts))
    with new_figure(run, min(PAGE, round(4.3 + margins.right, 1)), names) as figure:
        (axes,) = figure.panels(1, height, margins)
        _frame(axes, losses, max(map(len, curves.values())))
        lines = [
            _line(axes, losses.line(curve), family, at)
            for at, (family, curve) in enumerate(curves.items())
        ]
        figure.side_legend(axes, lines, texts)
    return figure


@only_for(*TABLES)
def optimizers(run: Run, *, labels: Labels = None) -> StyledFigure:
    """For each family, each optimizer's best score so far: the median and quartiles over seeds."""
    names, families = Names(run, labels), searches.by_family(run)
    compared = list(run.summary["settings"]["optimizer"])
    columns, width, per_row = (1, COLUMN + 0.5, 2) if len(families) == 1 else (2, PAGE, 3)
    with new_figure(run, width, names) as figure:
        margins, header = Margins(bottom=0.46, top=0.36), math.ceil(len(compared) / per_row)
        panels = figure.panels(
            len(families), 2.0, margins, columns=columns, header=LEGEND_ROW * header
        )
        for axes, (family, trials) in zip(panels, families.items(), strict=True):
            room = width / columns - margins.left
            axes.set_title(shortened(names.model(family), room, TITLE, lines=2))
            curves = searches.best_so_far(trials)
            quartiles = {name: _quartiles(seeds) for name, seeds in curves.items()}
            stack = np.array(list(quartiles.values()))
            length = stack.shape[-1]
            shown = np.append(stack[:, 1, int(OPENING * length) :], stack[..., -1])
            shown = shown[np.isfinite(shown)]
            best = min(seeds.min() for seeds in curves.values())
            losses = LossAxis(Measure.of_run(run), np.array([best]), shown)
            _frame(axes, losses, length)
            for name, each in quartiles.items():
                low, median, high = losses.line(each)
                _line(axes, median, name, at := compared.index(name))
                colour = line_style(at)["color"]
                band: dict[str, Any] = {"color": colour, "alpha": 0.12, "lw": 0, "step": "post"}
                axes.fill_between(1 + np.arange(length), low, high, **band)
        lines: list[Artist] = [Line2D([], [], **line_style(at)) for at in range(len(compared))]
        texts = [
            shortened(names.optimizer(name), width / per_row - 0.5, NORMAL) for name in compared
        ]
        figure.top_legend(lines, labels=texts, ncols=per_row, handlelength=2.6, columnspacing=1)
    return figure


def _quartiles(seeds: Floats) -> Floats:
    """Over the rows. One that lies next to a search with no finished trial is infinite."""
    lower, upper = (np.quantile(seeds, [0.25, 0.5, 0.75], 0, method=m) for m in ("lower", "higher"))
    return (lower + upper) / 2


def _frame(axes: Axes, losses: LossAxis, trials: int, label: str = "") -> Scale:
    across = Scale(0, max(5, 1.02 * trials))
    across.apply(axes.xaxis, "Trials")
    losses.scale.apply(axes.yaxis, label or f"Best {losses.label}")
    return across


def _line(axes: Axes, scores: Floats, label: str, at: int) -> Artist:
    end: dict[str, Any] = {"marker": "o", "ms": 3, "markevery": [len(scores) - 1]}
    trial = 1 + np.arange(len(scores))
    return axes.plot(trial, scores, label=label, ds="steps-post", **line_style(at), **end)[0]
