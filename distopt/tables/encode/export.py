"""A fitted Preprocessor as scikit-learn, pandas and NumPy parts, which run without distopt."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from operator import methodcaller
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

from distopt.arrays import Ints
from distopt.tables.columns.kinds import numeric_marks
from distopt.tables.columns.levels import TYPOGRAPHY
from distopt.tables.columns.marks import AMONG_NUMBERS, AMONG_WORDS
from distopt.tables.columns.schema import Column, Schema
from distopt.tables.encode.preprocessing import Preprocessor

# `levels.level_name`, as far as regular expressions can say it. Applied in order.
_SPELLING = (
    {r"\s+": " ", **{chr(fancy): chr(plain) for fancy, plain in TYPOGRAPHY.items()}},
    {r"^ | $": "", "\u00a0": " "},
    {r"^(-?\d+)\.0*$": r"\1", r"^(-?\d+\.\d*[1-9])0+$": r"\1"},
    {r"^0+(\d+)$": r"\1", r"(?i)^true$": "true", r"(?i)^false$": "false"},
)
_TINY = r"-?0\.0000\d+"


def sklearn_transformer(fitted: Preprocessor) -> Pipeline:
    schema = fitted.schema
    branches = [
        (f"number{output}", _numeric(fitted, output), schema.features[source].name)
        for output, source in enumerate(fitted.sources)
    ]
    for source, slots in fitted.category_slots().items():
        if (slots >= 0).any():
            column = schema.features[source]
            branches.append((f"category{source}", _indicators(column, slots, schema), column.name))

    names = [column.name for column in schema.features]
    if not branches:  # no feature varies
        zeros = make_pipeline(_method("isna"), _method("mul", 0.0), _method("to_frame"))
        branches.append(("none", zeros, names[0]))
    pipeline = make_pipeline(
        _method("rename", columns=str),
        _method("rename", columns=str.strip),
        _method("__getitem__", names),
        ColumnTransformer(branches, sparse_threshold=0),
    )
    # Every step carries its constants, so fitting only tells scikit-learn the columns.
    return pipeline.fit(pd.DataFrame(np.nan, index=[0], columns=names))


def _numeric(fitted: Preprocessor, output: int) -> Pipeline:
    schema = fitted.schema
    kind = schema.features[fitted.sources[output]].kind
    spellings = {*AMONG_NUMBERS, *AMONG_WORDS, *schema.missing}
    steps = [_method("astype", object), _method("replace", sorted(spellings), np.nan)]
    if kind == "date":
        steps += [
            _call(pd.to_datetime, format="ISO8601", utc=True),
            _method("sub", pd.Timestamp(0, unit="s", tz="UTC")),
            _method("div", pd.Timedelta(days=1)),
        ]
    else:
        steps += [
            _call(pd.to_numeric),
            _method("astype", float),
            _method("replace", numeric_marks(schema.missing), np.nan),
        ]
    if period := float(fitted.periods[output]):
        steps += [
            _method("mod", period),
            _method("mul", 2 * np.pi / period),
            _method("add", fitted.phases[output]),
            _call(np.sin),
        ]
    return make_pipeline(
        *steps,
        _method("sub", fitted.centres[output]),
        _method("div", fitted.scales[output]),
        _method("fillna", 0.0),
        _method("to_frame"),
    )


def _indicators(column: Column, slots: Ints, schema: Schema) -> Pipeline:
    *known, new, missing = slots.tolist()
    outputs: dict[str, int] = defaultdict(partial(int, new))
    outputs.update(dict.fromkeys([*sorted(AMONG_WORDS), *schema.missing], missing))
    outputs.update(zip(column.levels, known, strict=True))
    # Python writes very small floats with an exponent.
    outputs.update({str(float(v)): outputs[v] for v in column.levels if re.fullmatch(_TINY, v)})
    return make_pipeline(
        _method("astype", object),
        _method("astype", "str"),
        _method("fillna", ""),
        _method("map", partial(unicodedata.normalize, "NFC")),
        *(_method("replace", regex=rules) for rules in _SPELLING),
        _method("map", outputs),
        _method("to_frame"),
        OneHotEncoder(
            categories=[np.unique(slots[slots >= 0])], handle_unknown="ignore", sparse_output=False
        ),
    )


def _call(function: Callable[..., Any], **keywords: Any) -> FunctionTransformer:
    return FunctionTransformer(function, kw_args=keywords)


def _method(name: str, *arguments: Any, **keywords: Any) -> FunctionTransformer:
    return _call(methodcaller(name, *arguments, **keywords))
