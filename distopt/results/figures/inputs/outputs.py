"""Which of a model's outputs a figure of its inputs' effects shows."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from distopt.arrays import Floats, spans_decades
from distopt.evaluation.table_model import class_number
from distopt.results.analysis.classes import positive_class
from distopt.results.figures.scales import Scale
from distopt.results.figures.styled import COLOURS
from distopt.results.run import Run
from distopt.results.text.names import Names


@dataclass(frozen=True)
class Outputs:
    label: str
    """For the axis."""
    names: dict[int, str]
    """By their place among the model's outputs."""
    may_be_log: bool = False

    @classmethod
    def of(cls, run: Run, label: Any, names: Names) -> Self:
        """The number that a regression predicts, or the probability of one class or of each."""
        classes, outcome = [str(each) for each in run.table.schema.classes], names.outcome
        if label is None and not classes:
            return cls(f"Predicted {outcome}", {0: outcome}, may_be_log=True)
        if label is None and len(classes) > 2:
            return cls(f"Probability of each {outcome}", dict(enumerate(classes)))
        number = positive_class(run) if label is None else class_number(run.table.schema, label)
        return cls(f"Probability that {outcome} is {classes[number]}", {number: classes[number]})

    def leading(self, sizes: Any) -> dict[int, str]:
        """As many as have a colour of their own, those with the largest `sizes`, in their order."""
        largest = sorted(self.names, key=lambda number: -sizes[number])[: len(COLOURS)]
        return {number: self.names[number] for number in sorted(largest)}

    def scale(self, values: Floats, padding: float = 0.06) -> Scale:
        finite = values[np.isfinite(values)]
        log = self.may_be_log and len(finite) > 0 and spans_decades(finite)
        return Scale.around(finite, log, padding)
