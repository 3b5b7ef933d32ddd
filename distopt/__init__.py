"""A fast, repeatable, distributed hyperparameter tuner."""

import importlib
from typing import Any

from distopt import global_random

__version__ = "0.1.0"

# Imported on first use, so that `distopt --help` and `minimize` do not wait for scikit-learn.
_HOMES = {
    "api.ask_tell": ["Search"],
    "api.batch": ["Batch", "batch"],
    "api.minimize": ["Result", "minimize"],
    "api.search_cv": ["SearchCV"],
    "api.tune": ["tune"],
    "spaces.dimensions": ["Choice", "Integer", "Real"],
    "errors": ["DistoptError", "InputError", "SearchFailed"],
    "models": ["BaggedARD", "BaggedKNN", "BaggedLinear", "BaggedPolynomial", "BaggedTweedie"],
    "optimizers": ["MVO", "ClassicJellyfish", "ClassicMVO", "Jellyfish", "RandomSearch"],
    "results.run": ["Run", "load"],
}
_MODULE_OF = {name: module for module, names in _HOMES.items() for name in names}

__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name == "figures":
        return importlib.import_module("distopt.results.figures")
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'distopt' has no attribute {name!r}")
    with global_random.undisturbed():
        return getattr(importlib.import_module(f"distopt.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
