"""The prediction over two inputs, as a map."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colors, ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from scipy import ndimage

from distopt.arrays import Floats
from distopt.errors import InputError
from distopt.results.analysis import insights, slices
from distopt.results.analysis.insights import Sweep
from distopt.results.analysis.sampling import sample
from distopt.results.analysis.slices import Fix, Fixed
from distopt.results.figures.inputs.axes import feature_axis, fixed_title, rotation_room, title_room
from distopt.results.figures.inputs.outputs import Outputs
from distopt.results.figures.scales import LEVEL_ROOM, Scale
from distopt.results.figures.styled import (
    BLACK,
    COLOURS,
    YELLOW,
    Margins,
    StyledFigure,
    new_figure,
)
from distopt.results.figures.subjects import TABLES, only_for
from distopt.results.figures.text import NORMAL, shortened_apart
from distopt.results.run import Run
from distopt.results.text.names import Labels, Names

SURFACE_POINTS, MAP_ZOOM = 24, 6
MOST_DOTS = 300
NAME_ROOM = 1.6
"""In inches."""
MAP_COLOURS, OTHERS = [YELLOW if colour == BLACK else colour for colour in COLOURS], "0.85"


@only_for(*TABLES)
def response_surface(
    run: Run,
    features: Sequence[str] | None = None,
    model: str | None = None,
    label: Any = None,
    *,
    fix: Fix = None,
    labels: Labels = None,
) -> StyledFigure:
    """The prediction over two features, the most important by default, for a typical row.

    That row has the values in `fix`. A classifier's is the probability of the class `label`. By
    default that is the positive one of two classes; of more, the figure is a map of the most
    probable class.
    """
    names, fixed = Names(run, labels), slices.fixed_values(run, fix)
    outputs = Outputs.of(run, label, names)
    is_map = len(outputs.names) > 1
    across, up = sweeps = surface_sweeps(run, model, features, fixed)
    heights = insights.surface(run, model, across, up, fixed)
    left = 0.5 + (LEVEL_ROOM if up.column.kind == "category" else 0.35)
    right = 0.7 + NAME_ROOM if is_map else 1.15
    title = fixed_title(run, fixed, names, 3.4)
    margins = Margins(left, right, 0.54 + rotation_room(across, 3.4), 0.08 + title_room(title))
    with new_figure(run, round(margins.left + 3.4 + margins.right, 1), names) as figure:
        (axes,) = figure.panels(1, 2.9, margins)
        axes.set_title(title)
        # Contours would suggest values between two options.
        tiled = any(sweep.column.levels or len(sweep.values) == 2 for sweep in sweeps)
        x, y = (
            feature_axis(axis, sweep, names, padding=tiled / (2 * max(1, len(sweep.values) - 1)))
            for axis, sweep in [(axes.xaxis, across), (axes.yaxis, up)]
        )
        paint = _paint_classes if is_map else _paint_heights
        paint(figure, axes, _Grid(x, y, heights, tiled), outputs)
        if not tiled:
            _mark_rows(axes, *dots(run, fixed, across, up)[:2])
    return figure


def surface_sweeps(
    run: Run,
    model: str | None,
    features: Sequence[str] | None,
    fixed: Fixed,
    numbers_only: bool = False,
) -> list[Sweep]:
    if features is not None and (
        isinstance(features, str) or not len({*features}) == len(features) == 2
    ):
        raise InputError(f"a response surface takes two different features, got {features!r}")
    among = number_places(run) if numbers_only else None
    sweeps = insights.sweeps(run, model, features, 2, SURFACE_POINTS, fixed, among)
    if among is not None and sum(sweep.place in among for sweep in sweeps) < 2:
        raise InputError("a 3-D surface needs two numbers with more than two values each")
    if len(sweeps) != 2:
        raise InputError("a response surface needs two features with more than one value")
    return sweeps


def dots(run: Run, fixed: Fixed, across: Sweep, up: Sweep) -> Floats:
    """The two inputs and the target of some rows with the fixed values."""
    rows = slices.matching_rows(run, fixed)
    rows = rows[sample(len(rows), MOST_DOTS)]
    return np.vstack([run.table.X[rows][:, [across.place, up.place]].T, slices.measured(run)[rows]])


def number_places(run: Run) -> list[int]:
    """Of the features that a surface can be continuous in."""
    features = enumerate(zip(run.table.schema.features, run.table.X.T, strict=True))
    return [
        place
        for place, (column, values) in features
        if column.kind == "number"
        and ((np.fmin.reduce(values) < values) & (values < np.fmax.reduce(values))).any()
    ]


class _Grid(NamedTuple):
    x: Floats
    y: Floats
    heights: Floats
    tiled: bool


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


def _mark_rows(axes: Axes, x: Floats, y: Floats) -> None:
    inside = Scale(*axes.get_xlim()).holds(x) & Scale(*axes.get_ylim()).holds(y)
    axes.plot(x[inside], y[inside], "o", ms=2.6, mfc="white", mec=BLACK, mew=0.4, clip_on=False)
