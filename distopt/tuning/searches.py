"""The searches of one tuning run: one for each family, outer split, optimizer and search seed."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from distopt.engine.schedule.job import SearchSpec
from distopt.engine.search.coordinator import Coordinator
from distopt.engine.search.plan import Plan
from distopt.engine.search.trial_table import trial_columns
from distopt.errors import InputError, SearchFailed
from distopt.evaluation.study import CrossValidation, Study
from distopt.models.catalogue import default_families, find_family
from distopt.models.family import NotApplicable, Shape
from distopt.optimizers import name_of
from distopt.spaces.space import Params, Space
from distopt.tuning.settings import Settings


@dataclass(frozen=True)
class Entry:
    family: str
    outer: int
    search: SearchSpec


class SearchSet:
    def __init__(self, study: Study, settings: Settings) -> None:
        self._study, self._settings = study, settings
        self._shapes = [study.shape(outer) for outer in range(len(study.outer_splits))]
        self._resolutions = [study.resolution(outer) for outer in range(len(study.outer_splits))]
        self.entries: list[Entry] = []
        self.skipped: dict[str, str] = {}
        """Families that are out of the running, and why."""
        families = settings.models or (*default_families(self._shapes[0]), *settings.spaces)
        if unused := settings.spaces.keys() - set(families):
            raise InputError(
                f"a space is given for {', '.join(unused)}, which is not among the models"
            )
        for family in dict.fromkeys(families):
            try:
                self.entries += [
                    entry
                    for outer in range(len(study.outer_splits))
                    for entry in self._entries(family, outer)
                ]
            except NotApplicable as reason:
                self.skipped[family] = str(reason)
        if not self.entries:
            raise InputError(f"no model suits this table. {self._reasons()}")

    def winners(
        self, coordinators: Sequence[Coordinator]
    ) -> dict[tuple[int, str], tuple[int, Params]]:
        """By outer split and family, which search won and with what. Failed families drop out."""
        winners = {}
        by_group = itertools.groupby(enumerate(self.entries), lambda e: (e[1].outer, e[1].family))
        for (outer, family), group in by_group:
            indices = [index for index, _ in group]
            found = [(index, best) for index in indices if (best := coordinators[index].best)]
            if found:
                index, best = min(
                    found, key=lambda each: round(each[1].loss / self._resolutions[outer])
                )
                winners[outer, family] = index, best.params
            else:
                cause = coordinators[indices[0]].trials[0].outcome.cause
                self.skipped[family] = f"every trial failed, the first with {cause}"
        winners = {key: winner for key, winner in winners.items() if key[1] not in self.skipped}
        if not winners:
            raise SearchFailed(f"no model could be fitted. {self._reasons()}")
        return winners

    def trials(self, coordinators: Sequence[Coordinator]) -> dict[str, list[Any]]:
        """The trials that chose the delivered models. Outer folds' trials stay in the journal."""
        table: dict[str, list[Any]] = {}
        for entry, coordinator in zip(self.entries, coordinators, strict=True):
            if entry.outer == 0:
                for column, values in trial_columns(entry.family, coordinator).items():
                    table.setdefault(column, []).extend(values)
        return table

    def _entries(self, name: str, outer: int) -> list[Entry]:
        settings, shape = self._settings, self._shapes[outer]
        family = find_family(name, settings.ensemble)
        space = self._space(name, shape)
        starts = tuple(start for start in family.starts(shape) if _inside(space, start))
        comparing = len(settings.optimizer) * settings.search_seeds > 1
        entries = []
        for optimizer, offset in itertools.product(
            settings.optimizer, range(settings.search_seeds)
        ):
            label = (
                name
                + f"/outer{outer}" * bool(outer)
                + f"/{name_of(optimizer)}/{offset}" * comparing
            )
            n_trials = settings.n_trials or family.trials(self._shapes[0])
            seed, resolution = settings.random_state + offset, self._resolutions[outer]
            plan = Plan(label, space, optimizer, n_trials, seed, starts, resolution=resolution)
            entries.append(
                Entry(name, outer, SearchSpec(plan, CrossValidation(self._study, outer, name)))
            )
        return entries

    def _space(self, name: str, shape: Shape) -> Space:
        family = find_family(name, self._settings.ensemble)
        own, overrides = family.space(shape), self._settings.spaces.get(name, {})
        if overrides:
            known = {*own, *family.estimator().get_params(deep=False)} - {"random_state"}
            if unknown := overrides.keys() - known:
                raise InputError(
                    f"{name} has no parameter {', '.join(sorted(unknown))}; "
                    f"it has {', '.join(sorted(known))}"
                )
        return Space({**own, **overrides})

    def _reasons(self) -> str:
        return " ".join(f"{family}: {reason}." for family, reason in self.skipped.items())


def _inside(space: Space, params: Params) -> bool:
    try:
        space.codes_of(params)
    except InputError:
        return False
    return True
