"""Whether a folder holds the very run that is asked for."""

from collections.abc import Sequence

from distopt.engine.search.identity import DifferentRun, Identity
from distopt.engine.search.plan import Plan
from distopt.evaluation.study import Study
from distopt.optimizers import name_of
from distopt.results import layout
from distopt.results.run import Run
from distopt.storage import Folder
from distopt.tuning.settings import Settings

_LIMITS = ("n_trials", "patience", "trial_timeout")
"""They say how far a search goes, and may change on a resume."""
_READING = ("sheet", "encoding", "decimal", "dayfirst", "header")
"""The digest of the data covers how it was read."""
_IN_FORMAT_1 = (
    *("features", "drop", "categories", "group", "time", "weight", "exposure", "drop_duplicates"),
    *("missing", "models", "ensemble", "spaces", "blend", "optimizer", "search_seeds", "cv"),
    *("repeats", "test_size", "test_data", "nested", "random_state"),
)


def identity_of(study: Study, settings: Settings, plans: Sequence[Plan]) -> Identity:
    options, defaults = settings.to_json(), Settings().to_json()
    values = {
        name: value
        for name, value in options.items()
        if value != defaults[name] and name not in (*_LIMITS, *_READING, "report")
    }
    if "optimizer" in values:
        values["optimizer"] = {name_of(each): each.settings() for each in settings.optimizer}
    data = study.data
    values |= {"data": data.digest(), "target": data.schema.target, "scoring": study.metric}
    # These options can bring back the data that format 1 saw, which its digest then shows.
    format_1 = {k: v for k, v in values.items() if k not in ("task", "keep", "time_order")}
    return Identity(values, plans, format_1 | {name: options[name] for name in _IN_FORMAT_1})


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
    return same == set(_LIMITS) and not summary.get("stopped")
