"""Finds the rows that belong together, by an identifier or in time, where no option says so."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from distopt.arrays import Floats, Ints
from distopt.tables.columns.column import Column
from distopt.tables.options import Roles
from distopt.wording import as_option, counted, quoted

MIN_GROUPS = 5
MIN_TIMES = 10
MIN_TIMED_ROWS = 20
IN_TIME_ORDER = "The rows are in time order"

_SAMPLE = 100_000


@dataclass
class Structure:
    """What the splits must respect, and which columns say so."""

    group: str | None = None
    groups: Ints | None = None
    parts: Ints | None = None  # the largest that an identifier cuts the groups into
    time: str | None = None
    times: Floats | None = None
    categories: list[str] = field(default_factory=list)  # identifiers that become features
    notes: list[str] = field(default_factory=list)


def find_structure(
    given: Structure,
    roles: Roles,
    identifiers: Mapping[str, Ints],
    dated: list[tuple[Column, Floats]],
    rows: Ints,
) -> Structure:
    """Completes what the user gave, from the repeated identifiers and the dates and times."""
    found = replace(given, categories=[], notes=[])
    if found.groups is None and (group := _choose_group(identifiers)):
        found.group, found.groups = group, identifiers[group]
    if found.times is None and roles.time_order is not False:
        found.time, found.times = _choose_time(dated)
        if found.times is None and roles.time_order:
            found.times = rows.astype(float)
        elif found.times is None and (dates := [c.name for c, _ in dated if c.kind == "date"]):
            found.notes.append(
                f"The rows are not in the order of {quoted(dates[0])}. If the model is to predict "
                f"later dates, test it on those with {as_option('--time', dates[0])}."
            )
    is_time_given = given.times is not None or bool(roles.time_order)
    if found.times is not None and not is_time_given:
        _give_up_few_times(found)
    if found.groups is not None and found.times is not None and _clash(found.groups, found.times):
        _settle_clash(found, given.groups is not None, is_time_given)

    if found.group and found.group in identifiers and found.groups is not None:
        found.notes.append(
            f"{quoted(found.group)} identifies {counted(found.groups.max() + 1, 'group')}: it is "
            "no feature, and each group stays on one side of every split, as with --group. To use "
            f"it as a category instead, give {as_option('--categories', found.group)}."
        )
    for name, numbers in identifiers.items():
        # The parts of a group, such as a patient's visits, never recur in held-out rows.
        if name != found.group and (found.groups is None or not _within(numbers, found.groups)):
            found.categories.append(name)
        elif found.groups is not None and numbers.max() > found.groups.max():
            found.parts = numbers if found.parts is None else min(found.parts, numbers, key=np.max)
    if found.times is not None and given.times is None:
        by = f" by {quoted(found.time)}" if found.time else ""
        other = "" if roles.time_order else " To split at random instead, give --no-time-order."
        found.notes.append(f"{IN_TIME_ORDER}{by}, so the latest are tested on.{other}")
    return found


def _choose_group(identifiers: Mapping[str, Ints]) -> str | None:
    """The identifier with the most values, or one that holds it, as patients do their visits."""
    chosen = None
    for name in sorted(identifiers, key=lambda name: -identifiers[name].max()):
        numbers = identifiers[name]
        if _can_split(numbers) and (chosen is None or _within(identifiers[chosen], numbers)):
            chosen = name
    return chosen


def _can_split(numbers: Ints) -> bool:
    return bool(numbers.max() + 1 >= MIN_GROUPS)


def _within(parts: Ints, wholes: Ints) -> bool:
    whole_of = np.zeros(parts.max() + 1, dtype=wholes.dtype)
    whole_of[parts] = wholes
    return bool((whole_of[parts] == wholes).all())


def _choose_time(dated: list[tuple[Column, Floats]]) -> tuple[str | None, Floats | None]:
    """The best ordered column of dates, refined by a column of clock times; or a clock alone."""
    clocks = [(column.name, hours) for column, hours in dated if column.notation.clock]
    dates = [(column.name, days) for column, days in dated if column.kind == "date"]
    candidates = [
        (name, days + hours / 24)
        for name, days in dates
        for _, hours in clocks[:1]
        if np.nanmax(hours, initial=0) <= 24 and not (days % 1 > 0).any()
    ]
    scored = [(_orderliness(times), name, times) for name, times in candidates + dates]
    scored += [(1.0, name, hours) for name, hours in clocks if _orderliness(hours) == 1]
    score, name, times = max(scored, key=lambda entry: entry[0], default=(0, None, None))
    if times is None or not score:
        return None, None
    known = np.flatnonzero(~np.isnan(times))  # a row without a date takes that of the row above
    return name, times[known[np.maximum(np.cumsum(~np.isnan(times)) - 1, 0)]]


def _orderliness(times: Floats) -> float:
    """The share of steps that go the main way, or 0 if a shuffle could do as well.

    A panel of series steps back once for each series.
    """
    known = times[~np.isnan(times)]
    steps = np.diff(known)
    up, down = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    moves = up + down
    if 2 * len(known) < len(times) or not moves:
        return 0.0
    # Of n steps through shuffled values, the number that rise has the variance (n + 2) / 12.
    beyond_chance = abs(up - down) / 2 >= 3.3 * np.sqrt((moves + 2) / 12)
    in_blocks = not min(up, down) and 2 * moves < len(known)
    share = max(up, down) / moves
    return float(share) if share >= 0.65 and (beyond_chance or in_blocks) else 0.0


def _give_up_few_times(found: Structure) -> None:
    """Too few dates to test on the latest can still be kept apart, as groups."""
    assert found.times is not None
    if len(found.times) >= MIN_TIMED_ROWS and _has_distinct(found.times, MIN_TIMES):
        return
    distinct, numbers = np.unique(found.times, return_inverse=True)
    note = f"{quoted(str(found.time))} has too few dates to test on the latest rows"
    if found.groups is None and _can_split(numbers) and len(distinct) < len(numbers):
        found.group, found.groups = found.time, numbers
        note += ", so each date's rows stay together (--no-time-order splits them at random)."
    else:
        note += ", so the score holds for these dates only."
    found.notes.append(note)
    found.time = found.times = None


def _has_distinct(values: Floats, count: int) -> bool:
    parts = (values[:: 1 + len(values) // _SAMPLE], values)
    return any(len(np.unique(part)) >= count for part in parts)


def _clash(groups: Ints, times: Floats) -> bool:
    """Whether testing on later rows of other groups would leave too few rows to train on."""
    ends = np.full(groups.max() + 1, -np.inf)
    np.maximum.at(ends, groups, times)
    cuts = np.quantile(times, [0.1, 0.3, 0.8], method="higher")
    return any(2 * (ends[groups] < cut).sum() <= (times < cut).sum() for cut in cuts)


def _settle_clash(found: Structure, is_group_given: bool, is_time_given: bool) -> None:
    """Unless the user chose: a few long series are forecast, and many short ones are new cases."""
    assert found.groups is not None
    if is_group_given and is_time_given:
        return
    count = found.groups.max() + 1
    if is_time_given or (not is_group_given and len(found.groups) / count >= count):
        found.group = found.groups = None
        return
    found.notes.append(
        f"The groups span the dates in {quoted(str(found.time))}, so the test is on other groups. "
        f"To test on later rows instead, give {as_option('--time', str(found.time))}"
        + (" without --group." if is_group_given else ".")
    )
    found.time = found.times = None
