"""Fills the HTML templates. Whatever they print is escaped."""

import math
import operator
from functools import cache
from numbers import Real
from typing import Any

import jinja2
from markupsafe import Markup

from distopt.evaluation.metrics import METRICS
from distopt.evaluation.tasks import TASKS
from distopt.results import layout
from distopt.results.text import scores, wording
from distopt.spaces.description import text_of
from distopt.wording import counted


class _Rounded(str):
    """A number as it is shown. Printed on its own, it takes its exact value along."""

    value: float

    def __html__(self) -> str:
        return Markup('<data value="{}">{}</data>').format(repr(self.value), str(self))


def _shown(text: str, value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        return text
    rounded = _Rounded(text)
    rounded.value = float(value)
    return rounded


def render(template: str, **context: Any) -> bytes:
    return _environment().get_template(template).render(context).encode()


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        optimized=False,  # A template is rendered about once, and compiling is the larger cost.
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        number=lambda value, *style: _shown(scores.number(value, *style), value),
        score=lambda value, metric: _shown(
            scores.number(value, METRICS[metric].higher_is_better), value
        ),
        spread=lambda value: _shown(scores.spread(value), value),
        parameters=scores.parameters,
        counted=counted,
        text=text_of,
        series=wording.series,
        noun=wording.metric_noun,
    )
    environment.tests.update(containing=operator.contains, finite=math.isfinite)
    environment.globals.update(
        METRICS=METRICS, TASKS=TASKS, BATCH_NOTE=scores.BATCH_NOTE, WORKBOOK=layout.WORKBOOK
    )
    return environment
