"""What a run stores of its suspect rows, and of its errors in each group."""

from typing import Any

import numpy as np
import pandas as pd

from distopt.arrays import Ints
from distopt.evaluation.outliers.suspects import LEAST_JUMP
from distopt.evaluation.selection.winner import Selection
from distopt.evaluation.splits import MOST_LEFT_OUT
from distopt.evaluation.study import Study
from distopt.results import layout
from distopt.tables import Dataset, csv_bytes


def files_of(study: Study, selection: Selection) -> dict[str, bytes]:
    tables = {layout.SUSPECTS: _suspects(study), layout.GROUPS: _group_scores(study, selection)}
    return {name: csv_bytes(table) for name, table in tables.items() if len(table)}


def described(study: Study, selection: Selection) -> dict[str, Any]:
    """For the summary."""
    rows, targets, estimates = selection.tested()
    others = np.flatnonzero(~np.isin(rows, study.suspects.rows))
    without = {}
    if 0 < len(others) < len(rows):
        without = selection.measures(targets.part(others), estimates.part(others))
    dropped = [len(outer.dropped) for outer in study.outer_splits if len(outer.test)]
    return {
        "suspects": {
            "rows": len(study.suspects.rows),
            "tested": len(rows) - len(others),
            "test_without": without,
            "least_jump": LEAST_JUMP,
            "dropped": dropped if study.drops_outliers else None,
        },
        "names_groups": study.leaves_one_out and not study.data.ids_are_private,
    }


def _suspects(study: Study) -> pd.DataFrame:
    data, (rows, expected) = study.data, study.suspects
    return pd.DataFrame(
        {
            "row": data.rows[rows],
            "place": list(map(data.place, rows.tolist())),
            "reference": data.y[rows],
            "expected": expected,
        }
    )


def _group_scores(study: Study, selection: Selection) -> pd.DataFrame:
    """The run's own test scores within each group. Very many groups would take long to score."""
    data, (rows, targets, estimates) = study.data, selection.tested()
    if data.groups is None or len(np.unique(data.groups[rows])) > MOST_LEFT_OUT:
        return pd.DataFrame()
    lines = []
    for group in np.unique(data.groups[rows]):
        at = np.flatnonzero(data.groups[rows] == group)
        scores = selection.measures(targets.part(at), estimates.part(at))
        if not np.ptp(targets.y[at]):
            scores.pop("r2", None)
        first = {"group": _name(data, rows[at]), "first": data.place(rows[at].min())}
        lines.append(first | {"rows": len(at)} | scores)
    scored = pd.DataFrame(lines)
    metrics = [name for name in study.task.metrics if name in scored]
    return scored[["group", "first", "rows", *metrics]]


def _name(data: Dataset, rows: Ints) -> str:
    if data.id_column is None or data.ids is None or np.isnan(data.ids[rows[0]]):
        return ""
    return data.id_column.levels[int(data.ids[rows[0]])]
