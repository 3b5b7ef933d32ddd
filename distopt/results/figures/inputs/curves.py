"""Predicted curves over the measured points, one for each value of a second input."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.lines import Line2D

from distopt.arrays import spans_decades
from distopt.errors import InputError
from distopt.results.analysis import insights, slices
from distopt.results.analysis.sampling import sample
from distopt.results.analysis.slices import Fix
from distopt.results.figures.inputs.axes import feature_axis, fixed_title, title_room
from distopt.results.figures.scales import Scale
from distopt.results.figures.styled import (
    BLACK,
    COLOURS,
    LEGEND_ROW,
    Margins,
    StyledFigure,
    new_figure,
)
from distopt.results.figures.subjects import only_for
from distopt.results.figures.text import NORMAL, shortened, shortened_apart, some_of, width_of
from distopt.results.run import Run
from distopt.results.text.names import Labels, Names

MOST_ON_CURVE = 100
INNER, NAME_ROOM = 3.4, 2.1
"""In inches."""
_MARKERS = "os^Dv<>pXh"


@only_for("regression")
def curves(
    run: Run,
    features: Sequence[str] | None = None,
    model: str | None = None,
    *,
    at: Sequence[Any] | None = None,
    fix: Fix = None,
    labels: Labels = None,
) -> StyledFigure:
    """The prediction along the first of `features`, for each value of the second, or those `at`.

    The points are the rows with that value and the values in `fix`, and a curve is the mean
    prediction for its rows. By default the features are the two most important.
    """
    names, fixed = Names(run, labels), slices.fixed_values(run, fix)
    along, by = slices.curve_features(run, model, features, fixed)
    if at is not None and by is None:
        raise InputError("--at gives values of the second input of --curves, and there is none")
    found, among = slices.curves(run, model, along, by, at, fixed)
    x, y = run.table.X[:, along.place], slices.measured(run)
    points = [each.rows[sample(len(each.rows), MOST_ON_CURVE)] for each in found]
    rows = np.concatenate(points)
    heights = np.concatenate([y[rows], *(each.y for each in found)])
    places = np.concatenate([x[rows], *(each.x for each in found)])
    # The measurements decide, since one prediction of zero would rule a log scale out.
    log = len(rows) > 0 and spans_decades(y[rows])
    scale = Scale.around(heights[heights > y[rows].min() / 10] if log else heights, log)

    texts = shortened_apart([each.name for each in found], NAME_ROOM, NORMAL)
    title = shortened(names.column(by.column.name), NAME_ROOM, NORMAL, lines=3) if by else ""
    if by and (note := some_of(len(found), among, "levels" if by.column.levels else "values")):
        title += f"\n({note})"
    room = max(width_of(title, NORMAL), *(width_of(text, NORMAL) + 0.4 for text in texts))
    heading = fixed_title(run, fixed, names, INNER)
    margins = Margins(left=0.8, right=0.2 + room * bool(by), top=0.08 + title_room(heading))
    with new_figure(run, round(margins.left + INNER + margins.right, 1), names) as figure:
        (axes,) = figure.panels(1, 2.6, margins, header=LEGEND_ROW)
        axes.set_title(heading)
        reach = insights.Sweep(along.place, along.column, places, along.log and places.min() > 0)
        feature_axis(axes.xaxis, reach, names, padding=0.04)
        scale.apply(axes.yaxis, names.outcome)
        # Ordered values get ordered colours.
        is_ordered = by and not by.column.levels and len(found) > 1
        ordered = colormaps["plasma"](np.linspace(0, 0.82, len(found)))
        handles: list[Artist] = []
        for number, (each, shown) in enumerate(zip(found, points, strict=True)):
            colour = ordered[number] if is_ordered else COLOURS[number % len(COLOURS)]
            marks: dict[str, Any] = {"marker": _MARKERS[number], "mfc": "white", "mew": 0.8}
            size = 4 if len(rows) < 150 else 2.8
            axes.plot(each.x, each.y, color=colour, label=each.name, zorder=3, lw=1.1)
            axes.plot(x[shown], y[shown], color=colour, ls="", ms=size, **marks)
            handles.append(Line2D([], [], color=colour, ms=4, **marks if len(shown) else {}))
        if by:
            figure.side_legend(axes, handles, texts, title)
        measured = Line2D([], [], marker="o", mfc="white", mew=0.8, ms=4, ls="", color=BLACK)
        predicted = shortened(names.model(insights.model_name(run, model)), INNER - 0.4, NORMAL)
        figure.top_legend([measured, Line2D([], [], color=BLACK)], labels=["Measured", predicted])
    return figure
