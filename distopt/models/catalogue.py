"""Finds a family by name, and picks the families that a table gets by default."""

import math

from distopt.errors import InputError
from distopt.models import CLASSIFIERS, FAMILIES
from distopt.models.families.logistic import has_room_for_terms
from distopt.models.family import Family, Shape
from distopt.models.forms.ensembles import FORMS, in_form

BY_TASK = {"regression": FAMILIES, "classification": CLASSIFIERS}
EDITION = 2
"""Raise it when a candidate comes to give another loss, so that no journal's is used again."""
MANY_CLASSES = 30
"""Boosting grows trees for each class, and a forest does not."""


def find_family(name: str, ensemble: str | None = None, task: str | None = "regression") -> Family:
    """`ensemble` is one of FORMS, or None for the family's own.

    While the task is not known yet, None accepts the families of either.
    """
    either = FAMILIES | {name: CLASSIFIERS[name] for name in CLASSIFIERS if name not in FAMILIES}
    families = BY_TASK[task] if task else either
    if name not in families:
        fault = (
            f"{name!r} is no model for {task}" if name in either else f"there is no model {name!r}"
        )
        raise InputError(f"{fault}; choose from {', '.join(families)}")
    family = families[name]
    if ensemble is None:
        return family
    if not isinstance(ensemble, str) or ensemble not in FORMS:
        raise InputError(f"ensemble must be one of {', '.join(FORMS)}, got {ensemble!r}")
    return in_form(family, ensemble)


def default_families(shape: Shape, task: str = "regression") -> list[str]:
    """Those that may earn trials. Whether one does is up to the allocator."""
    pays = {
        "poly": task == "regression" or has_room_for_terms(shape),
        "svr": False,
        "boosting": shape.classes <= MANY_CLASSES,
    }
    return [name for name in BY_TASK[task] if pays.get(name, True)]


def is_usual(name: str, shape: Shape) -> bool:
    """Whether a default run always has it, for its equation or for programs that ask for it."""
    return shape.rows <= {"gpr": 3_000, "tree": 2_000}.get(name, math.inf)
