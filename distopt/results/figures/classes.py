"""Which classes a classifier gets right, and which it mixes up."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from distopt.arrays import Floats, Ints
from distopt.results.analysis.classes import ClassResults
from distopt.results.analysis.insights import model_name
from distopt.results.figures.scales import Scale, level_axis, rotation
from distopt.results.figures.styled import (
    BLACK,
    BLUE,
    ORANGE,
    PAGE,
    Margins,
    StyledFigure,
    new_figure,
)
from distopt.results.figures.subjects import only_for
from distopt.results.figures.text import NORMAL, shortened_apart, width_of
from distopt.results.run import Run

MOST_CLASSES = 40
NAME_ROOM, SMALL_SIDE, ROW = 1.3, 3.0, 0.17
"""In inches."""
SMALLEST_PRINT = 4.5
"""In points. Where counts would have to be smaller, the colours stand alone."""

_MARKS = {"Precision": ("o", ORANGE), "Recall": ("^", BLUE), "F1": ("|", BLACK)}


@only_for("classification")
def confusion_matrix(run: Run, model: str | None = None) -> StyledFigure:
    """Test rows by true and predicted class, coloured by their share of the true class."""
    results, target = ClassResults.of(run, model_name(run, model)), run.summary["target"]
    counts, labels = _pooled(results.confusion(), results.labels)
    with np.errstate(invalid="ignore"):
        shares = 100 * counts / counts.sum(axis=1, keepdims=True)
    widest = max(map(width_of, shortened_apart(labels, NAME_ROOM)))
    margins = Margins(left=widest + 0.45, right=0.85)
    side = min(1.5 + 0.18 * len(labels), PAGE - margins.left - margins.right)
    if (for_upright_names := (widest + 0.08) * len(labels)) <= SMALL_SIDE:
        side = max(side, for_upright_names)
    margins = margins._replace(bottom=0.52 + rotation(labels, side, NAME_ROOM)[1])
    with new_figure(run, margins.left + side + margins.right) as figure:
        (axes,) = figure.panels(1, side, margins)
        edges = np.arange(len(labels) + 1) - 0.5
        cells = axes.pcolormesh(edges, edges, shares, cmap="Blues", vmin=0, vmax=100)
        level_axis(axes.xaxis, f"Predicted {target}", labels, NAME_ROOM)
        level_axis(axes.yaxis, f"True {target}", labels, NAME_ROOM)
        axes.invert_yaxis()
        axes.spines[:].set_visible(True)
        _print_counts(axes, counts, shares, side / len(labels))
        Scale(0, 100).apply(figure.colour_scale(cells, axes), "Share of true class (%)")
    return figure


@only_for("classification")
def class_scores(run: Run, model: str | None = None) -> StyledFigure:
    """Each class's precision, recall and F1 on the test rows; of many, those with the lowest F1."""
    scores = ClassResults.of(run, model_name(run, model)).scores()
    shown = scores.sort_values("F1", kind="stable")[:MOST_CLASSES]
    labels = shortened_apart(shown.index, 2 * NAME_ROOM)
    names = [f"{label} ({rows:,})" for label, rows in zip(labels, shown["Test rows"], strict=True)]
    margins = Margins(left=max(map(width_of, names)) + 0.4, bottom=0.42)
    with new_figure(run, margins.left + 3 + margins.right) as figure:
        (axes,) = figure.panels(1, max(0.9, ROW * len(names)), margins, header=0.22)
        least = np.nanmin(shown[list(_MARKS)].to_numpy(), initial=0.9)
        Scale.around([least, 1]).apply(axes.xaxis, "Test score")
        level_axis(axes.yaxis, "Class (test rows)", names, PAGE)
        axes.grid(axis="y", color="0.9", lw=0.6)
        lines: list[Artist] = []
        for score, (marker, colour) in _MARKS.items():
            size, edge = (7, 1.2) if marker == "|" else (4.5, 0)
            style: dict[str, Any] = {"label": score, "color": colour, "ms": size, "mew": edge}
            lines += axes.plot(shown[score], range(len(names)), marker, **style)
        figure.top_legend(lines)
    return figure


def _pooled(counts: Floats, labels: list[str]) -> tuple[Floats, list[str]]:
    """Of too many classes, the rarest share the last row and column."""
    if len(labels) <= MOST_CLASSES:
        return counts, labels
    kept: Ints = np.sort(np.argsort(-counts.sum(axis=1), kind="stable")[: MOST_CLASSES - 1])
    places = np.full(len(labels), len(kept))
    places[kept] = range(len(kept))
    pooling = np.eye(MOST_CLASSES)[places]
    others = f"({len(labels) - len(kept)} others)"
    return pooling.T @ counts @ pooling, [*(labels[at] for at in kept), others]


def _print_counts(axes: Axes, counts: Floats, shares: Floats, cell: float) -> None:
    """Among many classes, empty cells stay blank so that the mistakes stand out."""
    whole = (counts == counts.round()).all()
    texts = {
        place: f"{count:,.0f}" if whole or count >= 100 else f"{count:.3g}"
        for place, count in np.ndenumerate(counts)
        if count or len(counts) <= 6
    }
    size = min(NORMAL, 0.9 * cell / max(width_of(text, 1) for text in texts.values()))
    for (row, column), text in texts.items() if size >= SMALLEST_PRINT else ():
        colour = "white" if shares[row, column] > 60 else BLACK
        axes.text(column, row, text, size=size, color=colour, ha="center", va="center_baseline")
