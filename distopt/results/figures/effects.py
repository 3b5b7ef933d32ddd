"""How the prediction moves with one input, or with two."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colors, ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from scipy import ndimage

from distopt.arrays import Floats
from distopt.errors import InputError
from distopt.results.analysis import insights
from distopt.results.analysis.insights import Sweep
from distopt.results.analysis.sampling import sample
from distopt.results.figures.outputs import Outputs
from distopt.results.figures.scales import LEVEL_ROOM, Scale, date_axis, level_axis, rotation
from distopt.results.figures.styled import (
    BLACK,
    COLOURS,
    COLUMN,
    PAGE,
    SHARED_LABEL,
    YELLOW,
    Margins,
    StyledFigure,
    columns_for,
    line_style,
    new_figure,
)
from distopt.results.figures.subjects import TABLES, only_for
from distopt.results.figures.text import NORMAL, shortened_apart
from distopt.results.run import Run

MOST_PANELS = 6
CURVE_POINTS, SURFACE_POINTS, MAP_ZOOM = 15, 24, 6
MOST_DOTS = 300
LEGEND_ROW, NAME_ROOM = 0.19, 1.6
"""In inches."""
MAP_COLOURS, OTHERS = [YELLOW if colour == BLACK else colour for colour in COLOURS], "0.85"


@only_for(*TABLES)
def partial_dependence(
    run: Run, features: Sequence[str] | None = None, model: str | None = None, label: Any = None
) -> StyledFigure:
    """The mean prediction as one feature varies; the six most important by default.

    A classifier's is the probability of the class `label`. By default that is the positive one of
    two classes, or each of the seven that move most.
    """
    named = [features] if isinstance(features, str) else features
    sweeps = insights.sweeps(run, model, named, MOST_PANELS, CURVE_POINTS)
    if not sweeps:
        raise InputError("partial dependence needs a feature with more than one value")
    outputs, curves = Outputs.of(run, label), insights.partial_dependence(run, model, sweeps)
    shown = outputs.leading(np.sum([np.ptp(curve, axis=0) for curve in curves], axis=0))
    scale = outputs.scale(np.concatenate(curves)[:, list(shown)])
    columns = columns_for(len(sweeps))
    width, margins = COLUMN if columns == 1 else PAGE, Margins(left=0.45)
    inner = (width - SHARED_LABEL) / columns - margins.left - margins.right
    margins = margins._replace(bottom=0.54 + max(_rotation_room(sweep, inner) for sweep in sweeps))
    per_row = 2 if columns == 1 else 3
    header = LEGEND_ROW * math.ceil(len(shown) / per_row) * (len(shown) > 1)
    with new_figure(run, width) as figure:
        name, height = scale.with_unit(outputs.label), max(1.45, 0.7 * inner)
        panels = figure.panels(
            len(sweeps), height, margins, columns=columns, header=header, shared_y=name
        )
        for axes, sweep, curve in zip(panels, sweeps, curves, strict=True):
            scale.apply(axes.yaxis)
            _draw_curves(axes, sweep, curve[:, list(shown)])
            if sweep.column.kind != "category":
                _mark_deciles(axes, run.table.X[:, sweep.place])
        if header:
            names = shortened_apart(shown.values(), width / per_row - 0.65, NORMAL)
            lines: list[Artist] = [Line2D([], [], **line_style(at)) for at in range(len(shown))]
            figure.top_legend(lines, labels=names, ncols=per_row, handlelength=2.6)
    return figure


@only_for(*TABLES)
def response_surface(
    run: Run, features: Sequence[str] | None = None, model: str | None = None, label: Any = None
) -> StyledFigure:
    """The prediction over two features, the most important by default, for a typical row.

    A classifier's is the probability of the class `label`. By default that is the positive one of
    two classes; of more, the figure is a map of the most probable class.
    """
    if features is not None and (isinstance(features, str) or len(set(features)) != 2):
        raise InputError(f"a response surface takes two different features, got {features!r}")
    outputs = Outputs.of(run, label)
    is_map = len(outputs.names) > 1
    sweeps = insights.sweeps(run, model, features, 2, SURFACE_POINTS)
    if len(sweeps) != 2:
        raise InputError("a response surface needs two features with more than one value")
    across, up = sweeps
    heights = insights.surface(run, model, across, up)
    left = 0.5 + (LEVEL_ROOM if up.column.kind == "category" else 0.35)
    right = 0.7 + NAME_ROOM if is_map else 1.15
    margins = Margins(left, right, bottom=0.54 + _rotation_room(across, 3.4))
    with new_figure(run, round(margins.left + 3.4 + margins.right, 1)) as figure:
        (axes,) = figure.panels(1, 2.9, margins)
        # Contours would suggest values between two options.
        tiled = any(sweep.column.levels or len(sweep.values) == 2 for sweep in sweeps)
        x, y = (
            _feature_axis(axis, sweep, padding=tiled / (2 * max(1, len(sweep.values) - 1)))
            for axis, sweep in [(axes.xaxis, across), (axes.yaxis, up)]
        )
        paint = _paint_classes if is_map else _paint_heights
        paint(figure, axes, _Grid(x, y, heights, tiled), outputs)
        if not tiled:
            _mark_rows(axes, run.table.X, across, up)
    return figure


class _Grid(NamedTuple):
    x: Floats
    y: Floats
    heights: Floats
    tiled: bool


def _draw_curves(axes: Axes, sweep: Sweep, curves: Floats) -> None:
    places, count = _feature_axis(axes.xaxis, sweep, padding=0.04), curves.shape[1]
    for at, curve in enumerate(curves.T):
        style, aside = line_style(at), 0.0
        if sweep.column.kind == "category":
            style.update(marker="o", ms=5 if count == 1 else 3.5, ls="")
            aside = 0.5 * ((at + 0.5) / count - 0.5)
        elif len(places) < CURVE_POINTS:
            style.update(marker="o", ms=3)
        axes.plot(places + aside, curve, **style)


def _paint_heights(figure: StyledFigure, axes: Axes, grid: _Grid, outputs: Outputs) -> None:
    heights = grid.heights[..., next(iter(outputs.names))]
    scale = outputs.scale(heights, padding=0)
    norm = (colors.LogNorm if scale.log else colors.Normalize)(scale.low, scale.high)
    if grid.tiled:
        painted: Any = axes.pcolormesh(grid.x, grid.y, heights, norm=norm, shading="nearest")
    else:
        painted = axes.contourf(grid.x, grid.y, heights, _contour_levels(scale), norm=norm)
    scale.apply(figure.colour_scale(painted, axes), outputs.label)


def _paint_classes(figure: StyledFigure, axes: Axes, grid: _Grid, outputs: Outputs) -> None:
    """The classes with the largest areas get a colour each, and any others share one."""
    x, y, heights, tiled = grid
    if not tiled:
        # Each class has its own outline, and on a coarse grid they would leave gaps.
        x, y = (ndimage.zoom(places, MAP_ZOOM, order=1, mode="nearest") for places in (x, y))
        heights = ndimage.zoom(heights, (MAP_ZOOM, MAP_ZOOM, 1), order=1, mode="nearest")
    winners = heights.argmax(axis=-1)
    areas = np.bincount(winners.ravel(), minlength=len(outputs.names))
    paints = zip(outputs.leading(areas), MAP_COLOURS, strict=False)
    shown = {number: colour for number, colour in paints if areas[number]}
    if tiled:
        palette = colors.ListedColormap([shown.get(number, OTHERS) for number in outputs.names])
        axes.pcolormesh(x, y, winners, cmap=palette, vmin=0, vmax=len(areas) - 1, shading="nearest")
    else:
        axes.set_facecolor(OTHERS)
        for number, colour in shown.items():
            lead = heights[..., number] - np.delete(heights, number, -1).max(axis=-1)
            axes.contourf(x, y, lead, [-1e-9, 2], colors=[colour])
    names = shortened_apart([outputs.names[number] for number in shown], NAME_ROOM, NORMAL)
    names += ["Other classes"] * bool(np.count_nonzero(areas) > len(shown))
    patches: list[Artist] = [Patch(color=c) for c in [*shown.values(), OTHERS][: len(names)]]
    figure.side_legend(axes, patches, names, "Most probable class")


def _contour_levels(scale: Scale) -> Any:
    if scale.log:
        return np.geomspace(scale.low, scale.high, 13)
    return ticker.MaxNLocator(14, steps=[1, 2, 5, 10]).tick_values(scale.low, scale.high)


def _feature_axis(axis: Axis, sweep: Sweep, padding: float) -> Floats:
    """Sets the axis up, and returns where the sweep's values lie on it."""
    name, scale = sweep.column.name, Scale.around(sweep.values, sweep.log, padding)
    if sweep.column.kind == "category":
        level_axis(axis, name, _levels(sweep))
        return np.arange(len(sweep.values), dtype=float)
    if sweep.column.kind == "date":
        date_axis(axis, name, scale.low, scale.high)
    else:
        scale.apply(axis, name)
    return sweep.values


def _levels(sweep: Sweep) -> list[str]:
    return [sweep.column.levels[int(code)] for code in sweep.values]


def _rotation_room(sweep: Sweep, inches: float) -> float:
    """The extra height that its levels' names need below an axis of this length."""
    return rotation(_levels(sweep), inches)[1] if sweep.column.kind == "category" else 0.0


def _mark_deciles(axes: Axes, values: Floats) -> None:
    deciles = np.nanquantile(values, np.arange(1, 10) / 10, method="nearest")
    along = axes.get_xaxis_transform()
    axes.plot(deciles, np.full(9, 0.02), "|", color=BLACK, ms=4, mew=0.6, transform=along)


def _mark_rows(axes: Axes, X: Floats, across: Sweep, up: Sweep) -> None:
    x, y = X[sample(len(X), MOST_DOTS)][:, [across.place, up.place]].T
    inside = Scale(*axes.get_xlim()).holds(x) & Scale(*axes.get_ylim()).holds(y)
    axes.plot(x[inside], y[inside], "o", ms=2.6, mfc="white", mec=BLACK, mew=0.4, clip_on=False)
