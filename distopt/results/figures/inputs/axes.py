"""A feature's axis, and the title that says which others are fixed."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axis import Axis

from distopt.arrays import Floats
from distopt.results.analysis.insights import GROUP, Sweep
from distopt.results.analysis.slices import text_of_value
from distopt.results.figures.scales import Scale, date_axis, level_axis, rotation
from distopt.results.figures.text import TITLE, shortened, some_of
from distopt.results.run import Run
from distopt.results.text.names import Names


def feature_axis(axis: Axis, sweep: Sweep, names: Names, padding: float) -> Floats:
    """Sets the axis up, and returns where the sweep's values lie on it."""
    name, scale = names.column(sweep.column.name), Scale.around(sweep.values, sweep.log, padding)
    if sweep.column.kind == "category":
        note = some_of(len(sweep.values), len(sweep.column.levels), "levels")
        level_axis(axis, name, _levels(sweep), note=note)
        return np.arange(len(sweep.values), dtype=float)
    if sweep.column.kind == "date":
        date_axis(axis, name, scale.low, scale.high)
    else:
        scale.apply(axis, name)
    return sweep.values


def rotation_room(sweep: Sweep, inches: float) -> float:
    """The extra height that its levels' names need below an axis of this length."""
    return rotation(_levels(sweep), inches)[1] if sweep.column.kind == "category" else 0.0


def fixed_title(run: Run, fixed: Mapping[int, float], names: Names, inches: float) -> str:
    columns = dict(enumerate(run.table.schema.features))
    if GROUP in fixed and (groups := run.model.groups_):
        # The group's name stands for the inputs that come with it.
        columns = {at: each for at, each in columns.items() if at not in groups.traits}
        columns[GROUP] = groups.column
    settings = (
        f"{names.column(columns[at].name)} = {text_of_value(columns[at], value)}"
        for at, value in fixed.items()
        if at in columns
    )
    return shortened(", ".join(settings), inches, TITLE, lines=2)


def title_room(title: str) -> float:
    """In inches."""
    return 0.16 * len(title.splitlines())


def _levels(sweep: Sweep) -> list[str]:
    return [sweep.column.levels[int(code)] for code in sweep.values]
