"""The Pareto front that `optimize` found, among the measured rows."""

import itertools

import pandas as pd
from matplotlib.axes import Axes

from distopt.design.fitted import Response
from distopt.design.sheets import measured_rows
from distopt.errors import InputError
from distopt.results.analysis.sampling import sample
from distopt.results.designs import Designs, fitted_models
from distopt.results.figures.scales import Scale
from distopt.results.figures.styled import GREY, PAGE, RED, StyledFigure, columns_for, new_figure
from distopt.results.figures.text import SMALL
from distopt.results.text.names import Labels, Names, check_labels, names_in

MOST_ROWS, MOST_NUMBERED = 2_000, 20


def trade_offs(run: Designs, front: pd.DataFrame, *, labels: Labels = None) -> StyledFigure:
    """By each pair of goals. `front` is what `run.optimize` gave; its rows are numbered from 1."""
    goals = getattr(front, "attrs", {}).get("goals", [])
    if not isinstance(run, Designs) or len(goals) < 2:
        raise InputError("trade_offs takes a run, and what its optimize gave for two goals or more")
    runs = list(run.runs_by_target().values())
    check_labels(labels, [*goals, *(name for each in runs for name in names_in(each))])
    fitted = fitted_models(runs)
    texts = {
        Response(target, at).name: f"Probability of {label}"
        for target in fitted.targets
        for at, label in enumerate(target.rows.schema.classes)
    } | dict(labels or {})
    shown = {goal: texts.get(goal, goal) for goal in goals}
    measured = measured_rows(fitted)
    measured = measured.iloc[sample(len(measured), MOST_ROWS)]
    # An input may be written with its unit, or as a date.
    schema = runs[0].table.schema
    inputs = pd.DataFrame(schema.encode(front)[0], front.index, [c.name for c in schema.features])
    front = inputs.combine_first(front.drop(columns=inputs.columns))

    names = Names(runs[0], {schema.target: " ".join(shown.values())})  # for the choice of fonts
    has_bounds = any(f"{goal}_lower" in front for goal in goals)
    pairs = list(itertools.combinations(goals, 2))
    with new_figure(runs[0], 5.0 if len(pairs) == 1 else PAGE, names) as figure:
        height = 3.0 if len(pairs) == 1 else None
        panels = figure.panels(len(pairs), height, columns=columns_for(len(pairs)), header=0.2)
        for axes, (up, across) in zip(panels, pairs, strict=True):
            for axis, goal in ((axes.xaxis, across), (axes.yaxis, up)):
                values = pd.concat([measured[goal], *_bounds(front, goal)])
                Scale.around(values).apply(axis, shown[goal])
            (rows,) = axes.plot(measured[across], measured[up], "o", ms=2.5, color=GREY, alpha=0.5)
            rows.set_label("Measured rows")
            _draw_front(
                axes, front, across, up, "Predicted front" + ", with intervals" * has_bounds
            )
        figure.top_legend(panels[0].get_legend_handles_labels()[0])
    return figure


def _bounds(front: pd.DataFrame, goal: str) -> list[pd.Series]:
    return [front.get(f"{goal}_{end}", front[goal]) for end in ("lower", "upper")]


def _draw_front(axes: Axes, front: pd.DataFrame, across: str, up: str, label: str) -> None:
    x, y = front[across], front[up]
    axes.hlines(y, *_bounds(front, across), color=RED, lw=0.6, alpha=0.5)
    axes.vlines(x, *_bounds(front, up), color=RED, lw=0.6, alpha=0.5)
    axes.plot(x, y, "o", ms=4.5, color=RED, label=label)
    for number, point in zip(front.index + 1, zip(x, y, strict=True), strict=True):
        if len(front) <= MOST_NUMBERED:
            axes.annotate(str(number), point, (3, 3), textcoords="offset points", size=SMALL)
