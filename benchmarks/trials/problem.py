"""A tuning problem, in a form that every tuner can be given."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from distopt import Choice, Integer, Real
from distopt.spaces.space import Params


@dataclass(frozen=True)
class Problem:
    name: str
    dimensions: Mapping[str, Real | Integer | Choice]
    function: Callable[[Params], Any]
    """Gives a loss, a tuple of losses, or an iterator over the losses after each epoch."""
    conditions: Mapping[str, tuple[str, Sequence[str]]] = field(default_factory=dict)
    """For a parameter that is not always active: its parent, and the options that use it."""
    n_objectives: int = 1
    n_steps: int = 1
    """How many losses the iterator gives."""

    @property
    def space(self) -> dict[str, Any]:
        """As distopt takes it."""
        space = {name: d for name, d in self.dimensions.items() if name not in self.conditions}
        for parent in {parent for parent, _ in self.conditions.values()}:
            options = self.dimensions[parent].options
            space[parent] = Choice({option: self._under(parent, option) for option in options})
        return space

    def _under(self, parent: str, option: str) -> dict[str, Any]:
        return {
            name: self.dimensions[name]
            for name, (above, options) in self.conditions.items()
            if above == parent and option in options
        }
