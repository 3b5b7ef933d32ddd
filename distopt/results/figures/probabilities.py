"""How well a classifier's probabilities rank the test rows, and whether they can be believed."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from sklearn import metrics

from distopt.arrays import Floats
from distopt.errors import InputError
from distopt.results.analysis.classes import ClassResults, OneVsRest, positive_class
from distopt.results.analysis.insights import tested_name
from distopt.results.figures.scales import Scale
from distopt.results.figures.styled import (
    BLUE,
    COLOURS,
    GREY,
    SKY,
    Margins,
    StyledFigure,
    line_style,
    new_figure,
)
from distopt.results.figures.subjects import only_for
from distopt.results.figures.text import NORMAL, TITLE, shortened, shortened_apart, width_of
from distopt.results.run import Run
from distopt.results.text.names import Labels, Names

SIDE, NAME_ROOM, MODEL_ROOM = 2.5, 1.6, 2.6
"""In inches."""
UNIT = Scale(-0.02, 1.02)
FEWEST_BINS, MOST_BINS, ROWS_PER_BIN = 4, 10, 20

_PALE: dict[str, Any] = {"color": "0.78", "lw": 0.6, "zorder": 1}
_CHANCE: dict[str, Any] = {"color": GREY, "lw": 0.7, "ls": (0, (1, 2)), "zorder": 1}


class _Curve(NamedTuple):
    x: Floats
    y: Floats
    area: float


@only_for("classification")
def roc(run: Run, model: str | None = None, *, labels: Labels = None) -> StyledFigure:
    """ROC curves on the test rows.

    Of two classes, one for each model or the one named. Of more, one for each class against the
    rest, by the winner or the model named.
    """

    def curve(each: OneVsRest) -> _Curve:
        x, y, _ = metrics.roc_curve(each.truth, each.probability, sample_weight=each.weights)
        return _Curve(x, y, each.roc_auc)

    figure = _curves(
        run, model, Names(run, labels), curve, ("False positive rate", "True positive rate"), "AUC"
    )
    figure.axes[0].plot([0, 1], [0, 1], **_CHANCE)
    return figure


@only_for("classification")
def precision_recall(run: Run, model: str | None = None, *, labels: Labels = None) -> StyledFigure:
    """Precision against recall on the test rows, for the same models or classes as `roc`."""

    def curve(each: OneVsRest) -> _Curve:
        precision, recall, _ = metrics.precision_recall_curve(
            each.truth, each.probability, sample_weight=each.weights, drop_intermediate=True
        )
        # Steps, since straight lines between thresholds would overstate the precision.
        return _Curve(recall.repeat(2)[1:], precision.repeat(2)[:-1], each.average_precision)

    figure = _curves(run, model, Names(run, labels), curve, ("Recall", "Precision"), "AP")
    results = ClassResults.of(run, tested_name(run, model))
    if len(results.labels) == 2:
        share = np.average(results.truth == positive_class(run), weights=results.weights)
        figure.axes[0].plot([0, 1], [share, share], **_CHANCE)
    return figure


@only_for("classification")
def calibration(run: Run, model: str | None = None, *, labels: Labels = None) -> StyledFigure:
    """How often the test rows bore a probability out, beside how many rows were given it.

    The probability is that of the positive one of two classes, or of the most probable of more.
    """
    names, results = Names(run, labels), ClassResults.of(run, tested_name(run, model))
    if len(results.labels) == 2:
        shown, observed = results.one_vs_rest(positive_class(run)), "Observed frequency"
        label = results.labels[positive_class(run)]
        predicted = f"Predicted probability that {names.outcome} is {label}"
    else:
        shown, observed = results.confidence(), "Observed accuracy"
        predicted = "Probability of the most probable class"
    bins = int(np.clip(len(shown.truth) // ROWS_PER_BIN, FEWEST_BINS, MOST_BINS))
    found = shown.calibration(bins)
    counts, edges = np.histogram(shown.probability, 2 * bins, (0, 1), weights=shown.weights)
    margins = Margins(left=0.55)
    with new_figure(run, 2 * (margins.left + SIDE + margins.right), names) as figure:
        curve, spread = figure.panels(2, SIDE, margins, columns=2)
        for axes in (curve, spread):
            UNIT.apply(axes.xaxis, predicted)
        UNIT.apply(curve.yaxis, observed)
        curve.plot([0, 1], [0, 1], **_CHANCE)
        curve.vlines(found["probability"], found["low"], found["high"], color=BLUE, lw=0.7)
        curve.plot(found["probability"], found["frequency"], "o-", color=BLUE, ms=4)
        shares = 100 * counts / counts.sum()
        spread.stairs(shares, edges, color=SKY, fill=True)
        Scale(0, 1.05 * shares.max()).apply(spread.yaxis, "Test rows (%)")
    return figure


def _curves(
    run: Run,
    model: str | None,
    names: Names,
    curve: Callable[[OneVsRest], _Curve],
    labels: tuple[str, str],
    area: str,
) -> StyledFigure:
    results = ClassResults.of(run, tested_name(run, model))
    if binary := len(results.labels) == 2:
        models = [tested_name(run, model), *(run.models if model is None else ())]
        positive = positive_class(run)
        cases = {name: ClassResults.of(run, name).one_vs_rest(positive) for name in models}
        title = f"Positive class: {results.labels[positive]}"
    else:
        cases = {label: results.one_vs_rest(at) for at, label in enumerate(results.labels)}
        title = f"{names.model(tested_name(run, model))}: each class against the rest"
    curves = {name: curve(each) for name, each in cases.items() if each.has_both_outcomes}
    if not curves:
        raise InputError("these curves need test rows of at least two classes")
    named = list(curves)
    if not binary and len(named) > len(COLOURS):
        named = sorted(named, key=lambda name: curves[name].area)[: len(COLOURS) - 1]
    if binary:
        texts = [shortened(names.model(name), MODEL_ROOM, NORMAL, lines=2) for name in named]
    else:
        texts = shortened_apart(named, NAME_ROOM, NORMAL)
    short = dict(zip(named, texts, strict=True))
    entries = {name: f"{short[name]} ({curves[name].area:.3f})" for name in named}
    others = [each for name, each in curves.items() if name not in entries]
    room = max(1.1, *(width_of(entry, NORMAL) for entry in entries.values()))
    margins = Margins(left=0.55, right=room + 0.6, bottom=0.42, top=0.24)
    with new_figure(run, margins.left + SIDE + margins.right, names) as figure:
        (axes,) = figure.panels(1, SIDE, margins)
        axes.set_title(shortened(title, SIDE + margins.right - 0.2, TITLE))
        UNIT.apply(axes.xaxis, labels[0])
        UNIT.apply(axes.yaxis, labels[1])
        lines = [_line(axes, curves[name], at) for at, name in enumerate(entries)]
        for each in others:
            axes.plot(each.x, each.y, **_PALE)
        texts = [*entries.values(), *[f"{len(others)} better classes"] * bool(others)]
        lines += [Line2D([], [], **_PALE)] * bool(others)
        figure.side_legend(axes, lines, texts, f"{'Model' if binary else 'Class'} ({area})")
    return figure


def _line(axes: Axes, curve: _Curve, at: int) -> Artist:
    """The first lies on top."""
    return axes.plot(curve.x, curve.y, lw=1.1, zorder=3 - at / 100, **line_style(at))[0]
