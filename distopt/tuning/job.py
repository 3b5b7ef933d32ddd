"""One table's way from its file to a run folder, as a job for the engine."""

from collections.abc import Sequence
from typing import Any

from distopt.cache import CacheScope
from distopt.engine.journal.journal import Journal
from distopt.engine.pools.placement import Jobs, open_pool
from distopt.engine.pools.pool import Pool
from distopt.engine.schedule.job import Call, Job, Searches
from distopt.evaluation.study import Study
from distopt.progress import Progress
from distopt.results import layout, written
from distopt.results.run import Run, load
from distopt.results.stored.publish import Files
from distopt.storage import Folder
from distopt.tables import Source
from distopt.tuning.budget.clock import Clock
from distopt.tuning.fitting import search_and_fit
from distopt.tuning.resuming import identity_of, is_finished
from distopt.tuning.run_folder import RunFolder, check_usable
from distopt.tuning.searches import SearchSet
from distopt.tuning.settings import Settings
from distopt.tuning.studies import study_of

_EARLIER = ", under an earlier release's defaults; --overwrite runs it under today's"


def pool_for(
    tables: Sequence[Settings], n_jobs: Jobs, address: str | None, progress: Progress
) -> Pool:
    return open_pool(
        n_jobs,
        address,
        progress.say,
        must_be_killable=any(settings.trial_timeout for settings in tables),
        thread_safe=all(settings.thread_safe for settings in tables),
    )


def tune_job(
    source: Source, settings: Settings, folder: Folder | None, overwrite: bool, progress: Progress
) -> Job[Run]:
    clock = Clock(settings.time_budget)
    if folder:
        check_usable(folder)
    study = study_of(source, settings)
    search_set = SearchSet(study, settings)
    return (yield from study_job(study, search_set, folder, overwrite, progress, clock))


def study_job(
    study: Study,
    search_set: SearchSet,
    folder: Folder | None,
    overwrite: bool,
    progress: Progress,
    clock: Clock,
) -> Job[Run]:
    """All that follows the reading of the table."""
    settings = search_set.settings
    trust = bool(settings.own_models)
    notes = list(study.data.notes)
    for line in notes + [f"Skipping {name}: {why}" for name, why in search_set.skipped.items()]:
        progress.say(line)
    identity = identity_of(study, settings, [entry.search.plan for entry in search_set.entries])
    used = settings.to_json() | {"scoring": study.metric}
    about: dict[str, Any] = {"settings": used, "notes": notes, "header": identity.header}
    if folder is None:
        files = yield from search_and_fit(study, search_set, Journal(), about, progress, clock)
        _say_if_late(clock, progress)
        return Run(files, trust=trust)

    with folder.claimed():
        place = RunFolder(folder, identity, overwrite)
        if not place.is_replacing and is_finished(folder, identity, settings):
            run = load(folder.location)
            progress.say(f"{folder} is finished already" + _EARLIER * (run.summary["format"] == 1))
            is_drawn = layout.REPORT in folder.names(recursive=False)
            yield Searches([])
        else:
            journal = place.journal()
            models = {layout.model_file(entry.family) for entry in search_set.entries}
            pages = [layout.REPORT, layout.WORKBOOK] * settings.report
            written.check_free(folder, {*layout.ALWAYS_STORED, *models, *pages})
            clock.with_report = settings.report
            if journal.notice:
                progress.say(journal.notice)
            files = yield from search_and_fit(study, search_set, journal, about, progress, clock)
            place.publish(files)
            run, is_drawn = Run(files, folder.location, trust), False
        if settings.report and not is_drawn:
            (drawn,) = yield [Call(_draw, (run.files, trust), exclusive=True)]
            written.replace(folder, drawn)
    _say_if_late(clock, progress)
    return run


def _say_if_late(clock: Clock, progress: Progress) -> None:
    if clock.overrun:
        progress.say(
            "The run took longer than its time budget. Reading the table, a first round of "
            "trials, the final fits and the report are never cut short."
        )


def _draw(study: Study | None, cache: CacheScope, files: Files, trust: bool) -> Files:
    from distopt.results.report import report_files

    return report_files(Run(files, trust=trust))
