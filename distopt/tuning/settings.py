"""The options of one tuning run, checked once for the command line, Python and manifests."""

import dataclasses
import difflib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from numbers import Real as Number
from typing import Any, Self

import numpy as np

from distopt.engine.search.plan import check_count
from distopt.errors import InputError
from distopt.evaluation.metrics import metric_name
from distopt.models.catalogue import BY_TASK, find_family
from distopt.optimizers import name_of
from distopt.spaces.dimensions import Choice, Dimension, Integer, Real, as_dimension
from distopt.tables import ReadOptions, Roles, Source
from distopt.tuning.budget.allocation import EFFORTS
from distopt.tuning.model_list import ModelList
from distopt.tuning.search_options import SearchOptions, as_list, check_seconds

COMMAND_LINE_NAMES = {"trials": "n_trials", "seed": "random_state", "metric": "scoring"}
FEWEST_SEARCHED = 100
_SWARM_SETTINGS = ("population", "islands", "lag")


@dataclass(frozen=True)
class Settings(SearchOptions):
    roles: Roles = field(default_factory=Roles)
    reading: ReadOptions = field(default_factory=ReadOptions)
    effort: str | None = None
    time_budget: float | None = None
    models: tuple[str, ...] = ()
    """Empty for the default set."""
    own_models: Mapping[str, Any] = field(default_factory=dict)
    """The user's own estimators among those."""
    ensemble: str | None = None
    spaces: Mapping[str, Mapping[str, Dimension]] = field(default_factory=dict)
    blend: bool = True
    search_seeds: int = 1
    search_rows: int | None = None
    """None for a sample that depends on the table's length."""
    scoring: str | None = None
    """None for the task's own."""
    cv: int = 5
    repeats: int = 1
    test_size: float | None = None
    test_data: Source | None = None
    nested: bool | None = None
    leave_one_out: bool = False
    split_repeats: bool = False
    drop_outliers: bool = False
    extrapolate: bool = False
    report: bool = True

    @classmethod
    def of(cls, arguments: Mapping[str, Any]) -> Self:
        """From flat options, as users write them. None leaves an option at its default."""
        given = {name: value for name, value in canonical(arguments).items() if value is not None}
        for name, value in given.items():
            _check_kind(name, value)
        swarm = {name: given.pop(name) for name in _SWARM_SETTINGS if name in given}
        optimizers = SearchOptions(given.get("optimizer", cls.optimizer)).optimizer
        listed = ModelList(given.get("models"))
        parsed: dict[str, Any] = {
            "roles": Roles(**_take(given, Roles)),
            "reading": ReadOptions(**_take(given, ReadOptions)),
            "optimizer": [dataclasses.replace(each, **swarm) for each in optimizers],
            "models": tuple(listed.names),
            "own_models": listed.estimators,
            "spaces": _spaces(listed.spaces) | _spaces(given.get("spaces", {})),
            "scoring": metric_name(given["scoring"]) if "scoring" in given else None,
        }
        return cls(**given | parsed)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.roles.task not in (None, *BY_TASK):
            raise InputError(f"task must be {' or '.join(BY_TASK)}, got {self.roles.task!r}")
        for name in (*self.models, *self.spaces):
            if name not in self.own_models:
                find_family(name, self.ensemble, self.roles.task)
        check_seconds("time_budget", self.time_budget)
        if self.effort not in (None, *EFFORTS):
            raise InputError(f"effort must be one of {', '.join(EFFORTS)}, got {self.effort!r}")
        if self.effort and not self.allocates:
            raise InputError(
                "an effort shares out the trials by itself, so it does not go with a number of "
                "trials, several optimizers or several search seeds"
            )
        if isinstance(self.cv, str):
            raise InputError(f"cv counts the folds, got {self.cv!r}; see also leave_one_out")
        for name, least in {"cv": 2, "repeats": 1, "search_seeds": 1}.items():
            check_count(name, getattr(self, name), least)
        if self.search_rows is not None:
            check_count("search_rows", self.search_rows, FEWEST_SEARCHED)
        if self.random_state >= 2**32:
            raise InputError(f"the seed must be below 2**32, got {self.random_state}")
        if self.test_size is not None and not (
            isinstance(self.test_size, Number) and 0 < self.test_size < 1
        ):
            raise InputError(f"the test size must lie between 0 and 1, got {self.test_size!r}")
        if (self.test_size is not None) + (self.test_data is not None) + bool(self.nested) > 1:
            raise InputError("choose only one of a test size, a test file and nested testing")
        if self.leave_one_out and (self.test_size or self.test_data is not None):
            raise InputError("--leave-one-out tests every row, so it takes no test size or file")
        if self.leave_one_out and self.nested is not None and not self.nested:
            raise InputError("--leave-one-out is a nested test, so it does not go with --no-nested")
        if self.repeats > 1 and self.roles.time:
            raise InputError(
                "folds ordered by time are always the same, so they cannot be repeated"
            )

    @property
    def compares(self) -> bool:
        return len(self.optimizer) * self.search_seeds > 1

    @property
    def allocates(self) -> bool:
        """Whether the trials go to the families that earn them. A comparison needs equal ones."""
        return self.n_trials is None and not self.compares

    @property
    def thread_safe(self) -> bool:
        """`ensemble` can bring in scikit-learn's Newton solver, which sets warning filters."""
        return self.ensemble is None and not self.own_models

    def to_json(self) -> dict[str, Any]:
        flat = vars(self.roles) | vars(self.reading) | vars(self)
        flat |= {
            "optimizer": {name_of(each): dataclasses.asdict(each) for each in self.optimizer},
            "spaces": {family: repr(space) for family, space in self.spaces.items()},
            "own_models": {name: repr(each) for name, each in self.own_models.items()},
            "test_data": self.test_data is not None,
        }
        return {k: v for k, v in flat.items() if k not in ("roles", "reading", "callbacks")}


_FIELDS = {
    each.name: each
    for kind in (Roles, ReadOptions, Settings)
    for each in dataclasses.fields(kind)
    if each.name not in ("roles", "reading", "own_models")
}
OPTION_NAMES = (*_FIELDS, *_SWARM_SETTINGS)


def canonical(options: Mapping[str, Any], known: Collection[str] = OPTION_NAMES) -> dict[str, Any]:
    """The options under their Python names; the command line's names are understood too."""
    renamed = {}
    for given, value in options.items():
        name = COMMAND_LINE_NAMES.get(given, given.replace("-", "_"))
        if name not in known:
            near = difflib.get_close_matches(name, [*known, *COMMAND_LINE_NAMES], n=1)
            raise InputError(
                f"there is no option {given!r}" + "".join(f"; did you mean {n!r}?" for n in near)
            )
        renamed[name] = value.item() if isinstance(value, np.generic) else value
    return renamed


def _check_kind(name: str, value: Any) -> None:
    """Otherwise "no" would count as true, and a dict as its keys."""
    declared = _FIELDS[name].type if name in _FIELDS else int
    if declared in (bool, bool | None) and not (isinstance(value, int) and value in (0, 1)):
        raise InputError(f"{name} must be true or false, got {value!r}")
    if isinstance(value, Mapping) and name != "spaces":
        raise InputError(f"{name} does not take a dict, got {value!r}")


def _take(given: dict[str, Any], kind: type) -> dict[str, Any]:
    """Removes the options that are fields of `kind`. Names and marks become text."""
    taken = {}
    for each in dataclasses.fields(kind):
        if each.name in given:
            value = given.pop(each.name)
            form: Any = as_list if each.default == () else str if each.type == str | None else bool
            taken[each.name] = form(value)
    return taken


def _spaces(given: Any) -> dict[str, dict[str, Dimension]]:
    if not isinstance(given, Mapping) or not all(isinstance(s, Mapping) for s in given.values()):
        raise InputError(f"spaces maps each family to its parameters, got {given!r}")
    return {
        family: {name: _dimension(name, value) for name, value in space.items()}
        for family, space in given.items()
    }


def _dimension(name: str, given: Any) -> Dimension:
    """Also takes what TOML can say: a fixed value, or a table with `low` and `high`."""
    if isinstance(given, Mapping):
        whole = all(isinstance(given.get(bound), int) for bound in ("low", "high"))
        try:
            return Integer(**given) if whole else Real(**given)
        except TypeError:
            raise InputError(f"{name} takes low, high, log and step; got {given}") from None
    if given is None or isinstance(given, str | Number):
        return Choice([given])
    dimension = as_dimension(name, given)
    if isinstance(dimension, Choice) and dimension.nested:
        raise InputError(f"{name} is a nested Choice, which tune does not take; SearchCV does")
    return dimension
