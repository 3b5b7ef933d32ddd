"""Finds a family by name, and picks the families and budgets that a table gets by default.

docs/accuracy.md has the measurements behind both.
"""

from distopt.errors import InputError
from distopt.models import CLASSIFIERS, FAMILIES
from distopt.models.base.ensembles import FORMS, in_form
from distopt.models.families.logistic import has_room_for_terms
from distopt.models.family import Family, Shape

FAST_FAMILIES = ("knn", "poly", "tweedie", "ard", "linear")
FAST_CLASSIFIERS = ("knn", "poly", "logistic")
BY_TASK = {"regression": FAMILIES, "classification": CLASSIFIERS}
MANY_CLASSES = 30
"""Boosting grows trees for each class, and a forest does not."""
FEW_ROWS = 160
"""In a fold of a table whose test is nested, so that every search runs six times."""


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
    pays = dict.fromkeys(FAST_FAMILIES + FAST_CLASSIFIERS, True) | {
        "poly": task == "regression" or has_room_for_terms(shape),
        "gpr": shape.rows <= 3_000,
        "tree": shape.rows <= 2_000 or shape.classes > MANY_CLASSES,
        "boosting": shape.rows >= FEW_ROWS and shape.classes <= MANY_CLASSES,
    }
    return [name for name in BY_TASK[task] if pays.get(name)]
