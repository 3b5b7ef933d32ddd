"""A run's scores as DataFrames, from a folder of any format."""

import json
from collections.abc import Mapping
from typing import Any

import pandas as pd

from distopt.evaluation.selection.winner import PROCEDURE
from distopt.results import layout
from distopt.tables import read_own_csv

KINDS = {"train": "Training", "cv": "Cross-validated", "test": "Test"}

_COLUMNS = {
    layout.SUSPECTS: ["row", "place", "reference", "expected"],
    layout.GROUPS: ["group", "first", "rows"],
}


def leaderboard_of(summary: Mapping[str, Any]) -> pd.DataFrame:
    """The whole procedure comes last, since programs take the first line for a model's."""
    return pd.DataFrame(
        [
            {
                "model": row["model"],
                **score_columns(row),
                "baseline": row["baseline"],
                "params": json.dumps(row["params"]),
            }
            for row in [*summary["leaderboard"], *_procedure(summary)]
        ]
    )


def as_shown(summary: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The leaderboard's entries, from the one whose test scores are to be quoted."""
    return [{"train": {}} | entry for entry in [*_procedure(summary), *summary["leaderboard"]]]


def score_columns(entry: Mapping[str, Any]) -> dict[str, float]:
    """An entry's scores under flat names, such as cv_rmse and cv_rmse_std."""
    parts = [("cv", ""), ("test", ""), ("cv", "_std"), ("test", "_std"), ("train", "")]
    return {
        f"{kind}_{metric}{suffix}": value
        for kind, suffix in parts
        for metric, value in entry.get(kind + suffix, {}).items()
    }


def headline_column(summary: Mapping[str, Any], predictions: pd.DataFrame) -> str:
    """The one behind the run's own test scores. Earlier nested runs kept only their models'."""
    return PROCEDURE if PROCEDURE in predictions else summary["best"]["model"]


def optional_table(files: Mapping[str, bytes], name: str) -> pd.DataFrame:
    """One that is stored only if it has rows."""
    return read_own_csv(files[name]) if name in files else pd.DataFrame(columns=_COLUMNS[name])


def _procedure(summary: Mapping[str, Any]) -> list[dict[str, Any]]:
    tested = {kind: summary["best"][kind] for kind in ("test", "test_std")}
    entry = {"model": PROCEDURE, "baseline": False, "params": {}, "cv": {}, "cv_std": {}}
    return [entry | tested] * summary["evaluation"]["nested"]
