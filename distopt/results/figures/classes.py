"""Which classes a classifier gets right, and which it mixes up."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from distopt.arrays import Floats, Ints
from distopt.results.analysis.classes import ClassResults
from distopt.results.analysis.insights import tested_name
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
from distopt.results.figures.text import NORMAL, shortened_apart, some_of, width_of
from distopt.results.run import Run
from distopt.results.text.names import Labels, Names

MOST_CLASSES = 40
NAME_ROOM, SMALL_SIDE, ROW = 1.3, 3.0, 0.17
"""In inches."""
SMALLEST_PRINT = 4.5
"""In points. Where counts would have to be smaller, the colours stand alone."""

_MARKS = {"Precision": ("o", ORANGE), "Recall": ("^", BLUE), "F1": ("|", BLACK)}


@only_for("classification")
def confusion_matrix(run: Run, model: str | None = None, *, labels: Labels = None) -> StyledFigure:
    """Test rows by true and predicted class, coloured by their share of the true class."""
    names = Names(run, labels)
    results, target = ClassResults.of(run, tested_name(run, model)), names.outcome
    counts, classes = _pooled(results.confusion(), results.labels)
    with np.errstate(invalid="ignore"):
        shares = 100 * counts / counts.sum(axis=1, keepdims=True)
    widest = max(map(width_of, shortened_apart(classes, NAME_ROOM)))
    margins = Margins(left=widest + 0.45, right=0.85)
    side = min(1.5 + 0.18 * len(classes), PAGE - margins.left - margins.right)
    if (for_upright_names := (widest + 0.08) * len(classes)) <= SMALL_SIDE:
        side = max(side, for_upright_names)
    margins = margins._replace(bottom=0.52 + rotation(classes, side, NAME_ROOM)[1])
    with new_figure(run, margins.left + side + margins.right, names) as figure:
        (axes,) = figure.panels(1, side, margins)
        edges = np.arange(len(classes) + 1) - 0.5
        cells = axes.pcolormesh(edges, edges, shares, cmap="Blues", vmin=0, vmax=100)
        level_axis(axes.xaxis, f"Predicted {target}", classes, NAME_ROOM)
        level_axis(axes.yaxis, f"True {target}", classes, NAME_ROOM)
        axes.invert_yaxis()
        axes.spines[:].set_visible(True)
        _print_counts(axes, counts, shares, side / len(classes))
        Scale(0, 100).apply(figure.colour_scale(cells, axes), "Share of true class (%)")
    return figure


@only_for("classification")
def class_scores(run: Run, model: str | None = None, *, labels: Labels = None) -> StyledFigure:
    """Each class's precision, recall and F1 on the test rows; of many, those with the lowest F1."""
    names, scores = Names(run, labels), ClassResults.of(run, tested_name(run, model)).scores()
    shown = scores.sort_values("F1", kind="stable")[:MOST_CLASSES]
    classes = zip(shortened_apart(shown.index, 2 * NAME_ROOM), shown["Test rows"], strict=True)
    ticks = [f"{label} ({rows:,})" for label, rows in classes]
    margins = Margins(left=max(map(width_of, ticks)) + 0.4, bottom=0.42)
    with new_figure(run, margins.left + 3 + margins.right, names) as figure:
        (axes,) = figure.panels(1, max(0.9, ROW * len(ticks)), margins, header=0.22)
        least = np.nanmin(shown[list(_MARKS)].to_numpy(), initial=0.9)
        Scale.around([least, 1]).apply(axes.xaxis, "Test score")
        note = some_of(len(shown), len(scores), "classes")
        level_axis(axes.yaxis, "Class (test rows)", ticks, PAGE, note and f"the weakest {note}")
        axes.grid(axis="y", color="0.9", lw=0.6)
        lines: list[Artist] = []
        for score, (marker, colour) in _MARKS.items():
            size, edge = (7, 1.2) if marker == "|" else (4.5, 0)
            style: dict[str, Any] = {"label": score, "color": colour, "ms": size, "mew": edge}
            lines += axes.plot(shown[score], range(len(ticks)), marker, **style)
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
