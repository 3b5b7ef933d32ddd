"""Every trial's score against each of its hyperparameters.

A panel for each would take seconds to draw, so a family's hyperparameters are bands of one panel,
whose x is in inches.
"""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from distopt.arrays import Floats
from distopt.errors import InputError
from distopt.results.analysis import searches
from distopt.results.analysis.sampling import sample
from distopt.results.figures.losses import FEW_TRIALS, LossAxis
from distopt.results.figures.scales import OFF_SCALE, Scale, mark_off_scale
from distopt.results.figures.styled import BLUE, GREY, PAGE, RED, Margins, StyledFigure, new_figure
from distopt.results.figures.text import SMALL, shortened, width_of
from distopt.results.run import Run

MOST_TRIALS = 300
"""Of each family."""
MOST_OPTIONS = 4
"""A number with more values than this gets a scale, not a place for each."""
MARGINS = Margins(left=0.66, right=0.06, bottom=0.46, top=0.2)
ROW = PAGE - MARGINS.left - MARGINS.right
TINY = SMALL - 1

_TRIAL: dict[str, Any] = {"label": "Trial", "color": BLUE, "marker": "o", "ls": ""}
_BEST: dict[str, Any] = {"label": "Chosen", "color": RED, "marker": "D", "ls": "", "ms": 4}


@dataclass(frozen=True)
class _Band:
    name: str
    places: Floats
    """Of each trial, from 0 to 1."""
    marks: dict[float, str]
    inches: float
    """The least that its labels need."""


def hyperparameters(run: Run, model: str | None = None) -> StyledFigure:
    """For every family, or the one named. Failed trials have no score, and are left out."""
    families = searches.by_family(run)
    if model is not None:
        if model not in families:
            raise InputError(f"this run tuned {', '.join(families)}, not {model!r}")
        families = {model: families[model]}
    shown = {family: _best_and_others(trials) for family, trials in families.items()}
    rows = [(family, row) for family, trials in shown.items() for row in _rows(_bands(trials))]
    if not rows:
        raise InputError(f"{', '.join(families)} had no hyperparameters to tune")
    with new_figure(run) as figure:
        off_scale = False
        for axes, (family, row) in zip(
            figure.panels(len(rows), 0.95, MARGINS, header=0.1), rows, strict=True
        ):
            axes.set_title(family)
            off_scale |= _draw_row(run, axes, row, shown[family]["loss"].to_numpy())
        handles: list[Artist] = [Line2D([], [], ms=4, **_TRIAL), Line2D([], [], **_BEST)]
        figure.top_legend(
            handles + [Line2D([], [], label="Off the scale", color=GREY, **OFF_SCALE)] * off_scale
        )
    return figure


def _best_and_others(trials: pd.DataFrame) -> pd.DataFrame:
    """The best trial first."""
    scored = trials[trials["status"] != "failed"]
    best = scored["loss"].where(scored["status"] == "ok").argmin()
    others = sample(len(scored), MOST_TRIALS)
    return scored.iloc[[best, *others[others != best]]]


def _bands(trials: pd.DataFrame) -> list[_Band]:
    params = [json.loads(text) for text in trials["params"]]
    bands = [_band(name, [each.get(name) for each in params]) for name in params[0]]
    return [band for band in bands if len(band.marks) > 1] or bands


def _band(name: str, values: list[Any]) -> _Band:
    numeric = all(type(value) in (int, float) for value in values)
    if numeric and len(set(values)) > MOST_OPTIONS:
        low, high = min(values), max(values)
        log = low > 0 and high >= 50 * low
        line = np.log(values) if log else np.array(values, float)
        places = 0.16 + 0.68 * (line - line.min()) / np.ptp(line)
        marks = {0.16: _label(low), 0.84: _label(high)}
        name, room = name + " (log)" * log, 0.85
    else:
        labels = [_label(value) for value in values] if not numeric else values
        options = sorted(set(labels))
        centres = {option: (at + 0.5) / len(options) for at, option in enumerate(options)}
        jitter = np.random.default_rng(0).uniform(-0.25, 0.25, len(values)) / len(options)
        places = np.array([centres[label] for label in labels]) + jitter
        marks = {centre: _label(option) for option, centre in centres.items()}
        room = len(marks) * (max(width_of(mark, TINY) for mark in marks.values()) + 0.04)
    name = shortened(name, 0.75, SMALL, lines=2)
    return _Band(name, places, marks, min(ROW, max(room, width_of(name) + 0.06)))


def _label(value: Any) -> str:
    if isinstance(value, float):
        return f"{float(f'{value:.3g}'):g}".replace("e-0", "e-").replace("e+0", "e")
    return shortened(str(value), 0.8, TINY)


def _rows(bands: list[_Band]) -> list[list[_Band]]:
    """As few rows as hold the bands, with about as many in each."""
    for count in range(1, len(bands)):
        rows = [[bands[at] for at in part] for part in np.array_split(range(len(bands)), count)]
        if all(sum(band.inches for band in row) <= ROW for row in rows):
            return rows
    return [[band] for band in bands]


def _draw_row(run: Run, axes: Axes, bands: list[_Band], losses: Floats) -> bool:
    """Says whether any trial is off the scale."""
    axis = LossAxis(run, losses)
    axis.scale.apply(axes.yaxis, axis.label)
    axes.set_xlim(0, ROW)
    axes.xaxis.set_visible(False)
    widths = np.array([band.inches for band in bands])
    widths += (ROW - widths.sum()) / len(bands)
    starts = widths.cumsum() - widths
    below: dict[str, Any] = {"transform": axes.get_xaxis_transform(), "ha": "center", "va": "top"}
    for band, start, width in zip(bands, starts, widths, strict=True):
        axes.text(start + width / 2, -0.19, band.name, size=SMALL, **below)
        for place, mark in band.marks.items():
            axes.text(start + place * width, -0.05, mark, size=TINY, **below)
    axes.vlines(starts[1:], axis.scale.low, axis.scale.high, color=GREY, lw=0.5)

    x = starts + widths * np.array([band.places for band in bands]).T
    y = np.broadcast_to(axis.scores(losses)[:, None], x.shape)
    inside = axis.scale.holds(y)
    size, alpha = (3.5, 0.9) if len(losses) < FEW_TRIALS else (2.2, 0.5)
    axes.plot(x[inside], y[inside], ms=size, alpha=alpha, **_TRIAL)
    axes.plot(x[0], y[0], clip_on=False, **_BEST)
    return mark_off_scale(axes, x, y, Scale(0, ROW), axis.scale, GREY)
