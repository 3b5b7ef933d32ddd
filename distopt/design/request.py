"""Reads what the user asks for: goals, fixed inputs and bounds."""

import difflib
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from distopt.arrays import Floats
from distopt.design.fitted import Fitted, FittedTarget, Response
from distopt.errors import InputError
from distopt.evaluation.tasks import Classification
from distopt.tables import Column
from distopt.tables.columns.typed import typed_value
from distopt.tables.columns.values.levels import level_name
from distopt.tables.read.table import folded, name_and_value
from distopt.wording import listed, quoted

Named: TypeAlias = str | Sequence[str] | Mapping[str, Any] | None
"""Texts as on the command line, NAME or NAME=VALUE, or a dict from names to values."""
Quantity: TypeAlias = Response | int
"""A number is an input's place among the columns."""


class DesignGoal(NamedTuple):
    quantity: Quantity
    sign: int = 1
    """-1 to maximise."""
    wanted: float | None = None

    def loss(self, values: Floats) -> Floats:
        return self.sign * values if self.wanted is None else np.abs(values - self.wanted)


class KnownGroup(NamedTuple):
    name: str
    level: str
    ids: dict[FittedTarget, float]
    """For the targets whose models know their groups."""


@dataclass
class Request:
    goals: list[DesignGoal] = field(default_factory=list)
    ends: dict[int, tuple[float, float]] = field(default_factory=dict)
    """Of inputs that are numbers or dates. An open end is infinite."""
    levels: dict[int, list[int]] = field(default_factory=dict)
    limits: dict[Response, tuple[float, float]] = field(default_factory=dict)
    group: KnownGroup | None = None


def read_request(
    fitted: Fitted, maximize: Named, minimize: Named, reach: Named, fix: Named, ranges: Named
) -> Request:
    request, known = Request(), _quantities(fitted)
    for option, sign, given in (("--maximize", -1, maximize), ("--minimize", 1, minimize)):
        for name, label in _pairs(option, given, known):
            request.goals.append(
                DesignGoal(_measurable(fitted, option, name, known[name], label), sign)
            )
    for name, value in _pairs("--reach", reach, known, "TARGET=VALUE"):
        request.goals.append(_reaching(fitted, name, known[name], value))
    if len({goal.quantity for goal in request.goals}) < len(request.goals):
        raise InputError("a column has two goals; give it one")

    group = [fitted.group_name] if fitted.group_name else []
    for name, value in _pairs("--fix", fix, [*known, *group], "COL=VALUE"):
        if name in group:
            if request.group is not None:
                raise InputError(f"{quoted(name)} is fixed twice")
            request.group = _known_group(fitted, name, value)
            continue
        if not isinstance(place := known[name], int):
            raise InputError(f"--fix takes an input, and {quoted(name)} is a target; use --reach")
        is_category = fitted.columns[place].kind == "category"
        _bound(request, fitted, "--fix", place, [value] if is_category else (value, value))
    for name, value in _pairs("--range", ranges, [*known, *group], "COL=LOW:HIGH"):
        if name in group:
            raise InputError(f"--range: {quoted(name)} names the groups; choose one with --fix")
        if isinstance(place := known[name], int):
            _bound(request, fitted, "--range", place, value)
        else:
            request.limits[_with_class(place, None)] = _ends("--range", _plain(name), value)
    if request.group is not None:
        _fix_traits(request, fitted, request.group)
    return request


def _known_group(fitted: Fitted, name: str, given: Any) -> KnownGroup:
    groups = {each: each.model.groups_ for each in fitted.targets if each.model.groups_}
    if not groups:
        raise InputError(
            f"--fix: this model predicts the same for every {quoted(name)}, since only a winner "
            "that clearly gains by it keeps its groups. Fix the inputs that describe yours instead"
        )
    ids = {target: typed_value("--fix", own.column, given) for target, own in groups.items()}
    target, own = next(iter(groups.items()))
    return KnownGroup(name, own.column.levels[int(ids[target])], ids)


def _fix_traits(request: Request, fitted: Fitted, group: KnownGroup) -> None:
    """Inputs that never differ within a group, such as a drug's melting point, come with it."""
    traits: dict[int, float] = {}
    for target, code in group.ids.items():
        own = target.model.groups_
        assert own
        places = [fitted.place(target.columns[at].name) for at in own.traits]
        cells = np.full((1, len(target.columns)), np.nan)
        cells[0, own.traits] = own.trait_values[int(code)]
        traits |= zip(places, fitted.settings(target, cells)[0, places].tolist(), strict=True)
    for place, value in traits.items():
        column, is_given = fitted.columns[place], place in request.ends or place in request.levels
        of_group = f"{quoted(column.name)} of {quoted(group.level)}"
        if math.isnan(value):
            if not is_given:
                raise InputError(f"the table has no {of_group}; give it with --fix")
        elif is_given:
            raise InputError(f"the {of_group} comes from the table; do not fix or bound it")
        elif column.kind == "category":
            request.levels[place] = [int(value)]
        else:
            request.ends[place] = value, value


def _quantities(fitted: Fitted) -> dict[str, Quantity]:
    known: dict[str, Quantity] = {}
    labels = [str(label) for target in fitted.targets for label in target.rows.schema.classes]
    for target in fitted.targets:
        for at, label in enumerate(target.rows.schema.classes):
            known[Response(target, at).name] = Response(target, at)
            if labels.count(str(label)) == 1:
                known[f"p_{label}"] = Response(target, at)
    known |= {column.name: at for at, column in enumerate(fitted.columns)}
    return known | {target.name: Response(target) for target in fitted.targets}


def _pairs(
    option: str, given: Named, known: Collection[str], form: str = ""
) -> Iterator[tuple[str, Any]]:
    """Names as the table spells them, and their values. With a `form`, each must have one."""
    if isinstance(given, Mapping):
        pairs = [(str(name), value) for name, value in given.items()]
    else:
        texts = given if isinstance(given, list | tuple) else [] if given is None else [given]
        pairs = [name_and_value(str(text), known) for text in texts]
    for name, value in pairs:
        matches = [name] if name in known else [n for n in known if folded(n) == folded(name)]
        if len(matches) != 1:
            close = matches or difflib.get_close_matches(name, known)
            hint = f"Did you mean {listed(close)}?" if close else f"It has {listed([*known], 40)}"
            raise InputError(f"{option}: the run has no input or target {quoted(name)}. {hint}")
        if form and value is None:
            raise InputError(f"{option} takes {form}, got only {quoted(name)}")
        yield matches[0], value


def _measurable(fitted: Fitted, option: str, name: str, quantity: Quantity, label: Any) -> Quantity:
    has_classes = not isinstance(quantity, int) and quantity.target.rows.schema.classes
    if label is not None and not has_classes:
        raise InputError(f"{option}: {quoted(name)} has no classes. For a value, use --reach")
    if not isinstance(quantity, int):
        return _with_class(quantity, label)
    if fitted.columns[quantity].kind == "category":
        raise InputError(f"{option}: {quoted(name)} is a category; use --fix")
    return quantity


def _with_class(response: Response, label: Any) -> Response:
    target = response.target
    task = target.model.task
    if not isinstance(task, Classification) or (label is None and response.label is not None):
        return response
    if label is None and len(task.classes) == 2:
        return Response(target, task.positive)
    return Response(target, _class_of(target, label))


def _class_of(target: FittedTarget, label: Any) -> int:
    labels = [str(each) for each in target.rows.schema.classes]
    if label is None:
        example = Response(target, 0).name
        raise InputError(
            f"{quoted(target.name)} has the classes {listed(labels)}; name one, as in {example}"
        )
    classes = Column(target.name, "category", tuple(map(level_name, labels)))
    return int(typed_value("the class to aim for", classes, label))


def _reaching(fitted: Fitted, name: str, quantity: Quantity, value: Any) -> DesignGoal:
    if isinstance(quantity, int):
        raise InputError(f"--reach takes a target, and {quoted(name)} is an input; use --fix")
    if quantity.target.rows.schema.classes and quantity.label is None:
        return DesignGoal(_with_class(quantity, value), -1)
    return DesignGoal(quantity, wanted=typed_value("--reach", _plain(name), value))


def _bound(request: Request, fitted: Fitted, option: str, place: int, given: Any) -> None:
    column = fitted.columns[place]
    if place in request.ends or place in request.levels:
        raise InputError(f"{quoted(column.name)} is fixed or bounded twice")
    if column.kind != "category":
        request.ends[place] = _ends(option, column, given)
        return
    if isinstance(given, str):
        given = [given] if level_name(given) in column.levels else given.split(",")
    if not isinstance(given, Collection) or not len(given):
        raise InputError(f"{option}: {quoted(column.name)} is a category, and takes some levels")
    request.levels[place] = sorted({int(typed_value(option, column, each)) for each in given})


def _ends(option: str, column: Column, given: Any) -> tuple[float, float]:
    ends = given
    if isinstance(given, str):
        parts = given.split(":")  # Times hold colons too, so the middle one divides the ends.
        halves = parts[: len(parts) // 2], parts[len(parts) // 2 :]
        ends = [] if len(parts) % 2 else [":".join(half).strip() or None for half in halves]
    if not isinstance(ends, Collection) or len(ends) != 2:
        raise InputError(f"{option}: {quoted(column.name)} takes LOW:HIGH, got {given!r}")
    low, high = (
        side * math.inf if end is None else typed_value(option, column, end)
        for side, end in zip((-1, 1), ends, strict=True)
    )
    if low > high:
        raise InputError(f"{option}: the low end of {quoted(column.name)} is above the high end")
    return low, high


def _plain(name: str) -> Column:
    return Column(name, "number")
