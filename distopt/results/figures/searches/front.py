"""What one objective costs in another."""

import itertools

import numpy as np

from distopt.errors import InputError
from distopt.results.analysis.sampling import sample
from distopt.results.figures.searches.losses import LossAxis, Measure
from distopt.results.figures.searches.marks import MOST_POINTS, TrialMarks
from distopt.results.figures.styled import PAGE, RED, StyledFigure, columns_for, new_figure
from distopt.results.figures.subjects import SEARCH, only_for
from distopt.results.search.arrays import losses_of
from distopt.results.search.result import Result
from distopt.results.text.names import Labels, Names


@only_for(SEARCH)
def pareto(run: Result, *, labels: Labels = None) -> StyledFigure:
    """The trials by each pair of objectives, with those that no other beats on all of them."""
    if len(run.objectives) < 2:
        raise InputError(f"a Pareto front needs two objectives; this search has {run.objectives}")
    names = Names(run, labels)
    losses = {name: losses_of(run, name) for name in run.objectives}
    front = np.flatnonzero(run.trials["trial"].isin(run.pareto["trial"]))
    axis = {
        name: LossAxis(Measure.of_objective(run, name), each, each[front])
        for name, each in losses.items()
    }
    statuses = run.trials["status"].to_numpy()
    finished = np.flatnonzero(np.isin(statuses, ["ok", "infeasible"]))
    rows = finished[sample(len(finished), MOST_POINTS)]
    pairs = list(itertools.combinations(losses, 2))
    with new_figure(run, 5.0 if len(pairs) == 1 else PAGE, names) as figure:
        marks, height = TrialMarks(), 2.8 if len(pairs) == 1 else None
        panels = figure.panels(len(pairs), height, columns=columns_for(len(pairs)), header=0.2)
        for axes, (first, second) in zip(panels, pairs, strict=True):
            up, across = axis[first], axis[second]
            across.scale.apply(axes.xaxis, names.column(second))
            up.scale.apply(axes.yaxis, names.column(first))
            x, y = across.scores(losses[second]), up.scores(losses[first])
            marks.trials(axes, x[rows], across.scale, losses[first][rows], up, statuses[rows])
            if len(pairs) == 1:
                steps = front[np.argsort(losses[second][front])]
                axes.plot(x[steps], y[steps], ds="steps-post", color=RED, lw=0.7)
            marks.best(axes, x[front], y[front], "Pareto front")
        figure.top_legend(marks.legend())
    return figure
