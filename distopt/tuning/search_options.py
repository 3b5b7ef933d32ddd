"""The options that steer a search, whichever entry point starts it, and the one way to a `Plan`."""

import secrets
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any, Self, TypeAlias

import numpy as np

from distopt.engine.search.plan import Plan, check_count
from distopt.engine.search.trial import Trial
from distopt.errors import InputError
from distopt.optimizers import MVO, as_optimizer, name_of
from distopt.optimizers.base import Optimizer
from distopt.spaces.space import Params, Space

RandomState: TypeAlias = int | np.random.RandomState | np.random.Generator | None
Callback: TypeAlias = Callable[[Trial], object]
Callbacks: TypeAlias = Callback | Iterable[Callback] | None

DEFAULT_TRIALS = 100
SEEDS = 2**31 - 1


@dataclass(frozen=True)
class SearchOptions:
    """Each field takes what users write, and then holds the type that it declares."""

    optimizer: tuple[Optimizer, ...] = (MVO(),)
    n_trials: int | None = None
    random_state: int = 0
    patience: int | None = None
    trial_timeout: float | None = None
    callbacks: tuple[Callback, ...] = ()

    @classmethod
    def of(cls, arguments: Mapping[str, Any]) -> Self:
        """From an entry point's arguments, of which it takes those that it has fields for."""
        return cls(
            **{each.name: arguments[each.name] for each in fields(cls) if each.name in arguments}
        )

    def __post_init__(self) -> None:
        vars(self).update(
            optimizer=tuple(map(as_optimizer, as_names(self.optimizer))),
            random_state=_seed(self.random_state),
            callbacks=tuple(as_list(self.callbacks)),
        )
        check_count("the seed", self.random_state, least=0)
        for name in ("n_trials", "patience"):
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name))
        check_seconds("trial_timeout", self.trial_timeout)
        if len(set(map(name_of, self.optimizer))) < max(1, len(self.optimizer)):
            raise InputError("name at least one optimizer, and each only once")
        if not all(map(callable, self.callbacks)):
            raise InputError(f"callbacks must be functions of a trial, got {self.callbacks!r}")

    def plan(
        self,
        name: str,
        space: Space,
        starts: Iterable[Params] = (),
        *,
        optimizer: Optimizer | None = None,
        seed_offset: int = 0,
        default_trials: int = DEFAULT_TRIALS,
        resolution: float = 0.0,
        n_objectives: int = 1,
    ) -> Plan:
        """`optimizer` and `seed_offset` pick one of the searches that are being compared."""
        if optimizer is None and len(self.optimizer) > 1:
            raise InputError("one search takes one optimizer; only tune and batch compare several")
        return Plan(
            name=name,
            space=space,
            optimizer=optimizer or self.optimizer[0],
            n_trials=self.n_trials or default_trials,
            seed=self.random_state + seed_offset,
            starts=tuple(starts),
            patience=self.patience,
            resolution=resolution,
            n_objectives=n_objectives,
        )


def check_seconds(name: str, seconds: object) -> None:
    if seconds is not None and not (isinstance(seconds, Real) and float(seconds) > 0):
        raise InputError(f"{name} must be a positive number of seconds, got {seconds!r}")


def as_list(value: Any) -> list[Any]:
    """None, one item or several."""
    if value is None:
        return []
    single = isinstance(value, str) or callable(value) or not isinstance(value, Iterable)
    return [value] if single else list(value)


def as_names(value: Any) -> tuple[Any, ...]:
    """The distinct items of a list, or of a text that separates them by commas."""
    items = map(str.strip, value.split(",")) if isinstance(value, str) else as_list(value)
    return tuple(dict.fromkeys(items))


def _seed(random_state: RandomState) -> int:
    """None draws from the system, so the global random state is never touched."""
    if random_state is None:
        return secrets.randbelow(SEEDS)
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(4)) % SEEDS
    return random_state
