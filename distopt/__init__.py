"""A fast, repeatable, distributed hyperparameter tuner."""

import importlib
from typing import TYPE_CHECKING

from distopt import garbage, global_random

__version__ = "0.1.0"

if TYPE_CHECKING:
    from distopt.api.ask_tell import Search as Search
    from distopt.api.batch import Batch as Batch
    from distopt.api.batch import batch as batch
    from distopt.api.load import load as load
    from distopt.api.minimize import minimize as minimize
    from distopt.api.search.function import report as report
    from distopt.api.search_cv import SearchCV as SearchCV
    from distopt.api.tune import tune as tune
    from distopt.errors import DistoptError as DistoptError
    from distopt.errors import InputError as InputError
    from distopt.errors import SearchFailed as SearchFailed
    from distopt.models import BaggedARD as BaggedARD
    from distopt.models import BaggedKNN as BaggedKNN
    from distopt.models import BaggedKNNClassifier as BaggedKNNClassifier
    from distopt.models import BaggedLinear as BaggedLinear
    from distopt.models import BaggedLogistic as BaggedLogistic
    from distopt.models import BaggedPolynomial as BaggedPolynomial
    from distopt.models import BaggedPolynomialLogistic as BaggedPolynomialLogistic
    from distopt.models import BaggedTweedie as BaggedTweedie
    from distopt.optimizers import MVO as MVO
    from distopt.optimizers import ClassicJellyfish as ClassicJellyfish
    from distopt.optimizers import ClassicMVO as ClassicMVO
    from distopt.optimizers import Jellyfish as Jellyfish
    from distopt.optimizers import RandomSearch as RandomSearch
    from distopt.results import figures as figures
    from distopt.results.run import Run as Run
    from distopt.results.search.result import Result as Result
    from distopt.spaces.dimensions import Choice as Choice
    from distopt.spaces.dimensions import Integer as Integer
    from distopt.spaces.dimensions import Real as Real
else:
    # Imported on first use, so that `distopt --help` and `minimize` do not wait for scikit-learn.
    _HOMES = {
        "api.ask_tell": "Search",
        "api.batch": "Batch batch",
        "api.search.function": "report",
        "api.load": "load",
        "api.minimize": "minimize",
        "api.search_cv": "SearchCV",
        "api.tune": "tune",
        "errors": "DistoptError InputError SearchFailed",
        "models": "BaggedARD BaggedKNN BaggedKNNClassifier BaggedLinear BaggedLogistic "
        "BaggedPolynomial BaggedPolynomialLogistic BaggedTweedie",
        "optimizers": "MVO ClassicJellyfish ClassicMVO Jellyfish RandomSearch",
        "results.run": "Run",
        "results.search.result": "Result",
        "spaces.dimensions": "Choice Integer Real",
    }
    _MODULE_OF = {name: module for module, names in _HOMES.items() for name in names.split()}

    __all__ = sorted(_MODULE_OF)

    def __getattr__(name):
        if name == "figures":
            return importlib.import_module("distopt.results.figures")
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'distopt' has no attribute {name!r}")
        with global_random.undisturbed(), garbage.uncollected():
            return getattr(importlib.import_module(f"distopt.{_MODULE_OF[name]}"), name)

    def __dir__():
        return __all__
