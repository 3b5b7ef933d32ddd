"""A contest's scores as tables and a chart."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from benchmarks.pages import markdown_table
from benchmarks.trials.contests import Contest
from distopt.arrays import Floats

Scores = Mapping[str, Floats]
"""By entrant, shaped (problems, seeds, budget)."""
LINES = {
    "`random`": ("#999999", ":"),
    "Optuna TPE": ("#D55E00", "--"),
    "Optuna GP": ("#E69F00", "-."),
    "`jellyfish`": ("#009E73", "-"),
    "`mvo`": ("#0072B2", "-"),
}


def table(contest: Contest, scores: Scores) -> str:
    rows = []
    for name, own in scores.items():
        means, errors = _mean_and_error(contest, own)
        cells = [
            f"{means[m - 1]:{contest.form}} ± {errors[m - 1]:{contest.form}}" for m in contest.marks
        ]
        rows.append([name, *cells])
    header = [contest.title, *(f"{mark:,} {contest.unit}" for mark in contest.marks)]
    return markdown_table(header, rows)


def by_problem(contest: Contest, scores: Scores) -> pd.DataFrame:
    return pd.DataFrame(
        {"problem": problem.name, "tuner": name.replace("`", "")}
        | {mark: means[mark - 1] for mark in contest.marks}
        for at, (problem, _) in enumerate(contest.problems)
        for name, own in scores.items()
        for means, _ in [_mean_and_error(contest, own[[at]])]
    )


def chart(contest: Contest, scores: Scores) -> Figure:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes, spent = figure.subplots(), np.arange(1, contest.marks[-1] + 1)
    for name, (colour, style) in LINES.items():
        means, errors = _mean_and_error(contest, scores[name])
        axes.plot(spent, means, style, color=colour, label=name.strip("`"))
        axes.fill_between(spent, means - errors, means + errors, color=colour, alpha=0.15, lw=0)
    axes.set(xlabel=contest.unit.capitalize(), ylabel=contest.title, yscale="log")
    axes.set_xlim(1, spent[-1])
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    return figure


def _mean_and_error(contest: Contest, scores: Floats) -> tuple[Floats, Floats]:
    """The standard error is over seeds, with the problems fixed."""
    values = np.log(scores) if contest.geometric else scores
    problems, seeds, _ = values.shape
    means = values.mean(axis=(0, 1))
    errors = np.sqrt(values.var(axis=1, ddof=1).mean(axis=0) / (problems * seeds))
    return (np.exp(means), np.exp(means) * errors) if contest.geometric else (means, errors)
