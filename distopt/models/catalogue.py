"""Finds a family by name, and picks the families and budgets that a table gets by default.

docs/accuracy.md has the measurements behind both.
"""

from distopt.errors import InputError
from distopt.models import FAMILIES
from distopt.models.base.ensembles import FORMS, in_form
from distopt.models.family import Family, Shape

FAST_FAMILIES = ("knn", "poly", "tweedie", "ard", "linear")
FEW_ROWS = 160
"""In a fold of a table whose test is nested, so that every search runs six times."""


def find_family(name: str, ensemble: str | None = None) -> Family:
    """`ensemble` is one of FORMS, or None for the family's own."""
    if name not in FAMILIES:
        raise InputError(f"there is no model {name!r}; choose from {', '.join(FAMILIES)}")
    family = FAMILIES[name]
    if ensemble is None:
        return family
    if not isinstance(ensemble, str) or ensemble not in FORMS:
        raise InputError(f"ensemble must be one of {', '.join(FORMS)}, got {ensemble!r}")
    return in_form(family, ensemble)


def default_families(shape: Shape) -> list[str]:
    pays = {
        "gpr": shape.rows <= 3_000,
        "tree": shape.rows <= 2_000,
        "boosting": shape.rows >= FEW_ROWS,
    }
    return [*FAST_FAMILIES, *(name for name in pays if pays[name])]
