"""From scikit-learn's kinds of `random_state` to the one number that keys a run."""

import secrets
from typing import TypeAlias

import numpy as np

RandomState: TypeAlias = int | np.random.RandomState | np.random.Generator | None

SEEDS = 2**31 - 1


def seed_from(random_state: RandomState) -> int:
    """None draws from the system, so the global random state is never touched."""
    if random_state is None:
        return secrets.randbelow(SEEDS)
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(4)) % SEEDS
    return random_state
