"""Draws trials as points, each in the style of its status."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from distopt.arrays import Floats
from distopt.results.figures.scales import OFF_SCALE, Scale, mark_off_scale
from distopt.results.figures.searches.losses import FEW_TRIALS, LossAxis
from distopt.results.figures.styled import BLACK, BLUE, GREY, ORANGE, RED

MOST_POINTS = 1000
STATUSES: dict[str, dict[str, Any]] = {
    "dropped": {"label": "Stopped early", "color": GREY, "marker": "^"},
    "infeasible": {"label": "Infeasible", "color": ORANGE, "marker": "s"},
    "ok": {"label": "Trial", "color": BLUE, "marker": "o"},
}
"""In the order of drawing."""
_FAILED: dict[str, Any] = {"label": "Failed", "color": BLACK, "marker": "|", "mew": 0.7}
_BEST: dict[str, Any] = {"color": RED, "marker": "D"}


class TrialMarks:
    """Keeps track of the styles that it has used, for the legend."""

    def __init__(self) -> None:
        self._used: dict[str, dict[str, Any]] = {}

    def trials(
        self, axes: Axes, x: Floats, across: Scale, losses: Floats, up: LossAxis, statuses: Any
    ) -> None:
        """`x` has a row for each trial, NaN where it has no place. Failed ones sit on the edge."""
        x = x.reshape(len(losses), -1)
        y, status = (
            np.broadcast_to(each[:, None], x.shape) for each in (up.scores(losses), statuses)
        )
        placed = ~np.isnan(x) & ~np.isnan(y)
        inside = across.holds(x) & up.scale.holds(y)
        size, alpha = (3.5, 0.9) if len(losses) < FEW_TRIALS else (2.8, 0.6)
        for name, style in STATUSES.items():
            shown = inside & (status == name)
            self._plot(axes, x[shown], y[shown], style, ms=size, alpha=alpha)
        failed = x[~np.isnan(x) & (status == "failed")]
        self._plot(axes, failed, np.full(len(failed), up.worst), _FAILED, ms=5)
        if mark_off_scale(axes, x[placed], y[placed], across, up.scale, GREY):
            self._used["Off the scale"] = {"label": "Off the scale", "color": GREY, **OFF_SCALE}

    def best(self, axes: Axes, x: Floats, y: Any, label: str) -> None:
        self._plot(axes, x, np.broadcast_to(y, x.shape), _BEST | {"label": label}, ms=4)

    def legend(self) -> list[Artist]:
        plain: dict[str, Any] = {"ls": "", "ms": 4}
        styles = sorted(self._used.values(), key=lambda style: style is not STATUSES["ok"])
        return [Line2D([], [], **plain | style) for style in styles]

    def _plot(self, axes: Axes, x: Floats, y: Floats, style: dict[str, Any], **more: Any) -> None:
        if x.size:
            axes.plot(x, y, ls="", clip_on=False, **style, **more)
            self._used[style["label"]] = style
