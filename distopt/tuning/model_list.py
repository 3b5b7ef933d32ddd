"""What `models` may list: families by name, and the user's own estimators with their spaces."""

import re
from typing import Any

from sklearn.base import BaseEstimator

from distopt.errors import InputError
from distopt.evaluation.selection.ranking import BLEND
from distopt.models.catalogue import BY_TASK
from distopt.tuning.search_options import as_list, as_names

_TAKEN = {BLEND, "calibration", "preprocessor", "mean", "split", "row", "weight", "reference"}
"""They name a run's other files and columns."""


class ModelList:
    def __init__(self, given: Any) -> None:
        self.names: dict[str, None] = {}
        self.estimators: dict[str, Any] = {}
        self.spaces: dict[str, Any] = {}
        alone = isinstance(given, BaseEstimator)
        for item in (
            as_names(given) if isinstance(given, str) else [given] if alone else as_list(given)
        ):
            if isinstance(item, str):
                self.names[item] = None
            else:
                self._add_own(item)

    def _add_own(self, item: Any) -> None:
        rest: list[Any]
        match item:
            case BaseEstimator() as estimator:
                name, rest = "own_" + type(estimator).__name__.lower(), []
            case (BaseEstimator() as estimator, *rest) if len(rest) < 2:
                name = "own_" + type(estimator).__name__.lower()
            case (str(name), BaseEstimator() as estimator, *rest) if len(rest) < 2:
                pass
            case _:
                raise InputError(
                    "each of the models is a family's name, a scikit-learn estimator, "
                    f"(estimator, space) or (name, estimator, space); got {item!r}"
                )
        taken = _TAKEN.union(*BY_TASK.values(), map(str.lower, self.estimators))
        # A name becomes a file's, and those that end in a number are for the blend's members.
        if not re.fullmatch(r"\w+", name) or re.search(r"_\d+$", name) or name.lower() in taken:
            raise InputError(
                f"your estimator cannot be named {name!r}. Give it as (name, estimator, space), "
                "with a name of letters that no other model has"
            )
        self.names[name], self.estimators[name] = None, estimator
        if rest:
            self.spaces[name] = rest[0]
