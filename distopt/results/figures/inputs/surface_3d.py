"""The prediction over two inputs, in perspective."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import ticker

from distopt.arrays import Floats
from distopt.errors import InputError
from distopt.results.analysis import insights, slices
from distopt.results.analysis.slices import Fix
from distopt.results.figures.inputs.axes import fixed_title, title_room
from distopt.results.figures.inputs.outputs import Outputs
from distopt.results.figures.inputs.surfaces import dots, surface_sweeps
from distopt.results.figures.scales import Scale
from distopt.results.figures.styled import BLACK, StyledFigure, new_figure
from distopt.results.figures.subjects import TABLES, only_for
from distopt.results.figures.text import NORMAL, TITLE, shortened
from distopt.results.run import Run
from distopt.results.text.names import Labels, Names

WIDTH, HEIGHT, LABEL_ROOM = 4.6, 3.7, 2.2
"""In inches."""


@only_for(*TABLES)
def surface_3d(
    run: Run,
    features: Sequence[str] | None = None,
    model: str | None = None,
    label: Any = None,
    *,
    fix: Fix = None,
    labels: Labels = None,
) -> StyledFigure:
    """`response_surface` in three dimensions, for two numbers.

    If no other input varies, a regression's measured points are drawn with it.
    """
    names, fixed = Names(run, labels), slices.fixed_values(run, fix)
    outputs = Outputs.of(run, label, names)
    if len(outputs.names) > 1:
        raise InputError("a 3-D surface shows the probability of one class; name it as `label`")
    across, up = surface_sweeps(run, model, features, fixed, numbers_only=True)
    heights = insights.surface(run, model, across, up, fixed)[..., next(iter(outputs.names))]
    x, y = (Scale.around(sweep.values, sweep.log, padding=0) for sweep in (across, up))
    points: Floats = np.empty((3, 0))
    if not run.table.schema.classes and len(slices.free_features(run, fixed)) == 2:
        points = dots(run, fixed, across, up)
        points = points[:, x.holds(points[0]) & y.holds(points[1])]
    z = outputs.scale(np.append(heights, points[2]), padding=0.03)

    with new_figure(run, WIDTH, names) as figure:
        title = fixed_title(run, fixed, names, WIDTH - 0.4)
        figure.set_figheight(total := HEIGHT + title_room(title))
        figure.suptitle(title, size=TITLE)
        azimuth = _azimuth(heights)
        # Matplotlib puts the upright axis on the left from two corners, and on the right from two.
        box = (
            0.14 if azimuth % 180 == 50 else 0.04,
            0.07 * HEIGHT / total,
            0.8,
            0.97 * HEIGHT / total,
        )
        axes: Any = figure.add_axes(box, projection="3d", computed_zorder=False)
        axes.view_init(elev=24, azim=azimuth)
        axes.patch.set_visible(False)
        axes.plot_surface(
            *np.meshgrid(_placed(across.values, x), _placed(up.values, y)),
            _placed(heights, z),
            cmap="viridis",
            edgecolor="0.25",
            lw=0.15,
        )
        marks: dict[str, Any] = {"ms": 2.8, "mfc": "white", "mec": BLACK, "mew": 0.5, "zorder": 5}
        axes.plot(*map(_placed, points, (x, y, z)), "o", label="Measured", **marks)
        texts = names.column(across.column.name), names.column(up.column.name), outputs.label
        for letter, scale, text in zip("xyz", (x, y, z), texts, strict=True):
            _set_axis(axes, letter, scale, text)
    return figure


def _azimuth(heights: Floats) -> float:
    """From the lowest corner, so that the surface does not hide itself."""
    halves = (np.array_split(half, 2, axis=1) for half in np.array_split(heights, 2))
    quarters = [quarter.mean() for half in halves for quarter in half]
    return (-130, -50, 130, 50)[int(np.argmin(quarters))]


def _placed(values: Any, scale: Scale) -> Floats:
    """Matplotlib's 3-D axes have no log scale."""
    return np.log10(values) if scale.log else values


def _set_axis(axes: Any, letter: str, scale: Scale, label: str) -> None:
    axis, ends = getattr(axes, f"{letter}axis"), _placed([scale.low, scale.high], scale)
    if scale.log:
        ticks = np.asarray(ticker.LogLocator(numticks=7).tick_values(scale.low, scale.high))
    else:
        locator = ticker.MaxNLocator(6, steps=[1, 2, 5, 10])
        ticks = np.asarray(locator.tick_values(scale.low, scale.high))
    ticks = ticks[scale.holds(ticks)]
    axis.set_ticks(_placed(ticks, scale), scale.tick_labels(ticks))
    axis.set_tick_params(pad=0)
    axis.set_pane_color("0.97")
    getattr(axes, f"set_{letter}lim")(*ends)
    text = shortened(scale.with_unit(label), LABEL_ROOM, NORMAL, lines=2)
    # Left to itself, the upright label may stand on its head.
    axis.set_rotate_label(letter != "z")
    upright = {"rotation": 90} if letter == "z" else {}
    getattr(axes, f"set_{letter}label")(text, labelpad=6 * text.count("\n"), **upright)
