"""Each trial's score from step to step."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.collections import LineCollection

from distopt.errors import InputError
from distopt.results.analysis.sampling import sample
from distopt.results.figures.scales import Scale
from distopt.results.figures.searches.losses import LossAxis, Measure
from distopt.results.figures.searches.marks import STATUSES
from distopt.results.figures.searches.trials import MOST_TRIALS
from distopt.results.figures.styled import RED, Margins, StyledFigure, new_figure
from distopt.results.figures.subjects import SEARCH, only_for
from distopt.results.search.arrays import curves_of
from distopt.results.search.result import Result
from distopt.results.text.names import Labels, Names


@only_for(SEARCH)
def learning_curves(run: Result, *, labels: Labels = None) -> StyledFigure:
    """The first objective after each step. A curve ends where its trial did."""
    objective, curves = next(iter(run.objectives)), curves_of(run)
    names = Names(run, labels)
    status_of = dict(zip(run.trials["trial"], run.trials["status"], strict=True))
    if not (numbers := list(curves)):
        raise InputError(
            "no trial has steps: the function must yield its value or call distopt.report"
        )
    shown = {numbers[at]: curves[numbers[at]] for at in sample(len(numbers), MOST_TRIALS)}
    best = curves.get(-1 if run.best_trial is None else run.best_trial, np.empty(0))
    known = [curve[np.isfinite(curve)] for curve in shown.values()]
    # A trial that diverges must not squash the rest, so the scale holds one whole curve only.
    whole = best[np.isfinite(best)] if len(best) else known[0]
    lasts, least = np.array([each[-1] for each in known]), min(map(np.min, known))
    up = LossAxis(Measure.of_objective(run, objective), lasts, [least, *whole])
    with new_figure(run, 5.5, names) as figure:
        (axes,) = figure.panels(1, 2.6, Margins(bottom=0.42), header=0.2)
        longest = max(map(len, [*shown.values(), best]))
        Scale(0, max(5, 1.02 * longest)).apply(axes.xaxis, "Step")
        up.scale.apply(axes.yaxis, names.column(objective))
        handles: list[Artist] = []
        for status, style in STATUSES.items():
            lines = [
                np.column_stack([1 + np.arange(len(curve)), up.line(curve)])
                for number, curve in shown.items()
                if status_of[number] == status
            ]
            if lines:
                axes.add_collection(LineCollection(lines, color=style["color"], lw=0.6, alpha=0.45))
                ends = np.array([line[-1] for line in lines])
                handles[:0] = axes.plot(*ends.T, ls="", ms=3.5, **style)
        if len(best):
            handles += axes.plot(1 + np.arange(len(best)), up.line(best), color=RED, label="Best")
        figure.top_legend(handles)
    return figure
