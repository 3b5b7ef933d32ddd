"""What figures and pages call columns, models and optimizers."""

import re
from collections.abc import Mapping
from typing import TypeAlias

from distopt.errors import InputError
from distopt.evaluation.selection.ranking import BLEND
from distopt.results.run import Run
from distopt.results.search.result import Result
from distopt.wording import listed

Labels: TypeAlias = Mapping[str, str] | None
"""Text to show in place of a name, such as {"t_k": "Temperature (K)", "gpr": "ADA-GPR"}."""

OPTIMIZERS = {
    "mvo": "Multi-Verse Optimizer",
    "jellyfish": "Jellyfish Search",
    "mvo-classic": "Classic Multi-Verse Optimizer",
    "jellyfish-classic": "Classic Jellyfish Search",
    "random": "Random search",
}


class Names:
    """A label whose name is both a column's and a model's is the column's."""

    def __init__(self, subject: Run | Result, labels: Labels = None) -> None:
        check_labels(labels, names_in(subject))
        self._subject, self.labels = subject, dict(labels or {})
        columns = _columns(subject)
        self._others = {name: text for name, text in self.labels.items() if name not in columns}

    def column(self, name: str) -> str:
        """Also a search's parameter or objective."""
        return self.labels.get(name, name)

    def term(self, text: str) -> str:
        """A model's term, such as a^2 * kind=red, with its columns' labels."""
        columns = sorted(_columns(self._subject), key=len, reverse=True)
        factor = rf"(?:^|(?<=\* ))(?:{'|'.join(map(re.escape, columns))})(?=$|[=^ ])"
        return re.sub(factor, lambda found: self.column(found[0]), text)

    @property
    def outcome(self) -> str:
        """A run's target, per unit of any exposure."""
        assert isinstance(self._subject, Run)
        schema = self._subject.table.schema
        return " per ".join(self.column(name) for name in (schema.target, schema.exposure) if name)

    def model(self, name: str) -> str:
        run, full = self._subject, name
        if name == BLEND:
            full = "blend of models"
        elif isinstance(run, Run) and name in list(run.models):
            full = run.family(name).description
        # The k of k-nearest neighbours is a symbol.
        full = full if full.startswith("k-") else full[:1].upper() + full[1:]
        return self._others.get(name, full)

    def optimizer(self, name: str) -> str:
        return self._others.get(name, OPTIMIZERS.get(name, name))


def names_in(subject: Run | Result) -> list[str]:
    """All that can be given a label."""
    if not isinstance(subject, Run):
        return _columns(subject)
    models = [entry["model"] for entry in subject.summary["leaderboard"]]
    return [*_columns(subject), *models, *subject.summary["settings"]["optimizer"]]


def check_labels(labels: Labels, known: list[str]) -> None:
    if labels is not None and not isinstance(labels, Mapping):
        raise InputError(f"labels must be a dict from names to text, got {labels!r}")
    for name, text in (labels or {}).items():
        if name not in known:
            choices = listed(list(dict.fromkeys(known)), 40)
            raise InputError(f"there is no {name!r} to label; choose from {choices}")
        if not isinstance(text, str) or not text.strip():
            raise InputError(f"the label for {name!r} must be some text, got {text!r}")


def _columns(subject: Run | Result) -> list[str]:
    if isinstance(subject, Run):
        return [subject.table.schema.target, *subject.table.schema.inputs]
    return [*subject.objectives, *(each["name"] for each in subject.parameters)]
