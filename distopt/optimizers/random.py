"""Random search, the baseline."""

from dataclasses import dataclass

import numpy as np

from distopt.optimizers.base import Moves, Optimizer, View


@dataclass(frozen=True, kw_only=True)
class RandomSearch(Optimizer):
    """Draws every candidate uniformly, whatever came before.

    `population` candidates are drawn at a time, by `islands` workers. With a `lag` above 1, that
    many generations can be scored at once.
    """

    def move(self, view: View, rng: np.random.Generator) -> Moves:
        return Moves(
            view.members, rng.random((len(view.members), 1, len(view.space))), at_random=True
        )
