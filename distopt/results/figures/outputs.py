"""Which of a model's outputs a figure of its inputs' effects shows."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from distopt.arrays import Floats
from distopt.errors import InputError
from distopt.results.analysis.classes import positive_class
from distopt.results.analysis.insights import spans_decades
from distopt.results.figures.scales import Scale
from distopt.results.figures.styled import COLOURS
from distopt.results.run import Run
from distopt.tables.wording import listed


@dataclass(frozen=True)
class Outputs:
    label: str
    """For the axis."""
    names: dict[int, str]
    """By their place among the model's outputs."""
    may_be_log: bool = False

    @classmethod
    def of(cls, run: Run, label: Any) -> Self:
        """The number that a regression predicts, or the probability of one class or of each."""
        schema = run.table.schema
        classes = [str(each) for each in schema.classes]
        if label is not None and str(label) not in classes:
            has = listed(classes) if classes else "none, since it is a regression"
            raise InputError(f"this run has no class {label!r}; it has {has}")
        if not classes:
            name = f"Predicted {schema.target}" + f" per {schema.exposure}" * bool(schema.exposure)
            return cls(name, {0: name}, may_be_log=True)
        if label is None and len(classes) > 2:
            return cls(f"Probability of each {schema.target}", dict(enumerate(classes)))
        number = positive_class(run) if label is None else classes.index(str(label))
        return cls(
            f"Probability that {schema.target} is {classes[number]}", {number: classes[number]}
        )

    def leading(self, sizes: Any) -> dict[int, str]:
        """As many as have a colour of their own, those with the largest `sizes`, in their order."""
        largest = sorted(self.names, key=lambda number: -sizes[number])[: len(COLOURS)]
        return {number: self.names[number] for number in sorted(largest)}

    def scale(self, values: Floats, padding: float = 0.06) -> Scale:
        finite = values[np.isfinite(values)]
        log = self.may_be_log and len(finite) > 0 and spans_decades(finite)
        return Scale.around(finite, log, padding)
