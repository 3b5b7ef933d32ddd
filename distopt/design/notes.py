"""What someone should know before acting on the settings."""

from collections.abc import Iterator

import numpy as np

from distopt.arrays import Floats
from distopt.design.problem import DesignProblem
from distopt.design.sheets import written
from distopt.design.space.inputs import NumericInput
from distopt.wording import counted, listed, quoted

MISSED = 0.05
"""Further from a wanted value than this share of the target's standard deviation."""
OVERSHOOT = 0.25
"""Beyond the best row by this share of the target's measured range."""


def on_region(problem: DesignProblem, found: int, wanted: int) -> Iterator[str]:
    columns, region = problem.fitted.columns, problem.region
    for at, value in region.held.items():
        if not np.isnan(value):
            (shown,) = written(columns[at], np.array([value]), whole=not value % 1)
            yield f"{quoted(columns[at].name)} is held at {shown}; --fix or --range changes that."
    yield from _on_groups(problem)
    if region.is_far_from_rows:
        yield "No row is near the values that you fixed or bounded, so the model extrapolates."
    if computed := [columns[formula.place].name for formula in region.formulas]:
        yield f"Worked out from the other inputs, as in the rows: {listed(computed)}."
    if found < wanted:
        yield f"There is room for only {counted(found, 'distinct setting')}."


def _on_groups(problem: DesignProblem) -> Iterator[str]:
    targets, name, group = problem.fitted.targets, problem.fitted.group_name, problem.request.group
    if group:
        if others := [target.name for target in targets if target not in group.ids]:
            yield f"For {listed(others)} the model knows {quoted(group.level)} by its inputs alone."
    elif name:
        hint = "; --fix names one of those" * any(target.model.groups_ for target in targets)
        yield f"The predictions are for a new {quoted(name)}, not for one of the table's{hint}."


def on_overshoot(problem: DesignProblem, settings: Floats) -> Iterator[str]:
    """A model can swing far out between its rows, and a search finds where it does."""
    for goal in problem.request.goals:
        if isinstance(response := goal.quantity, int) or goal.wanted is not None:
            continue
        losses = goal.loss(response.of(problem.predict(response.target, settings)))
        measured = goal.loss(response.measured)
        if losses.min() < measured.min() - OVERSHOOT * np.ptp(measured):
            yield (
                f"{quoted(response.name)} is predicted to reach {goal.sign * losses.min():.4g}, "
                f"far beyond the best row's {goal.sign * measured.min():.4g}. That may be a swing "
                "of the model between its rows: measure it, or compare another --model."
            )


def on_best(problem: DesignProblem, best: Floats) -> Iterator[str]:
    """For a single goal."""
    fitted, (goal,) = problem.fitted, problem.request.goals
    if goal.wanted is not None and not isinstance(goal.quantity, int):
        (value,) = goal.quantity.of(problem.predict(goal.quantity.target, best[None]))
        if abs(value - goal.wanted) <= MISSED * goal.quantity.measured.std():
            return
        yield (
            f"No allowed setting is predicted to reach {goal.wanted:g}; the closest gives "
            f"{value:.4g}."
        )
    region = problem.region
    at_ends = [
        fitted.columns[at].name
        for at, coordinate in zip(region.searched, region.points(best[None])[0], strict=True)
        if isinstance(each := region.inputs[at], NumericInput)
        and at not in problem.request.ends
        and best[at] not in (0, 1)  # as none of an ingredient is, or a switch
        and (best[at] in (each.low, each.high) or not 0.005 < coordinate < 0.995)
    ]
    if at_ends:
        yield (
            f"The first setting is at an end of the measured range of {listed(at_ends)}, so better "
            "ones may lie beyond it."
        )
