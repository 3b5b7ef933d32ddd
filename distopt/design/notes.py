"""What someone should know before acting on the settings."""

from collections.abc import Iterator

import numpy as np

from distopt.arrays import Floats
from distopt.design.problem import DesignProblem
from distopt.design.sheets import written
from distopt.design.space.inputs import NumericInput
from distopt.tables.wording import counted, listed, quoted

MISSED = 0.05
"""Further from a wanted value than this share of the target's standard deviation."""


def on_region(problem: DesignProblem, found: int, wanted: int) -> Iterator[str]:
    columns, region = problem.fitted.columns, problem.region
    for at, value in region.held.items():
        if not np.isnan(value):
            (shown,) = written(columns[at], np.array([value]), whole=not value % 1)
            yield f"{quoted(columns[at].name)} is held at {shown}; --fix or --range changes that."
    group = problem.fitted.targets[0].roles.get("group")
    if group and group not in [column.name for column in columns]:
        yield f"The predictions are for a new {quoted(group)}, not for one of the table's."
    if computed := [columns[formula.place].name for formula in region.formulas]:
        yield f"Worked out from the other inputs, as in the rows: {listed(computed)}."
    if found < wanted:
        yield f"There is room for only {counted(found, 'distinct setting')}."


def on_best(problem: DesignProblem, best: Floats) -> Iterator[str]:
    """For a single goal."""
    fitted, (goal,) = problem.fitted, problem.request.goals
    if goal.wanted is not None and not isinstance(goal.quantity, int):
        (value,) = fitted.response(goal.quantity, best[None])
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
