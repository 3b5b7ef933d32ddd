"""Which inputs, terms and parameters matter most."""

from collections.abc import Mapping

import numpy as np
from matplotlib.artist import Artist
from matplotlib.patches import Patch

from distopt.arrays import Floats
from distopt.errors import InputError
from distopt.evaluation.metrics import METRICS
from distopt.results.analysis import insights
from distopt.results.figures.scales import Scale, level_axis
from distopt.results.figures.styled import (
    BLACK,
    GREEN,
    ORANGE,
    PINK,
    SKY,
    Margins,
    StyledFigure,
    new_figure,
)
from distopt.results.figures.subjects import SEARCH, TABLES, Subject, only_for
from distopt.results.figures.text import NORMAL, shortened_apart, some_of, width_of
from distopt.results.run import Run
from distopt.results.search.importances import FEWEST_TRIALS
from distopt.results.search.result import Result
from distopt.results.text.names import Labels, Names
from distopt.results.text.wording import metric_noun

MOST_BARS = 15
BAR, BARS_WIDTH, NAME_ROOM = 0.19, 3.2, 3.0
"""In inches."""
BAR_COLOURS = (SKY, ORANGE, GREEN, PINK, BLACK)


@only_for(*TABLES, SEARCH)
def importance(run: Subject, model: str | None = None, *, labels: Labels = None) -> StyledFigure:
    """Of a run's features, or of a search's parameters."""
    names = Names(run, labels)
    return _of_features(run, model, names) if isinstance(run, Run) else _of_parameters(run, names)


def _of_parameters(result: Result, names: Names) -> StyledFigure:
    shares = result.importances.dropna(axis="columns")
    if shares.empty:
        raise InputError(
            f"importances need a searched parameter, and {FEWEST_TRIALS} trials with a value"
        )
    shares = shares.loc[shares.index.isin(shares.max(axis="columns").nlargest(MOST_BARS).index)]
    series = {name: shares[name].to_numpy() for name in shares}
    note = some_of(len(shares), len(result.importances), "parameters")
    return _bars(
        result,
        names,
        [*map(names.column, shares.index)],
        series,
        "Share of the parameters' effect",
        note,
    )


def _of_features(run: Run, model: str | None, names: Names) -> StyledFigure:
    """Permutation importance on held-out rows: the mean and standard deviation over shuffles."""
    found = insights.permutation_importance(run, model)
    leading = found.ranking[:MOST_BARS]
    rows, rises = [names.column(found.features[place]) for place in leading], found.rises[leading]
    metric = METRICS[run.summary["settings"]["scoring"]]
    change = "Fall" if metric.higher_is_better else "Rise"
    with np.errstate(all="ignore"):
        means, spreads = rises.mean(axis=1), rises.std(axis=1, ddof=1)
    label = f"{change} in test {metric_noun(metric)} when shuffled"
    note = some_of(len(rows), len(found.features), "features")
    return _bars(run, names, rows, {"": means}, label, note, spreads)


@only_for("regression")
def relevances(run: Run, *, labels: Labels = None) -> StyledFigure:
    """The terms that automatic relevance determination gave the most weight."""
    found = insights.relevances(run)
    if not found:
        raise InputError(
            f"relevances need a bagged ard model; this run has {', '.join(run.models)}"
        )
    names, terms = Names(run, labels), list(found)[:MOST_BARS]
    lengths = {"": np.array([found[term] for term in terms])}
    label, note = (
        "Relevance (standard deviations of the target)",
        some_of(len(terms), len(found), "terms"),
    )
    return _bars(run, names, list(map(names.term, terms)), lengths, label, note)


def _bars(
    run: Subject,
    names: Names,
    rows: list[str],
    series: Mapping[str, Floats],
    label: str,
    note: str,
    spreads: Floats | None = None,
) -> StyledFigure:
    """The first of the `rows` on top, with a bar for each of the `series`."""
    lengths = np.array(list(series.values()))
    lengths = np.where(np.isfinite(lengths), lengths, np.nan)[:, ::-1]
    reach = 0 if spreads is None else np.nan_to_num(spreads, posinf=0)[::-1]
    margins = Margins(
        left=min(NAME_ROOM, max(map(width_of, rows))) + 0.2,
        bottom=0.42,
        top=0.08 + 0.16 * bool(note),
    )
    scale = Scale.around(np.append(0, [lengths - reach, lengths + reach]))
    with new_figure(run, round(margins.left + BARS_WIDTH + margins.right, 1), names) as figure:
        count = len(series)
        height = BAR * max(2, len(rows)) * (1 + count) / 2
        (axes,) = figure.panels(1, height, margins, header=0.2 * (count > 1))
        axes.set_title(note and f"The leading {note}", size=NORMAL)
        scale.apply(axes.xaxis, label)
        level_axis(axes.yaxis, "", rows[::-1], NAME_ROOM)
        places = np.arange(len(rows))
        bars: list[Artist] = []
        for at, name in enumerate(
            shortened_apart([*map(names.column, series)], BARS_WIDTH / count - 0.3)
        ):
            shift, colour = 0.7 * ((count - 1) / 2 - at) / count, BAR_COLOURS[at % len(BAR_COLOURS)]
            axes.barh(places + shift, lengths[at], 0.7 / count, color=colour)
            bars.append(Patch(color=colour, label=name))
        if count > 1:
            figure.top_legend(bars, handlelength=1, columnspacing=1)
        axes.axvline(0, color=BLACK, lw=0.6)
        if spreads is not None:
            axes.hlines(places, lengths[0] - reach, lengths[0] + reach, color=BLACK, lw=0.8)
        axes.spines["left"].set_visible(False)
        axes.tick_params("y", length=0)
    return figure
