"""Turns a finished study into the files of a run folder."""

import dataclasses
import importlib
import json
import platform
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from distopt.arrays import Floats
from distopt.cache import CacheScope
from distopt.evaluation.final_fit import final_fit
from distopt.evaluation.known_groups.learning import Evidence, learn
from distopt.evaluation.selection.predictions import Predictions
from distopt.evaluation.selection.ranking import BLEND, ModelPredictions
from distopt.evaluation.selection.winner import Selection
from distopt.evaluation.study import Study
from distopt.results import layout
from distopt.results.stored import archive, known_groups, row_tables
from distopt.results.stored.score_tables import leaderboard_of
from distopt.spaces.space import Params
from distopt.tables import csv_bytes
from distopt.wording import counted

Files = dict[str, bytes]

LIBRARIES = {
    "distopt": "distopt",
    "numpy": "numpy",
    "scipy": "scipy",
    "pandas": "pandas",
    "scikit-learn": "sklearn",
}


class FinalModel(NamedTuple):
    file: bytes
    seen: Floats
    remark: str
    """If it is not fitted on all rows."""


def final_model(
    study: Study, cache: CacheScope, family: str, params: Params, predicted: Predictions[Floats]
) -> FinalModel:
    final = final_fit(study, cache, family, params, predicted)
    stored = {
        "encoder": final.fitted.preprocessor.state(),
        "estimator": final.fitted.estimator.state(),
        "fit": {"limits": final.fitted.limits, "rows": final.rows},
    }
    return FinalModel(archive.pack_sections(stored), final.seen, final.remark)


def findings(
    study: Study,
    cache: CacheScope,
    compared: Sequence[ModelPredictions],
    within_groups: Evidence | None,
    trials: Mapping[str, list[Any]],
    about: Mapping[str, Any],
) -> Files:
    """Everything but the models, with the summary last."""
    selection = Selection(study, compared)
    calibrations = {name: selection.calibration(name) for name in selection.ranking}
    params = {name: member["params"] for name, member in about["members"].items()}
    params[BLEND] = _shares_by_family(about["members"])
    summary = _summary(study, selection, params, calibrations, about)
    stored = {name: dataclasses.asdict(each) for name, each in calibrations.items()}  # type: ignore[call-overload]
    ids = None
    if within_groups:
        group_fit = learn(study, within_groups, selection.unseen(), calibrations[selection.winner])
        scores = selection.measures(group_fit.targets, group_fit.estimates)
        summary["evaluation"]["note"] += " " + known_groups.note(study, group_fit, scores)
        summary["evaluation"]["known_groups"] = known_groups.described(group_fit, scores)
        stored |= known_groups.sections_of(group_fit.groups)
        ids = study.data.ids if group_fit.groups else None
    summary["evaluation"] |= row_tables.described(study, selection)
    return {
        **row_tables.files_of(study, selection),
        layout.DATA: _data(study, ids),
        layout.CALIBRATION: archive.pack_sections(stored),
        layout.PREDICTIONS: csv_bytes(selection.predictions()),
        layout.TRIALS: csv_bytes(pd.DataFrame(trials)),
        layout.LEADERBOARD: csv_bytes(leaderboard_of(summary)),
        layout.SUMMARY: json.dumps(summary, indent=2, ensure_ascii=False, allow_nan=False).encode(),
    }


def _shares_by_family(members: Mapping[str, Mapping[str, Any]]) -> dict[str, float]:
    shares: dict[str, float] = defaultdict(float)
    for member in members.values():
        shares[member["model"]] += member["share"]
    return {family: round(share, 12) for family, share in shares.items() if share}


def _summary(
    study: Study,
    selection: Selection,
    params: Mapping[str, Params],
    calibrations: Mapping[str, Any],
    about: Mapping[str, Any],
) -> dict[str, Any]:
    data, task, main = study.data, study.task, study.outer_splits[0]
    beaten_by = selection.beaten_by()
    leaderboard = [
        {"model": name, "baseline": name in task.baselines, "params": params.get(name, {})}
        | vars(selection.scores(name))
        | (task.describe(calibrations[name]) if name in calibrations else {})
        for name in [*selection.ranking, *task.baselines]
    ]
    return {
        "format": layout.FORMAT,
        "rows": len(data.y),
        "target": data.schema.target,
        "task": task.name,
        "classes": list(data.schema.classes),
        "features": [column.name for column in data.schema.features],
        "best": {"model": selection.winner, "params": params[selection.winner]}
        | vars(selection.scores())
        | {
            "beats_baselines": beaten_by is None,
            "beaten_by": beaten_by,
            "leader": selection.leader,
        },
        "evaluation": {
            "nested": study.nested,
            "leave_one_out": study.leaves_one_out,
            "outer_folds": len(study.outer_splits) - 1,
            "training_rows": len(main.train),
            "searched_rows": len(main.searched),
            "test_rows": sum(len(outer.test) for outer in study.outer_splits),
            "folds": len(main.folds),
            "group": data.roles.group,
            "known_groups": None,
            "time": None if data.times is None else data.roles.time or "",
            "repeats_together": study.bundles.repeats_together,
            "stratified": bool(task.strata(data.y).any()) and data.times is None,
            "note": _how_tested(study, about["refits"]),
        },
        "leaderboard": leaderboard,
        "versions": {"python": platform.python_version()}
        | {name: importlib.import_module(module).__version__ for name, module in LIBRARIES.items()},
        **about,
    }


def _how_tested(study: Study, refits: Mapping[str, str]) -> str:
    main = study.outer_splits[0]
    if study.nested:
        tested = (
            f"Test scores pool {len(study.outer_splits) - 1} outer folds, each predicted by "
            "models that were tuned, chosen and fitted on its training rows alone."
        )
    else:
        tested = (
            f"Test scores come from models fitted on the {len(main.fitted):,} training rows and "
            f"scored on {len(main.test):,} held-out rows."
        )
    if main.sample is not None:
        tested = (
            f"The search, the CV scores and the training scores used a random {len(main.sample):,} "
            f"of the training rows. {tested}"
        )
    others = "other " * bool(refits)
    but = f" but {counted(len(study.dropped), 'outlier')}" * bool(len(study.dropped))
    saved = f"The {others}saved models were fitted again on all {len(study.data.y):,} rows{but}."
    return " ".join([tested, *refits.values(), saved])


def _data(study: Study, ids: Floats | None) -> bytes:
    data, main, last = study.data, study.outer_splits[0], study.outer_splits[-1]
    # The report shuffles the test rows, which takes more than one row or group.
    train, test = main.folds[-1] if study.leaves_one_out else (last.fitted, last.test)
    arrays = {name: getattr(data, name) for name in ("X", "y", "weights", "exposure", "lines")}
    arrays |= {"train": train, "test": test, "ids": ids}
    if main.sample is not None:
        own = np.arange(len(data.y)) < len(data.y) - data.test_rows
        arrays["numbers"] = np.where(own, data.rows, np.nan)
    return archive.pack({"schema": data.schema.to_json(), **arrays})
