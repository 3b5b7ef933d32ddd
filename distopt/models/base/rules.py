"""Rules for estimators' parameters, cheap enough to check on every fold of every trial."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from distopt.errors import InputError


class Rule(NamedTuple):
    allows: Callable[[Any], bool]
    wording: str


def check_parameters(estimator: object, rules: Mapping[str, Rule]) -> None:
    for name, rule in rules.items():
        value = getattr(estimator, name)
        if not rule.allows(value):
            owner = type(estimator).__name__
            raise InputError(f"{name} of {owner} must be {rule.wording}, got {value!r}")


def is_whole(value: Any) -> bool:
    return isinstance(value, int | np.integer) and not isinstance(value, bool)


def is_number(value: Any) -> bool:
    return (isinstance(value, float | np.floating) and math.isfinite(value)) or is_whole(value)


def one_of(*options: str) -> Rule:
    wording = " or ".join(map(repr, options))
    return Rule(lambda value: isinstance(value, str) and value in options, wording)


FLAG = Rule(lambda value: isinstance(value, bool | np.bool_), "True or False")
COUNT = Rule(lambda value: is_whole(value) and value >= 1, "a whole number, 1 or more")
POSITIVE = Rule(lambda value: is_number(value) and value > 0, "a number above 0")
NOT_NEGATIVE = Rule(lambda value: is_number(value) and value >= 0, "a number, 0 or more")
FRACTION = Rule(lambda value: is_number(value) and 0 < value <= 1, "above 0 and up to 1")
SHARE = Rule(
    lambda value: COUNT.allows(value) or (is_number(value) and 0 < value <= 1),
    "a share above 0 and up to 1.0, or a whole number, 1 or more",
)
SEED = Rule(
    lambda value: (
        value is None
        or isinstance(value, np.random.RandomState)
        or (is_whole(value) and 0 <= value < 2**32)
    ),
    "None, a RandomState or a whole number from 0 to 2**32 - 1",
)
