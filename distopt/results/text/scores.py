"""Scores and settings as people read them, in the terminal and in the report."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from distopt.evaluation.metrics import METRICS
from distopt.evaluation.tasks import Regression
from distopt.wording import counted

BATCH_NOTE = (
    "Test scores come from models that never saw the test rows. The saved models were fitted "
    "again on all rows."
)


def number(value: Any, is_r2: bool = False) -> str:
    if pd.isna(value):
        return "–"
    if not isinstance(value, float):
        return str(value)
    if is_r2 and value > -10:
        return f"{value:.4f}"
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e7 else f"{value:.4g}"


def spread(deviation: float) -> str:
    """Two digits, which is all that a few folds can tell."""
    return number(float(f"{deviation:.2g}"))


def in_words(scores: Mapping[str, float], metrics: Iterable[str]) -> str:
    return ", ".join(
        f"{METRICS[name].label} {number(scores.get(name), name == 'r2')}"
        for name in dict.fromkeys(metrics)
    )


def on_suspects(summary: Mapping[str, Any]) -> str:
    """How the suspect rows bear on the test scores, if they do."""
    suspects = summary["evaluation"].get("suspects")
    if not suspects or not suspects["test_without"]:
        return ""
    metrics = (*Regression.headline, summary["settings"]["scoring"])
    return (
        f"The test scores include {counted(suspects['tested'], 'suspect row')}. On the other rows "
        f"they are {in_words(suspects['test_without'], metrics)}, which flatters the model unless "
        "the data are at fault. If they are, correct the table and tune again."
    )


def parameters(params: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={number(value)}" for name, value in params.items())
