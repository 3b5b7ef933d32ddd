"""What must be the same for a run to go on from a journal."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, TypeAlias

from distopt.engine.journal.about import About
from distopt.engine.search.plan import ENDLESS, Plan
from distopt.errors import InputError
from distopt.optimizers import name_of
from distopt.values import plain, without_addresses

VERSION = 2
"""Raise it when the same settings come to mean other losses, as when a default changes."""
LONGEST_SHOWN = 60

Header: TypeAlias = dict[str, Any]


class DifferentRun(InputError):
    """The folder holds a run that this one cannot continue."""


@dataclass(frozen=True)
class Identity:
    values: Mapping[str, Any]
    """Options and digests, by name. Leave out what is at its default, so that a new option
    breaks no journal."""
    plans: Sequence[Plan]
    format_1: Mapping[str, Any] = field(default_factory=dict)
    """Those entries of a format 1 identity that still mean the same, with today's values."""
    about: About | None = None
    allocated: bool = False
    """Whether the searches get their trials round by round, and so have no budgets."""

    @property
    def users_objective(self) -> bool:
        """Whether the objective and the space are the user's own, which no upgrade changes."""
        return self.about is not None

    @cached_property
    def header(self) -> Header:
        """Opens every segment. Its identity cannot change, and its budgets can only grow."""
        searches = [
            (plan.space.settings(), plan.starts, name_of(plan.optimizer), plan.optimizer.settings())
            for plan in self.plans
        ]
        seeds = [plan.seed for plan in self.plans]
        identity = {**self.values, "search space": _digest(repr(plain([searches, seeds])))}
        limited = [] if self.allocated else [p for p in self.plans if p.n_trials != ENDLESS]
        budgets = {plan.name: plan.n_trials for plan in limited}
        about = {"about": asdict(self.about)} if self.about else {}
        return _as_stored({"version": VERSION, "identity": identity, "budgets": budgets, **about})

    def check(self, folder: object, stored: Header) -> None:
        """Raises `DifferentRun` unless this run can go on from the one with the `stored` header."""
        before, budgets = stored["identity"], stored["budgets"]
        if version_of(stored) == VERSION:
            now = self.header["identity"]
        elif version_of(stored) == 1:
            now = _as_stored(self.format_1)
            if self.users_objective:
                now["search space"] = _digest("".join(f"{p.space}{p.starts}" for p in self.plans))
            else:
                budgets = {}  # They may have been that release's defaults.
            before = {name: before.get(name) for name in now}
        else:
            raise DifferentRun(f"{folder} holds a run of a newer distopt; upgrade to continue it")

        changed = [name for name in before | now if before.get(name) != now.get(name)]
        # Spaces follow the data and the models, so they are news only if nothing else changed.
        changed = [name for name in changed if name != "search space"] or changed
        changes = [_describe(name, before, now) for name in changed] or [
            f"trials (was {budgets[plan.name]}, now {plan.n_trials}; they can only grow)"
            for plan in self.plans
            if plan.n_trials < budgets.get(plan.name, 0)
        ][:1]
        if self.users_objective and changes == ["search space"]:  # Its digest covers all three.
            changes = ["the search space, the starts or the optimizer"]
        if changes:
            raise DifferentRun(
                f"{folder} holds a different run. Changed: {'; '.join(changes)}. "
                f"Use another folder{self._other_way(folder, stored)}."
            )

    def _other_way(self, folder: object, stored: Header) -> str:
        if not self.users_objective:
            return ", or start afresh with --overwrite (overwrite=True)"
        if "about" in stored:
            return f"; with starts={str(folder)!r} it begins at this one's best points"
        return ""


def version_of(header: Header) -> Any:
    return header.get("version", 1)


def _digest(text: str) -> str:
    return hashlib.sha256(without_addresses(text).encode()).hexdigest()


def _as_stored(values: Mapping[str, Any]) -> dict[str, Any]:
    return json.loads(json.dumps(plain(dict(values))))


def _describe(name: str, before: Mapping[str, Any], now: Mapping[str, Any]) -> str:
    detail = f"(was {before.get(name, 'the default')}, now {now.get(name, 'the default')})"
    return name if len(detail) > LONGEST_SHOWN else f"{name} {detail}"
