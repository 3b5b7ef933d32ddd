"""An objective that costs nothing, for measuring the tuners themselves."""

from collections.abc import Sequence

from distopt.spaces.dimensions import Choice, Integer, Real
from distopt.spaces.space import Params


class Bowl:
    """The squared distance from `optimum`, in the unit box."""

    def __init__(self, optimum: Sequence[float]) -> None:
        self._optimum = {f"x{i}": value for i, value in enumerate(optimum)}
        self.space: dict[str, Real | Integer | Choice] = dict.fromkeys(self._optimum, Real(0, 1))

    def __call__(self, params: Params) -> float:
        return sum((params[name] - value) ** 2 for name, value in self._optimum.items())
