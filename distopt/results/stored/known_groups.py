"""How a run folder stores the winner's known groups, and what it says of them."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from distopt.evaluation.known_groups.learning import GroupFit
from distopt.evaluation.known_groups.model import KnownGroups
from distopt.evaluation.metrics import METRICS
from distopt.evaluation.study import Study
from distopt.evaluation.tasks import Task
from distopt.results.text.scores import number
from distopt.tables import Column
from distopt.wording import quoted

# They share a file with the models' calibrations, and no model's name has a space.
_GROUPS, _CALIBRATION = "known groups", "calibration of known groups"


def sections_of(groups: KnownGroups | None) -> dict[str, dict[str, Any]]:
    if groups is None:
        return {}
    own: dict[str, Any] = vars(groups) | {"column": groups.column.to_json()}
    calibration = dataclasses.asdict(own.pop("calibration"))
    return {_GROUPS: own, _CALIBRATION: calibration}


def restored(sections: Mapping[str, dict[str, Any]], task: Task) -> KnownGroups | None:
    if _GROUPS not in sections:
        return None
    own = dict(sections[_GROUPS])
    own["column"] = Column.from_json(own["column"])
    return KnownGroups(**own, calibration=task.calibration(**sections[_CALIBRATION]))


def described(fit: GroupFit, scores: Mapping[str, float]) -> dict[str, Any]:
    return {"used": fit.groups is not None, "rows": len(fit.targets.y), "scores": scores}


def note(study: Study, fit: GroupFit, scores: Mapping[str, float]) -> str:
    name = quoted(str(study.data.roles.group))
    if fit.groups is None:
        return f"Knowing a row's {name} brings no clear gain, so predictions do not use it."
    score = f"{METRICS[study.metric].label} {number(scores.get(study.metric))}"
    return (
        f"The test scores make no use of {name}. For a row of a group that was in training, the "
        f"winner also draws on the group's other rows: {score} on {len(fit.targets.y):,} such "
        "rows, held out."
    )
