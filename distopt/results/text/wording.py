"""Phrases for the page and the figures."""

from collections.abc import Iterable

from distopt.evaluation.metrics import Metric

_SURNAMES = ("Tweedie",)


def metric_noun(metric: Metric) -> str:
    """Its label as it stands inside a sentence: "log loss", but "RMSE"."""
    is_word = metric.label[1:].islower() and not metric.label.startswith(_SURNAMES)
    return metric.label.lower() if is_word else metric.label


def series(names: Iterable[str]) -> str:
    """Such as "a, b and c"."""
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last
