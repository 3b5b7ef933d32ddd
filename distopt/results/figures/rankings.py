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
from distopt.results.figures.text import shortened_apart, width_of
from distopt.results.run import Run
from distopt.results.search.importances import FEWEST_TRIALS
from distopt.results.search.result import Result
from distopt.results.wording import metric_noun

MOST_BARS = 15
BAR, BARS_WIDTH, NAME_ROOM = 0.19, 3.2, 3.0
"""In inches."""
BAR_COLOURS = (SKY, ORANGE, GREEN, PINK, BLACK)


@only_for(*TABLES, SEARCH)
def importance(run: Subject, model: str | None = None) -> StyledFigure:
    """Of a run's features, or of a search's parameters."""
    return _of_features(run, model) if isinstance(run, Run) else _of_parameters(run)


def _of_parameters(result: Result) -> StyledFigure:
    shares = result.importances.dropna(axis="columns")
    if shares.empty:
        raise InputError(
            f"importances need a searched parameter, and {FEWEST_TRIALS} trials with a value"
        )
    shares = shares.loc[shares.index.isin(shares.max(axis="columns").nlargest(MOST_BARS).index)]
    series = {name: shares[name].to_numpy() for name in shares}
    return _bars(result, list(shares.index), series, "Share of the parameters' effect")


def _of_features(run: Run, model: str | None) -> StyledFigure:
    """Permutation importance on held-out rows: the mean and standard deviation over shuffles."""
    found = insights.permutation_importance(run, model)
    leading = found.ranking[:MOST_BARS]
    names, rises = [found.features[place] for place in leading], found.rises[leading]
    metric = METRICS[run.summary["settings"]["scoring"]]
    change = "Fall" if metric.higher_is_better else "Rise"
    with np.errstate(all="ignore"):
        means, spreads = rises.mean(axis=1), rises.std(axis=1, ddof=1)
    return _bars(
        run, names, {"": means}, f"{change} in test {metric_noun(metric)} when shuffled", spreads
    )


@only_for("regression")
def relevances(run: Run) -> StyledFigure:
    """The terms that automatic relevance determination gave the most weight."""
    found = insights.relevances(run)
    if not found:
        raise InputError(
            f"relevances need a bagged ard model; this run has {', '.join(run.models)}"
        )
    names = list(found)[:MOST_BARS]
    lengths = np.array([found[name] for name in names])
    return _bars(run, names, {"": lengths}, "Relevance (standard deviations of the target)")


def _bars(
    run: Subject,
    names: list[str],
    series: Mapping[str, Floats],
    label: str,
    spreads: Floats | None = None,
) -> StyledFigure:
    """The first name on top, with a bar for each of the `series`."""
    lengths = np.array(list(series.values()))
    lengths = np.where(np.isfinite(lengths), lengths, np.nan)[:, ::-1]
    reach = 0 if spreads is None else np.nan_to_num(spreads, posinf=0)[::-1]
    margins = Margins(left=min(NAME_ROOM, max(map(width_of, names))) + 0.2, bottom=0.42)
    scale = Scale.around(np.append(0, [lengths - reach, lengths + reach]))
    with new_figure(run, round(margins.left + BARS_WIDTH + margins.right, 1)) as figure:
        count = len(series)
        height = BAR * max(2, len(names)) * (1 + count) / 2
        (axes,) = figure.panels(1, height, margins, header=0.2 * (count > 1))
        scale.apply(axes.xaxis, label)
        level_axis(axes.yaxis, "", names[::-1], NAME_ROOM)
        places = np.arange(len(names))
        bars: list[Artist] = []
        for at, name in enumerate(shortened_apart(series, BARS_WIDTH / count - 0.3)):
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
