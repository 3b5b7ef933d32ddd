"""Knows the predictions on a sheet of `suggest`, once that has been appended to a table."""

from dataclasses import replace

from distopt.tables.options import Roles
from distopt.tables.read.table import Table
from distopt.wording import listed

PREDICTED = "predicted_"


def without_suggested(table: Table, roles: Roles) -> Table:
    """Leaves out `predicted_<column>` with its interval or probabilities, unless they are named.

    Without those, such a column is taken to be the user's own.
    """
    found: set[str] = set()
    candidates = [name for name in table.names if name.startswith(PREDICTED)]
    for own in (PREDICTED + name for name in table.names if candidates):
        ends = (f"{own}_lower", f"{own}_upper")
        if others := {name for name in candidates if name in ends or name.startswith(f"{own}_p_")}:
            found |= {own, *others}
    found -= {roles.target, roles.weight, *roles.features, *roles.keep, *roles.drop}
    if not (names := [name for name in table.names if name in found]):
        return table
    kept = [at for at, name in enumerate(table.names) if name not in found]
    table = replace(
        table, names=[table.names[at] for at in kept], columns=[table.columns[at] for at in kept]
    )
    return table.noting(f"Left out as predictions that suggest wrote: {listed(names)}.")
