"""Which inputs and terms matter most."""

import numpy as np

from distopt.arrays import Floats
from distopt.errors import InputError
from distopt.evaluation.metrics import METRICS
from distopt.results.analysis import insights
from distopt.results.figures.scales import Scale, level_axis
from distopt.results.figures.styled import BLACK, SKY, Margins, StyledFigure, new_figure
from distopt.results.figures.tasks import only_for
from distopt.results.figures.text import width_of
from distopt.results.run import Run
from distopt.results.wording import metric_noun

MOST_BARS = 15
BAR, BARS_WIDTH, NAME_ROOM = 0.19, 3.2, 3.0
"""In inches."""


def importance(run: Run, model: str | None = None) -> StyledFigure:
    """Permutation importance on held-out rows: the mean and standard deviation over shuffles."""
    found = insights.permutation_importance(run, model)
    leading = found.ranking[:MOST_BARS]
    names, rises = [found.features[place] for place in leading], found.rises[leading]
    metric = METRICS[run.summary["settings"]["scoring"]]
    change = "Fall" if metric.higher_is_better else "Rise"
    with np.errstate(all="ignore"):
        means, spreads = rises.mean(axis=1), rises.std(axis=1, ddof=1)
    return _bars(
        run, names, means, f"{change} in test {metric_noun(metric)} when shuffled", spreads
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
    return _bars(run, names, lengths, "Relevance (standard deviations of the target)")


def _bars(
    run: Run, names: list[str], lengths: Floats, label: str, spreads: Floats | None = None
) -> StyledFigure:
    """The first name on top."""
    lengths = np.where(np.isfinite(lengths), lengths, np.nan)[::-1]
    reach = 0 if spreads is None else np.nan_to_num(spreads, posinf=0)[::-1]
    margins = Margins(left=min(NAME_ROOM, max(map(width_of, names))) + 0.2, bottom=0.42)
    scale = Scale.around(np.concatenate([[0], lengths - reach, lengths + reach]))
    with new_figure(run, round(margins.left + BARS_WIDTH + margins.right, 1)) as figure:
        (axes,) = figure.panels(1, BAR * max(2, len(names)), margins)
        scale.apply(axes.xaxis, label)
        level_axis(axes.yaxis, "", names[::-1], NAME_ROOM)
        places = np.arange(len(names))
        axes.barh(places, lengths, 0.7, color=SKY)
        axes.axvline(0, color=BLACK, lw=0.6)
        if spreads is not None:
            axes.hlines(places, lengths - reach, lengths + reach, color=BLACK, lw=0.8)
        axes.spines["left"].set_visible(False)
        axes.tick_params("y", length=0)
    return figure
