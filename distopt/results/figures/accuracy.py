"""Predictions against reference values, and their errors."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from distopt.arrays import Floats, spans_decades
from distopt.evaluation.metrics import METRICS
from distopt.results.analysis.insights import tested_name
from distopt.results.analysis.sampling import sample
from distopt.results.figures.scales import OFF_SCALE, Scale, mark_off_scale
from distopt.results.figures.styled import (
    BLACK,
    BLUE,
    COLUMN,
    GREY,
    ORANGE,
    PAGE,
    Margins,
    StyledFigure,
    columns_for,
    new_figure,
)
from distopt.results.figures.subjects import only_for
from distopt.results.figures.text import NORMAL, shortened
from distopt.results.run import Run
from distopt.results.stored.score_tables import as_shown
from distopt.results.text.names import Labels, Names
from distopt.results.text.scores import number

MOST_POINTS = 1_000
"""Of each split, in each panel."""
OVERSHOOT = 0.25
"""An axis follows predictions this share of the reference's range beyond it, and no further."""
TITLE_ROOM = 1.85
"""In inches."""

_STYLES: dict[str, dict[str, Any]] = {
    "train": {"label": "Training", "color": ORANGE, "marker": "o", "ls": ""},
    "test": {"label": "Test", "color": BLUE, "marker": "^", "ls": ""},
}


@only_for("regression")
def predictions(run: Run, model: str | None = None, *, labels: Labels = None) -> StyledFigure:
    """Predicted against reference values: a panel for each model, or for the one named.

    A nested run's first panel is the "whole procedure", whose score is the one to quote.
    """
    names = Names(run, labels)
    drawn = list(dict.fromkeys([tested_name(run, model), *(run.models if model is None else ())]))
    points, target = _points(run, ["reference", *drawn]), names.column(run.summary["target"])
    scale = _target_scale(np.concatenate(list(points.values()), axis=1))
    scores = {entry["model"]: entry["test"] for entry in as_shown(run.summary)}
    metric = "log_rmse" if run.task.fits_logs else "r2"
    columns = columns_for(len(drawn))
    room = TITLE_ROOM if columns > 1 else COLUMN - 0.8
    titles = [shortened(names.model(name), room, NORMAL, lines=3) for name in drawn]
    top = 0.1 + 0.13 * max(len(title.splitlines()) for title in titles)
    with new_figure(run, {1: COLUMN, 2: 5.0, 3: PAGE}[columns], names) as figure:
        panels = figure.panels(
            len(drawn),
            None,
            Margins(left=0.38, right=0.1, bottom=0.24, top=top),
            columns=columns,
            header=0.22,
            shared_x=scale.with_unit(f"Reference {target}"),
            shared_y=scale.with_unit(f"Predicted {target}"),
        )
        off_scale = False
        for at, (name, axes) in enumerate(zip(drawn, panels, strict=True)):
            scale.apply(axes.xaxis)
            scale.apply(axes.yaxis)
            axes.plot(*2 * [[scale.low, scale.high]], color=GREY, lw=0.7)
            for split, values in points.items():
                off_scale |= _scatter(axes, split, values[0], values[1 + at], scale, scale)
            score = number(scores[name].get(metric), is_r2=metric == "r2")
            weight = "bold" if len(drawn) > 1 and not at else "normal"
            axes.set_title(titles[at], size=NORMAL, weight=weight)
            # A long line would cross the diagonal.
            score = f"Test {METRICS[metric].label}" + (" " if metric == "r2" else "\n") + score
            axes.text(0.04, 0.97, score, transform=axes.transAxes, va="top", weight=weight)
        figure.top_legend(_legend(off_scale))
    return figure


@only_for("regression")
def residuals(run: Run, model: str | None = None, *, labels: Labels = None) -> StyledFigure:
    """Errors against predictions, and their distribution; by default those of the run's scores."""
    names, points = Names(run, labels), _points(run, ["reference", tested_name(run, model)])
    pooled = np.concatenate(list(points.values()), axis=1)
    across = _target_scale(pooled, without_reference=True)
    # Over several decades, differences would show the errors of the largest values alone.
    label = "log₁₀(reference / predicted)" if across.log else "Reference \N{MINUS SIGN} predicted"
    errors = _errors(pooled[0], pooled[1], across.log)
    reach = (1 + OVERSHOOT) * np.ptp(np.log10(pooled[0]) if across.log else pooled[0])
    up = Scale.around(np.append(errors[np.abs(errors) <= reach], 0))
    edges = np.linspace(up.low, up.high, int(np.clip(np.sqrt(len(errors)), 8, 36)) + 1)
    with new_figure(run, names=names) as figure:
        cloud, spread = figure.panels(2, 2.3, columns=2, header=0.22)
        across.apply(cloud.xaxis, f"Predicted {names.column(run.summary['target'])}")
        up.apply(cloud.yaxis, label)
        up.apply(spread.xaxis, label)
        cloud.plot([across.low, across.high], [0, 0], color=GREY, lw=0.7)
        off_scale, tallest = False, 0.0
        for split, (reference, predicted) in points.items():
            errors = _errors(reference, predicted, across.log)
            off_scale |= _scatter(cloud, split, predicted, errors, across, up)
            shares = 100 * np.histogram(up.clip(errors), edges)[0] / len(errors)
            filled: dict[str, Any] = (
                {"fill": True, "alpha": 0.6} if split == "train" else {"lw": 1.2}
            )
            spread.stairs(shares, edges, color=_STYLES[split]["color"], **filled)
            tallest = max(tallest, shares.max())
        Scale(0, 1.05 * tallest).apply(spread.yaxis, "Rows (%)")
        figure.top_legend(_legend(off_scale))
    return figure


def _errors(reference: Floats, predicted: Floats, log: bool) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log10(reference / np.maximum(predicted, 0)) if log else reference - predicted


def _points(run: Run, columns: list[str]) -> dict[str, Floats]:
    """For each split, a row of values for each of these columns of the run's predictions."""
    frame, points = run.predictions, {}
    for split in _STYLES:
        rows = np.flatnonzero(frame["split"] == split)
        points[split] = frame.iloc[rows[sample(len(rows), MOST_POINTS)]][columns].to_numpy(float).T
    return points


def _target_scale(values: Floats, without_reference: bool = False) -> Scale:
    """For the reference values in the first row, and the predictions that are not wild."""
    log = spans_decades(values[0])
    shown = values[1:] if without_reference else values
    return Scale.around(shown[Scale.around(values[0], log, OVERSHOOT).holds(shown)], log)


def _scatter(axes: Axes, split: str, x: Floats, y: Floats, across: Scale, up: Scale) -> bool:
    size, alpha = (4.5, 0.9) if len(x) < 60 else (3.2, 0.7) if len(x) < 400 else (2.4, 0.5)
    inside = across.holds(x) & up.holds(y)
    axes.plot(x[inside], y[inside], ms=size, alpha=alpha, **_STYLES[split])
    return mark_off_scale(axes, x, y, across, up, _STYLES[split]["color"])


def _legend(off_scale: bool) -> list[Artist]:
    handles: list[Artist] = [Line2D([], [], ms=5, **style) for style in _STYLES.values()]
    return handles + [Line2D([], [], label="Off the scale", color=BLACK, **OFF_SCALE)] * off_scale
