"""The searches of one tuning run: one for each family, outer split, optimizer and search seed."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np

from distopt.engine.schedule.job import SearchSpec
from distopt.engine.search.coordinator import Coordinator
from distopt.engine.search.trial import Trial
from distopt.engine.search.trial_table import trial_columns
from distopt.errors import InputError, SearchFailed
from distopt.evaluation.cross_validation import CrossValidation
from distopt.evaluation.fold_predictions import USUAL_STAGES, keeps_stages
from distopt.evaluation.study import Study
from distopt.models.catalogue import default_families
from distopt.models.family import (
    ENCODING_CHOICES,
    FAMILY_TRIALS,
    FOLD_WORK,
    Family,
    NotApplicable,
    Shape,
)
from distopt.optimizers import name_of
from distopt.spaces.dimensions import Choice, Dimension, Integer, Real
from distopt.spaces.space import Params, Space
from distopt.tuning.settings import Settings

KEPT, KEPT_OF_A_BAG = 2, 8
"""How many of a round's best trials the blend may draw on. Fast candidates are much alike."""
KEPT_BYTES = 512 * 2**20
SAMPLED_POINTS = 16
UNTRIED = "it was too costly for this effort"


@dataclass(frozen=True)
class Entry:
    family: str
    outer: int
    search: SearchSpec


class SearchSet:
    def __init__(self, study: Study, settings: Settings) -> None:
        self._study, self.settings = study, settings
        self.shapes = [study.shape(outer) for outer in range(len(study.outer_splits))]
        self._resolutions = [study.resolution(outer) for outer in range(len(study.outer_splits))]
        self.entries: list[Entry] = []
        self._estimates: dict[int, tuple[list[float], float]] = {}
        self.skipped: dict[str, str] = {}
        """Families that are out of the running, and why."""
        defaults = default_families(self.shapes[0], study.task.name)
        families = settings.models or (*defaults, *settings.spaces)
        self._most_kept = max(1, KEPT_BYTES // self._bytes_of_one_each(families))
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
    ) -> dict[tuple[int, str], tuple[int, Trial]]:
        """By outer split and family, which search won and with what. Failed families drop out."""
        winners = {}
        by_group = itertools.groupby(enumerate(self.entries), lambda e: (e[1].outer, e[1].family))
        for (outer, family), group in by_group:
            indices = [index for index, _ in group]
            found = [(index, best) for index in indices if (best := coordinators[index].best)]
            if found:
                winners[outer, family] = min(
                    found, key=lambda each: np.round(each[1].loss / self._resolutions[outer])
                )
            elif trials := coordinators[indices[0]].trials:
                cause = trials[0].outcome.cause
                self.skipped[family] = f"every trial failed, the first with {cause}"
            else:
                self.skipped[family] = UNTRIED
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

    def estimates(self, at: int) -> tuple[list[float], float]:
        """The work of each of a search's starting points, and of an average point of its space."""
        if at not in self._estimates:
            entry, space = self.entries[at], self.entries[at].search.plan.space
            folds, shape = entry.search.objective.n_folds, self.shapes[entry.outer]

            def work(params: Params) -> float:
                return folds * (FOLD_WORK + self._study.work(entry.family, params, shape))

            points = np.random.default_rng(0).random((SAMPLED_POINTS, len(space)))
            typical = fmean(work(space.params(codes)) for codes in space.codes(points).tolist())
            self._estimates[at] = list(map(work, entry.search.plan.starts)), typical
        return self._estimates[at]

    def described(self) -> dict[str, dict[str, Any]]:
        """Each family's ranges, starting points and number of candidates, for the summary."""
        plans = {entry.family: entry.search.plan for entry in self.entries if entry.outer == 0}
        return {
            family: {
                "space": {name: _range(each) for name, each in plan.space.branches[0].items()},
                "starts": list(plan.starts),
                "size": math.prod(len(d.all_codes() or ()) for d in plan.space.dimensions) or None,
            }
            for family, plan in plans.items()
        }

    def _bytes_of_one_each(self, families: Sequence[str]) -> int:
        """What the predictions of one trial of every search take."""
        study, settings, shape = self._study, self.settings, self.shapes[0]
        copies = 2 * len(families)
        if shape.stops_early and keeps_stages(study.outer_splits[0], shape.classes):
            copies += USUAL_STAGES * sum(bool(study.family(name).bag) for name in families)
        searches = len(settings.optimizer) * settings.search_seeds
        searches *= len(study.outer_splits) if study.leaves_one_out else 1
        return (
            8 * copies * searches * settings.repeats * study.searched_rows * max(1, shape.classes)
        )

    def _entries(self, name: str, outer: int) -> list[Entry]:
        settings, shape = self.settings, self.shapes[outer]
        family = self._study.family(name)
        space = self._space(name, shape)
        # Shared starting points would give every optimizer the same head start, and often the win.
        starts = [] if len(settings.optimizer) > 1 else _starts(family, shape, space)
        entries = []
        for optimizer, offset in itertools.product(
            settings.optimizer, range(settings.search_seeds)
        ):
            label = (
                name
                + f"/outer{outer}" * bool(outer)
                + f"/{name_of(optimizer)}/{offset}" * settings.compares
            )
            plan = settings.plan(
                label,
                space,
                starts,
                optimizer=optimizer,
                seed_offset=offset,
                default_trials=FAMILY_TRIALS
                if settings.allocates
                else family.trials(self.shapes[0]),
                resolution=self._resolutions[outer],
            )
            search = SearchSpec(
                plan,
                CrossValidation(self._study, outer, name, shape),
                drop_early=True,
                trial_timeout=settings.trial_timeout,
                compiles=True,
                keep_outputs=min(KEPT_OF_A_BAG if family.bag else KEPT, self._most_kept),
            )
            entries.append(Entry(name, outer, search))
        return entries

    def _space(self, name: str, shape: Shape) -> Space:
        family = self._study.family(name)
        own, overrides = family.space(shape), self.settings.spaces.get(name, {})
        if overrides:
            known = {*own, *ENCODING_CHOICES, *family.estimator().searchable()} - {"random_state"}
            if unknown := overrides.keys() - known:
                raise InputError(
                    f"{name} has no parameter {', '.join(sorted(unknown))}; "
                    f"it has {', '.join(sorted(known))}"
                )
        return Space({**own, **overrides})

    def _reasons(self) -> str:
        return " ".join(f"{family}: {reason}." for family, reason in self.skipped.items())


def _starts(family: Family, shape: Shape, space: Space) -> list[Params]:
    """The family's starting points, moved into a space that the user may have changed."""
    (dimensions,) = space.branches
    defaults = ENCODING_CHOICES | family.estimator().searchable()
    moved = [
        {name: _inside(each, (defaults | start).get(name)) for name, each in dimensions.items()}
        for start in family.starts(shape)
    ]
    return list({space.codes_of(start): start for start in moved}.values())


def _inside(dimension: Dimension, wanted: Any) -> Any:
    """`wanted`, or else the nearest value of a range, or the middle one of any other kind."""
    if dimension.code(wanted) is not None:
        return wanted
    place = 0.5
    if isinstance(dimension, Real | Integer) and isinstance(wanted, int | float):
        place = dimension.positions(np.clip([float(wanted)], dimension.low, dimension.high))[0]
    return dimension.value(dimension.codes(np.array([place]))[0])


def _range(dimension: Dimension) -> str:
    if isinstance(dimension, Real | Integer):
        return f"{dimension.low:g} to {dimension.high:g}" + " on a log scale" * dimension.log
    if isinstance(dimension, Choice):
        return " or ".join(f"{o:g}" if isinstance(o, float) else str(o) for o in dimension.options)
    return repr(dimension)
