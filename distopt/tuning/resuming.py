"""Whether a folder holds the very run that is asked for."""

import hashlib
import math
from collections.abc import Sequence

from distopt.engine.journal.format_1 import optimizer_settings
from distopt.engine.journal.identity import DifferentRun, Identity
from distopt.engine.search.plan import Plan
from distopt.evaluation.study import Study
from distopt.models.catalogue import EDITION
from distopt.optimizers import name_of
from distopt.results import layout
from distopt.results.run import Run
from distopt.storage import Folder
from distopt.tuning.budget.allocation import rounds_wanted
from distopt.tuning.fingerprint.values import Fingerprint
from distopt.tuning.settings import Settings

_LIMITS = ("n_trials", "effort", "time_budget", "patience", "trial_timeout")
"""They say how far a search goes, and may change on a resume."""
_READING = ("sheet", "encoding", "decimal", "dayfirst", "header")
"""The digest of the data covers how it was read."""
_IN_FORMAT_1 = (
    *("features", "drop", "categories", "group", "time", "weight", "exposure", "drop_duplicates"),
    *("missing", "models", "ensemble", "spaces", "blend", "search_seeds", "cv"),
    *("repeats", "test_size", "test_data", "nested", "random_state"),
)


def identity_of(study: Study, settings: Settings, plans: Sequence[Plan]) -> Identity:
    options, defaults = settings.to_json(), Settings().to_json()
    values = {
        name: value
        for name, value in options.items()
        if value != defaults[name] and name not in (*_LIMITS, *_READING, "report", "search_rows")
    }
    if study.is_sampled:
        values["search_rows"] = len(study.outer_splits[0].searched)
    if "optimizer" in values:
        values["optimizer"] = {name_of(each): each.settings() for each in settings.optimizer}
    if settings.own_models:
        values["own_models"] = Fingerprint(settings.own_models).digest
    data = study.data
    values["edition of the models"] = EDITION
    values |= {"data": data.digest(), "target": data.schema.target, "scoring": study.metric}
    if data.id_column and data.ids is not None:  # No trial sees them, but the saved model does.
        names = [data.id_column.name, *data.id_column.levels]
        values["group ids"] = hashlib.sha256(repr(names).encode() + data.ids.tobytes()).hexdigest()
    # These options can bring back the data that format 1 saw, which its digest then shows.
    newer = ("task", "keep", "time_order", "edition of the models", "group ids", "search_rows")
    format_1 = {name: value for name, value in values.items() if name not in newer}
    format_1 |= {name: options[name] for name in _IN_FORMAT_1}
    format_1["optimizer"] = {name_of(each): optimizer_settings(each) for each in settings.optimizer}
    return Identity(values, plans, format_1, allocated=settings.allocates)


def is_finished(folder: Folder, identity: Identity, settings: Settings) -> bool:
    """False if the run there is unfinished or is to be extended. A different run is refused."""
    if layout.SUMMARY not in folder.names(recursive=False):
        return False
    summary = Run({layout.SUMMARY: folder.read(layout.SUMMARY)}, folder.location).summary
    try:
        identity.check(folder, summary["header"])
    except DifferentRun as error:
        if summary["format"] > 1:
            raise
        raise DifferentRun(
            f"{error} An earlier release finished that run, and may have read or split the same "
            "table in another way. It still serves predict, export and report."
        ) from None
    same = {name for name in _LIMITS if summary["settings"].get(name) == getattr(settings, name)}
    if "n_trials" not in same:
        # Whatever its format, a finished run never gives way to a shorter one.
        identity.check(folder, identity.header | {"budgets": summary["header"]["budgets"]})
    if summary["header"]["budgets"] == identity.header["budgets"]:
        same.add("n_trials")
    if settings.allocates and summary.get("rounds"):
        rounds, seconds = (
            rounds_wanted(settings.effort, settings.time_budget),
            settings.time_budget or math.inf,
        )
        if rounds <= summary["rounds"] or seconds <= (summary["out_of_time"] or 0):
            same |= {"effort", "time_budget"}
    # Its estimators are pickles, which only the user may have opened. So they are fitted again.
    return same == set(_LIMITS) and not summary.get("stopped") and not settings.own_models
