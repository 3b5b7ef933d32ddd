"""What each trial needs, in the names that Ray gives to resources."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, Self

from distopt.errors import InputError

SMALLEST = 0.0001
"""Ray counts in steps of this."""
LEAST_MEMORY = 2**20
_SPELLINGS = {
    **dict.fromkeys(["cpu", "cpus", "num_cpus"], "CPU"),
    **dict.fromkeys(["gpu", "gpus", "num_gpus"], "GPU"),
    **dict.fromkeys(["memory", "mem", "ram", "object_store_memory"], "memory"),
}


@dataclass(frozen=True)
class Resources:
    cpus: float = 1
    others: Mapping[str, float] = field(default_factory=dict)

    @classmethod
    def of(cls, amounts: Mapping[str, float] | None) -> Self:
        if amounts is None:
            return cls()
        if not isinstance(amounts, Mapping):
            raise InputError(
                f'resources must be a dict such as {{"CPU": 4, "GPU": 0.5}}, got {amounts!r}'
            )
        for name, amount in amounts.items():
            _check(name, amount)
        others = {name: float(amount) for name, amount in amounts.items() if amount}
        return cls(others.pop("CPU", 1), others)

    def __str__(self) -> str:
        return _worded(self._amounts)

    @property
    def _amounts(self) -> dict[str, float]:
        return {"CPU": self.cpus, **self.others}

    @property
    def threads(self) -> int:
        return max(1, int(self.cpus))

    def shortfall(self, offer: Mapping[str, float]) -> str:
        """Words what `offer` has of the resources that it has too little of."""
        have = {name: offer.get(name, 0) for name in self._amounts}
        return _worded({name: has for name, has in have.items() if has < self._amounts[name]})

    def fit_into(self, offer: Mapping[str, float]) -> int:
        """How many trials at once one machine has room for."""
        return min(_times(name, need, offer.get(name, 0)) for name, need in self._amounts.items())

    def actor_options(self) -> dict[str, Any]:
        custom = dict(self.others)
        gpus, memory = custom.pop("GPU", None), custom.pop("memory", None)
        return {"num_cpus": self.cpus, "num_gpus": gpus, "memory": memory, "resources": custom}


ONE_CPU = Resources()


def _worded(amounts: Mapping[str, float]) -> str:
    return ", ".join(f"{name}={amount:.12g}" for name, amount in amounts.items())


def _times(name: str, need: float, have: float) -> int:
    # A share of a GPU cannot span two devices.
    pieces, size = (int(have), 1.0) if name == "GPU" and need < 1 <= have else (1, have)
    return pieces * math.floor(size / need + 1e-9)


def _check(name: object, amount: Any) -> None:
    if not isinstance(name, str) or name in ("", "bundle"):
        raise InputError(f"resources: {name!r} cannot be the name of a resource")
    if (meant := _SPELLINGS.get(name.lower(), name)) != name:
        raise InputError(f'resources: write "{meant}" for "{name}"')
    is_number = isinstance(amount, Real) and not isinstance(amount, bool)
    if not (is_number and math.isfinite(amount)):
        rule = "a number"
    elif amount == 0 and name != "CPU":
        return
    elif name == "memory" and amount < LEAST_MEMORY:
        rule = "a number of bytes, such as 4 * 2**30"
    elif amount < SMALLEST:
        rule = f"at least {SMALLEST}"
    elif name == "GPU" and amount > 1 and amount % 1:
        rule = "a share of one device, or a whole number"
    else:
        return
    raise InputError(f'resources: "{name}" must be {rule}, got {amount!r}')
