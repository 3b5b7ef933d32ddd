"""One table's way from its file to a run folder, as a job for the engine."""

import contextlib
from typing import Any

from distopt.cache import CacheScope
from distopt.engine.schedule.job import Call, Job, Searches
from distopt.engine.search.journal import Journal, check_same_run
from distopt.evaluation.study import Study
from distopt.progress import Progress
from distopt.results import layout
from distopt.results.publish import Files
from distopt.results.run import Run, load
from distopt.storage import Folder
from distopt.tables import Source
from distopt.tuning.fitting import overlap_notes, search_and_fit, study_of
from distopt.tuning.searches import SearchSet
from distopt.tuning.settings import Settings

NOT_IDENTITY = (
    "n_trials",
    "patience",
    "trial_timeout",
    "report",
    "sheet",
    "encoding",
    "decimal",
    "dayfirst",
)
"""Settings that may change on a resume: the data's digest covers how it was read."""


def tune_job(
    source: Source, settings: Settings, folder: Folder | None, overwrite: bool, progress: Progress
) -> Job[Run]:
    if folder:
        layout.check_usable(folder)
    study = study_of(source, settings)
    search_set = SearchSet(study, settings)
    notes = [*study.data.notes, *overlap_notes(study)]
    for line in notes + [
        f"Skipping {name}: {reason}" for name, reason in search_set.skipped.items()
    ]:
        progress.say(line)
    header = _header(study, settings, search_set)

    with folder.claimed() if folder else contextlib.nullcontext():
        if folder and overwrite:
            layout.clear(folder)
        if folder and _already_finished(folder, header):
            progress.say(f"{folder} is finished already")
            run = load(folder.location)
            yield Searches([])
        else:
            used = settings.to_json() | {"scoring": study.metric}
            about = {"settings": used, "notes": notes, "header": header}
            files = yield from search_and_fit(
                study, search_set, Journal(folder, header), about, progress
            )
            if folder:
                folder.delete(layout.drawn_in(folder.names()))
                folder.write(files, replacing=layout.SUMMARY)
            run = Run(files, folder.location if folder else None)
        if folder and settings.report and layout.REPORT not in folder.names(recursive=False):
            (drawn,) = yield [Call(_draw, (run.files,), exclusive=True)]
            folder.write(drawn)
    return run


def _header(study: Study, settings: Settings, search_set: SearchSet) -> dict[str, Any]:
    plans = [entry.search.plan for entry in search_set.entries]
    identity = {
        name: value for name, value in settings.to_json().items() if name not in NOT_IDENTITY
    }
    identity |= {"data": study.data.digest(), "target": study.data.schema.target}
    return Journal.header(identity, plans)


def _already_finished(folder: Folder, header: dict[str, Any]) -> bool:
    if layout.SUMMARY not in folder.names(recursive=False):
        return False
    stored = Run({layout.SUMMARY: folder.read(layout.SUMMARY)}, folder.location).summary["header"]
    check_same_run(folder, stored, header)
    return stored["budgets"] == header["budgets"]


def _draw(study: Study | None, cache: CacheScope, files: Files) -> Files:
    from distopt.results.report import report_files

    return report_files(Run(files))
