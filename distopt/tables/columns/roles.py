"""Matches the user's roles to a table's columns."""

from dataclasses import replace
from typing import Any

from distopt.errors import InputError
from distopt.tables.columns.identifiers import is_unnamed
from distopt.tables.columns.values.kinds import infer_kind
from distopt.tables.options import Roles
from distopt.tables.read.table import Table, folded
from distopt.wording import quoted

_SINGLE = ("target", "group", "time", "weight", "exposure")
_SEVERAL = ("features", "drop", "categories", "keep")


def named_columns(roles: Roles) -> dict[str, str]:
    """The column of each single-column role that is set."""
    given = {role: getattr(roles, role) for role in _SINGLE}
    return {role: str(name) for role, name in given.items() if name is not None}


def with_dates_named(table: Table) -> Table:
    """Names an unnamed first column of dates, which is how pandas writes a time series."""
    if not table.names or not is_unnamed(table.names[0]):
        return table
    free = [name for name in ("date", "date index") if folded(name) not in map(folded, table.names)]
    if not free or infer_kind(table[table.names[0]]) != "date":
        return table
    return replace(table, names=[free[0], *table.names[1:]])


def respelled(roles: Roles, table: Table) -> Roles:
    """The single-column roles in the table's spelling."""
    found: dict[str, Any] = {
        role: table.find([name], f"--{role}")[0] for role, name in named_columns(roles).items()
    }
    return replace(roles, **found)


def resolve(roles: Roles, table: Table) -> Roles:
    """All roles in the table's spelling, with the target chosen and contradictions refused."""
    found: dict[str, Any] = {
        role: tuple(dict.fromkeys(table.find(getattr(roles, role), f"--{role}")))
        for role in _SEVERAL
    }
    roles = replace(respelled(roles, table), **found)
    if roles.target is None:
        taken = {*named_columns(roles).values(), *roles.features, *roles.drop}
        free = [name for name in table.names if name not in taken]
        if not free:
            raise InputError(f"{table.source} has no column left to be the target")
        roles = replace(roles, target=free[-1])
    if roles.time and roles.time_order is False:
        raise InputError("--time and --no-time-order contradict each other")
    _check_one_role_each(roles)
    _check_names(roles, table)
    return roles


def candidate_features(roles: Roles, table: Table) -> list[str]:
    if roles.features:
        return list(roles.features)
    group = None if roles.group in roles.keep else roles.group
    taken = {roles.target, group, roles.weight, roles.exposure, *roles.drop}
    return [name for name in table.names if name not in taken]


def _check_one_role_each(roles: Roles) -> None:
    claims = [*named_columns(roles).items(), *(("features", name) for name in roles.features)]
    claims += [("drop", name) for name in roles.drop if name in (roles.target, *roles.features)]
    claims += [("categories", name) for name in roles.categories if name == roles.target]
    seen: dict[str, str] = {}
    for role, name in claims:
        pair = {seen.setdefault(name, role), role}
        if len(pair) > 1 and pair not in ({"time", "features"}, {"time", "group"}):
            raise InputError(f"column {quoted(name)} cannot be both --{seen[name]} and --{role}")


def _check_names(roles: Roles, table: Table) -> None:
    used = [*candidate_features(roles, table), str(roles.target)]
    for place, name in enumerate(table.names):
        if not name and name in used and (place or name == roles.target):
            raise InputError(f"{table.source}: column {place + 1} has values but no name. Name it")
    table.find([name for name in used if not is_unnamed(name)], "a feature")  # refuses duplicates
