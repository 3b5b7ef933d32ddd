"""Turns a finished study into the files of a run folder."""

import dataclasses
import importlib
import json
import platform
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from distopt.cache import CacheScope
from distopt.evaluation.predictions import BASELINES, Predictions
from distopt.evaluation.selection import BLEND, Selection
from distopt.evaluation.study import Study
from distopt.results import archive, layout
from distopt.results.run import leaderboard_of
from distopt.spaces.space import Params
from distopt.tables import csv_bytes

Files = dict[str, bytes]

LIBRARIES = {
    "distopt": "distopt",
    "numpy": "numpy",
    "scipy": "scipy",
    "pandas": "pandas",
    "scikit-learn": "sklearn",
}


def final_model(study: Study, cache: CacheScope, family: str, params: Params) -> Files:
    """The family's winner, fitted on all rows."""
    model = study.fit(family, params, np.arange(len(study.data.y)))
    return {
        layout.PREPROCESSOR: archive.pack(model.preprocessor_.state()),
        layout.model_file(family): archive.pack(model.estimators_[family].state()),
    }


def findings(
    study: Study,
    cache: CacheScope,
    predicted: Sequence[Mapping[str, Predictions]],
    winners: Mapping[str, Params],
    trials: Mapping[str, list[Any]],
    about: Mapping[str, Any],
) -> Files:
    """Everything but the models, with the summary last."""
    selection = Selection(study, predicted, about["settings"]["blend"])
    summary = _summary(study, selection, {**winners, BLEND: selection.shares}, about)
    calibrations = {
        f"{name}.{field}": value
        for name in selection.ranking
        for field, value in dataclasses.asdict(selection.calibration(name)).items()
    }
    return {
        layout.DATA: _data(study),
        layout.CALIBRATION: archive.pack(calibrations),
        layout.PREDICTIONS: csv_bytes(selection.predictions()),
        layout.TRIALS: csv_bytes(pd.DataFrame(trials)),
        layout.LEADERBOARD: csv_bytes(leaderboard_of(summary)),
        layout.SUMMARY: json.dumps(summary, indent=2, ensure_ascii=False, allow_nan=False).encode(),
    }


def _summary(
    study: Study, selection: Selection, params: Mapping[str, Params], about: Mapping[str, Any]
) -> dict[str, Any]:
    data, main = study.data, study.outer_splits[0]
    leaderboard = [
        {"model": name, "baseline": name in BASELINES, "params": params.get(name, {})}
        | vars(selection.scores(name))
        for name in [*selection.ranking, *BASELINES]
    ]
    return {
        "format": layout.FORMAT,
        "rows": len(data.y),
        "target": data.schema.target,
        "features": [column.name for column in data.schema.features],
        "best": {"model": selection.winner, "params": params[selection.winner]}
        | vars(selection.scores()),
        "evaluation": {
            "nested": study.nested,
            "training_rows": len(main.train),
            "test_rows": sum(len(outer.test) for outer in study.outer_splits),
            "folds": len(main.folds),
            "note": _how_tested(study),
        },
        "leaderboard": leaderboard,
        "versions": {"python": platform.python_version()}
        | {name: importlib.import_module(module).__version__ for name, module in LIBRARIES.items()},
        **about,
    }


def _how_tested(study: Study) -> str:
    main = study.outer_splits[0]
    if study.nested:
        tested = (
            f"Test scores pool {len(study.outer_splits) - 1} outer folds, each predicted by "
            "models that were tuned, chosen and fitted on its training rows alone."
        )
    else:
        tested = (
            f"Test scores come from models fitted on the {len(main.train):,} training rows and "
            f"scored on {len(main.test):,} held-out rows."
        )
    return f"{tested} The saved models were fitted again on all {len(study.data.y):,} rows."


def _data(study: Study) -> bytes:
    data, tested = study.data, study.outer_splits[-1]
    arrays = {name: getattr(data, name) for name in ("X", "y", "weights", "exposure")}
    return archive.pack(
        {"schema": data.schema.to_json(), **arrays, "train": tested.train, "test": tested.test}
    )
