"""Fills the HTML templates. Whatever they print is escaped."""

import math
import operator
from functools import cache
from typing import Any

import jinja2

from distopt.evaluation.metrics import METRICS
from distopt.evaluation.tasks import TASKS
from distopt.results import scores, wording
from distopt.spaces.description import text_of
from distopt.tables.wording import counted


def render(template: str, **context: Any) -> bytes:
    return _environment().get_template(template).render(context).encode()


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        number=scores.number,
        score=lambda value, metric: scores.number(value, METRICS[metric].higher_is_better),
        spread=scores.spread,
        parameters=scores.parameters,
        counted=counted,
        text=text_of,
        series=wording.series,
        noun=wording.metric_noun,
    )
    environment.tests.update(containing=operator.contains, finite=math.isfinite)
    environment.globals.update(METRICS=METRICS, TASKS=TASKS, BATCH_NOTE=scores.BATCH_NOTE)
    return environment
