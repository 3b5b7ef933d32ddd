"""The best score so far, trial by trial."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from distopt.arrays import Floats
from distopt.results.analysis import searches
from distopt.results.analysis.sampling import sample
from distopt.results.figures.scales import Scale
from distopt.results.figures.searches.losses import LossAxis, Measure
from distopt.results.figures.searches.marks import MOST_POINTS, TrialMarks
from distopt.results.figures.styled import (
    COLUMN,
    PAGE,
    RED,
    Margins,
    StyledFigure,
    columns_for,
    line_style,
    new_figure,
)
from distopt.results.figures.subjects import SEARCH, TABLES, Subject, only_for
from distopt.results.run import Run
from distopt.results.search.arrays import losses_of, valued
from distopt.results.search.result import Result


@only_for(*TABLES, SEARCH)
def convergence(run: Subject) -> StyledFigure:
    """The best score after each trial: of each family of a run, or each objective of a search."""
    return _of_families(run) if isinstance(run, Run) else _of_objectives(run)


def _of_objectives(result: Result) -> StyledFigure:
    statuses, trials = result.trials["status"].to_numpy(), result.trials["trial"].to_numpy()
    rows = sample(len(trials), MOST_POINTS)
    measures = [Measure.of_objective(result, name) for name in valued(result) or result.objectives]
    with new_figure(result, 5.5) as figure:
        marks, height = TrialMarks(), 2.4 if len(measures) == 1 else 1.6
        panels = figure.panels(len(measures), height, Margins(bottom=0.42), header=0.2)
        for axes, measure in zip(panels, measures, strict=True):
            losses = losses_of(result, measure.label)
            up = LossAxis(measure, losses)
            across = _frame(axes, up, trials.max() + 1, measure.label)
            marks.trials(axes, trials[rows] + 1.0, across, losses[rows], up, statuses[rows])
            [[curve]] = searches.best_so_far(result.trials.assign(loss=losses)).values()
            line = _line(axes, up.line(np.where(np.isinf(curve), np.nan, curve)), "Best so far", 0)
            line.set(color=RED)
        handles = [line] * bool(result.ranked) + marks.legend()
        figure.top_legend(handles, columnspacing=0.8, handletextpad=0.4)
    return figure


def _of_families(run: Run) -> StyledFigure:
    """Over all of a family's searches, if there were several."""
    curves = {
        family: np.concatenate(list(searches.best_so_far(trials).values())).min(axis=0)
        for family, trials in searches.by_family(run).items()
    }
    finals = [curve[-1] for curve in curves.values()]
    losses = LossAxis(Measure.of_run(run), np.concatenate(list(curves.values())), finals)
    with new_figure(run, 5.5) as figure:
        (axes,) = figure.panels(1, 2.4, Margins(right=1.2, bottom=0.42))
        _frame(axes, losses, max(map(len, curves.values())))
        lines = [
            _line(axes, losses.line(curve), family, at)
            for at, (family, curve) in enumerate(curves.items())
        ]
        figure.side_legend(axes, lines, list(curves))
    return figure


@only_for(*TABLES)
def optimizers(run: Run) -> StyledFigure:
    """For each family, each optimizer's best score so far: the median and range over seeds."""
    families = searches.by_family(run)
    columns = columns_for(len(families))
    with new_figure(run, COLUMN if columns == 1 else PAGE) as figure:
        margins = Margins(bottom=0.42, top=0.2)
        panels = figure.panels(len(families), 1.6, margins, columns=columns, header=0.3)
        for axes, (family, trials) in zip(panels, families.items(), strict=True):
            curves = searches.best_so_far(trials)
            pooled = np.concatenate(list(curves.values()))
            losses = LossAxis(Measure.of_run(run), pooled.ravel(), pooled[:, -1])
            _frame(axes, losses, pooled.shape[1])
            axes.set_title(family)
            lines = []
            for at, (optimizer, seeds) in enumerate(curves.items()):
                scores = losses.line(seeds)
                lines.append(_line(axes, np.median(scores, axis=0), optimizer, at))
                band: dict[str, Any] = {"color": line_style(at)["color"], "alpha": 0.15, "lw": 0}
                trial = 1 + np.arange(scores.shape[1])
                axes.fill_between(
                    trial, scores.min(axis=0), scores.max(axis=0), step="post", **band
                )
        figure.top_legend(lines, ncols=2 if columns == 1 else 5, handlelength=2.6)
    return figure


def _frame(axes: Axes, losses: LossAxis, trials: int, label: str = "") -> Scale:
    across = Scale(0, max(5, 1.02 * trials))
    across.apply(axes.xaxis, "Trials")
    losses.scale.apply(axes.yaxis, label or f"Best {losses.label}")
    return across


def _line(axes: Axes, scores: Floats, label: str, at: int) -> Artist:
    end: dict[str, Any] = {"marker": "o", "ms": 3, "markevery": [len(scores) - 1]}
    trial = 1 + np.arange(len(scores))
    return axes.plot(trial, scores, label=label, ds="steps-post", **line_style(at), **end)[0]
