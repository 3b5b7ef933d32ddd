"""How the prediction moves with one input, or with two."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colors, ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from distopt.arrays import Floats
from distopt.errors import InputError
from distopt.results import insights
from distopt.results.figures.scales import LEVEL_ROOM, Scale, date_axis, level_axis, needs_rotation
from distopt.results.figures.styled import (
    BLACK,
    BLUE,
    COLUMN,
    PAGE,
    SHARED_LABEL,
    Margins,
    StyledFigure,
    columns_for,
    new_figure,
)
from distopt.results.figures.text import width_of
from distopt.results.insights import Sweep
from distopt.results.run import Run
from distopt.results.sampling import sample

MOST_PANELS = 6
CURVE_POINTS, SURFACE_POINTS = 15, 24
MOST_DOTS = 300


def partial_dependence(
    run: Run, features: Sequence[str] | None = None, model: str | None = None
) -> StyledFigure:
    """The mean prediction as one feature varies; the six most important by default."""
    named = [features] if isinstance(features, str) else features
    sweeps = insights.sweeps(run, model, named, MOST_PANELS, CURVE_POINTS)
    if not sweeps:
        raise InputError("partial dependence needs a feature with more than one value")
    curves = insights.partial_dependence(run, model, sweeps)
    scale = _prediction_scale(np.concatenate(curves))
    columns = columns_for(len(sweeps))
    width, margins = COLUMN if columns == 1 else PAGE, Margins(left=0.45)
    inner = (width - SHARED_LABEL) / columns - margins.left - margins.right
    margins = margins._replace(bottom=0.54 + max(_rotation_room(sweep, inner) for sweep in sweeps))
    with new_figure(run, width) as figure:
        label, height = scale.with_unit(_predicted(run)), max(1.45, 0.7 * inner)
        panels = figure.panels(len(sweeps), height, margins, columns=columns, shared_y=label)
        for axes, sweep, curve in zip(panels, sweeps, curves, strict=True):
            scale.apply(axes.yaxis)
            places = _feature_axis(axes.xaxis, sweep, padding=0.04)
            if sweep.column.kind == "category":
                axes.plot(places, curve, "o", color=BLUE, ms=5)
            else:
                axes.plot(
                    places, curve, "o-" if len(places) < CURVE_POINTS else "-", color=BLUE, ms=3
                )
                _mark_deciles(axes, run.table.X[:, sweep.place])
    return figure


def response_surface(
    run: Run, features: Sequence[str] | None = None, model: str | None = None
) -> StyledFigure:
    """The prediction over two features, the most important by default, for a typical row."""
    if features is not None and (isinstance(features, str) or len(set(features)) != 2):
        raise InputError(f"a response surface takes two different features, got {features!r}")
    sweeps = insights.sweeps(run, model, features, 2, SURFACE_POINTS)
    if len(sweeps) != 2:
        raise InputError("a response surface needs two features with more than one value")
    across, up = sweeps
    heights = insights.surface(run, model, across, up)
    scale = _prediction_scale(heights, padding=0)
    left = 0.5 + (LEVEL_ROOM if up.column.kind == "category" else 0.35)
    margins = Margins(left, right=1.15, bottom=0.54 + _rotation_room(across, 3.4))
    with new_figure(run, round(margins.left + 3.4 + margins.right, 1)) as figure:
        (axes,) = figure.panels(1, 2.9, margins)
        # Contours would suggest values between two options.
        tiled = any(sweep.column.levels or len(sweep.values) == 2 for sweep in sweeps)
        x, y = (
            _feature_axis(axis, sweep, padding=tiled / (2 * max(1, len(sweep.values) - 1)))
            for axis, sweep in [(axes.xaxis, across), (axes.yaxis, up)]
        )
        norm = (colors.LogNorm if scale.log else colors.Normalize)(scale.low, scale.high)
        if tiled:
            painted: Any = axes.pcolormesh(x, y, heights, norm=norm, shading="nearest")
        else:
            painted = axes.contourf(x, y, heights, _contour_levels(scale), norm=norm)
            _mark_rows(axes, run.table.X, across, up)
        bar = figure.colorbar(
            painted, cax=axes.inset_axes((1.04, 0, 0.045, 1)), spacing="proportional"
        )
        # A smooth bar would be an embedded bitmap; edges hide the seams between its strips.
        bar.solids.set(rasterized=False, edgecolor="face")  # type: ignore[union-attr]
        scale.apply(bar.ax.yaxis, _predicted(run))
    return figure


def _predicted(run: Run) -> str:
    schema = run.table.schema
    return f"Predicted {schema.target}" + f" per {schema.exposure}" * bool(schema.exposure)


def _prediction_scale(predictions: Floats, padding: float = 0.06) -> Scale:
    finite = predictions[np.isfinite(predictions)]
    return Scale.around(finite, len(finite) > 0 and insights.spans_decades(finite), padding)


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
    if sweep.column.kind != "category" or not needs_rotation(_levels(sweep), inches):
        return 0.0
    return 0.65 * min(LEVEL_ROOM, max(map(width_of, _levels(sweep))))


def _mark_deciles(axes: Axes, values: Floats) -> None:
    deciles = np.nanquantile(values, np.arange(1, 10) / 10, method="nearest")
    along = axes.get_xaxis_transform()
    axes.plot(deciles, np.full(9, 0.02), "|", color=BLACK, ms=4, mew=0.6, transform=along)


def _mark_rows(axes: Axes, X: Floats, across: Sweep, up: Sweep) -> None:
    x, y = X[sample(len(X), MOST_DOTS)][:, [across.place, up.place]].T
    inside = Scale(*axes.get_xlim()).holds(x) & Scale(*axes.get_ylim()).holds(y)
    axes.plot(x[inside], y[inside], "o", ms=2.6, mfc="white", mec=BLACK, mew=0.4, clip_on=False)
