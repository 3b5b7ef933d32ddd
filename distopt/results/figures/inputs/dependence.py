"""How the mean prediction moves with one input."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from distopt.arrays import Floats
from distopt.errors import InputError
from distopt.results.analysis import insights
from distopt.results.analysis.insights import Sweep
from distopt.results.figures.inputs.axes import feature_axis, rotation_room
from distopt.results.figures.inputs.outputs import Outputs
from distopt.results.figures.styled import (
    BLACK,
    COLUMN,
    LEGEND_ROW,
    PAGE,
    SHARED_LABEL,
    Margins,
    StyledFigure,
    columns_for,
    line_style,
    new_figure,
)
from distopt.results.figures.subjects import TABLES, only_for
from distopt.results.figures.text import NORMAL, shortened_apart, some_of
from distopt.results.run import Run
from distopt.results.text.names import Labels, Names

MOST_PANELS = 6
CURVE_POINTS = 15


@only_for(*TABLES)
def partial_dependence(
    run: Run,
    features: Sequence[str] | None = None,
    model: str | None = None,
    label: Any = None,
    *,
    labels: Labels = None,
) -> StyledFigure:
    """The mean prediction as one feature varies; the six most important by default.

    A classifier's is the probability of the class `label`. By default that is the positive one of
    two classes, or each of the seven that move most.
    """
    names, named = Names(run, labels), [features] if isinstance(features, str) else features
    sweeps = insights.sweeps(run, model, named, MOST_PANELS, CURVE_POINTS)
    if not sweeps:
        raise InputError("partial dependence needs a feature with more than one value")
    outputs = Outputs.of(run, label, names)
    curves = insights.partial_dependence(run, model, sweeps)
    shown = outputs.leading(np.sum([np.ptp(curve, axis=0) for curve in curves], axis=0))
    scale = outputs.scale(np.concatenate(curves)[:, list(shown)])
    columns = columns_for(len(sweeps))
    width, margins = COLUMN if columns == 1 else PAGE, Margins(left=0.45)
    inner = (width - SHARED_LABEL) / columns - margins.left - margins.right
    margins = margins._replace(bottom=0.54 + max(rotation_room(sweep, inner) for sweep in sweeps))
    per_row, note = 2 if columns == 1 else 3, some_of(len(shown), len(outputs.names), "classes")
    header = LEGEND_ROW * (math.ceil(len(shown) / per_row) + bool(note)) * (len(shown) > 1)
    with new_figure(run, width, names) as figure:
        name, height = scale.with_unit(outputs.label), max(1.45, 0.7 * inner)
        panels = figure.panels(
            len(sweeps), height, margins, columns=columns, header=header, shared_y=name
        )
        for axes, sweep, curve in zip(panels, sweeps, curves, strict=True):
            scale.apply(axes.yaxis)
            places = feature_axis(axes.xaxis, sweep, names, padding=0.04)
            _draw_curves(axes, sweep, places, curve[:, list(shown)])
            if sweep.column.kind != "category":
                _mark_deciles(axes, run.table.X[:, sweep.place])
        if header:
            classes = shortened_apart(shown.values(), width / per_row - 0.65, NORMAL)
            lines: list[Artist] = [Line2D([], [], **line_style(at)) for at in range(len(shown))]
            figure.top_legend(lines, labels=classes, title=note, ncols=per_row, handlelength=2.6)
    return figure


def _draw_curves(axes: Axes, sweep: Sweep, places: Floats, curves: Floats) -> None:
    count = curves.shape[1]
    for at, curve in enumerate(curves.T):
        style, aside = line_style(at), 0.0
        if sweep.column.kind == "category":
            style.update(marker="o", ms=5 if count == 1 else 3.5, ls="")
            aside = 0.5 * ((at + 0.5) / count - 0.5)
        elif len(places) < CURVE_POINTS:
            style.update(marker="o", ms=3)
        axes.plot(places + aside, curve, **style)


def _mark_deciles(axes: Axes, values: Floats) -> None:
    deciles = np.nanquantile(values, np.arange(1, 10) / 10, method="nearest")
    along = axes.get_xaxis_transform()
    axes.plot(deciles, np.full(9, 0.02), "|", color=BLACK, ms=4, mew=0.6, transform=along)
