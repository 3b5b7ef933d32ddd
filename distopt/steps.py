"""Computations as lists of library calls, which a model runs and its export pickles.

An export may not import distopt, so a step is a NumPy or pandas function, a method call or a
library object's bound method, and never a function of ours.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

Step: TypeAlias = Callable[[Any], Any]


@dataclass(frozen=True)
class Branches:
    """Runs each list of steps on the same input, and puts the results side by side."""

    branches: Sequence[Sequence[Step]]

    def __call__(self, values: Any) -> Any:
        parts = [run(steps, values) for steps in self.branches]
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)


def run(steps: Sequence[Step], values: Any) -> Any:
    for step in steps:
        values = step(values)
    return values


def as_transformer(steps: Sequence[Step]) -> Any:
    """The steps as a scikit-learn pipeline that needs no fitting."""
    from sklearn.pipeline import make_pipeline, make_union
    from sklearn.preprocessing import FunctionTransformer

    return make_pipeline(
        *(
            make_union(*map(as_transformer, step.branches))
            if isinstance(step, Branches)
            # Users' global settings must not turn the arrays between steps into frames.
            else FunctionTransformer(step).set_output(transform="default")
            for step in steps
        )
    )
