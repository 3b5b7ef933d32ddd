"""Keeps a search from paying twice for one candidate."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from distopt.arrays import Floats
from distopt.spaces.space import Space

Codes = tuple[float, ...]

RADII = np.geomspace(0.02, 1.0, 24)[:, None]
RANDOM_TRIES = 256


class Novelty:
    """Hands out each candidate of a space at most once."""

    def __init__(self, space: Space) -> None:
        self._space = space
        self._taken: set[Codes] = set()
        self._listing = space.all_codes()

    def __reduce__(self) -> tuple[Any, ...]:
        # A generator cannot be pickled. A new one passes over what is taken.
        return Novelty, (self._space,), {"_taken": self._taken}

    def take(self, codes: Codes) -> bool:
        """Marks the candidate as used, and says whether it was new."""
        known = len(self._taken)
        self._taken.add(codes)
        return len(self._taken) > known

    def take_instead(
        self, options: Floats, rng: Callable[[], np.random.Generator]
    ) -> tuple[Floats, Codes, bool] | None:
        """The first new one of `options`, else a new point near them, else any that is left.

        Also says whether it is near them.
        """
        for points, near in self._ever_further(options, rng):
            for point, codes in zip(points, self._space.codes(points).tolist(), strict=True):
                if self.take(tuple(codes)):
                    return point, tuple(codes), near
        listed = next(filter(self.take, self._listing), None)
        return None if listed is None else (self._space.point(listed), listed, False)

    @staticmethod
    def _ever_further(
        options: Floats, rng: Callable[[], np.random.Generator]
    ) -> Iterator[tuple[Floats, bool]]:
        yield options, True
        generator, coordinates = rng(), options.shape[1]
        steps = RADII * generator.standard_normal((len(RADII), coordinates))
        yield (options[0] + steps).clip(0, 1), True
        yield generator.random((RANDOM_TRIES, coordinates)), False
